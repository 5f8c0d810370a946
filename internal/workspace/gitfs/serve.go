package gitfs

import (
	"bytes"
	"encoding/binary"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Git asks its questions one by one, in bursts, and waking a thread costs more than an answer. So one thread
// takes them all, where go-fuse's own server would pass each to another, and it stays awake a moment for the next.
const stayAwake = 300 * time.Microsecond

const (
	maxData    = 128 << 10
	bufferSize = maxData + 4<<10
	opFsync    = 20
)

// Serve answers for one of the served folders, until that is unmounted. It takes over the descriptor of the mount.
// If it cannot go on, that is closed, and whatever a box does in the folder fails.
func (f *Filter) Serve(dir string, device int) {
	var syncing sync.WaitGroup
	defer unix.Close(device)
	defer syncing.Wait()
	absent, silent := remembered, log.New(io.Discard, "", 0)
	options := fs.Options{NullPermissions: true, NegativeTimeout: &absent, Logger: silent, MountOptions: fuse.MountOptions{
		Logger: silent, DisableXAttrs: true, DisableReadDirPlus: true, MaxWrite: maxData,
		ExplicitDataCacheControl: true, ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC,
	}}
	server := fuse.NewProtocolServer(fs.NewNodeFS(&node{filter: f, top: dir}, &options), &options.MountOptions)
	answer := func(question, room []byte) {
		if size, _ := server.HandleRequest([][]byte{question}, [][]byte{room}); size > 0 {
			_, _ = transfer(unix.SYS_WRITE, device, room[:size]) // The caller may have been killed.
		}
	}
	if unix.SetNonblock(device, true) != nil {
		return
	}
	in, out := make([]byte, bufferSize), make([]byte, bufferSize)
	for size, ok := next(device, in); ok; size, ok = next(device, in) {
		if binary.NativeEndian.Uint32(in[4:]) != opFsync {
			answer(in[:size], out)
		} else { // Nothing else has to wait for the disk.
			question := slices.Clone(in[:size])
			syncing.Go(func() { answer(question, make([]byte, 64)) })
		}
	}
}

// transfer is a read or a write that cannot wait, so Go's scheduler need not know of it.
func transfer(call uintptr, device int, data []byte) (int, unix.Errno) {
	size, _, err := unix.RawSyscall(call, uintptr(device), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
	return int(size), err
}

// next waits for a question, and reports false once the mount is gone.
func next(device int, in []byte) (size int, ok bool) {
	var awakeUntil time.Time
	for {
		size, err := transfer(unix.SYS_READ, device, in)
		if err != unix.EAGAIN && err != unix.EINTR && err != unix.ENOENT {
			return size, err == 0
		}
		if awakeUntil.IsZero() {
			if awakeUntil = time.Now(); coresToSpare() {
				awakeUntil = awakeUntil.Add(stayAwake)
			}
		} else if time.Now().After(awakeUntil) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(device), Events: unix.POLLIN}}, -1) // The read says why it has ended.
		}
	}
}

var load = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/loadavg") })

// coresToSpare reports that no thread is waiting for a core. On a busy machine, staying awake would keep git from running.
func coresToSpare() bool {
	file, err := load()
	if err != nil {
		return false
	}
	var line [128]byte // such as "0.20 0.18 0.12 2/480 11206", where 2 are running
	size, _ := unix.Pread(int(file.Fd()), line[:], 0)
	before, _, _ := bytes.Cut(line[:max(size, 0)], []byte("/"))
	running, err := strconv.Atoi(string(before[bytes.LastIndexByte(before, ' ')+1:]))
	return err == nil && running <= runtime.NumCPU()
}
