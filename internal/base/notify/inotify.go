// Package notify reports changes to files by way of inotify. A Watcher follows a short list of paths, and a Tree
// follows whole folders at any depth.
package notify

import (
	"bytes"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/child"
)

// eventBufferSize is how many bytes of events are read at a time.
const eventBufferSize = 64 << 10

// instance is an open inotify instance.
type instance struct {
	// file lets a goroutine wait for events in Go's poller.
	file *os.File
	// fd is the descriptor of file, for the system calls that take one.
	fd int
}

func newInstance() (*instance, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &instance{file: os.NewFile(uintptr(fd), "inotify"), fd: fd}, nil
}

// closeWithoutWaiting closes an instance that has had watches. The kernel takes about 15 ms to free those, so a child
// process is left to wait for it.
func (in *instance) closeWithoutWaiting() {
	child.CloseLast(func() { in.file.Close() }, uintptr(in.fd))
}

// event is one report of the kernel's.
type event struct {
	// watch is the number of the watch on the folder in which it happened.
	watch int32
	mask  uint32
	// name is the name of the entry in that folder. It is empty if the event is about the folder itself.
	name string
}

func (e event) is(flag uint32) bool { return e.mask&flag != 0 }

// parseEvents decodes what has been read from an instance.
func parseEvents(data []byte) []event {
	var events []event
	for len(data) >= unix.SizeofInotifyEvent {
		var head unix.InotifyEvent
		headSize, _ := binary.Decode(data, binary.NativeEndian, &head) // The kernel writes only whole events.
		end := headSize + int(head.Len)

		name := bytes.TrimRight(data[headSize:end], "\x00")
		events = append(events, event{watch: head.Wd, mask: head.Mask, name: string(name)})
		data = data[end:]
	}
	return events
}
