package bubblewrap

import (
	"maps"
	"math"
	"slices"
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
// that is pending, of any program. The child runs nothing, keeps only the mounts and their lock, and then ends.
func (b *box) letGoUnseen() {
	var done [2]int
	if unix.Pipe2(done[:], unix.O_CLOEXEC) == nil {
		defer unix.Close(done[1])
		defer unix.Close(done[0])
		mounts := append(slices.Collect(maps.Values(b.held)), int(b.Mounts.Fd()))
		if b.below != nil {
			mounts = append(mounts, int(b.below.Fd()))
		}
		child := &mounter{}
		defer child.pinner.Unpin()
		child.add(unix.SYS_SETSID)
		from := 0
		for _, fd := range slices.Sorted(slices.Values(append([]int{done[0], int(b.locks.caches.Mounted.Fd()), math.MaxInt32}, mounts...))) {
			if from < fd {
				child.add(unix.SYS_CLOSE_RANGE, uintptr(from), uintptr(fd-1))
			}
			from = fd + 1
		}
		child.add(unix.SYS_READ, uintptr(done[0]), child.text(""), 1)
		for _, fd := range mounts {
			child.add(unix.SYS_CLOSE, uintptr(fd))
		}
		if pid, err := child.fork(0); err == nil {
			go func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }()
		}
	}
	b.letGo()
}
