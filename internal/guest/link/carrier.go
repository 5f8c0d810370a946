package link

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/text"
)

const (
	// carrierPatience is how long a carrier may take to exit once its stream has ended.
	carrierPatience = time.Second
	// maxComplaints is how many bytes of a carrier's standard error are kept.
	maxComplaints = 1024
)

// carrier is gVisor's runsc, with the remote end inside it.
type carrier struct {
	cmd        *exec.Cmd
	complaints head
}

// startCarrier returns the carrier's standard output and input as the stream.
func startCarrier(command []string) (pipes, *carrier, error) {
	c := &carrier{cmd: exec.Command(command[0], command[1:]...)}

	// It gets no key. Its own files go to /dev/shm, which gVisor does not show to the command.
	c.cmd.Env = []string{"TMPDIR=/dev/shm"}
	c.cmd.Dir = "/"
	c.cmd.Stderr = &c.complaints
	c.cmd.WaitDelay = carrierPatience
	c.cmd.SysProcAttr = &syscall.SysProcAttr{
		// In a session of its own, it gets none of the terminal's signals.
		Setsid: true,
		// Without these flags, runsc would start itself a second time, only to make these namespaces.
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getgid(), Size: 1}},
	}

	from, err := c.cmd.StdoutPipe()
	if err != nil {
		return pipes{}, nil, err
	}
	to, err := c.cmd.StdinPipe()
	if err != nil {
		return pipes{}, nil, err
	}
	if err := c.cmd.Start(); err != nil {
		return pipes{}, nil, err
	}
	return pipes{from, to}, c, nil
}

// lastWords ends the carrier, and returns the start of what it has complained of. Its exit status would add nothing.
func (c *carrier) lastWords() string {
	killer := time.AfterFunc(carrierPatience, func() { _ = c.cmd.Process.Kill() })
	defer killer.Stop()

	_ = c.cmd.Wait()
	return text.Clip(strings.TrimSpace(string(c.complaints)))
}

// head keeps the first maxComplaints bytes that are written to it, and drops the rest.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	room := maxComplaints - len(*h)
	*h = append(*h, data[:min(len(data), room)]...)
	return len(data), nil
}
