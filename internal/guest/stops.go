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

// This file runs on the host. A stopped boxenv guards nothing, so while a box may run, boxenv stops only through
// Suspend, after the guest has frozen the box.

// Stops are the signals with which a terminal stops a job. A box can make its terminal send each of them.
var Stops = []syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}

// action is the kernel's struct sigaction. It is used directly because os/signal can neither tell that a stop signal
// is ignored, nor give one its default action back.
type action struct {
	handler uint64
	// rest has the flags, the restorer and the mask.
	rest [3]uint64
}

// These are the actions SIG_DFL and SIG_IGN.
var (
	byDefault = action{handler: 0}
	ignore    = action{handler: 1}
)

// swapAction sets what a signal does, unless to is nil, and returns what it did before.
func swapAction(sig syscall.Signal, to *action) action {
	const maskSize = 8

	// The call fails only for a signal or an address that is not valid.
	var was action
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
		uintptr(sig), uintptr(unsafe.Pointer(to)), uintptr(unsafe.Pointer(&was)), maskSize, 0, 0)
	return was
}

// inheritedActions returns what each of Stops did when it was first called. It has to be called before any of them
// is changed.
var inheritedActions = sync.OnceValue(func() []action {
	var actions []action
	for _, sig := range Stops {
		actions = append(actions, swapAction(sig, nil))
	}
	return actions
})

// CatchStop starts catching SIGTSTP, so that it can be passed on: whether the job stops is up to the command.
// Call it right before Control.Start.
func CatchStop(caught chan os.Signal) {
	inheritedActions()
	signal.Notify(caught, unix.SIGTSTP)
}

// ignoreStops keeps the terminal from stopping boxenv. A signal that is being caught stays caught.
func ignoreStops() {
	inheritedActions()
	for _, sig := range Stops {
		if swapAction(sig, nil).handler == byDefault.handler {
			swapAction(sig, &ignore)
		}
	}
}

// AllowStops lets the terminal stop boxenv again, as it could before Control.Start. Call it after a run's last check.
func AllowStops() {
	for i, was := range inheritedActions() {
		// This tells os/signal that its handler is gone. Otherwise the next signal.Notify would not install it.
		signal.Ignore(Stops[i])
		swapAction(Stops[i], &was)
	}
}

// Suspend stops boxenv's job with the signal that stopped the command. It returns once the job is continued, or
// something runs in the frozen box. Where no shell could continue the job, the kernel does not stop it.
//
// It comes after Frozen. None of the calls here can fail, since each aims at this process or its own group.
func (c *Control) Suspend(by syscall.Signal) {
	// SIGSTOP cannot be caught, so it would also stop another boxenv of this job, and not that one's box.
	if by == unix.SIGSTOP {
		by = unix.SIGTSTP
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// Stop the job's other processes first. A shell waits for the whole job, and the box could signal only itself.
	was := swapAction(by, &ignore)
	_ = unix.Kill(0, by)

	// Make this thread's own stop pending, and let it take effect only if the guest has said nothing. A message that
	// arrives after the check brings a SIGCONT, which discards a pending stop. So none can arrive unheard.
	_ = Mask(unix.SIG_BLOCK, by)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), by)
	if c.isQuiet() {
		swapAction(by, &byDefault)
	}
	_ = Mask(unix.SIG_UNBLOCK, by)

	// This process runs again. If the guest woke it, the rest of the job is still stopped.
	swapAction(by, &was)
	_ = unix.Kill(0, unix.SIGCONT)
}
