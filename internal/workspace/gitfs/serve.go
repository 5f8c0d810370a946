package gitfs

import (
	"encoding/binary"
	"errors"
	"io"
	"log"
	"os"
	"slices"
	"sync"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Device is what a FUSE mount is made with.
const Device = "/dev/fuse"

// Unavailable returns why this machine cannot have the filter, or nil if it can.
func Unavailable() error {
	device, err := os.OpenFile(Device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return device.Close()
}

// Filters are the filters of one box, one for each work tree. No two serve the same folder.
type Filters []*Filter

// Serve is Filter.Serve, by the filter whose folder dir is. If there is none, whatever a box does in dir fails.
func (all Filters) Serve(dir string, device int) {
	for _, f := range all {
		if slices.Contains(f.Served, dir) {
			f.Serve(dir, device)
			return
		}
	}
	unix.Close(device)
}

const (
	// maxData is the most that one request reads or writes.
	maxData = 128 << 10
	// bufferSize leaves room for the headers of a request or a reply.
	bufferSize = maxData + 4<<10
	// fsyncReplySize is enough for a reply that has only a header.
	fsyncReplySize = 64
)

// Serve answers the kernel's requests for one of the served folders, until that is unmounted. It takes over device, the
// descriptor of the mount. If it cannot go on, it closes that, and whatever a box does in the folder then fails.
//
// Git makes its requests one at a time, so a single goroutine answers them all. go-fuse's ordinary server would wake
// another thread for each. This saves about 6% of a commit, and is the reason for the experimental ProtocolServer.
func (f *Filter) Serve(dir string, device int) {
	defer unix.Close(device)
	var syncing sync.WaitGroup
	defer syncing.Wait()

	options := serverOptions()
	server := fuse.NewProtocolServer(fs.NewNodeFS(&node{filter: f, top: dir}, options), &options.MountOptions)

	requestBuffer := make([]byte, bufferSize)
	replyBuffer := make([]byte, bufferSize)
	for {
		request, err := readRequest(device, requestBuffer)
		if err != nil {
			// The folder has been unmounted.
			return
		}
		if !isFsync(request) {
			answer(server, device, request, replyBuffer)
			continue
		}

		// The box's other processes should not have to wait for the disk as well.
		ownCopy := slices.Clone(request)
		syncing.Go(func() { answer(server, device, ownCopy, make([]byte, fsyncReplySize)) })
	}
}

func serverOptions() *fs.Options {
	// A message would break into the agent's screen.
	silent := log.New(io.Discard, "", 0)
	negativeTimeout := cacheTime
	return &fs.Options{
		Logger:          silent,
		NegativeTimeout: &negativeTimeout,
		// Without this, go-fuse would make up permissions for a file that has none.
		NullPermissions: true,
		MountOptions: fuse.MountOptions{
			Logger:             silent,
			MaxWrite:           maxData,
			DisableXAttrs:      true,
			DisableReadDirPlus: true,
			// The filter says at each open whether the kernel may keep what it has read of a file.
			ExplicitDataCacheControl: true,
			// With this, O_TRUNC comes with the open. As a request of its own, it would publish an empty file.
			ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC,
		},
	}
}

// readRequest waits for the kernel's next request.
func readRequest(device int, buffer []byte) ([]byte, error) {
	for {
		size, err := unix.Read(device, buffer)
		// ENOENT stands for a request whose caller has just been interrupted.
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return buffer[:size], nil
	}
}

// isFsync reads a request's opcode, which follows its length in the kernel's struct fuse_in_header.
func isFsync(request []byte) bool {
	const (
		opcodeOffset = 4
		opcodeFsync  = 20
	)
	return binary.NativeEndian.Uint32(request[opcodeOffset:]) == opcodeFsync
}

// answer handles a request and sends the reply, which it builds in buffer. Some requests get none.
func answer(server *fuse.ProtocolServer, device int, request, buffer []byte) {
	size, _ := server.HandleRequest([][]byte{request}, [][]byte{buffer}) // A failure is part of the reply.
	if size > 0 {
		_, _ = unix.Write(device, buffer[:size]) // This fails if the caller has been killed, and then nobody waits.
	}
}
