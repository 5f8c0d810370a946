package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

func (s *shell) spawn() error {
	// With these signals blocked, Ctrl-C does not kill bubblewrap, and the box with it, nor does Ctrl-Z stop it.
	// A mask belongs to one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = os.Stdin, os.Stdout, &s.complaints
	blocked := slices.Concat(guest.Relayed, guest.Stops)
	if err := guest.Mask(unix.SIG_BLOCK, blocked...); err != nil {
		return fmt.Errorf("cannot start bubblewrap: %w", err)
	}
	startErr := s.cmd.Start()
	unblockErr := guest.Mask(unix.SIG_UNBLOCK, blocked...) // The thread gets its signals back, even after a failure.
	err := errors.Join(startErr, unblockErr)
	if err != nil {
		return fmt.Errorf("cannot start bubblewrap: %w", err)
	}
	return nil
}

func (s *shell) Signal(sig os.Signal) { s.control.Signal(sig) }

func (s *shell) Frozen() (by syscall.Signal) {
	by, s.status = s.control.Frozen()
	return by
}

func (s *shell) Suspend(by syscall.Signal) { s.control.Suspend(by) }

func (s *shell) Kill() { s.control.Kill() }

func (s *shell) Wait() int {
	if s.status != nil {
		return *s.status
	}
	return s.reap()
}

// reap waits for bubblewrap, which outlasts the guest.
func (s *shell) reap() int {
	if _ = s.cmd.Wait(); s.cmd.ProcessState == nil {
		return guest.StatusRefused
	}
	status, _ := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return guest.ExitStatus(status)
}
