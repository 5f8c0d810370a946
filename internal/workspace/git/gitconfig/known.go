package gitconfig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"boxenv/internal/base/hostfs"
)

// Known is the path of a folder that has an empty file for each approved route.
//
// A box can add a remote, so being in the config is not enough. The host reaches only approved routes for a project's
// boxes and its gate, and a box may send a branch only to those.
type Known string

// KnownIn returns the Known of a project, given its state folder.
func KnownIn(state string) Known { return Known(filepath.Join(state, "remotes-v1")) }

// file returns the path of the file that approves a route. Approval to fetch is no approval to push.
func (k Known) file(route Route) string {
	name := fmt.Sprintf("%x-%t", sha256.Sum256([]byte(route.Target())), route.Push)
	return filepath.Join(string(k), name)
}

// hasBegun reports whether the project has had its first run.
func (k Known) hasBegun() bool { return hostfs.Tree{}.Exists(string(k)) }

// Begin approves routes if this is the project's first run, since no box can have added those.
// It has to be called before each box starts.
func (k Known) Begin(routes []Route) error {
	if k.hasBegun() {
		return nil
	}

	if err := os.MkdirAll(string(k), 0o700); err != nil {
		return err
	}
	for _, route := range routes {
		if err := k.Add(route); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether a route is approved.
func (k Known) Has(route Route) bool { return hostfs.Tree{}.Exists(k.file(route)) }

// IsNew reports a route that a box may have added. Before the project's first run there is none.
func (k Known) IsNew(route Route) bool { return k.hasBegun() && !k.Has(route) }

// Add approves a route.
func (k Known) Add(route Route) error { return os.WriteFile(k.file(route), nil, 0o600) }
