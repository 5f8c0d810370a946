package bubblewrap

import (
	"golang.org/x/sys/unix"

	"boxenv/internal/base/child"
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
func (b *box) letGoUnseen() { child.CloseLast(b.letGo, b.Mounts.Fd(), b.locks.caches.Mounted.Fd()) }
