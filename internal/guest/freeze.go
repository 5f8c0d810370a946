package guest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// settling is how long a box may take to stop. What runs after that wakes boxenv again.
	settling = time.Second
	// vigil is how often a frozen box is looked at.
	vigil = 20 * time.Millisecond
)

// freeze stops the box along with its command, and tells boxenv by which signal. It lets
// the box go on once boxenv answers, and until then reports whatever has run in spite of that:
// a process can have the kernel send it SIGCONT, by a timer for one.
func freeze(command int, by syscall.Signal, host io.Writer, thaw <-chan struct{}) {
	// What the box's own shells have stopped is theirs to continue.
	job, _ := syscall.Getpgid(command)
	left := slices.DeleteFunc(processes(), func(pid int) bool {
		group, _ := syscall.Getpgid(pid)
		return group == job || !stopped(pid)
	})
	stopAll()
	frozen := timesRun()
	_, _ = host.Write([]byte{byte(by)}) // If boxenv is gone, the box is about to end.
	for {
		select {
		case <-time.After(vigil):
			if now := timesRun(); now != frozen || now == "" {
				_, _ = host.Write([]byte{stirred})
			}
		case <-thaw:
			for _, pid := range slices.Backward(processes()) {
				if !slices.Contains(left, pid) {
					_ = syscall.Kill(pid, syscall.SIGCONT)
				}
			}
			return
		}
	}
}

// stopAll takes the oldest process first, and a thaw takes it last, so that no shell sees its children stop.
func stopAll() {
	deadline := time.Now().Add(settling)
	for again := true; again; {
		again = false
		for _, pid := range processes() {
			for time.Now().Before(deadline) && !stopped(pid) {
				again = true
				_ = syscall.Kill(pid, syscall.SIGSTOP)
				time.Sleep(100 * time.Microsecond)
			}
		}
	}
	_ = syscall.Kill(-1, syscall.SIGSTOP)
}

// processes lists the box, apart from this process, in the order of their numbers.
func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// stopped reports whether every thread of a process has stopped or ended.
func stopped(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return !slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path)
		// The state follows the name, which may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		return len(fields) > 0 && !bytes.ContainsAny(fields[0], "TtZX")
	})
}

// timesRun names each process and its CPU time. That counts nanoseconds, so it also shows one that has stopped itself again.
func timesRun() string {
	var all []byte
	for _, pid := range processes() {
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &used) // The clock that clock_getcpuclockid names.
		all = fmt.Appendln(all, pid, used.Nano())
	}
	return string(all)
}
