// Package gitfs is git's filter. It stands between a box and the files that decide what the host's git runs.
//
// It serves .git to the box over FUSE, and also the few folders of the work tree from which git runs things. What is
// known to be harmless reaches the host at once. The rest stays aside, in a folder of boxenv's, where the box goes on
// seeing it. Package gitrules says which is which. While boxenv is stopped or dead, a box can write nothing there.
//
// The package has three layers. The types node and handle speak FUSE. They call the methods of Filter, which take the
// host's paths: view.go says what a box sees, operations.go and rename.go what it may do, and publish.go what the host
// gets. Those touch files through host.go and lock.go, which follow no link.
package gitfs

import (
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Filter is one box's view of the served folders of one work tree: the host's files, with those that the box has
// written aside in their place.
type Filter struct {
	gitrules.Rules

	git   git.Program
	aside Aside
	marks Marks

	// mu guards the fields below it. The unexported methods need it, unless their path is of a direct class.
	mu     sync.Mutex
	closed bool
	// locks has the host's locks that the box's git has taken, by the path of the lock file.
	locks map[string]*hostLock
	// writers counts, for each checked file, how often the box has it open for writing.
	writers map[string]int
	// waiting has the settings that only the box has, by the path of their config.
	waiting map[string]*waitingSettings
	// views has the stamp of each host's file from which a view was last made.
	views map[string]hostfs.Stamp
	// markedConfigs is the set of the configs in views that have marks on a remote which a box has added.
	markedConfigs map[string]bool
	// verbatim has the stamp of each index as the host last got it exactly as the box wrote it.
	verbatim map[string]hostfs.Stamp
	// formerPrograms is the set of the host's programs that the box has tried to replace or remove. It may put those
	// back, as git does when it switches to another branch and back.
	formerPrograms map[programVersion]bool
}

// New returns a filter that keeps in aside what must not reach the host.
func New(rules gitrules.Rules, program git.Program, aside Aside, marks Marks) *Filter {
	return &Filter{
		Rules:          rules,
		git:            program,
		aside:          aside,
		marks:          marks,
		locks:          map[string]*hostLock{},
		writers:        map[string]int{},
		waiting:        map[string]*waitingSettings{},
		views:          map[string]hostfs.Stamp{},
		markedConfigs:  map[string]bool{},
		verbatim:       map[string]hostfs.Stamp{},
		formerPrograms: map[programVersion]bool{},
	}
}

// Close is for when the box is gone. It frees the locks that the box's git has left, and gives the waiting settings a
// last chance to pass.
func (f *Filter) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()

	for _, lock := range f.locks {
		_ = lock.drop() // If a lock file stays, the user's git says so and names it.
	}
	clear(f.locks)
	f.judgeWaitingAgain()
	f.closed = true
}

// exclusively calls do under the filter's lock, unless the filter is closed.
func (f *Filter) exclusively(do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return unix.ENOTCONN
	}
	return do()
}
