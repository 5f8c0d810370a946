package gitconfig

import (
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitindex"
)

// IndexFormat reads it.
func (c Config) IndexFormat() gitindex.IndexFormat {
	return gitindex.IndexFormat{c.Get("extensions.objectformat"), slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.Get("index.sparse")))}
}
