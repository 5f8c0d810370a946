package gitconfig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"boxenv/internal/base/hostfs"
)

// Known is a folder with an empty file for each approved URL, and whether to push to it. The host reaches only those
// for a project's boxes and its gate, and a box may send a branch only to those. A box can add a remote, so being one
// is not enough.
type Known string

// KnownIn returns it, given a project's state folder.
func KnownIn(state string) Known { return Known(filepath.Join(state, "remotes-v1")) }

func (k Known) mark(route Route) string {
	return filepath.Join(string(k), fmt.Sprintf("%x-%t", sha256.Sum256([]byte(route.Target())), route.Push))
}

// Begin takes the routes of a project's first run on trust. It has to come before each box.
func (k Known) Begin(routes []Route) error {
	if (hostfs.Tree{}).Exists(string(k)) {
		return nil
	}
	err := os.MkdirAll(string(k), 0o700)
	for i := 0; i < len(routes) && err == nil; i++ {
		err = k.Add(routes[i])
	}
	return err
}

// Has reports whether a route is known.
func (k Known) Has(route Route) bool { return hostfs.Tree{}.Exists(k.mark(route)) }

// IsNew reports a route that a box may have added. Before the project's first run there is none.
func (k Known) IsNew(route Route) bool { return hostfs.Tree{}.Exists(string(k)) && !k.Has(route) }

// Add makes a route known.
func (k Known) Add(route Route) error { return os.WriteFile(k.mark(route), nil, 0o600) }
