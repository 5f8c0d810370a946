package guest

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Argument makes boxenv's program act as the box's first process. The folder of Handles follows it.
const Argument = "__inside"

// The descriptors that the first process starts with, besides 0 and 1. Its
// descriptor 2 leads to the host's boxenv, which explains bubblewrap's errors.
const (
	controlFD = 3 // a socket: Handles, a Report and a last byte go out; the witness file, a Job and signals come in
	stderrFD  = 4 // the user's standard error

	// Descriptors is how many those are.
	Descriptors = 2
)

// Job is the command. It travels over the socket so that no key is ever on a command line.
type Job struct {
	Program string // empty to look for Args[0] on PATH
	Args    []string
	Env     []string
	Dir     string
}

// Report says whether the command started.
type Report struct {
	Status  int // if it did not, what to exit with
	Problem string
}

// A message is a length, and then words with a zero byte between them, which no argument or variable can hold.
func writeWords(to io.Writer, words ...string) error {
	text := strings.Join(words, "\x00")
	if strings.Count(text, "\x00") != len(words)-1 {
		return errors.New("an argument or a variable holds a zero byte")
	}
	_, err := to.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(text))), text...))
	return err
}

// readWords takes a message whose first word is a number.
func readWords(from io.Reader) (int, []string, error) {
	var size [4]byte
	if _, err := io.ReadFull(from, size[:]); err != nil {
		return 0, nil, err
	}
	text := make([]byte, binary.NativeEndian.Uint32(size[:]))
	_, err := io.ReadFull(from, text)
	words := strings.Split(string(text), "\x00")
	number, numberErr := strconv.Atoi(words[0])
	return number, words[1:], errors.Join(err, numberErr)
}

// Start has the box start a job. witness is nil for a run that has no guard.
func Start(control, witness *os.File, job Job) (Report, error) {
	var fds []int
	if witness != nil {
		fds = append(fds, int(witness.Fd()))
	}
	if err := sendFiles(int(control.Fd()), fds...); err != nil {
		return Report{}, err
	}
	if err := writeWords(control, slices.Concat([]string{strconv.Itoa(len(job.Args)), job.Program, job.Dir}, job.Args, job.Env)...); err != nil {
		return Report{}, err
	}
	status, problem, err := readWords(control)
	return Report{status, strings.Join(problem, "")}, err
}

func readJob(from io.Reader) (Job, error) {
	count, words, err := readWords(from)
	if err != nil {
		return Job{}, err
	}
	return Job{Program: words[0], Dir: words[1], Args: words[2 : 2+count], Env: words[2+count:]}, nil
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
