package wall

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

// InForeground reports whether descriptor fd is a terminal that this process may read.
func InForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// Terminal is the terminal's settings before a run, or nil if the run is not in its foreground.
type Terminal struct{ settings *unix.Termios }

// SaveTerminal comes before a box has it.
func SaveTerminal() Terminal {
	if !InForeground(0) {
		return Terminal{}
	}
	settings, _ := unix.IoctlGetTermios(0, unix.TCGETS)
	return Terminal{settings}
}

// TakeBack takes the terminal from a shell that ran in the box. That shell cannot
// hand it back, because it cannot see the group that it took it from.
func (t Terminal) TakeBack() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	if t.settings == nil || err != nil || !errors.Is(unix.Kill(-group, 0), unix.ESRCH) || guest.Mask(unix.SIG_BLOCK, unix.SIGTTOU) != nil {
		return
	}
	// If this fails, the user's shell still takes the terminal at its next prompt.
	_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, unix.Getpgrp())
	_ = guest.Mask(unix.SIG_UNBLOCK, unix.SIGTTOU)
}

// Reset tidies up after an agent that was ended before it could.
func (t Terminal) Reset() {
	if t.TakeBack(); t.settings == nil || !InForeground(0) {
		return
	}
	_ = unix.IoctlSetTermios(0, unix.TCSETS, t.settings)
	_, _ = unix.Write(0, []byte(guest.PlainScreen))
}
