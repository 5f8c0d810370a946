package guest

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// Handles are the descriptors through which the host reaches into a box.
type Handles struct {
	// Mounts is the box's mount namespace.
	Mounts *os.File

	pid   int
	calls *os.File

	// mu is locked from a command until its answer.
	mu       sync.Mutex
	commands *os.File
}

// ReceiveHandles waits for the first message on the control socket, which is that of sendHandles.
func (c *Control) ReceiveHandles() (*Handles, error) {
	const count = 3

	files, err := message.Receive(c.socket, fromGuest, &empty{})
	if err != nil {
		return nil, err
	}
	if len(files) != count {
		message.CloseAll(files)
		return nil, io.ErrUnexpectedEOF
	}
	handles := &Handles{Mounts: files[0], calls: files[1], commands: files[2]}

	// The guest has made the command socket, so the kernel names the guest as its peer, by its number on the host.
	peer, err := unix.GetsockoptUcred(int(handles.commands.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		handles.Close()
		return nil, err
	}
	handles.pid = int(peer.Pid)
	return handles, nil
}

// PID returns the ID of the box's first process, as the host sees it.
func (h *Handles) PID() int {
	return h.pid
}

// Calls returns the socket that listens at HostSocket in the box.
func (h *Handles) Calls() *os.File {
	return h.calls
}

// Close releases the handles.
func (h *Handles) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()

	h.Mounts.Close()
	h.calls.Close()
	h.commands.Close()
}

// Socket makes a socket in the box's network namespace. The arguments are those of socket(2).
func (h *Handles) Socket(domain, kind, protocol int) (*os.File, error) {
	files, err := h.send(command{Kind: makeSocket, Domain: domain, Type: kind, Protocol: protocol})
	if err != nil || len(files) != 1 {
		return nil, errors.New("cannot make a socket in the box")
	}
	return files[0], nil
}

// Tell writes a line to the standard error of the program that has connected from a port of the box, if that is one
// of the programs that would not say why its connection was refused.
func (h *Handles) Tell(port uint16, line string) {
	// The line is only a courtesy, and the box may have just ended.
	_, _ = h.send(command{Kind: tellClient, Port: port, Line: []byte(line + "\n")})
}

// Keep has the guest keep a file open for as long as anything runs in the box, like the one that Control.Start takes.
func (h *Handles) Keep(file *os.File) error {
	_, err := h.send(command{Kind: keepFile}, int(file.Fd()))
	return err
}

// Admit has the guest serve a visitor, who calls Visit.Begin on the other end of socket.
func (h *Handles) Admit(socket *os.File) error {
	_, err := h.send(command{Kind: admitVisitor}, int(socket.Fd()))
	return err
}

// send waits until the guest has carried out a command, and returns the files of its answer.
func (h *Handles) send(c command, fds ...int) ([]*os.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()

	if err := message.Send(h.commands, c, fds...); err != nil {
		return nil, err
	}
	return message.Receive(h.commands, fromGuest, &empty{})
}
