package guest

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// terse are the programs that do not show why a connection was refused, and whose errors can take one more line.
var terse = []string{"curl", "git-remote-http", "cargo", "wget", "ssh", "psql", "mysql", "redis-cli", "nc"}

// stuck is set while a message waits for a reader.
var stuck atomic.Bool

func tell(port int, message []byte) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		name, _ := os.ReadFile("/proc/" + process.Name() + "/comm")
		if pid, err := strconv.Atoi(process.Name()); err == nil && slices.Contains(terse, strings.TrimSpace(string(name))) {
			if stderr := stderrOf(pid, port); stderr != nil {
				writeBriefly(stderr, message)
				return
			}
		}
	}
}

// stderrOf returns a process's standard error, if it has a socket on port.
func stderrOf(pid, port int) *os.File {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(process)
	open, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/fd")
	for _, entry := range open {
		number, _ := strconv.Atoi(entry.Name())
		fd, err := unix.PidfdGetfd(process, number, 0)
		if err != nil {
			continue
		}
		address, _ := unix.Getsockname(fd)
		unix.Close(fd)
		if inet, ok := address.(*unix.SockaddrInet4); ok && inet.Port == port {
			if fd, err := unix.PidfdGetfd(process, 2, 0); err == nil {
				return os.NewFile(uintptr(fd), "stderr")
			}
		}
	}
	return nil
}

// writeBriefly closes the file, and does not wait long for a pipe that is full.
func writeBriefly(file *os.File, message []byte) {
	if !stuck.CompareAndSwap(false, true) {
		file.Close()
		return
	}
	done := make(chan struct{})
	go func() {
		_, _ = file.Write(message)
		file.Close()
		stuck.Store(false)
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(100 * time.Millisecond):
	}
}
