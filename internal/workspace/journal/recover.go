package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// ErrLost reports, once, an entry that a power cut has damaged.
var ErrLost = errors.New("its record is damaged, as after a power cut")

// Recover closes the entries of a project's runs that were killed, and checks git's controls for those that are under
// way. It returns an outcome for each run, which is empty for one that is under way.
//
// Every command calls it before it runs git in dir. p is the project that dir seems to belong to, which a box may have
// falsified. The runs of other projects are left alone, so that none of them can block this one.
func Recover(ctx context.Context, p project.Project, dir string) ([]Outcome, error) {
	entries, unreadable := loadEntries(p.Dirs)

	var errs []error
	for _, e := range unreadable {
		if e.concerns(dir, p.ID()) {
			errs = append(errs, e.dismiss(p))
		}
	}

	var outcomes runOutcomes
	for _, e := range secondFoldersFirst(entries) {
		if !e.concerns(dir, p.ID()) {
			e.removeIfFolderIsGone()
			continue
		}

		boxFile, err := os.Open(e.path(boxFileName))
		if err != nil {
			continue // Another process has just closed the entry.
		}
		e.boxFile = boxFile

		outcome, err := e.finishOrCheck(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot check %s after a run: %w", e.Project.Root, err))
		}
		outcomes.add(e, outcome)
	}
	return outcomes.all(), errors.Join(errs...)
}

func (e *Entry) isOfSecondFolder() bool { return e.Project.Owner != "" }

// secondFoldersFirst puts entries in the order in which a run closes its own. See Entries.Finish.
func secondFoldersFirst(entries []*Entry) []*Entry {
	var folders, projects []*Entry
	for _, e := range entries {
		if e.isOfSecondFolder() {
			folders = append(folders, e)
		} else {
			projects = append(projects, e)
		}
	}
	return append(folders, projects...)
}

// runOutcomes joins the outcomes in a run's second folders to the one in its project, which is added after them.
type runOutcomes struct {
	joined []Outcome

	// inFolders has the outcomes that still wait for that of their project, by run.
	inFolders map[string][]Outcome
}

func (r *runOutcomes) add(e *Entry, outcome Outcome) {
	wasClosed := outcome.Root != ""
	if e.isOfSecondFolder() && wasClosed {
		if r.inFolders == nil {
			r.inFolders = map[string][]Outcome{}
		}
		r.inFolders[e.Run] = append(r.inFolders[e.Run], outcome)
		return
	}

	for _, inFolder := range r.inFolders[e.Run] {
		outcome = outcome.and(inFolder)
	}
	delete(r.inFolders, e.Run)
	r.joined = append(r.joined, outcome)
}

// all also returns the outcomes that still wait. There are some if the command is in a second folder, and so has not
// dealt with the entry of the run's project.
func (r *runOutcomes) all() []Outcome {
	all := r.joined
	for _, waiting := range r.inFolders {
		all = append(all, waiting...)
	}
	return all
}

// concerns reports whether a command in dir, whose project has the ID id, has to deal with the entry. One whose project
// cannot be told concerns every command.
func (e *Entry) concerns(dir, id string) bool {
	if e.Project.Root != "" {
		return e.Project.ID() == id || hostfs.WithinAny(dir, e.Project.Trees())
	}

	itsID, isKnown := projectIDInName(filepath.Base(e.dir))
	return !isKnown || itsID == id
}

// projectIDInName reads the name of an entry's folder, which has the form DATE-TIME-ID-RANDOM.
func projectIDInName(name string) (id string, found bool) {
	parts := strings.Split(name, "-")
	if len(parts) != 4 {
		return "", false
	}
	return parts[2], true
}

// finishOrCheck closes the entry if its run was killed. Otherwise it only checks git's controls.
func (e *Entry) finishOrCheck(ctx context.Context) (Outcome, error) {
	if e.adopt() && e.waitUntilBoxIsGone() {
		e.noteShared("it was cut short, so all that happened until the next boxenv command counts as its work")
		return e.Finish(ctx)
	}

	defer e.closeFiles()
	return Outcome{}, e.checkGuard(ctx)
}

// removeIfFolderIsGone removes a killed run's entry if its folder no longer exists, since no command will run there.
func (e *Entry) removeIfFolderIsGone() {
	if !(hostfs.Tree{}).Exists(e.Project.Root) && e.adopt() {
		_ = os.RemoveAll(e.dir) // The next command tries again.
	}
}

// adopt makes this process the entry's owner, and reports whether it could. It can once the run's boxenv is gone.
func (e *Entry) adopt() bool {
	file, err := os.Open(e.path(ownerFileName))
	if err != nil {
		return true // The run was killed before it made that file.
	}
	e.ownerFile = file
	return tryLock(file)
}

// waitUntilBoxIsGone waits out the moment by which a box outlives its boxenv. It reports whether the entry is now this
// process's to close.
func (e *Entry) waitUntilBoxIsGone() bool {
	const (
		tries = 400
		pause = 5 * time.Millisecond
	)

	for range tries {
		if tryLock(e.boxFile) {
			// If the record is gone, another process has closed the entry meanwhile.
			return hostfs.Tree{}.Exists(e.path(recordFileName))
		}
		time.Sleep(pause)
	}
	return false
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// dismiss removes an entry that has no record or a damaged one, and returns what the user has to be told.
func (e unreadableEntry) dismiss(p project.Project) error {
	isDamaged := errors.Is(e.err, store.ErrDamaged)

	// The record said where the tracking refs stood, so all of them are in doubt now. If that cannot be noted, the
	// entry stays as the only sign of it.
	if isDamaged && p.Root != "" {
		if err := loseMoves(p); err != nil {
			return err
		}
	}

	info, err := os.Lstat(e.dir)
	if err != nil || !info.IsDir() {
		return nil //nolint:nilerr // It has just been closed, or is no entry at all.
	}

	// Without a record its box never started. A young one may be of a launch that has yet to take its locks.
	if errors.Is(e.err, fs.ErrNotExist) {
		if time.Since(info.ModTime()) > time.Second && e.adopt() {
			_ = os.RemoveAll(e.dir) // The next command tries again.
		}
		return nil
	}

	if !isDamaged {
		return e.err
	}
	lost := fmt.Errorf("the guard could not finish its check of a run from %s, in %s: %w",
		info.ModTime().Format("Jan 2 15:04"), e.path(recordFileName), ErrLost)
	removeErr := os.RemoveAll(e.dir)
	return errors.Join(lost, removeErr)
}
