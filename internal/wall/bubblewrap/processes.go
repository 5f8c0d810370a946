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

func (b *box) spawn() error {
	// With these signals blocked, Ctrl-C does not kill bubblewrap, and the box with it, nor does Ctrl-Z stop it.
	// A mask belongs to one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	b.cmd.Stdin, b.cmd.Stdout, b.cmd.Stderr = os.Stdin, os.Stdout, &b.complaints
	blocked := slices.Concat(guest.Relayed, guest.Stops)
	err := errors.Join(guest.Mask(unix.SIG_BLOCK, blocked...), b.cmd.Start(), guest.Mask(unix.SIG_UNBLOCK, blocked...))
	if err != nil {
		return fmt.Errorf("cannot start bubblewrap: %w", err)
	}
	return nil
}

func (b *box) Signal(sig os.Signal) {
	number, _ := sig.(syscall.Signal)
	_, _ = b.control.Write([]byte{byte(number)}) // It may have just ended.
}

func (b *box) Frozen() syscall.Signal { return guest.Frozen(b.control) }

func (b *box) Suspend(by syscall.Signal) { guest.Suspend(b.control, by) }

// Kill shuts the socket that the guest watches for that.
func (b *box) Kill() {
	if socket, err := b.control.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
}

func (b *box) Wait() int {
	if _ = b.cmd.Wait(); b.cmd.ProcessState == nil {
		return guest.StatusRefused
	}
	status, _ := b.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return guest.ExitStatus(status)
}
