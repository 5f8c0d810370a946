// Package limit bounds the memory and the number of processes of a box. It uses a cgroup where the user's session has
// one to give. Without that, it can still bound the processes with a resource limit, but refuses a limit on memory.
package limit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/policy"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// cgroupPrefix starts the name of a run's cgroup, and the ID of the run's process follows it.
	cgroupPrefix = "boxenv-"
)

// A cgroup cannot be removed until the kernel has ended all its processes, so that is tried several times.
const (
	removeAttempts = 100
	removeInterval = 10 * time.Millisecond
)

// ErrNoCgroup reports a limit that nothing here can enforce.
var ErrNoCgroup = errors.New("this session has no cgroup of its own, in version 2, that could enforce it")

// Group is one run's limits.
type Group struct {
	limits policy.Limits
	// dir is the run's cgroup, or empty if it has none.
	dir string
}

// New prepares to enforce limits, or says why that cannot be done.
// If it returns a Group together with an error, the caller still closes that.
func New(limits policy.Limits) (*Group, error) {
	g := &Group{limits: limits}
	maxima := maximaOf(limits)
	if len(maxima) == 0 {
		return g, nil
	}

	if parent := delegatedCgroup(maxima); parent != "" {
		if err := g.create(parent, maxima); err != nil {
			return g, fmt.Errorf("cannot set the limits: %w", err)
		}
		return g, nil
	}

	if limits.Memory > 0 {
		return nil, fmt.Errorf("limits.memory: %w", ErrNoCgroup)
	}
	if !rlimitCountsOneBox() {
		return nil, fmt.Errorf("limits.processes: %w", ErrNoCgroup)
	}
	return g, nil
}

// maximaOf returns each limit that is set, under the name of the cgroup controller that enforces it.
func maximaOf(limits policy.Limits) map[string]int64 {
	maxima := map[string]int64{}
	if limits.Memory > 0 {
		maxima["memory"] = limits.Memory
	}
	if limits.Processes > 0 {
		maxima["pids"] = limits.Processes
	}
	return maxima
}

// delegatedCgroup returns the nearest cgroup at or above this process's in which the user can make one that enforces
// maxima. It is empty if there is none.
func delegatedCgroup(maxima map[string]int64) string {
	// The line for version 2 starts with "0::". Without one, only the root is tried.
	own := valueOf("/proc/self/cgroup", "0::")

	for dir := filepath.Join(cgroupRoot, own); strings.HasPrefix(dir, cgroupRoot); dir = filepath.Dir(dir) {
		if isDelegated(dir, maxima) {
			return dir
		}
	}
	return ""
}

func isDelegated(dir string, maxima map[string]int64) bool {
	// The user has to be able to make a cgroup here, and to move a process between those below it.
	if unix.Access(dir, unix.W_OK) != nil || unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK) != nil {
		return false
	}

	enabled, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
	for controller := range maxima {
		if !slices.Contains(strings.Fields(string(enabled)), controller) {
			return false
		}
	}
	return true
}

// valueOf returns the rest of the line that starts with prefix in one of the kernel's files. It is empty if there is
// no such line, or no such file.
func valueOf(path, prefix string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if value, found := strings.CutPrefix(line, prefix); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// rlimitCountsOneBox reports whether RLIMIT_NPROC counts the processes of one user namespace, and not all of the
// user's. It does from Linux 5.14 on. It never applies to root.
func rlimitCountsOneBox() bool {
	if os.Getuid() == 0 {
		return false
	}

	// A version that cannot be read counts as 0.0.
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 14
}

// create makes the run's cgroup in parent.
func (g *Group) create(parent string, maxima map[string]int64) error {
	removeAbandoned(parent)

	g.dir = filepath.Join(parent, cgroupPrefix+strconv.Itoa(os.Getpid()))
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		return err
	}
	for controller, value := range maxima {
		if err := g.write(controller+".max", value); err != nil {
			return err
		}
	}

	if g.limits.Memory > 0 {
		// The box would otherwise go on growing in swap. On a host that has no swap, the file may be missing.
		if err := g.write("memory.swap.max", 0); err != nil && hasSwap() {
			return err
		}
	}
	return nil
}

// removeAbandoned removes the cgroups of runs that were killed. The kernel refuses for one that is not empty.
func removeAbandoned(parent string) {
	dirs, _ := filepath.Glob(filepath.Join(parent, cgroupPrefix+"*"))
	for _, dir := range dirs {
		pid, err := strconv.Atoi(strings.TrimPrefix(filepath.Base(dir), cgroupPrefix))
		if err != nil {
			continue
		}
		// One that has this process's ID is from an earlier process with the same ID.
		if pid == os.Getpid() || errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = os.Remove(dir)
		}
	}
}

func hasSwap() bool {
	// The first line is a heading.
	swaps, _ := os.ReadFile("/proc/swaps")
	return strings.Count(string(swaps), "\n") > 1
}

func (g *Group) write(name string, value int64) error {
	return os.WriteFile(filepath.Join(g.dir, name), []byte(strconv.FormatInt(value, 10)), 0)
}

// Admit puts a box's first process under the limits. That process must not have started any other yet.
func (g *Group) Admit(pid int) error {
	if g.dir != "" {
		return g.write("cgroup.procs", int64(pid))
	}

	count := uint64(g.limits.Processes)
	if count == 0 {
		return nil
	}
	err := unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: count, Max: count}, nil)
	return os.NewSyscallError("prlimit", err)
}

// Close removes the cgroup. Its error names the limits that the box ran into, as far as the kernel has counted.
// A nil Group can be closed.
func (g *Group) Close() error {
	if g == nil || g.dir == "" {
		return nil
	}

	var reached []error
	if g.hasCounted("memory.events", "oom_kill") {
		reached = append(reached, errors.New("this run reached limits.memory"))
	}
	if g.hasCounted("pids.events", "max") {
		reached = append(reached, errors.New("this run reached limits.processes"))
	}

	// A cgroup that stays is removed by the next run.
	for range removeAttempts {
		if err := os.Remove(g.dir); !errors.Is(err, unix.EBUSY) {
			break
		}
		time.Sleep(removeInterval)
	}
	return errors.Join(reached...)
}

// hasCounted reports whether a counter in one of the cgroup's files is above zero.
func (g *Group) hasCounted(file, counter string) bool {
	count := valueOf(filepath.Join(g.dir, file), counter+" ")
	return count != "" && count != "0"
}
