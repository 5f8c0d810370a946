package gitfacts

import (
	"boxenv/internal/workspace/git/gitconfig"
)

// Routes lists the URLs of the repository's remotes.
func (f Facts) Routes() []gitconfig.Route { return f.Config.Routes(f.Layout) }
