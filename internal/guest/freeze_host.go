package guest

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Stops are the signals with which a terminal stops a job. A box can make its terminal send each of them.
var Stops = []syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}

// action is the kernel's struct sigaction. os/signal can neither see that a stop is ignored, nor restore its default.
type action [4]uint64

var byDefault, ignore = action{0}, action{1}

// swap sets what a signal does, unless to is nil, and returns what it did.
func swap(sig syscall.Signal, to *action) (was action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(to)), uintptr(unsafe.Pointer(&was)), 8, 0, 0)
	return was
}

var inherited = sync.OnceValue(func() (all []action) {
	for _, sig := range Stops {
		all = append(all, swap(sig, nil))
	}
	return all
})

// CatchStop starts catching SIGTSTP, to be passed on: whether the job stops is up to the command. It comes right before Start.
func CatchStop(caught chan os.Signal) {
	inherited()
	signal.Notify(caught, unix.SIGTSTP)
}

// ignoreStops keeps boxenv awake for as long as a box may run. One that is caught stays so.
func ignoreStops() {
	inherited()
	for _, sig := range Stops {
		if swap(sig, nil)[0] == byDefault[0] {
			swap(sig, &ignore)
		}
	}
}

// AllowStops lets the terminal stop boxenv again, as it could before Start. It comes after the last check of a run.
func AllowStops() {
	for i, was := range inherited() {
		signal.Ignore(Stops[i]) // Or the next signal.Notify would take its handler to be in place.
		swap(Stops[i], &was)
	}
}

// Frozen waits until the command has stopped and the box with it, and returns
// the signal that did it, or 0 once the box has ended. The box stays frozen until it is sent SIGCONT.
// With a status, which is the command's, the guest itself may still be there, but nothing else is.
func Frozen(control *os.File) (by syscall.Signal, status *int) {
	// Whatever the guest says, and its end too, continues boxenv. These cannot fail on an open socket.
	for _, set := range [][2]int{{unix.F_SETSIG, int(unix.SIGCONT)}, {unix.F_SETOWN, os.Getpid()}, {unix.F_SETFL, unix.O_ASYNC}} {
		_, _ = unix.FcntlInt(control.Fd(), set[0], set[1])
	}
	for said := []byte{0}; ; {
		if _, err := control.Read(said); err != nil {
			return 0, nil
		} else if said[0] == emptied {
			if _, err := control.Read(said); err != nil {
				return 0, nil
			}
			return 0, new(int(said[0]))
		} else if said[0] != stirred {
			return syscall.Signal(said[0]), nil
		}
	}
}

// Suspend stops boxenv's job, and returns once that is continued or the frozen box stirs.
// Where no shell could continue the job, the kernel does not stop it.
func Suspend(control *os.File, by syscall.Signal) {
	if by == unix.SIGSTOP { // That would also stop another boxenv of this job, and not its box.
		by = unix.SIGTSTP
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	was := swap(by, &ignore)
	_ = unix.Kill(0, by) // A shell waits for the whole job, and the box could signal only itself.

	// SIGCONT discards a stop that is pending, so the guest cannot speak unheard between the poll and the stop.
	_ = Mask(unix.SIG_BLOCK, by)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), by)
	if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(control.Fd()), Events: unix.POLLIN}}, 0); ready == 0 && err == nil {
		swap(by, &byDefault)
	}
	_ = Mask(unix.SIG_UNBLOCK, by)

	swap(by, &was)
	_ = unix.Kill(0, unix.SIGCONT) // The guest wakes boxenv alone.
}
