package guest

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// callBacklog is how many of a box's calls may wait for the host to accept them.
const callBacklog = 64

// sendHandles sends the host the box's mount namespace, the socket that listens for the box's calls, and one end of
// the command socket. It returns the other end of that.
func sendHandles(control *os.File) (*os.File, error) {
	mounts, err := unix.Open("/proc/self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(mounts)

	calls, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(calls)
	if err := unix.Bind(calls, &unix.SockaddrUnix{Name: HostSocket}); err != nil {
		return nil, err
	}
	if err := unix.Listen(calls, callBacklog); err != nil {
		return nil, err
	}

	commands, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(commands[1])

	if err := message.Send(control, empty{}, mounts, calls, commands[1]); err != nil {
		unix.Close(commands[0])
		return nil, err
	}
	return os.NewFile(uintptr(commands[0]), "commands"), nil
}

// serveCommands carries out the host's commands one after another, until the host closes the socket.
func serveCommands(socket *os.File, visitors *visitors) {
	for {
		var c command
		files, err := message.Receive(socket, fromBoxenv, &c)
		if err != nil {
			return
		}

		made := carryOut(c, files, visitors)

		// If the host is gone, the next Receive says so.
		_ = message.Send(socket, empty{}, made...)
		closeDescriptors(made)
	}
}

// carryOut takes over the files that came with a command, and returns the descriptors to answer with.
func carryOut(c command, files []*os.File, visitors *visitors) []int {
	switch c.Kind {
	case makeSocket:
		fd, err := unix.Socket(c.Domain, c.Type|unix.SOCK_CLOEXEC, c.Protocol)
		if err != nil {
			return nil // The host takes an answer with no descriptor for a failure.
		}
		return []int{fd}
	case tellClient:
		tell(int(c.Port), c.Line)
	case keepFile:
		keepOpen(files)
	case admitVisitor:
		for _, socket := range files {
			go visitors.greet(socket)
		}
	}
	return nil
}

// kept has the files that stay open until this process exits. Go would close a file that nothing refers to.
var kept struct {
	sync.Mutex

	files []*os.File
}

func keepOpen(files []*os.File) {
	kept.Lock()
	defer kept.Unlock()
	kept.files = append(kept.files, files...)
}

func closeDescriptors(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
