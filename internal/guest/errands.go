package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest/hello"
)

// HostSocket takes what a box asks of its run.
const HostSocket = hello.HostSocket

// Root is the folder that has /run/boxenv. It is empty, except on a machine that is the only wall.
func Root() string {
	self, _ := os.Executable()
	if root, ok := strings.CutSuffix(self, "/run/boxenv/bin/boxenv"); ok {
		return root
	}
	return ""
}

// Socket is HostSocket, or on such a machine, what is in its place.
func Socket() string {
	if root := Root(); root != "" {
		return root + "/socket"
	}
	return HostSocket
}

// errand is what the host asks the first process to do in the box's network.
// It makes a socket, unless Port is set; then the rest of the packet is a message for the client on that port.
// A file that comes with an errand stays open for as long as the box lives, unless it is a visitor's.
type errand struct {
	Domain, Kind, Protocol int32
	Port                   uint16
	Visit                  bool
}

// Handles are what the host holds of a box.
type Handles struct {
	Mounts *os.File // its mount namespace, in which to renew a mount that the host's own edits have dropped

	pid     int
	calls   *os.File
	mu      sync.Mutex
	errands *os.File
}

// ReceiveHandles reads the first message on the control socket, which is hello's.
func ReceiveHandles(control *os.File) (*Handles, error) {
	files, err := receiveFiles(control, 3)
	if err != nil {
		return nil, err
	}
	maker, err := unix.GetsockoptUcred(int(files[2].Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return nil, err
	}
	return &Handles{pid: int(maker.Pid), Mounts: files[0], calls: files[1], errands: files[2]}, nil
}

// PID is that of the first process, as the host sees it.
func (h *Handles) PID() int { return h.pid }

// Calls listens on HostSocket.
func (h *Handles) Calls() *os.File { return h.calls }

// Close releases the handles.
func (h *Handles) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _, _ = h.Mounts.Close(), h.calls.Close(), h.errands.Close()
}

func (h *Handles) send(e errand, message string, answers int, rights ...byte) ([]*os.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	packet, err := binary.Append(nil, binary.NativeEndian, e)
	if err == nil {
		err = unix.Sendmsg(int(h.errands.Fd()), append(packet, message...), rights, nil, unix.MSG_NOSIGNAL)
	}
	if err != nil {
		return nil, err
	}
	return receiveFiles(h.errands, answers)
}

// Socket makes a socket in the box's network namespace.
func (h *Handles) Socket(domain, kind, protocol int) (*os.File, error) {
	files, err := h.send(errand{Domain: int32(domain), Kind: int32(kind), Protocol: int32(protocol)}, "", 1)
	if err != nil {
		return nil, errors.New("cannot make a socket in the box")
	}
	return files[0], nil
}

// Tell writes a line to the standard error of the program that has connected from a port, if that is a terse one.
func (h *Handles) Tell(port uint16, line string) { _, _ = h.send(errand{Port: port}, line+"\n", 0) }

// Keep has the box hold a file open, like the one that Start takes.
func (h *Handles) Keep(file *os.File) error {
	_, err := h.send(errand{}, "", 0, unix.UnixRights(int(file.Fd()))...)
	return err
}

func runErrands(from *os.File) {
	for packet, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(4)); ; {
		n, rightsSize, _, _, err := unix.Recvmsg(int(from.Fd()), packet, rights, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		var e errand
		size, decodeErr := binary.Decode(packet[:max(n, 0)], binary.NativeEndian, &e)
		if err != nil || decodeErr != nil {
			return
		}
		var fds []int
		if e.Visit {
			for _, socket := range FilesIn(rights[:rightsSize]) {
				go greet(socket)
			}
		} else if e.Port != 0 {
			tell(int(e.Port), bytes.Clone(packet[size:n]))
		} else if fd, err := unix.Socket(int(e.Domain), int(e.Kind)|unix.SOCK_CLOEXEC, int(e.Protocol)); err == nil {
			fds = []int{fd}
		}
		_ = SendFiles(int(from.Fd()), fds...) // If the host is gone, the next read says so.
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
}
