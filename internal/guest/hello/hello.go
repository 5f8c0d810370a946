// Package hello is the first thing that a box's first process does. It gives the host the handles of the box, so that
// the host can make the box's mounts while the process is still starting.
//
// Go initialises a package as soon as its imports are ready. This one imports only os and syscall, and so runs
// milliseconds before encoding/json is ready. That is why it writes its one fixed message without package message.
package hello

import (
	"os"
	"syscall"
)

const (
	// Argument makes boxenv's program act as the box's first process.
	Argument = "__inside"
	// ControlFD is the descriptor of that process's control socket, whose other end the host has.
	ControlFD = 3
	// HostSocket is the socket on which a box calls its run. /dev is the one private folder that no program lists or
	// clears.
	HostSocket = "/dev/.boxenv"
)

const (
	// emptyMessage says nothing, and serves to carry descriptors.
	emptyMessage = "{}\n"
	// callBacklog is how many calls may wait for the host to accept them.
	callBacklog = 64
)

// Commands is the socket on which the host's commands arrive. It is nil if the handles could not be sent, and in any
// process that is not the first of a box.
var Commands *os.File

// Called reports whether this program was started to be a box's first process.
func Called() bool {
	return len(os.Args) == 2 && os.Args[1] == Argument
}

func init() {
	if Called() && os.Getpid() == 1 {
		// After a failure the process exits, and the host reports that the box could not be made.
		Commands, _ = sendHandles()
	}
}

// sendHandles sends the host the box's mount namespace, the socket that listens for the box's calls, and one end of
// the socket for commands. It returns the other end of that.
func sendHandles() (*os.File, error) {
	mounts, err := syscall.Open("/proc/self/ns/mnt", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(mounts)

	calls, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(calls)
	if err := syscall.Bind(calls, &syscall.SockaddrUnix{Name: HostSocket}); err != nil {
		return nil, err
	}
	if err := syscall.Listen(calls, callBacklog); err != nil {
		return nil, err
	}

	commands, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(commands[1])

	rights := syscall.UnixRights(mounts, calls, commands[1])
	if err := syscall.Sendmsg(ControlFD, []byte(emptyMessage), rights, nil, syscall.MSG_NOSIGNAL); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(commands[0]), "commands"), nil
}
