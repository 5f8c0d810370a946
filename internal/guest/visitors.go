package guest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// visitors is the guest's side of each Visit.
type visitors struct {
	// arrived takes each visitor to the thread that has started the command.
	arrived chan visitor

	// mu is locked from before a shell starts until it is listed, so that a shell which ends at once is not missed.
	mu sync.Mutex
	// sockets has the visitor's socket for each shell that runs, by the shell's process ID.
	sockets map[int]*os.File
}

// visitor is one who has said which shell to start.
type visitor struct {
	Visit

	socket *os.File
}

func newVisitors() *visitors {
	return &visitors{arrived: make(chan visitor), sockets: map[int]*os.File{}}
}

// greet waits for the request on a visitor's socket.
func (all *visitors) greet(socket *os.File) {
	var request visitMessage
	if _, err := message.Receive(socket, message.Limit{Bytes: fromBoxenv.Bytes}, &request); err != nil {
		socket.Close()
		return
	}
	all.arrived <- visitor{Visit: request.visit(), socket: socket}
}

// startShell starts a visitor's shell with the variables of the box's job, and tells the visitor how that went.
func (all *visitors) startShell(v visitor, boxJob Job) {
	all.mu.Lock()
	defer all.mu.Unlock()

	var streams shellStreams
	defer streams.close()

	pid, report := v.spawn(boxJob, &streams)
	if err := sendReport(v.socket, report, streams.outer...); err != nil || pid == 0 {
		v.socket.Close()
		return
	}
	all.sockets[pid] = v.socket
}

// reportExit tells a visitor that its shell has ended. It does nothing for any other process.
func (all *visitors) reportExit(pid, status int) {
	all.mu.Lock()
	defer all.mu.Unlock()

	socket := all.sockets[pid]
	if socket == nil {
		return
	}
	delete(all.sockets, pid)

	// The visitor may have left.
	_ = sendReport(socket, Report{Status: status})
	socket.Close()
}

// spawn opens streams, and starts the shell on them in a session of its own. Its results are those of Spawn.
func (v Visit) spawn(boxJob Job, streams *shellStreams) (int, Report) {
	if err := streams.open(v); err != nil {
		return 0, Report{Status: StatusRefused, Problem: fmt.Sprint("cannot open a terminal in the box: ", err)}
	}

	hasTerminal := v.Term != ""
	attr := &syscall.ProcAttr{
		Files: streams.standard(),
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: hasTerminal},
	}
	if info, err := os.Stat(v.Dir); err == nil && info.IsDir() {
		attr.Dir = v.Dir
	}

	job := Job{Args: []string{v.Shell}, Env: boxJob.Env}
	if hasTerminal {
		job.Env = withTerm(job.Env, v.Term)
	}
	return Spawn(job, attr)
}

// withTerm returns a copy of env in which TERM is term.
func withTerm(env []string, term string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, "TERM=")
	})
	return append(others, "TERM="+term)
}

// shellStreams is one terminal or three pipes.
type shellStreams struct {
	// inner lists the shell's ends.
	inner []int
	// outer lists the visitor's ends.
	outer []int
}

// open makes the streams that a visit asks for. The caller closes them, also after an error.
func (s *shellStreams) open(v Visit) error {
	if v.Term != "" {
		return s.openTerminal(v.Size)
	}
	return s.openPipes()
}

func (s *shellStreams) openTerminal(size unix.Winsize) error {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC

	// A box can replace the link /dev/ptmx, but not the device that it leads to.
	master, err := unix.Open("/dev/pts/ptmx", flags, 0)
	if err != nil {
		return err
	}
	s.outer = []int{master}

	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	if err := unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, &size); err != nil {
		return err
	}

	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return errno
	}
	s.inner = []int{int(peer)}
	return nil
}

func (s *shellStreams) openPipes() error {
	const readEnd, writeEnd = 0, 1

	for _, shellsEnd := range []int{readEnd, writeEnd, writeEnd} {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return err
		}
		s.inner = append(s.inner, ends[shellsEnd])
		s.outer = append(s.outer, ends[1-shellsEnd])
	}
	return nil
}

// standard returns the shell's descriptors 0, 1 and 2.
func (s *shellStreams) standard() []uintptr {
	if len(s.inner) == 1 {
		terminal := uintptr(s.inner[0])
		return []uintptr{terminal, terminal, terminal}
	}
	return []uintptr{uintptr(s.inner[0]), uintptr(s.inner[1]), uintptr(s.inner[2])}
}

func (s *shellStreams) close() {
	closeDescriptors(s.inner)
	closeDescriptors(s.outer)
}
