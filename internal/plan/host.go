package plan

import (
	"cmp"
	"os"
	"os/user"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
	"boxenv/internal/project"
)

// Host is the machine and the user.
type Host struct {
	Tree     hostfs.Tree
	Env      map[string]string
	User     string
	UID, GID int
	Self     string   // boxenv's program, canonical
	Dir      string   // the working directory, canonical
	Exposed  []string // the folders that a box of any project has been able to write
}

// ThisHost returns the real one, seen from an absolute folder.
func ThisHost(dirs project.Dirs, dir string) (Host, error) {
	h := Host{Env: boundary.Variables(), UID: os.Getuid(), GID: os.Getgid(), Dir: hostfs.Tree{}.Canonical(dir)}
	h.User = cmp.Or(h.Env["USER"], "user")
	if current, err := user.Current(); err == nil {
		h.User = current.Username
	}
	var err error
	h.Self, err = os.Executable()
	if err != nil {
		return h, err
	}
	h.Exposed, err = boundary.Exposed(dirs.State)
	return h, err
}
