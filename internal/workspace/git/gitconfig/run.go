package gitconfig

import (
	"regexp"
)

// WithoutUsers takes the user and the password out of each URL in a text.
func WithoutUsers(text string) string {
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
}
