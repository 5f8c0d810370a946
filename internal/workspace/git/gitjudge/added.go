package gitjudge

import (
	"slices"
)

// BoxRemotes returns the remotes of r.Now that need marks: all but the user's. A clone's first ones need none.
func (r Rewrite) BoxRemotes() []string {
	if r.Standing != InUse {
		return nil
	}
	return slices.DeleteFunc(r.Now.RemoteNames(), r.isUsers)
}
