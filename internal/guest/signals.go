package guest

import (
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// arrival is how long a signal sent to the whole job may take to arrive here.
	arrival = 20 * time.Millisecond
	// echo is how long boxenv may take to pass that same signal on.
	echo = time.Second
)

// relay sends the command each signal that boxenv passes on, until boxenv is gone. SIGCONT is its answer to a freeze.
//
// The box shares boxenv's process group, so Ctrl-C reaches the command by
// itself, and must not reach it twice. This process is in that group too: a
// signal that came both ways was sent to the group, and is dropped.
func relay(input io.ByteReader, direct chan os.Signal, command int, thaw chan<- struct{}) {
	signal.Notify(direct, unix.SIGTSTP) // Only now, so that the command has inherited it as it was.
	passed := make(chan syscall.Signal)
	go func() {
		defer close(passed)
		for number, err := input.ReadByte(); err == nil; number, err = input.ReadByte() {
			if syscall.Signal(number) != unix.SIGCONT {
				time.Sleep(arrival)
			}
			passed <- syscall.Signal(number)
		}
	}()
	seen := map[os.Signal][]time.Time{}
	// What the box sends to its own group comes here too, and boxenv never echoes that.
	recent := func(sig os.Signal) []time.Time {
		return slices.DeleteFunc(seen[sig], func(at time.Time) bool { return time.Since(at) > echo })
	}
	note := func(sig os.Signal) { seen[sig] = append(recent(sig), time.Now()) }
	for {
		select {
		case sig := <-direct:
			note(sig)
		case sig, ok := <-passed:
			if !ok {
				return
			}
			for len(direct) > 0 {
				note(<-direct)
			}
			if sig == unix.SIGCONT {
				delete(seen, unix.SIGTSTP)
				thaw <- struct{}{}
				continue
			}
			seen[sig] = recent(sig)
			toGroup := len(seen[sig]) > 0
			if toGroup {
				seen[sig] = seen[sig][1:]
			}
			// An interactive shell leaves the group.
			if group, _ := syscall.Getpgid(command); !toGroup || group != syscall.Getpgrp() {
				_ = syscall.Kill(command, sig) // It may have just ended.
			}
		}
	}
}

// Relayed are the signals that reach the command when they are sent to boxenv.
var Relayed = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// Catch starts catching the relayed signals. One that is ignored, as under nohup, stays so for the command.
func Catch(caught chan os.Signal) chan os.Signal {
	for _, sig := range Relayed {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught
}

// CatchMeanwhile is Catch beside other work, since that takes half a millisecond.
func CatchMeanwhile() <-chan chan os.Signal {
	catching := make(chan chan os.Signal, 1)
	go func() { catching <- Catch(make(chan os.Signal, 32)) }()
	return catching
}

// Mask blocks or unblocks signals for this thread and the processes it starts.
func Mask(how int, signals ...syscall.Signal) error {
	var set unix.Sigset_t
	for _, sig := range signals {
		set.Val[0] |= 1 << (sig - 1)
	}
	return os.NewSyscallError("pthread_sigmask", unix.PthreadSigmask(how, &set, nil))
}
