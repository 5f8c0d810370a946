package wall

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

// InForeground reports whether the descriptor fd is a terminal that this process may read.
func InForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// Terminal is the user's terminal as it was before a run. Its methods drop their errors, since the user's shell puts
// the terminal right at its next prompt in any case.
type Terminal struct {
	// modes is nil if the run is not in a terminal's foreground. The methods then do nothing.
	modes *unix.Termios
}

// SaveTerminal records the terminal on standard input. Call it before a box has that.
func SaveTerminal() Terminal {
	if !InForeground(unix.Stdin) {
		return Terminal{}
	}
	modes, _ := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	return Terminal{modes: modes}
}

// TakeBack puts boxenv in the terminal's foreground again, if a shell in the box has taken it and has ended.
// Such a shell cannot hand the terminal back, because it cannot see the process group that it took it from.
func (t Terminal) TakeBack() {
	if t.modes == nil || !foregroundIsGone() {
		return
	}

	// A process in the background that takes the terminal is stopped by SIGTTOU, unless its thread blocks that.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := guest.Mask(unix.SIG_BLOCK, unix.SIGTTOU); err != nil {
		return
	}
	_ = unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCSPGRP, unix.Getpgrp())
	_ = guest.Mask(unix.SIG_UNBLOCK, unix.SIGTTOU)
}

// foregroundIsGone reports whether the terminal's foreground process group has no process left.
func foregroundIsGone() bool {
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	if err != nil {
		return false
	}
	return errors.Is(unix.Kill(-group, 0), unix.ESRCH)
}

// Reset tidies up the terminal after an agent that was ended before it could.
func (t Terminal) Reset() {
	t.TakeBack()
	if t.modes == nil || !InForeground(unix.Stdin) {
		return
	}
	_ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, t.modes)
	_, _ = unix.Write(unix.Stdin, []byte(guest.PlainScreen))
}
