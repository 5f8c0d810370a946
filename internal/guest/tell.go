package guest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// terse lists the programs that do not show why a connection was refused, and whose standard error can take one more
// line without harm.
var terse = []string{"curl", "git-remote-http", "cargo", "wget", "ssh", "psql", "mysql", "redis-cli", "nc"}

// writePatience is how long the host's other commands wait for a line to be written to a full pipe.
const writePatience = 100 * time.Millisecond

// writing is set while a line waits for a reader. Further lines are dropped meanwhile, so that they cannot pile up.
var writing atomic.Bool

// tell writes a line to the standard error of the terse program that has connected from a port, if there is one.
// It is only a courtesy, so a process that cannot be inspected is passed over.
func tell(port int, line []byte) {
	for _, pid := range processes() {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		if !slices.Contains(terse, strings.TrimSpace(string(name))) {
			continue
		}
		if stderr := stderrOfClient(pid, port); stderr != nil {
			writeAndClose(stderr, line)
			return
		}
	}
}

// stderrOfClient returns a copy of a process's standard error if the process has a socket on port, and otherwise nil.
func stderrOfClient(pid, port int) *os.File {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(process)

	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, entry := range entries {
		number, _ := strconv.Atoi(entry.Name())
		if !isSocketOn(process, number, port) {
			continue
		}
		if stderr, err := unix.PidfdGetfd(process, unix.Stderr, 0); err == nil {
			return os.NewFile(uintptr(stderr), "stderr")
		}
	}
	return nil
}

// isSocketOn reports whether a descriptor of the process with the pidfd process is an IPv4 socket on a local port.
func isSocketOn(process, number, port int) bool {
	fd, err := unix.PidfdGetfd(process, number, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)

	address, _ := unix.Getsockname(fd)
	inet, isInet := address.(*unix.SockaddrInet4)
	return isInet && inet.Port == port
}

// writeAndClose returns after writePatience at the latest. The write then goes on in the background.
func writeAndClose(file *os.File, line []byte) {
	if !writing.CompareAndSwap(false, true) {
		file.Close()
		return
	}

	done := make(chan struct{})
	go func() {
		_, _ = file.Write(line)
		file.Close()
		writing.Store(false)
		close(done)
	}()

	select {
	case <-done:
	case <-time.After(writePatience):
	}
}
