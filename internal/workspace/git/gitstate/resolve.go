package gitstate

import (
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
)

func (s State) Branch() string {
	if name, ok := strings.CutPrefix(s.Head, gitfacts.Symbolic); ok {
		return name
	}
	return ""
}
