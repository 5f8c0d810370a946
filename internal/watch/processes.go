package watch

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/runlog"
)

// This file reads /proc. A process can end at any moment, so a file that cannot be read is no error.

func procFile(pid int, name string) []byte {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return content
}

// stat is the fields of /proc/PID/stat, from the process's state on.
type stat []string

// The indexes in a stat. Each is 3 less than the field's number in proc_pid_stat(5).
const (
	statState           = 0
	statUserTime        = 11
	statSystemTime      = 12
	statChildUserTime   = 13
	statChildSystemTime = 14
	statStartTime       = 19
	statResidentPages   = 21
)

// readStat returns nil if the process is gone.
func readStat(pid int) stat {
	content := procFile(pid, "stat")
	// The process's name comes first, in parentheses, and may contain anything.
	afterName := content[bytes.LastIndexByte(content, ')')+1:]
	fields := strings.Fields(string(afterName))
	if len(fields) <= statResidentPages {
		return nil
	}
	return fields
}

func (s stat) number(index int) int64 {
	n, _ := strconv.ParseInt(s[index], 10, 64) // The kernel writes a valid number here.
	return n
}

// owner is a run's boxenv.
type owner struct {
	// pid is 0 if the process is not known.
	pid int
	// startTime tells the process from a later one with the same number.
	startTime string
}

func ownerAt(pid int) owner {
	fields := readStat(pid)
	if fields == nil {
		return owner{}
	}
	return owner{pid: pid, startTime: fields[statStartTime]}
}

// liveness is the state of a run's boxenv.
type liveness int

const (
	unknown liveness = iota
	alive
	stopped
	dead
)

func (o owner) liveness() liveness {
	if o.pid == 0 {
		return unknown
	}
	fields := readStat(o.pid)
	if fields == nil || fields[statStartTime] != o.startTime {
		return dead
	}

	switch fields[statState] {
	case "Z":
		return dead
	case "T":
		return stopped
	default:
		return alive
	}
}

// maxProcesses is how many processes of a box are shown.
const maxProcesses = 500

// process is one line of a box's process tree.
type process struct {
	PID     int    `json:"pid"`
	Depth   int    `json:"depth"`
	Command string `json:"command"`
	// Memory is the resident size, in bytes.
	Memory int64 `json:"memory"`

	// ticks is the CPU time of the process, and of the children that it has waited for.
	ticks int64
}

// processTree returns a process and its descendants, each followed by its children.
func processTree(root int) []process { return appendProcesses(nil, root, 0) }

func appendProcesses(tree []process, pid, depth int) []process {
	if len(tree) == maxProcesses {
		return tree
	}
	fields := readStat(pid)
	if fields == nil {
		return tree
	}

	ownTicks := fields.number(statUserTime) + fields.number(statSystemTime)
	childTicks := fields.number(statChildUserTime) + fields.number(statChildSystemTime)
	tree = append(tree, process{
		PID:     pid,
		Depth:   depth,
		Command: commandOf(pid),
		Memory:  fields.number(statResidentPages) * int64(os.Getpagesize()),
		ticks:   ownTicks + childTicks,
	})
	for _, child := range hostfs.Children(pid) {
		tree = appendProcesses(tree, child, depth+1)
	}
	return tree
}

// commandOf describes a process's command line as the log would. The page has no keys with which to redact it, so it
// also stops at the first word that is long enough to be one.
func commandOf(pid int) string {
	name := strings.TrimSpace(string(procFile(pid, "comm")))
	line := strings.TrimSuffix(string(procFile(pid, "cmdline")), "\x00")
	args := strings.Split(line, "\x00")[1:]

	long := slices.IndexFunc(args, func(arg string) bool { return len(arg) >= hooks.MinSecret })
	if long >= 0 {
		// The empty word is not a plain one, so the description ends with dots there.
		args = append(args[:long], "")
	}
	return runlog.Command(append([]string{name}, args...))
}

// ticksPerSecond is the unit of CPU time in /proc, on every architecture that boxenv runs on.
const ticksPerSecond = 100

// usage turns the CPU time of a box's processes into a rate.
type usage struct {
	// at is when the last sample was taken, and ticks is that sample.
	at      time.Time
	ticks   int64
	percent float64
}

// update returns the CPU use of some processes, in percent of one core, and their memory.
// It takes a sample at most once a second, since a shorter time has too few ticks.
func (u *usage) update(tree []process) (percent float64, memory int64) {
	var ticks int64
	for _, p := range tree {
		ticks += p.ticks
		memory += p.Memory
	}

	elapsed := time.Since(u.at)
	if elapsed <= time.Second {
		return u.percent, memory
	}
	if !u.at.IsZero() {
		// The sum can fall, when a process ends and nobody in the tree waits for it.
		cpuSeconds := float64(max(0, ticks-u.ticks)) / ticksPerSecond
		u.percent = 100 * cpuSeconds / elapsed.Seconds()
	}
	u.at = time.Now()
	u.ticks = ticks
	return u.percent, memory
}
