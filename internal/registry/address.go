package registry

import (
	"net/url"
	"strings"

	"boxenv/internal/base/plain"
)

// Nowhere takes the place of a registry whose address could be a secret. If that were just left out, the tool would
// turn to the public registry, where anybody can publish a package under the name of a private one.
const Nowhere = "https://withheld-by-boxenv.invalid/"

// address is a URL as a setting spells it.
type address struct {
	// label is the start of NAME=URL, with its equals sign. Most addresses have none.
	label          string
	scheme         string
	user, password string
	// rest is everything from the host on.
	rest string
	// host is in lower case, and has its port unless that is 443.
	host string
}

// parseAddress reports false for a word that is no URL, or that could have a secret outside its user and password.
// It takes the login apart by itself, since the tools accept characters there that net/url does not.
func parseAddress(word string) (address, bool) {
	scheme, rest, hasScheme := strings.Cut(word, "://")
	a := address{scheme: scheme, rest: rest}

	if equals := strings.LastIndex(scheme, "="); equals >= 0 {
		a.label = scheme[:equals+1]
		a.scheme = scheme[equals+1:]
	}

	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		a.user = unescape(user)
		a.password = unescape(password)
		a.rest = rest[at+1:]
	}

	if !hasScheme || !isMadeOfNames(scheme) {
		return a, false
	}

	parsed, err := url.Parse("//" + a.rest)
	if err != nil || parsed.Fragment != "" || !isPlainQuery(parsed.RawQuery) {
		return a, false
	}
	a.host = strings.TrimSuffix(strings.ToLower(parsed.Host), ":443")

	return a, hasPlainPath(parsed)
}

func isPlainQuery(query string) bool { return query == "" || plain.Is("", "https://host/?"+query) }

// hasPlainPath reports whether nothing in a URL's path could be a secret. Each step is judged alone, since a company's
// names are seldom words, and the whole would seem random.
func hasPlainPath(parsed *url.URL) bool {
	hasPort := strings.Contains(parsed.Host, ":")

	for step := range strings.SplitSeq(parsed.Path, "/") {
		// In me:123/word@host, what was read as a host and a port is the start of a login with a slash in its password.
		if hasPort && strings.LastIndex(step, "@") > 0 {
			return false
		}
		if !isPlainWord(step) {
			return false
		}
	}

	return true
}

// unescape undoes percent escapes. It leaves text alone if one of them is broken.
func unescape(text string) string {
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return text
	}

	return decoded
}

func (a address) hasLogin() bool { return a.user != "" || a.password != "" }

// withLogin spells the address without its label. login ends in @ unless it is empty.
func (a address) withLogin(login string) string { return a.scheme + "://" + login + a.rest }

// isUnencrypted reports http, also in a scheme such as sparse+http.
func (a address) isUnencrypted() bool { return strings.HasSuffix(strings.ToLower(a.scheme), "http") }
