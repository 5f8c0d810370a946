package guest

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// Relayed are the signals that reach the command when they are sent to boxenv.
var Relayed = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// SignalBacklog is the capacity for a channel of caught signals. os/signal drops a signal that does not fit.
const SignalBacklog = 32

const (
	// arrivalTime is how long a signal that was sent to the whole job may take to arrive here.
	arrivalTime = 20 * time.Millisecond
	// echoTime is how long boxenv may take to pass that same signal on.
	echoTime = time.Second
)

// Catch starts sending the Relayed signals to caught, and returns that channel. A signal that is ignored, as under
// nohup, is left alone, so that the command inherits it as ignored.
func Catch(caught chan os.Signal) chan os.Signal {
	for _, sig := range Relayed {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught
}

// CatchMeanwhile runs Catch beside the caller's other work, since it takes half a millisecond. The result yields the
// channel of signals once they are being caught.
func CatchMeanwhile() <-chan chan os.Signal {
	catching := make(chan chan os.Signal, 1)
	go func() {
		catching <- Catch(make(chan os.Signal, SignalBacklog))
	}()
	return catching
}

// Mask blocks or unblocks signals for this thread, and so for the processes that it starts.
// how is SIG_BLOCK or SIG_UNBLOCK.
func Mask(how int, signals ...syscall.Signal) error {
	var set unix.Sigset_t
	for _, sig := range signals {
		set.Val[0] |= 1 << (sig - 1)
	}
	return os.NewSyscallError("pthread_sigmask", unix.PthreadSigmask(how, &set, nil))
}

// relay sends the command each signal that boxenv passes on over control, until boxenv is gone. SIGCONT is boxenv's
// answer to a freeze, and goes to thaw.
//
// The box shares boxenv's process group, so Ctrl-C reaches the command by itself, and must not reach it twice. This
// process is in that group too, and direct has the signals that it gets. One that comes both ways was sent to the
// whole group, and is dropped.
func relay(control *os.File, direct chan os.Signal, command int, thaw chan<- struct{}) {
	// SIGTSTP is caught only now, so that the command has inherited its action unchanged.
	signal.Notify(direct, unix.SIGTSTP)

	passed := make(chan syscall.Signal)
	go receiveSignals(control, passed)

	seen := groupSignals{}
	for {
		select {
		case sig := <-direct:
			seen.add(sig)

		case sig, ok := <-passed:
			if !ok {
				return
			}
			for len(direct) > 0 {
				seen.add(<-direct)
			}

			if sig == unix.SIGCONT {
				// A Ctrl-Z from before the freeze must not cancel one that comes after it.
				delete(seen, unix.SIGTSTP)
				thaw <- struct{}{}
				continue
			}
			wasSentToGroup := seen.take(sig)
			if !wasSentToGroup || !isInOwnGroup(command) {
				_ = syscall.Kill(command, sig) // The command may have just ended.
			}
		}
	}
}

// receiveSignals sends passed each signal that arrives on control, and closes it once boxenv is gone.
func receiveSignals(control *os.File, passed chan<- syscall.Signal) {
	defer close(passed)
	for {
		var m signalMessage
		if _, err := message.Receive(control, fromBoxenv, &m); err != nil {
			return
		}
		if m.Signal != unix.SIGCONT {
			time.Sleep(arrivalTime)
		}
		passed <- m.Signal
	}
}

// isInOwnGroup reports whether a process is in this one's process group. An interactive shell leaves that.
func isInOwnGroup(pid int) bool {
	group, _ := syscall.Getpgid(pid)
	return group == syscall.Getpgrp()
}

// groupSignals has the times at which each signal reached this process directly, oldest first.
type groupSignals map[os.Signal][]time.Time

func (g groupSignals) add(sig os.Signal) {
	g.forgetOld(sig)
	g[sig] = append(g[sig], time.Now())
}

// take reports whether a signal has arrived lately. Each arrival counts only once.
func (g groupSignals) take(sig os.Signal) bool {
	g.forgetOld(sig)
	if len(g[sig]) == 0 {
		return false
	}
	g[sig] = g[sig][1:]
	return true
}

// forgetOld drops the arrivals that boxenv has not echoed in time. Those are signals that the box has sent to its own
// group, which never reach boxenv.
func (g groupSignals) forgetOld(sig os.Signal) {
	g[sig] = slices.DeleteFunc(g[sig], func(at time.Time) bool {
		return time.Since(at) > echoTime
	})
}
