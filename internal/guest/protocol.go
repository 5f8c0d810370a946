package guest

import (
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/message"
)

// The host and the guest share two sockets, and all that they say is in the format of package message.
//
// The control socket carries the life of the command:
//
//	guest → host   an empty message with the box's Handles
//	host → guest   a startMessage, with the job's pipes and the box file
//	guest → host   a reportMessage
//	host → guest   any number of signalMessages
//	guest → host   any number of events
//
// The command socket is one of the Handles. The host sends a command on it, and the guest answers with an empty
// message, which may carry a descriptor. It is a second socket because whatever arrives on the first one wakes a
// suspended boxenv.

// Argument makes boxenv's program act as the box's first process.
const Argument = "__inside"

// The first process starts with these descriptors, and with the user's 0 and 1. Its descriptor 2 leads to the host's
// boxenv, which explains bubblewrap's errors.
const (
	// controlFD is the control socket.
	controlFD = 3
	// stderrFD is the user's standard error.
	stderrFD = 4
)

// These are the exit statuses of a command that did not run.
const (
	StatusRefused       = 125
	StatusCannotExecute = 126
	StatusNotFound      = 127
)

var (
	// fromBoxenv is the limit on a message that the guest gets from the host. A job is as large as the user's
	// variables are, so only the kernel bounds it, when it starts the command.
	fromBoxenv = message.Limit{Bytes: math.MaxInt32, Files: message.MaxFiles}
	// fromGuest is the limit on a message from the guest. The longest names a program, which the kernel keeps under
	// 128 KiB. The most files are the three Handles, or a visitor's three pipes.
	fromGuest = message.Limit{Bytes: 1 << 20, Files: 3}
)

// Job is a command to run. It travels over a socket, so that no key is ever on a command line.
type Job struct {
	// Program is the file to run. If it is empty, Args[0] is searched for on the job's PATH.
	Program string
	Args    []string
	Env     []string
	Dir     string
	// Pipes lists descriptors of boxenv's that the command gets under the same numbers.
	Pipes []int
	// Foreground gives the command a process group of its own, and makes that the terminal's foreground group.
	Foreground bool
}

// Report says how a command failed to start, or how it has ended.
type Report struct {
	// Status is the status to exit with. It is zero for a command that has started.
	Status int
	// Problem says why the command did not start.
	Problem string
}

func (r Report) Error() string {
	return r.Problem
}

// startMessage is a Job as it travels. Its texts are bytes, since they need not be UTF-8.
type startMessage struct {
	Program    []byte
	Args       [][]byte
	Env        [][]byte
	Dir        []byte
	Pipes      []int
	Foreground bool
}

func newStartMessage(job Job) (startMessage, error) {
	// The kernel would cut such a text short.
	for _, text := range slices.Concat([]string{job.Program, job.Dir}, job.Args, job.Env) {
		if strings.Contains(text, "\x00") {
			return startMessage{}, errors.New("an argument or a variable contains a zero byte")
		}
	}

	return startMessage{
		Program:    []byte(job.Program),
		Args:       toBytes(job.Args),
		Env:        toBytes(job.Env),
		Dir:        []byte(job.Dir),
		Pipes:      job.Pipes,
		Foreground: job.Foreground,
	}, nil
}

func (m startMessage) job() Job {
	return Job{
		Program:    string(m.Program),
		Args:       toStrings(m.Args),
		Env:        toStrings(m.Env),
		Dir:        string(m.Dir),
		Pipes:      m.Pipes,
		Foreground: m.Foreground,
	}
}

func toBytes(texts []string) [][]byte {
	all := make([][]byte, len(texts))
	for i, text := range texts {
		all[i] = []byte(text)
	}
	return all
}

func toStrings(texts [][]byte) []string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = string(text)
	}
	return all
}

// reportMessage is a Report as it travels. The problem may name a program, which need not be UTF-8.
type reportMessage struct {
	Status  int
	Problem []byte
}

func (m reportMessage) report() Report {
	return Report{Status: m.Status, Problem: string(m.Problem)}
}

func sendReport(socket syscall.Conn, report Report, fds ...int) error {
	return message.Send(socket, reportMessage{Status: report.Status, Problem: []byte(report.Problem)}, fds...)
}

// signalMessage asks the guest to pass a signal to the command. SIGCONT lets a frozen box go on.
type signalMessage struct {
	Signal syscall.Signal
}

// event is what the guest says once the command runs. One field is set.
type event struct {
	// StoppedBy is the signal that has stopped the command. The box is now frozen.
	StoppedBy syscall.Signal
	// RanWhileFrozen says that something has run in a frozen box.
	RanWhileFrozen bool
	// Exited is the command's exit status. The guest is the only process left, and is about to exit.
	Exited *int
}

// commandKind says what the host asks of the guest.
type commandKind string

const (
	// makeSocket asks for a socket in the box's network namespace.
	makeSocket commandKind = "socket"
	// tellClient asks to show a line to the program that has connected from a port.
	tellClient commandKind = "tell"
	// keepFile asks to keep the file that comes with the command open for as long as the box lives.
	keepFile commandKind = "keep"
	// admitVisitor asks to serve a Visit on the socket that comes with the command.
	admitVisitor commandKind = "admit"
)

// command is a message on the command socket.
type command struct {
	Kind commandKind
	// Domain, Type and Protocol are the arguments of socket(2), for makeSocket.
	Domain, Type, Protocol int
	// Port and Line are for tellClient.
	Port uint16
	Line []byte
}

// empty is a message that only carries descriptors, or only says that a command is done.
type empty struct{}
