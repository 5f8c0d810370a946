package guest

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest/hello"
)

// Argument makes boxenv's program act as the box's first process.
const Argument = hello.Argument

// The descriptors that the first process starts with, besides 0 and 1. Its
// descriptor 2 leads to the host's boxenv, which explains bubblewrap's errors.
const (
	controlFD = hello.ControlFD // a socket: Handles, a Report and stops go out; the box file, pipes, a Job and signals come in
	stderrFD  = 4               // the user's standard error
)

// After the Report, each byte on the socket is a signal's number, or one of these.
const (
	stirred = 0   // something has run in a frozen box
	emptied = 255 // the first process is the only one left, and is about to exit with the next byte
)

// Job is the command. It travels over the socket so that no key is ever on a command line.
type Job struct {
	Program    string // empty to look for Args[0] on PATH
	Args       []string
	Env        []string
	Dir        string
	Pipes      []int // descriptors of boxenv's that the command gets under the same numbers
	Foreground bool  // it gets a process group of its own, and the terminal

	slack int // see usersSlack; 0 leaves it as it is
}

// Report says whether the command started.
type Report struct {
	Status  int // if it did not, what to exit with
	Problem string
}

func (r Report) Error() string { return r.Problem }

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
	if _, err := io.ReadFull(from, text); err != nil {
		return 0, nil, err
	}
	words := strings.Split(string(text), "\x00")
	number, err := strconv.Atoi(words[0])
	return number, words[1:], err
}

// Start has the box start a job. boxFile is the journal's, or nil for a run that has none.
// From here until AllowStops, boxenv stops only by Suspend.
func Start(control, boxFile *os.File, job Job) (Report, error) {
	ignoreStops()
	fds := slices.Clone(job.Pipes)
	if boxFile != nil {
		fds = append(fds, int(boxFile.Fd()))
	}
	if err := SendFiles(int(control.Fd()), fds...); err != nil {
		return Report{}, err
	}
	var pipes []string
	for _, fd := range job.Pipes {
		pipes = append(pipes, strconv.Itoa(fd))
		unix.Close(fd) // Or its other end would not see the command close it.
	}
	head := []string{strconv.Itoa(len(job.Args)), job.Program, job.Dir, strings.Join(pipes, " "), strconv.FormatBool(job.Foreground), strconv.Itoa(usersSlack())}
	if err := writeWords(control, slices.Concat(head, job.Args, job.Env)...); err != nil {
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
	job := Job{Program: words[0], Dir: words[1], Foreground: words[3] == "true", Args: words[5 : 5+count], Env: words[5+count:]}
	if job.slack, err = strconv.Atoi(words[4]); err != nil {
		return Job{}, err
	}
	for word := range strings.FieldsSeq(words[2]) {
		fd, err := strconv.Atoi(word)
		if err != nil {
			return Job{}, err
		}
		job.Pipes = append(job.Pipes, fd)
	}
	return job, nil
}

// Exit statuses of a command that did not run.
const (
	StatusRefused       = 125
	StatusCannotExecute = 126
	StatusNotFound      = 127
)

// ExitStatus is the status that a shell reports for a process that has ended.
func ExitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// SendFiles passes descriptors over a socket.
func SendFiles(socket int, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return unix.Sendmsg(socket, []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
}

// maxFiles is how many the kernel takes in one message.
const maxFiles = 253

// receiveFiles takes count files, or with -1, all that were sent.
func receiveFiles(socket *os.File, count int) ([]*os.File, error) {
	rights := make([]byte, unix.CmsgSpace(4*maxFiles))
	size, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		_, size, _, _, err = unix.Recvmsg(int(socket.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	}
	files := FilesIn(rights[:max(size, 0)])
	if len(files) != count && count >= 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	return files, err
}

// FilesIn returns those of a control message.
func FilesIn(rights []byte) (files []*os.File) {
	if messages, _ := unix.ParseSocketControlMessage(rights); len(messages) == 1 {
		fds, _ := unix.ParseUnixRights(&messages[0])
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "box"))
		}
	}
	return files
}
