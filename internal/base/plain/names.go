package plain

import (
	"slices"
	"strings"
	"unicode"
)

// What a word of a name holds, ends in or is, if the name suggests a secret.
var (
	secretParts = strings.Fields(`secret passw passphrase passcode token credential mnemonic apikey privatekey authoriz hook
		kennwort wachtwoord contrasena motdepasse`)
	secretEnds  = strings.Fields(`key keys pass pwd auth salt`)
	secretWords = strings.Fields(`pw pswd psw pin pepper seed otp totp mfa jwt cookie cookies signature sig sas license licence psk pat
		hmac nonce iv cvv cvc ssn iban bearer cred creds private priv phrase login signing encryption cipher sk tok answer senha clave mdp`)
	harmlessWords = strings.Fields(`bypass compass monkey turkey hotkey valkey`)
	harmlessCodes = strings.Fields(`country language lang locale currency region status exit`)
)

// The last word of a name that is about a secret, and is not one: TOKEN_TTL, KEY_FILE, AUTH_URL, JWT_ALGORITHM.
var (
	amounts = strings.Fields(`ttl timeout expiry expire expires expiration in lifetime age length size limit rounds count port
		ms seconds minutes hours days interval attempts`)
	files     = strings.Fields(`path file dir credentials`)
	addresses = strings.Fields(`url uri endpoint issuer audience`)
	kinds     = strings.Fields(`provider method type mode algorithm driver backend strategy name region host domain realm samesite`)
)

var amount = pattern(`^\d{1,9} ?[a-z]{0,7}$`)

func nameAllows(name, value string) bool {
	words := wordsOf(name)
	if len(words) == 0 {
		return true
	}
	last := words[len(words)-1]
	isCode := (last == "code" || last == "codes") && !slices.Contains(harmlessCodes, words[max(0, len(words)-2)])
	switch {
	case !isCode && name != "-p" && !slices.ContainsFunc(words, isSecretWord):
		return true
	case slices.Contains(amounts, last), last == "tokens" && slices.Contains(words, "max"):
		return amount().MatchString(value)
	case slices.Contains(files, last):
		return isPath(value)
	case slices.Contains(addresses, last): // Whoever knows a webhook's address can use it.
		return strings.Contains(value, "://") && (!strings.Contains(strings.ToLower(name), "hook") || strings.HasPrefix(value, "http://localhost"))
	}
	return slices.Contains(kinds, last)
}

func isSecretWord(word string) bool {
	word = strings.TrimRight(word, "0123456789")
	return !slices.Contains(harmlessWords, word) && (slices.Contains(secretWords, word) ||
		slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(word, part) }) ||
		slices.ContainsFunc(secretEnds, func(end string) bool { return strings.HasSuffix(word, end) }))
}

// wordsOf splits a name in snake, kebab or camel case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// secretValue matches a value that says what it is, starts as a provider's keys do, is mysql's -pPASSWORD, or comes in the
// equal groups of a licence key.
var secretValue = pattern(`(?i)secret|passw|token|bearer|changeme|letmein|qwerty|^(sk|rk|gh[pousr]|xox[a-z]|glpat|whsec|hf|key)[-_]|` +
	`^(?-i:-p)...+|^(\w{4}-){3,}\w{4}$|^(\w{5}-){3,}\w{5}$`)

func looksSecret(item string) bool { return len(item) > 4 && secretValue().MatchString(item) }

// IsName reports whether what stands before an = reads as a name, and so can be shown. A line of base64 does not.
func IsName(name string) bool {
	for piece := range strings.FieldsFuncSeq(name, among("_.-")) {
		isShort := len(piece) <= 14 && (piece == strings.ToUpper(piece) || piece == strings.ToLower(piece)) &&
			!strings.ContainsFunc(piece, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if !isShort && !isWord(strings.TrimRight(piece, "0123456789")) {
			return false
		}
	}
	return name != "" && len(name) <= 128
}

// NamesASecret reports a name that suggests one, with a value that does not speak against that.
func NamesASecret(name, value string) bool { return !nameAllows(name, value) && !Is(name, value) }
