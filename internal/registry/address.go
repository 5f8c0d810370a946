package registry

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"boxenv/internal/base/plain"
)

// Nowhere takes the place of a registry whose address could be a secret. Left out, it would turn into the public one.
const Nowhere = "https://withheld-by-boxenv.invalid/"

// address is a URL as a setting spells it.
type address struct {
	label          string // of NAME=URL, with its =
	scheme         string
	user, password string
	rest           string // from the host on
	host           string // with its port, unless that is 443
}

// parseAddress fails on what is no URL, or could hold a secret outside its user and password.
func parseAddress(word string) (a address, ok bool) {
	a.scheme, a.rest, ok = strings.Cut(word, "://")
	if at := strings.LastIndex(a.scheme, "="); at >= 0 {
		a.label, a.scheme = a.scheme[:at+1], a.scheme[at+1:]
	}
	authority, _, _ := strings.Cut(a.rest, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		a.user, a.password, _ = strings.Cut(authority[:at], ":")
		a.user, a.password, a.rest = unescape(a.user), unescape(a.password), a.rest[at+1:]
	}
	u, err := url.Parse("//" + a.rest)
	if !ok || err != nil || !readable(a.label+a.scheme) || u.Fragment != "" ||
		u.RawQuery != "" && !plain.Is("", "https://host/?"+u.RawQuery) {
		return a, false
	}
	a.host = strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	// A company's names are seldom words, so each step is judged alone. An @ may end a password with a / in it.
	cut := strings.Contains(u.Host, ":")
	return a, !slices.ContainsFunc(strings.Split(u.Path, "/"), func(step string) bool {
		return cut && strings.LastIndex(step, "@") > 0 || !readable(step) && !plain.Is("", step)
	})
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// with spells the address with userinfo, which ends in @ unless it is empty.
func (a address) with(userinfo string) string { return a.scheme + "://" + userinfo + a.rest }

func (a address) unencrypted() bool { return strings.HasSuffix(strings.ToLower(a.scheme), "http") }

// readable reports text made of names such as npm, Maven2 and 4711, and of nothing like a token.
func readable(text string) bool {
	const maxLetters, maxDigits, maxSuffix = 24, 12, 3
	return !slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), func(piece string) bool {
		letters := strings.TrimRight(piece, "0123456789")
		if letters == "" {
			return len(piece) > maxDigits
		}
		return len(letters) > maxLetters || len(piece)-len(letters) > maxSuffix ||
			strings.ContainsFunc(letters, unicode.IsDigit) || strings.ContainsFunc(letters[1:], unicode.IsUpper)
	})
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// sayable reports a key that may be shown. A line that was broken in two has part of a value in that place.
func sayable(key string) bool {
	if before, location, ok := strings.Cut(key, "//"); ok {
		location, after, ended := strings.Cut(location, "/:")
		if at := strings.LastIndex(location, ":"); !ended && at >= 0 {
			location, after = location[:at], location[at:]
		}
		a, ok := parseAddress("https://" + location)
		return ok && a.user+a.password == "" && sayable(before) && sayable(after)
	}
	const maxPiece, maxMixed = 32, 8
	return !slices.ContainsFunc(strings.FieldsFunc(key, isSeparator), func(piece string) bool {
		return len(piece) > maxPiece || len(piece) > maxMixed && len(strings.FieldsFunc(piece, unicode.IsLetter)) > 1
	})
}
