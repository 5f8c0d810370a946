// Package journal keeps a record of each run that can write the user's files, and does the checks during and after it.
//
// A run's entry has its checkpoint, the guard's baseline, and where the remote-tracking refs stood. It is on disk
// before the box starts, and is removed only once the last check has succeeded. So if boxenv is killed, the next
// command finds the entry and finishes those checks before it runs git. That keeps what a box has planted from being
// run by the host.
package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/guard"
)

const formatVersion = 1

// These are the files in the folder of an entry.
const (
	recordFileName = "entry"

	// ownerFileName is locked for as long as the boxenv that began the run lives.
	ownerFileName = "owner"

	// boxFileName is locked for as long as that boxenv or its box lives. It contains one of the marks below.
	boxFileName = "witness"
)

// The mark in the box file says whether the mounts that keep guarded files read-only have been in place all along.
const (
	markProtected   = " "
	markUnprotected = "!"
)

// record is the stored part of an entry. Its fields are stored by name.
type record struct {
	Project project.Project

	// Git is the path of the git to use.
	Git string

	// Run is the run's ID in the log.
	Run string

	// Checkpoint is the ID of the checkpoint before the run. It is empty for a second folder that is only guarded.
	Checkpoint string

	Baseline *guard.Baseline

	// Tracking has the remote-tracking refs as they were at the start, by the common folder of their repository.
	Tracking map[string]gitfacts.Refs
}

// Entry is the open journal entry of one run in one folder.
type Entry struct {
	record

	// dir is the entry's folder. It is empty for an entry that is not stored.
	dir       string
	ownerFile *os.File
	boxFile   *os.File

	guard *guard.Guard

	// filter is git's filter. It is nil unless this process serves one.
	filter *gitfs.Filter

	// before is the checkpoint that the record names. An entry that was read from disk loads it only when it is closed.
	before *checkpoint.Checkpoint

	// confirmed has the commits that a remote has shown to the host during the run.
	confirmed map[string]bool

	// lastFingerprint describes the watched paths as the last check found them.
	lastFingerprint string

	// held lists what waited for review at that check.
	held []guard.Item
}

// Start is what a run begins with.
type Start struct {
	Project  project.Project
	Git      git.Program
	Facts    gitfacts.Facts
	Scope    guard.Scope
	Coverage checkpoint.Coverage

	// About has the new checkpoint's kind, label, run and folders.
	About checkpoint.Checkpoint

	// Main is the project's entry, if this one is for a second folder.
	Main *Entry

	// OnlyGuard asks for no checkpoint. Scope then needs a Listing, from which the guard learns the folder's paths.
	OnlyGuard bool

	// AskRemotes becomes the field of that name in guard.History.
	AskRemotes func(context.Context, gitfacts.Refs) []string
}

// Quarantine returns the place where a project's held files wait for review.
func Quarantine(p project.Project) guard.Quarantine {
	return guard.Quarantine{Dir: filepath.Join(p.State(), "quarantine")}
}

// runsDir returns the folder that has the open entries of all projects.
func runsDir(dirs project.Dirs) string { return filepath.Join(dirs.State, "runs") }

func (r record) program() git.Program { return git.Program{Path: r.Git, Distrust: r.Project.Trees()} }

func (r record) checkpoints() checkpoint.Store { return checkpoint.Of(r.Project, r.program()) }

// Begin takes the checkpoint and the guard's baseline, and stores the entry. If it fails, the run must not write.
func Begin(ctx context.Context, start Start) (*Entry, error) {
	if start.OnlyGuard {
		return BeginAfter(&checkpoint.Checkpoint{Run: start.About.Run}, start)
	}

	// The store stays locked until the entry exists, since it is the entry that keeps the checkpoint from being pruned.
	var entry *Entry
	checkpoints := checkpoint.Of(start.Project, start.Git)
	err := checkpoints.Locked(func() error {
		before, err := checkpoints.Take(ctx, start.Facts, start.Coverage, start.About)
		if err != nil {
			return fmt.Errorf("cannot take a checkpoint: %w", err)
		}

		entry, err = BeginAfter(before, start)
		if err != nil {
			retireErr := checkpoints.Retire(before.ID)
			return errors.Join(err, retireErr)
		}
		return nil
	})
	return entry, err
}

// BeginAfter is Begin for a caller that has taken the checkpoint itself, and still has the store locked.
func BeginAfter(before *checkpoint.Checkpoint, start Start) (*Entry, error) {
	paths := append(before.Paths(), before.IgnoredNamed(envrcfile.Name)...)
	e := &Entry{
		before: before,
		record: record{
			Project:    start.Project,
			Git:        start.Git.Path,
			Run:        before.Run,
			Checkpoint: before.ID,
			Baseline:   guard.NewBaseline(start.Scope, paths),
			Tracking:   map[string]gitfacts.Refs{},
		},
	}
	for _, repo := range start.Facts.All() {
		e.Tracking[repo.Layout.Common] = repo.Refs.Under(trackingPrefix)
	}
	e.noteExistingCommits(start.Facts)
	e.inheritTips(openEntries(start.Project.Dirs))

	// What another box has written in this tree by now must not pass for the user's own.
	concurrent := entriesIn(start.Project)
	if len(concurrent) > 0 {
		e.Baseline.Inherit(concurrent[0].Baseline)
	}

	if err := e.create(start.Main); err != nil {
		return nil, err
	}
	e.guard.History.AskRemotes = start.AskRemotes

	for _, other := range concurrent {
		e.noteShared("run " + other.Run + " worked at the same time")
		other.noteShared("run " + e.Run + " worked at the same time")
	}
	return e, nil
}

// noteExistingCommits completes a new baseline with the commits that git had when the run began, besides its refs.
func (e *Entry) noteExistingCommits(facts gitfacts.Facts) {
	repo := e.before.Repo(e.Project.Root)

	tips := slices.Clone(e.Baseline.Tips)
	for _, stash := range repo.Stash {
		tips = append(tips, stash.Hash)
	}
	e.Baseline.Tips = tips
	e.Baseline.Examined = repo.DetachedElsewhere()
	e.Baseline.ExaminedAt = facts.At
}

// inheritTips keeps the commits of a box in another work tree of the repository from passing for the user's. Only those
// count as such that were there when the oldest open run began.
func (e *Entry) inheritTips(open []*Entry) {
	common := e.Project.Git.Common
	if common == "" {
		return
	}

	for _, other := range open {
		if other.Project.Git.Common != common {
			continue
		}

		// The other run examines the commits that have come since it began.
		e.Baseline.Examined = slices.Concat(e.Baseline.Examined, e.Baseline.Tips)
		e.Baseline.Tips = other.Baseline.Tips
		return
	}
}

// create makes the entry's folder and files. The record comes last, so an entry that has one has its locks too.
func (e *Entry) create(main *Entry) error {
	runs := runsDir(e.Project.Dirs)
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(Quarantine(e.Project).Dir, 0o700); err != nil {
		return err
	}

	// The name sorts by time, and says whose entry it is even if the record is damaged. See projectIDInName.
	prefix := time.Now().UTC().Format("20060102-150405.000-") + e.Project.ID() + "-"
	dir, err := os.MkdirTemp(runs, prefix)
	if err != nil {
		return err
	}
	e.dir = dir

	e.ownerFile, err = createLocked(e.path(ownerFileName))
	if err != nil {
		return err
	}
	if err := e.createBoxFile(main); err != nil {
		return err
	}

	e.attachGuard()
	return e.save()
}

func (e *Entry) createBoxFile(main *Entry) error {
	// The box keeps only one file open, so the entries of its second folders get links to that one.
	if main != nil {
		return os.Link(main.boxFile.Name(), e.path(boxFileName))
	}

	file, err := createLocked(e.path(boxFileName))
	if err != nil {
		return err
	}
	e.boxFile = file

	// The mark's byte is there from the start, so that changing it needs no free space.
	_, err = file.WriteString(markProtected)
	return err
}

func createLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// path returns the path of a file in the entry's folder.
func (e *Entry) path(name string) string { return filepath.Join(e.dir, name) }

// save does not wait for the disk, which would slow a launch. Recover deals with a record that a power cut has damaged.
func (e *Entry) save() error {
	return store.SaveUnsynced(e.path(recordFileName), formatVersion, e.record)
}

func (e *Entry) attachGuard() {
	e.guard = guard.New(e.Baseline, e.program(), Quarantine(e.Project), memoryOf(e.Project))
	e.guard.Unmounted = e.isMarkedUnprotected
	e.guard.Withdrawn = e.path("approvals")
}

func (e *Entry) isMarkedUnprotected() bool {
	mark, err := os.ReadFile(e.path(boxFileName))
	return err != nil || string(mark) != markProtected
}

// Distrust records that no mount protects the guarded files, as when a draft is applied. From then on the guard takes
// no change to them for the user's.
func (e *Entry) Distrust() error {
	_, err := e.boxFile.WriteAt([]byte(markUnprotected), 0)
	return err
}

// BoxFile returns the file that the box has to keep open while it lives. It returns nil for a nil entry.
func (e *Entry) BoxFile() *os.File {
	if e == nil {
		return nil
	}
	return e.boxFile
}

// TooLarge returns the ignored paths that the checkpoint has no room for.
func (e *Entry) TooLarge() []checkpoint.LeftOut { return e.before.TooLarge() }

// Guards reports whether the guard watches path while the run lasts.
func (e *Entry) Guards(path string) bool { return e.Baseline.Guards(path) }

// withGuardLock runs do while no other process does the guard's work in a project, so that two never act on one change.
func withGuardLock(p project.Project, do func() error) error {
	if err := checkRoot(p); err != nil {
		return err
	}
	return store.Locked(filepath.Join(p.State(), "guard.lock"), do)
}

// checkRoot refuses a folder whose path now leads through a link. The guard would take the files of another folder.
func checkRoot(p project.Project) error {
	target := hostfs.Tree{}.Diverted(p.Root)
	if target == "" {
		return nil
	}
	return fmt.Errorf("%s now leads to %s, by a link that a box could have made; "+
		"look at what the run left in the folder that was there", p.Root, target)
}
