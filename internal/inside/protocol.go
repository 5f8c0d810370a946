package inside

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Argument makes boxenv's program act as the box's first process.
const Argument = "__inside"

// The descriptors that the first process starts with, besides 0 and 1. Its
// descriptor 2 leads to the host's boxenv, which explains bubblewrap's errors.
const (
	controlFD = 3 // a socket: Handles and a Report go out, a Job and then signals come in
	stderrFD  = 4 // the user's standard error
	witnessFD = 5 // if Job.Witness is set

	// Descriptors is how many those are.
	Descriptors = 3
)

// Job is the command. It travels over the socket so that no key is ever on a command line.
type Job struct {
	Program string // empty to look for Args[0] on PATH
	Args    []string
	Env     []string
	Dir     string
	Witness bool
}

// Report says whether the command started.
type Report struct {
	Status  int // if it did not, what to exit with
	Problem string
}

// Exit statuses of a command that did not run.
const (
	StatusRefused       = 125
	StatusCannotExecute = 126
	StatusNotFound      = 127
)

// Relayed are the signals that reach the command when they are sent to boxenv.
var Relayed = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// Catch starts catching the relayed signals. One that is ignored, as under nohup, stays so for the command.
func Catch() chan os.Signal {
	caught := make(chan os.Signal, 32)
	for _, sig := range Relayed {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught
}

// Mask blocks or unblocks signals for this thread and the processes it starts.
func Mask(how int, signals ...syscall.Signal) error {
	var set unix.Sigset_t
	for _, sig := range signals {
		set.Val[0] |= 1 << (sig - 1)
	}
	return os.NewSyscallError("pthread_sigmask", unix.PthreadSigmask(how, &set, nil))
}

// ExitStatus is the status that a shell reports for a process that has ended.
func ExitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
