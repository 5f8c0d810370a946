// Package plain tells a setting, which a box may read, from what could be a secret. Only what is evidently
// harmless is plain. It cannot know a password that looks like a word or a number and has a bland name.
package plain

import (
	"net/url"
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

// pattern compiles when it is first used, which most launches never do.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// isList takes items between commas, semicolons and spaces. Four words in a row may be a passphrase.
func isList(value string) bool {
	for part := range strings.FieldsFuncSeq(value, among(",;|")) {
		words, afterFlag := 0, ""
		for item := range strings.FieldsFuncSeq(part, among(" ")) {
			if len(item) > 2 && item[0] != '-' && afterFlag == "" && !strings.ContainsAny(item, "/=") {
				words++
			}
			if words > 3 || !isItem(item) || afterFlag != "" && item[0] != '-' && !Is(afterFlag, item) {
				return false
			}
			if afterFlag = ""; item[0] == '-' && !strings.Contains(item, "=") {
				afterFlag = item
			}
		}
	}
	return true
}

func isItem(item string) bool {
	name, value, isPair := strings.Cut(item, "=")
	host, tag, hasColon := strings.Cut(item, ":")
	switch {
	case strings.Contains(name, "://"):
		return isURL(item)
	case isPair: // Base64 ends in = too.
		return value != "" && !strings.Contains(value, "=") && isWords(name) && Is(name, value)
	case isPath(item):
		return !slices.ContainsFunc(strings.Split(item, ":"), func(path string) bool { return path != "" && (!isPath(path) || !isSteps(path)) })
	case looksSecret(item):
		return false
	case host == "sqlite" || host == "file":
		return isSteps(strings.Trim(tag, ":"))
	case hasColon: // A port, a version or a wildcard. Anything else may be user:password.
		return isWords(host) && colonTail().MatchString(tag) && isWords(tag)
	}
	if user, domain, isMail := strings.Cut(item, "@"); isMail {
		return isWords(user) && !strings.Contains(user, "/") && (user == "" || strings.Contains(domain, ".")) && isWords(domain)
	}
	return isWords(item)
}

var colonTail = pattern(`^(\d{1,5}([-./][\w./-]*)?|\*|latest)$`)

func isPath(item string) bool {
	return item == "." || slices.ContainsFunc([]string{"/", "./", "../", "~/", "-I/", "-L/"}, func(start string) bool { return strings.HasPrefix(item, start) })
}

var storePath = pattern(`/(nix|gnu)/store/[0-9a-z]{32}-`)

func isSteps(path string) bool {
	if strings.Contains(path, "/store/") {
		path = storePath().ReplaceAllString(path, "/")
	}
	odd := 0
	for step := range strings.FieldsFuncSeq(strings.TrimPrefix(path, "~"), among("/ @")) {
		count, ok := abbreviationsIn(step)
		if odd += count; !ok {
			return false
		}
	}
	return odd <= 2*maxAbbreviations
}

// isURL allows a user's name, but no password, and nothing like a token in any part.
func isURL(text string) bool {
	u, err := url.Parse(strings.Replace(strings.TrimPrefix(text, "jdbc:"), "://*", "://any", 1))
	if err != nil || u.Opaque != "" || len(u.Scheme) > 24 {
		return false
	}
	_, hasPassword := u.User.Password()
	if user := u.User.Username(); hasPassword || looksSecret(user) || !isWords(user) {
		return false
	}
	// In redis://word@host the word is a password, and over HTTP it is a token.
	if u.User != nil && (strings.HasPrefix(u.Scheme, "redis") || strings.Contains(u.Scheme, "http")) {
		return false
	}
	query, err := url.ParseQuery(u.RawQuery)
	for name, values := range query {
		if !isWords(name) || slices.ContainsFunc(values, func(value string) bool { return !Is(name, value) }) {
			return false
		}
	}
	// A host's name is no secret, unless a long random part of it is the way in.
	for part := range strings.FieldsFuncSeq(u.Hostname(), among(".-:")) {
		if (len(part) > 8 || part != strings.ToLower(part)) && !isWords(part) {
			return false
		}
	}
	return err == nil && len(u.Port()) <= 5 && !strings.Contains(u.Path, "@") && isWords(u.Fragment) &&
		(u.Path == "/:memory:" || isSteps(u.Path))
}

func among(chars string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(chars, r) }
}
