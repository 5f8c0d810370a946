// Package plain tells a value that a box may read from one that could be a secret. Only what is evidently harmless is
// plain. It cannot recognise a password that reads like a word or a number and has a bland name.
package plain

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// maxValue leaves room for the flags that a Nix shell exports.
const maxValue = 32 << 10

// Is reports whether a value may be shown under this name, which is a variable's or a config key's.
func Is(name, value string) bool {
	value = strings.Trim(strings.Map(asTyped, value), " ")
	if slices.Contains([]string{"", "0", "1", "true", "false", "null"}, strings.ToLower(value)) {
		return true
	}
	return len(value) <= maxValue && nameAllows(name, value) && isList(value)
}

// asTyped takes a non-breaking space for a space, and drops an accent that follows its letter.
func asTyped(r rune) rune {
	switch {
	case unicode.Is(unicode.Mn, r):
		return -1
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// pattern compiles an expression when it is first used, which in most launches is never.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// among returns a test for the characters at which to split a text.
func among(chars string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(chars, r) }
}

// isList reports a value whose parts, between commas, semicolons and bars, are all plain.
func isList(value string) bool {
	for part := range strings.FieldsFuncSeq(value, among(",;|")) {
		if !isPhrase(part) {
			return false
		}
	}
	return true
}

// maxPhraseWords is how many words may stand in a row. More may be a passphrase.
const maxPhraseWords = 3

// isPhrase reports plain items between spaces, such as a few words or a program's options.
func isPhrase(phrase string) bool {
	words := 0
	// When an item follows an option that has no value of its own, it is judged as a value of that name.
	option := ""
	for item := range strings.FieldsFuncSeq(phrase, among(" ")) {
		if !isItem(item) {
			return false
		}
		isOption := item[0] == '-'
		switch {
		case isOption:
		case option != "":
			if !Is(option, item) {
				return false
			}
		case len(item) > 2 && !strings.ContainsAny(item, "/="):
			words++
		}

		option = ""
		if isOption && !strings.Contains(item, "=") {
			option = item
		}
	}
	return words <= maxPhraseWords
}

// isItem judges a piece of a value that has no space in it.
func isItem(item string) bool {
	name, value, isPair := strings.Cut(item, "=")
	beforeColon, afterColon, hasColon := strings.Cut(item, ":")
	switch {
	case strings.Contains(name, "://"):
		return isURL(item)
	case isPair:
		// Base64 ends in one = or two, and is no pair.
		if value == "" || strings.Contains(value, "=") {
			return false
		}
		return isWords(name) && Is(name, value)
	case isPath(item):
		return isPathList(item)
	case resemblesSecret(item):
		return false
	case beforeColon == "sqlite" || beforeColon == "file":
		return isPlainPath(strings.Trim(afterColon, ":"))
	case hasColon:
		// A colon may come before a port, a version or a wildcard. Anything else may be user:password.
		return isWords(beforeColon) && portOrVersion().MatchString(afterColon) && isWords(afterColon)
	case strings.Contains(item, "@"):
		return isAddress(item)
	}
	return isWords(item)
}

var portOrVersion = pattern(`^(\d{1,5}([-./][\w./-]*)?|\*|latest)$`)

// isAddress reports a mail address, or a name that starts with @, as the scope of an npm package does.
func isAddress(item string) bool {
	user, domain, _ := strings.Cut(item, "@")
	if strings.Contains(user, "/") {
		return false
	}
	if user != "" && !strings.Contains(domain, ".") {
		return false
	}
	return isWords(user) && isWords(domain)
}

// secretValue matches the values that give themselves away.
var secretValue = pattern(`(?i)` + strings.Join([]string{
	// The value says what it is.
	`secret|passw|token|bearer|changeme|letmein|qwerty`,
	// It starts as a provider's keys do.
	`^(sk|rk|gh[pousr]|xox[a-z]|glpat|whsec|hf|key)[-_]`,
	// It is a password joined to the flag -p, as mysql takes it.
	`^(?-i:-p)...+`,
	// It comes in the equal groups of a licence key.
	`^(\w{4}-){3,}\w{4}$`,
	`^(\w{5}-){3,}\w{5}$`,
}, "|"))

func resemblesSecret(item string) bool { return len(item) > 4 && secretValue().MatchString(item) }
