package plan

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"strings"

	"boxenv/internal/base/hostfs"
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
	h := Host{Env: map[string]string{}, UID: os.Getuid(), GID: os.Getgid(), Dir: hostfs.Tree{}.Canonical(dir)}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		h.Env[name] = value
	}
	h.User = cmp.Or(h.Env["USER"], "user")
	if current, err := user.Current(); err == nil {
		h.User = current.Username
	}
	var selfErr, exposedErr error
	h.Self, selfErr = os.Executable()
	h.Exposed, exposedErr = dirs.Exposed()
	return h, errors.Join(selfErr, exposedErr)
}
