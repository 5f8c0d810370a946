package guest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// A suspended boxenv guards nothing, so nothing may run in its box. When the command stops, as on Ctrl-Z, the guest
// therefore stops every other process before boxenv stops itself.

const (
	// stopPatience is how long the processes of a box may take to stop. One that runs after that wakes boxenv again.
	stopPatience = time.Second
	// stopInterval is the pause between two attempts to stop a process.
	stopInterval = 100 * time.Microsecond
	// checkInterval is how often a frozen box is checked for a process that has run.
	checkInterval = 20 * time.Millisecond
)

// freeze stops the box along with its command, and tells the host by which signal the command stopped. It lets the
// box go on when thaw says so. Until then it reports whatever runs all the same, since a process can arrange to get
// SIGCONT from the kernel, with a timer for example.
//
// Errors in sending are dropped, because the box is about to end if boxenv is gone.
func freeze(command int, by syscall.Signal, control *os.File, thaw <-chan struct{}) {
	// What the box's own shells have stopped is theirs to continue.
	leaveStopped := stoppedOutsideJob(command)

	stopAll()
	frozen := cpuTimes()
	_ = message.Send(control, event{StoppedBy: by})

	for {
		select {
		case <-time.After(checkInterval):
			// No process at all means that the command is gone, or that /proc cannot be read.
			if now := cpuTimes(); len(now) == 0 || !maps.Equal(now, frozen) {
				_ = message.Send(control, event{RanWhileFrozen: true})
			}
		case <-thaw:
			continueAllBut(leaveStopped)
			return
		}
	}
}

// stoppedOutsideJob lists the processes that are stopped, and are not in the command's process group.
func stoppedOutsideJob(command int) []int {
	job, _ := syscall.Getpgid(command)

	var pids []int
	for _, pid := range processes() {
		group, _ := syscall.Getpgid(pid)
		if group != job && isStopped(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// stopAll stops the oldest process first, so that no shell sees its children stop. It goes over the box again until
// it finds nothing running, since a process may start another before it stops.
func stopAll() {
	deadline := time.Now().Add(stopPatience)
	for foundRunning := true; foundRunning; {
		foundRunning = false
		for _, pid := range processes() {
			for time.Now().Before(deadline) && !isStopped(pid) {
				foundRunning = true
				_ = syscall.Kill(pid, syscall.SIGSTOP) // The process may have just ended.
				time.Sleep(stopInterval)
			}
		}
	}

	// This reaches any process that the deadline left out.
	_ = syscall.Kill(-1, syscall.SIGSTOP)
}

// continueAllBut continues the oldest process last, so that no shell finds its children stopped.
func continueAllBut(leaveStopped []int) {
	for _, pid := range slices.Backward(processes()) {
		if !slices.Contains(leaveStopped, pid) {
			_ = syscall.Kill(pid, syscall.SIGCONT) // The process may have been killed meanwhile.
		}
	}
}

// processes lists those of the box, apart from this one, in the order of their IDs.
func processes() []int {
	entries, _ := os.ReadDir("/proc")

	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// isStopped reports whether every thread of a process has stopped or ended.
func isStopped(pid int) bool {
	// These are the states stopped, stopped by a tracer, zombie and dead.
	const notRunning = "TtZX"

	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, path := range threads {
		// A thread whose file cannot be read has ended.
		stat, _ := os.ReadFile(path)

		// The state follows the name, which is in parentheses and may contain anything.
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		fields := bytes.Fields(afterName)
		if len(fields) > 0 && !bytes.ContainsAny(fields[0], notRunning) {
			return false
		}
	}
	return true
}

// cpuTimes returns the processor time of each process. It counts nanoseconds, so it also shows a process that has
// run for a moment and stopped itself again.
func cpuTimes() map[int]int64 {
	times := map[int]int64{}
	for _, pid := range processes() {
		// A process that has just ended gets the time zero, which is a change too.
		var used unix.Timespec
		_ = unix.ClockGettime(cpuClockOf(pid), &used)
		times[pid] = used.Nano()
	}
	return times
}

// cpuClockOf returns the clock that clock_getcpuclockid(3) names for a process.
func cpuClockOf(pid int) int32 {
	const schedulerClock = 2
	return int32(^pid<<3 | schedulerClock)
}
