package plain

import (
	"net/url"
	"strings"
)

// This file judges the values that say where something is: paths and URLs.

// isPath reports an item that starts as a path does, alone or after a compiler's option.
func isPath(item string) bool {
	for _, start := range []string{"/", "./", "../", "~/", "-I/", "-L/"} {
		if strings.HasPrefix(item, start) {
			return true
		}
	}
	return item == "."
}

// isPathList reports plain paths between colons, as in PATH.
func isPathList(list string) bool {
	for path := range strings.FieldsFuncSeq(list, among(":")) {
		if !isPath(path) || !isPlainPath(path) {
			return false
		}
	}
	return true
}

// storeHash matches the hash in a path of Nix or Guix, which is random but no secret.
var storeHash = pattern(`/(nix|gnu)/store/[0-9a-z]{32}-`)

// isPlainPath reports a path whose steps all read like words. It may have more abbreviations than another value.
func isPlainPath(path string) bool {
	if strings.Contains(path, "/store/") {
		path = storeHash().ReplaceAllString(path, "/")
	}
	abbreviations := 0
	for step := range strings.FieldsFuncSeq(strings.TrimPrefix(path, "~"), among("/ @")) {
		count, ok := abbreviationsIn(step)
		if !ok {
			return false
		}
		abbreviations += count
	}
	return abbreviations <= 2*maxAbbreviations
}

const (
	maxScheme = 24
	maxPort   = 5
	// maxHostPart is the length up to which a part of a host's name need not read like a word.
	maxHostPart = 8
)

// isURL reports a URL with no password, and with nothing like a token in any part.
func isURL(text string) bool {
	text = strings.TrimPrefix(text, "jdbc:")
	text = strings.Replace(text, "://*", "://any", 1)
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	if address.Opaque != "" || len(address.Scheme) > maxScheme || len(address.Port()) > maxPort {
		return false
	}
	return hasPlainUser(address) &&
		isPlainHost(address.Hostname()) &&
		isPlainURLPath(address.Path) &&
		isPlainQuery(address.RawQuery) &&
		isWords(address.Fragment)
}

func hasPlainUser(address *url.URL) bool {
	if address.User == nil {
		return true
	}
	if _, hasPassword := address.User.Password(); hasPassword {
		return false
	}
	// In redis://word@host the word is a password, and over HTTP it is a token.
	if strings.HasPrefix(address.Scheme, "redis") || strings.Contains(address.Scheme, "http") {
		return false
	}
	user := address.User.Username()
	return !resemblesSecret(user) && isWords(user)
}

// isPlainHost reports a host's name without a long random part, which could be all that it takes to get in.
func isPlainHost(host string) bool {
	for part := range strings.FieldsFuncSeq(host, among(".-:")) {
		isShort := len(part) <= maxHostPart && part == strings.ToLower(part)
		if !isShort && !isWords(part) {
			return false
		}
	}
	return true
}

func isPlainURLPath(path string) bool {
	// An @ in the path may be the end of a password that has a slash in it.
	if strings.Contains(path, "@") {
		return false
	}
	return path == "/:memory:" || isPlainPath(path)
}

func isPlainQuery(raw string) bool {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return false
	}
	for name, values := range query {
		if !isWords(name) {
			return false
		}
		for _, value := range values {
			if !Is(name, value) {
				return false
			}
		}
	}
	return true
}
