package guest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// BrowserSocket takes a URL to open on the host. /dev is the one private folder that no program lists or clears.
const BrowserSocket = "/dev/.browser"

// errand is what the host asks the first process to do in the box's network.
// It makes a socket, unless Port is set; then the rest of the packet is a message for the client on that port.
type errand struct {
	Domain, Kind, Protocol int32
	Port                   uint16
}

// Handles are what the host holds of a box.
type Handles struct {
	PID     int      // of its first process
	Mounts  *os.File // its mount namespace, in which to renew a mount that the host's own edits have dropped
	Browser *os.File // listens on BrowserSocket
	Folder  *os.File // the one that it was started with, for the host to fill

	mu      sync.Mutex
	errands *os.File
}

// sendHandles starts to run errands.
func sendHandles(folder string) error {
	mounts, err := unix.Open("/proc/self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(mounts)
	toFill, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(toFill)
	browser, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(browser)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err := errors.Join(err, unix.Bind(browser, &unix.SockaddrUnix{Name: BrowserSocket}), unix.Listen(browser, 8)); err != nil {
		return err
	}
	defer unix.Close(pair[1])
	go runErrands(os.NewFile(uintptr(pair[0]), "errands"))
	return sendFiles(controlFD, mounts, browser, pair[1], toFill)
}

// ReceiveHandles reads the first message on the control socket.
func ReceiveHandles(control *os.File) (*Handles, error) {
	files, err := receiveFiles(control, 4)
	if err != nil {
		return nil, err
	}
	maker, err := unix.GetsockoptUcred(int(files[2].Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return nil, err
	}
	return &Handles{PID: int(maker.Pid), Mounts: files[0], Browser: files[1], errands: files[2], Folder: files[3]}, nil
}

// Close releases the handles.
func (h *Handles) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, _, _, _ = h.Mounts.Close(), h.Browser.Close(), h.Folder.Close(), h.errands.Close()
}

func (h *Handles) send(e errand, message string, answers int) ([]*os.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	packet, err := binary.Append(nil, binary.NativeEndian, e)
	if err == nil {
		_, err = h.errands.Write(append(packet, message...))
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

func runErrands(from *os.File) {
	for packet := make([]byte, 4096); ; {
		n, err := from.Read(packet)
		var e errand
		size, decodeErr := binary.Decode(packet[:max(n, 0)], binary.NativeEndian, &e)
		if err != nil || decodeErr != nil {
			return
		}
		var fds []int
		if e.Port != 0 {
			tell(int(e.Port), bytes.Clone(packet[size:n]))
		} else if fd, err := unix.Socket(int(e.Domain), int(e.Kind)|unix.SOCK_CLOEXEC, int(e.Protocol)); err == nil {
			fds = []int{fd}
		}
		_ = sendFiles(int(from.Fd()), fds...) // If the host is gone, the next read says so.
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
}

func sendFiles(socket int, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return unix.Sendmsg(socket, []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
}

// receiveFiles takes count files, or with -1, one or none.
func receiveFiles(socket *os.File, count int) ([]*os.File, error) {
	rights := make([]byte, unix.CmsgSpace(4*max(1, count)))
	size, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		_, size, _, _, err = unix.Recvmsg(int(socket.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	}
	var files []*os.File
	if messages, _ := unix.ParseSocketControlMessage(rights[:max(size, 0)]); len(messages) == 1 {
		fds, _ := unix.ParseUnixRights(&messages[0])
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "box"))
		}
	}
	if len(files) != count && count >= 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	return files, err
}
