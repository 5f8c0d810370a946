package launch

import (
	"errors"

	"golang.org/x/sys/unix"

	"boxenv/internal/inside"
)

// InForeground reports whether descriptor fd is a terminal that this process may read.
func InForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// keepTerminal returns a function that takes the terminal back from a shell
// that ran in the box. That shell cannot hand it back, because it cannot see
// the group that it took it from. The thread must be locked.
func keepTerminal() (restore func()) {
	if !InForeground(0) {
		return func() {}
	}
	return func() {
		group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
		if err != nil || !errors.Is(unix.Kill(-group, 0), unix.ESRCH) || inside.Mask(unix.SIG_BLOCK, unix.SIGTTOU) != nil {
			return
		}
		// If this fails, the user's shell still takes the terminal at its next prompt.
		_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, unix.Getpgrp())
		_ = inside.Mask(unix.SIG_UNBLOCK, unix.SIGTTOU)
	}
}
