package bubblewrap

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// letGo closes what holds the mounts of a box that has ended. The last to close takes them down.
func (b *box) letGo() {
	for _, fd := range b.held {
		unix.Close(fd)
	}
	if b.below.Close(); b.Handles != nil {
		b.Handles.Close()
	}
}

// letGoUnseen is letGo with a child to close last. Taking an overlay down waits until its disk has written all
// that is pending, of any program. The child has only the namespace and the layers' lock, which it gives up in that order.
func (b *box) letGoUnseen() {
	child := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", "read -r _; exec 3<&-"}, Env: []string{}, Dir: "/",
		ExtraFiles: []*os.File{b.Mounts, b.locks.caches.Mounted}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if done, err := child.StdinPipe(); err == nil && child.Start() == nil {
		defer func() {
			done.Close()
			go child.Wait() //nolint:errcheck // It has nothing to report.
		}()
	}
	b.letGo()
}
