package bubblewrap

import (
	"math"
	"slices"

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
	var gone [2]int
	if unix.Pipe2(gone[:], unix.O_CLOEXEC) != nil {
		b.letGo()
		return
	}
	s, from := &script{}, uintptr(0)
	s.add(unix.SYS_SETSID, 0)
	s.add(unix.SYS_CHDIR, s.text("/"))
	kept := []uintptr{uintptr(gone[0]), b.Mounts.Fd()}
	if lock := b.locks.caches.Mounted; lock != nil {
		kept = append(kept, lock.Fd())
	}
	for _, fd := range append(slices.Sorted(slices.Values(kept)), math.MaxUint32) {
		if from < fd {
			s.add(unix.SYS_CLOSE_RANGE, from, fd-1)
		}
		from = fd + 1
	}
	s.add(unix.SYS_READ, kept[0], s.text(""), 1)
	s.add(unix.SYS_CLOSE, kept[1])
	pid, err := s.start(0)
	b.letGo()
	_, _ = unix.Close(gone[0]), unix.Close(gone[1])
	go func() {
		if err == nil {
			_ = s.wait(pid) // It has nothing to report.
		}
		s.pinner.Unpin()
	}()
}
