package wall

import (
	"errors"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

// StartWithBlocked starts a command with some signals blocked. So it can stay in boxenv's process group, and still
// not be ended or stopped by the keys that the user means for the box's command.
func StartWithBlocked(cmd *exec.Cmd, signals []syscall.Signal) error {
	// A child inherits the signal mask of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	if err := guest.Mask(unix.SIG_BLOCK, signals...); err != nil {
		return err
	}
	startErr := cmd.Start()

	// The thread gets its signals back even after a failure.
	unblockErr := guest.Mask(unix.SIG_UNBLOCK, signals...)
	return errors.Join(startErr, unblockErr)
}
