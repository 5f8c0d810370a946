package host

import (
	"cmp"
	"os"
	"os/user"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
)

// This describes the real host, as seen from the absolute folder dir. state is boxenv's state folder, which has the
// record of the exposed folders.
func This(state, dir string) (boundary.Host, error) {
	h := boundary.Host{
		Env:   boundary.Variables(),
		Homes: hostfs.RealHomes(),
		UID:   os.Getuid(),
		GID:   os.Getgid(),
		Dir:   hostfs.Tree{}.Canonical(dir),
	}

	// The account may come from a directory service, which a static program cannot ask.
	h.User = cmp.Or(h.Env["USER"], "user")
	if current, err := user.Current(); err == nil {
		h.User = current.Username
	}

	var err error
	h.Self, err = os.Executable()
	if err != nil {
		return h, err
	}
	h.Exposed, err = boundary.Exposed(state)
	return h, err
}
