package watch

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"boxenv/hooks"
	"boxenv/internal/runlog"
)

const (
	maxProcesses   = 500
	ticksPerSecond = 100 // in /proc, on every architecture that boxenv runs on
)

type process struct {
	PID     int    `json:"pid"`
	Depth   int    `json:"depth"`
	Command string `json:"command"`
	Memory  int64  `json:"memory"`

	ticks int64 // its own, and those of the children that it has waited for
}

// statOf returns the fields of a process's stat from its state on, or nil if it is gone.
func statOf(pid int) []string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name comes before them, and may hold anything.
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 22 {
		return fields
	}
	return nil
}

// owner is a run's boxenv. When it began tells it from a later process with its number.
type owner struct {
	pid   int
	began string
}

type liveness int

const (
	unknown liveness = iota
	alive
	stopped
	dead
)

func ownerAt(pid int) owner {
	if fields := statOf(pid); fields != nil {
		return owner{pid, fields[19]}
	}
	return owner{}
}

func (o owner) liveness() liveness {
	if o.pid == 0 {
		return unknown
	}
	switch fields := statOf(o.pid); {
	case fields == nil, fields[19] != o.began, fields[0] == "Z":
		return dead
	case fields[0] == "T":
		return stopped
	}
	return alive
}

// processTree returns a process and its descendants, parents first.
func processTree(root int) []process {
	var tree []process
	var visit func(pid, depth int)
	visit = func(pid, depth int) {
		dir := "/proc/" + strconv.Itoa(pid)
		fields := statOf(pid)
		if fields == nil || len(tree) == maxProcesses {
			return
		}
		number := func(at int) int64 {
			n, _ := strconv.ParseInt(fields[at], 10, 64)
			return n
		}
		tree = append(tree, process{pid, depth, command(dir), number(21) * int64(os.Getpagesize()), number(11) + number(12) + number(13) + number(14)})
		lists, _ := filepath.Glob(dir + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				visit(pid, depth+1)
			}
		}
	}
	visit(root, 0)
	return tree
}

// command has no keys to mask with, so it shows only the words that are too short to be one.
func command(dir string) string {
	name, _ := os.ReadFile(dir + "/comm")
	line, _ := os.ReadFile(dir + "/cmdline")
	args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	if long := slices.IndexFunc(args[1:], func(arg string) bool { return len(arg) >= hooks.MinSecret }); long >= 0 {
		args = append(args[:long+1], "")
	}
	args[0] = strings.TrimSpace(string(name))
	return runlog.Command(args)
}

// usage turns a tree's CPU time into a rate.
type usage struct {
	at      time.Time
	ticks   int64
	percent float64
}

func (u *usage) update(tree []process) (percent float64, memory int64) {
	var ticks int64
	for _, p := range tree {
		ticks, memory = ticks+p.ticks, memory+p.Memory
	}
	if elapsed := time.Since(u.at); elapsed > time.Second {
		if !u.at.IsZero() {
			u.percent = max(0, 100*float64(ticks-u.ticks)/ticksPerSecond/elapsed.Seconds())
		}
		u.at, u.ticks = time.Now(), ticks
	}
	return u.percent, memory
}
