package git

import "boxenv/internal/workspace/git/gitconfig"

// These names have moved.
type (
	Route = gitconfig.Route
	Known = gitconfig.Known
)
