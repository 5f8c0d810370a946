package plain

import (
	"slices"
	"strings"
	"unicode"
)

// A name suggests a secret if one of its words is in these lists, in the way that each says.
var (
	// secretParts count anywhere in a word.
	secretParts = strings.Fields(`secret passw passphrase passcode token credential mnemonic apikey privatekey authoriz
		hook kennwort wachtwoord contrasena motdepasse`)
	// secretEnds count at the end of a word.
	secretEnds = strings.Fields(`key keys pass pwd auth salt`)
	// secretWords count only as a whole word.
	secretWords = strings.Fields(`pw pswd psw pin pepper seed otp totp mfa jwt cookie cookies signature sig sas license
		licence psk pat hmac nonce iv cvv cvc ssn iban bearer cred creds private priv phrase login signing encryption
		cipher sk tok answer senha clave mdp`)

	// harmlessWords only happen to have one of those endings.
	harmlessWords = strings.Fields(`bypass compass monkey turkey hotkey valkey`)
	// harmlessCodes are the kinds of code that are no secret, as in COUNTRY_CODE.
	harmlessCodes = strings.Fields(`country language lang locale currency region status exit`)
)

// A name that ends in one of these words is about a secret, and is not one itself: TOKEN_TTL, KEY_FILE, AUTH_URL,
// JWT_ALGORITHM.
var (
	amounts = strings.Fields(`ttl timeout expiry expire expires expiration in lifetime age length size limit rounds
		count port ms seconds minutes hours days interval attempts`)
	files     = strings.Fields(`path file dir credentials`)
	addresses = strings.Fields(`url uri endpoint issuer audience`)
	kinds     = strings.Fields(`provider method type mode algorithm driver backend strategy name region host domain
		realm samesite`)
)

// amount matches a number with a unit or without, such as 30 or 15 minutes.
var amount = pattern(`^\d{1,9} ?[a-z]{0,7}$`)

// nameAllows reports a name that suggests no secret, or that is about one and has a value of the fitting kind.
func nameAllows(name, value string) bool {
	words := wordsOf(name)
	if len(words) == 0 || !suggestsSecret(name, words) {
		return true
	}

	last := words[len(words)-1]
	switch {
	case slices.Contains(amounts, last):
		return amount().MatchString(value)
	case last == "tokens" && slices.Contains(words, "max"):
		return amount().MatchString(value)
	case slices.Contains(files, last):
		return isPath(value)
	case slices.Contains(addresses, last):
		// Whoever knows a webhook's address can use it, unless it is a local one.
		if strings.Contains(strings.ToLower(name), "hook") {
			return strings.HasPrefix(value, "http://localhost")
		}
		return strings.Contains(value, "://")
	}
	return slices.Contains(kinds, last)
}

// suggestsSecret takes a name and its words, of which there is at least one.
func suggestsSecret(name string, words []string) bool {
	// Many programs take a password after the option -p.
	if name == "-p" || slices.ContainsFunc(words, isSecretWord) {
		return true
	}
	last := words[len(words)-1]
	if last != "code" && last != "codes" {
		return false
	}
	kindOfCode := words[max(0, len(words)-2)]
	return !slices.Contains(harmlessCodes, kindOfCode)
}

func isSecretWord(word string) bool {
	word = strings.TrimRight(word, decimalDigits)
	if slices.Contains(harmlessWords, word) {
		return false
	}
	for _, part := range secretParts {
		if strings.Contains(word, part) {
			return true
		}
	}
	for _, end := range secretEnds {
		if strings.HasSuffix(word, end) {
			return true
		}
	}
	return slices.Contains(secretWords, word)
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
	return strings.FieldsFunc(spaced.String(), isPunctuation)
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

const (
	// maxName is the length of the longest name that is shown.
	maxName = 128
	// maxShortPiece is the length up to which a piece of a name need not read like a word.
	maxShortPiece = 14
)

// IsName reports whether what stands before an = reads as a name, and so can be shown. A line of base64 does not.
func IsName(name string) bool {
	if name == "" || len(name) > maxName {
		return false
	}
	for piece := range strings.FieldsFuncSeq(name, among("_.-")) {
		inOneCase := piece == strings.ToUpper(piece) || piece == strings.ToLower(piece)
		isShort := len(piece) <= maxShortPiece && inOneCase && !strings.ContainsFunc(piece, isPunctuation)
		if !isShort && !isWord(strings.TrimRight(piece, decimalDigits)) {
			return false
		}
	}
	return true
}

// NamesASecret reports a name that suggests a secret, with a value that does not speak against that.
func NamesASecret(name, value string) bool { return !nameAllows(name, value) && !Is(name, value) }
