// Package journal keeps the books of a writable run: its checkpoint, the
// guard's baseline and where the tracking refs stood. The entry is on disk
// before the box starts, so that whoever comes next can close it after kill -9.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/guard"
)

const (
	formatVersion = 1
	boxFileName   = "witness" // as format 1 has it
)

// entry is what is stored.
type record struct {
	Project    project.Project
	Git        string // the git to use
	Run        string
	Checkpoint string // empty for a second folder that is only guarded
	Baseline   *guard.Baseline
	Tracking   map[string]gitfacts.Refs // by repository
}

// Run is an open entry.
type Entry struct {
	record

	dir        string
	boxFile    *os.File // locked for as long as boxenv or the box lives
	owner      *os.File // locked for as long as boxenv lives
	guard      *guard.Guard
	filter     *gitfs.Filter // nil unless this process serves one
	checkpoint *checkpoint.Checkpoint
	confirmed  map[string]bool // commits that a remote has shown to the host during the run
	seen       string          // the watched paths as the last check left them
	held       []guard.Item    // what waited for review at that check
}

// Start is what a run begins with.
type Start struct {
	Project   project.Project
	Git       git.Program
	Facts     gitfacts.Facts
	Scope     guard.Scope
	Coverage  checkpoint.Coverage
	About     checkpoint.Checkpoint // the new checkpoint's kind, label, run and folders
	Main      *Entry                // for a second folder, the project's entry
	OnlyGuard bool                  // take no checkpoint; Scope then needs a Listing

	AskRemotes func(context.Context, gitfacts.Refs) []string // see guard.History
}

// Quarantine returns a project's quarantine.
func Quarantine(p project.Project) guard.Quarantine {
	return guard.Quarantine{Dir: filepath.Join(p.State(), "quarantine")}
}

func runsDir(dirs project.Dirs) string { return filepath.Join(dirs.State, "runs") }

func (e record) program() git.Program {
	return git.Program{Path: e.Git, Distrust: e.Project.Trees()}
}

func (e record) checkpoints() checkpoint.Store { return checkpoint.Of(e.Project, e.program()) }

// Begin takes the checkpoint and the baseline. If it fails, the run must not write.
func Begin(ctx context.Context, start Start) (r *Entry, err error) {
	if start.OnlyGuard {
		return BeginAfter(&checkpoint.Checkpoint{Run: start.About.Run}, start)
	}
	checkpoints := checkpoint.Of(start.Project, start.Git)
	err = checkpoints.Locked(func() (err error) {
		c, err := checkpoints.Take(ctx, start.Facts, start.Coverage, start.About)
		if err != nil {
			return fmt.Errorf("cannot take a checkpoint: %w", err)
		}
		if r, err = BeginAfter(c, start); err != nil {
			retireErr := checkpoints.Retire(c.ID)
			return errors.Join(err, retireErr)
		}
		return nil
	})
	return r, err
}

// BeginAfter is Begin for a caller that has taken the checkpoint, and still holds the store's lock.
func BeginAfter(c *checkpoint.Checkpoint, start Start) (*Entry, error) {
	r := &Entry{checkpoint: c, record: record{
		Project: start.Project, Git: start.Git.Path, Tracking: map[string]gitfacts.Refs{},
		Run: c.Run, Checkpoint: c.ID, Baseline: guard.NewBaseline(start.Scope, append(c.Paths(), c.IgnoredNamed(envrcName)...)),
	}}
	r.noteStart(start.Facts)
	r.inheritTips(others(start.Project.Dirs))
	beside := runsIn(start.Project)
	if len(beside) > 0 {
		r.Baseline.Inherit(beside[0].Baseline)
	}
	for _, f := range start.Facts.All() {
		r.Tracking[f.Layout.Common] = f.Refs.Under("refs/remotes/")
	}
	if err := r.open(start.Main); err != nil {
		return nil, err
	}
	r.guard.History.AskRemotes = start.AskRemotes
	for _, other := range beside {
		r.share("run " + other.Run + " worked at the same time")
		other.share("run " + r.Run + " worked at the same time")
	}
	return r, nil
}

func (r *Entry) open(main *Entry) (err error) {
	if err := os.MkdirAll(runsDir(r.Project.Dirs), 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(Quarantine(r.Project).Dir, 0o700); err != nil {
		return err
	}
	// The name says whose it is, even if the entry is damaged.
	name := time.Now().UTC().Format("20060102-150405.000-") + r.Project.ID() + "-"
	if r.dir, err = os.MkdirTemp(runsDir(r.Project.Dirs), name); err != nil {
		return err
	}
	if r.owner, err = createLocked(filepath.Join(r.dir, "owner")); err != nil {
		return err
	}
	if main != nil { // The box holds one file, which stands for it in all of the run's entries.
		err = os.Link(main.boxFile.Name(), filepath.Join(r.dir, boxFileName))
	} else if r.boxFile, err = createLocked(filepath.Join(r.dir, boxFileName)); err == nil {
		_, err = r.boxFile.WriteString(" ") // The byte is there from the start, so that marking it needs no free space.
	}
	if err != nil {
		return err
	}
	r.arm()
	return r.save()
}

func createLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return file, unix.Flock(int(file.Fd()), unix.LOCK_EX)
}

func (r *Entry) save() error {
	return store.SaveUnsynced(filepath.Join(r.dir, "entry"), formatVersion, r.record)
}

func (r *Entry) arm() {
	r.guard = guard.New(r.Baseline, r.program(), Quarantine(r.Project), memoryOf(r.Project))
	r.guard.Unmounted = func() bool {
		mark, err := os.ReadFile(filepath.Join(r.dir, boxFileName))
		return err != nil || string(mark) != " "
	}
	r.guard.Withdrawn = filepath.Join(r.dir, "approvals")
}

// TooLarge returns the ignored paths that the checkpoint has no room for.
func (r *Entry) TooLarge() []checkpoint.LeftOut { return r.checkpoint.TooLarge() }

// BoxFile is the file that the box holds open while it lives. r may be nil.
func (r *Entry) BoxFile() *os.File { return cmp.Or(r, &Entry{}).boxFile }

// Distrust has the guard take no change for the host's.
func (r *Entry) Distrust() error {
	_, err := r.boxFile.WriteAt([]byte{'!'}, 0)
	return err
}

// Covers reports whether the guard watches path while the run lasts.
func (r *Entry) Guards(path string) bool { return r.Baseline.Guards(path) }

// locked keeps two processes from acting on one change.
func (r *Entry) locked(do func() error) error {
	if err := r.checkRoot(); err != nil {
		return err
	}
	return store.Locked(filepath.Join(r.Project.State(), "guard.lock"), do)
}

// checkRoot refuses a folder that is no longer where the run had it. The guard would take the files of another.
func (r *Entry) checkRoot() error {
	if target := (hostfs.Tree{}).Diverted(r.Project.Root); target != "" {
		return fmt.Errorf("%s now leads to %s, by a link that a box could have made; "+
			"look at what the run left in the folder that was there", r.Project.Root, target)
	}
	return nil
}
