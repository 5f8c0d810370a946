package gitconfig

import (
	"regexp"
	"slices"
	"strings"
)

// WithoutTokens takes the user, the password and the query out of a URL.
func WithoutTokens(url string) string {
	if !strings.Contains(url, "://") {
		return url
	}
	// The query goes first: an @ in it does not end a password, and taking it for that would show another server.
	return WithoutUsers(regexp.MustCompile(`[?#].*`).ReplaceAllString(url, ""))
}

func (c Config) In(file string) Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return s.File != file })
}
