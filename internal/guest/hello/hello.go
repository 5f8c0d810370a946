// Package hello is the first thing that a box's first process does: it gives the host the handles of the box, so that
// the host can mount while the process is still starting.
//
// Go initialises a package as soon as its imports are ready. These two are ready milliseconds before any that handles text.
package hello

import (
	"os"
	"syscall"
)

const (
	// Argument makes boxenv's program act as the box's first process.
	Argument = "__inside"
	// ControlFD is that process's socket to the host.
	ControlFD = 3
	// HostSocket takes what a box asks of its run. /dev is the one private folder that no program lists or clears.
	HostSocket = "/dev/.boxenv"
)

// Called reports whether this program was started to be a box's first process.
func Called() bool { return len(os.Args) == 2 && os.Args[1] == Argument }

// Errands is the socket on which the host's errands arrive. It is nil if the handles have not been sent.
var Errands *os.File

func init() {
	if Called() && os.Getpid() == 1 {
		Errands = send()
	}
}

func send() (errands *os.File) {
	mounts, err := syscall.Open("/proc/self/ns/mnt", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(mounts)
	calls, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(calls)
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(pair[1])
	if syscall.Bind(calls, &syscall.SockaddrUnix{Name: HostSocket}) != nil || syscall.Listen(calls, 64) != nil ||
		syscall.Sendmsg(ControlFD, []byte{0}, syscall.UnixRights(mounts, calls, pair[1]), nil, syscall.MSG_NOSIGNAL) != nil {
		return nil
	}
	return os.NewFile(uintptr(pair[0]), "errands")
}
