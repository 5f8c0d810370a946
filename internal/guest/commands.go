package guest

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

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
