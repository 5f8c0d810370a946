package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// others returns the open entries that can be read. Recover reports the rest.
func others(dirs project.Dirs) []*Entry {
	runs, _ := load(dirs)
	return runs
}

// load returns every open entry, oldest first, and why it cannot read the rest.
func load(dirs project.Dirs) (runs []*Entry, unreadable map[*Entry]error) {
	unreadable = map[*Entry]error{}
	for _, found := range (hostfs.Tree{}).List(runsDir(dirs)) {
		r := &Entry{dir: filepath.Join(runsDir(dirs), found.Name())}
		var err error
		if r.record, err = store.LoadExisting[record](filepath.Join(r.dir, "entry"), formatVersion); err == nil {
			r.arm()
			runs = append(runs, r)
		} else {
			r.record, unreadable[r] = record{}, err
		}
	}
	return runs, unreadable
}

// dismiss deals with an entry that cannot be read.
func (r *Entry) dismiss(why error) error {
	switch info, err := os.Lstat(r.dir); {
	case err != nil || !info.IsDir():
	case errors.Is(why, fs.ErrNotExist):
		if time.Since(info.ModTime()) > time.Second && r.adopt() {
			_ = os.RemoveAll(r.dir) // Its box never started.
		}
	case errors.Is(why, store.ErrDamaged):
		lost := fmt.Errorf("the guard could not finish its check of a run from %s, in %s: %w",
			info.ModTime().Format("Jan 2 15:04"), filepath.Join(r.dir, "entry"), ErrLost)
		removeErr := os.RemoveAll(r.dir)
		return errors.Join(lost, removeErr)
	default:
		return why
	}
	return nil
}

// ErrLost reports, once, an entry that a power cut has damaged.
var ErrLost = errors.New("its record is damaged, as after a power cut")

// Active reports whether a writable run is under way in a work tree.
func Active(p project.Project) bool { return len(runsIn(p)) > 0 }

func runsIn(p project.Project) []*Entry {
	return slices.DeleteFunc(others(p.Dirs), func(r *Entry) bool { return r.Project.Root != p.Root })
}

// InUse returns the checkpoints of the runs that are under way.
func InUse(dirs project.Dirs) (ids []string) {
	for _, r := range others(dirs) {
		ids = append(ids, r.Checkpoint)
	}
	return ids
}

// concerns reports whether a command in dir, whose project has the ID id, has to deal with the entry.
// One whose project cannot be told is everybody's.
func (r *Entry) concerns(dir, id string) bool {
	if r.Project.Root != "" {
		return r.Project.ID() == id || hostfs.WithinAny(dir, r.Project.Trees())
	}
	parts := strings.Split(filepath.Base(r.dir), "-")
	return len(parts) != 4 || parts[2] == id
}

// Recover closes the entries of a project's runs that were killed, and checks git's controls for those under
// way. It returns an outcome for each. Every command does this before it runs git in dir. p is what dir seems to
// belong to, which a box may have falsified. Other projects' runs are left alone, so that none can hold this one up.
func Recover(ctx context.Context, p project.Project, dir string) (outcomes []Outcome, failures error) {
	runs, unreadable := load(p.Dirs)
	for r, why := range unreadable {
		if r.concerns(dir, p.ID()) {
			if errors.Is(why, store.ErrDamaged) && p.Root != "" { // It held where the tracking refs stood.
				if err := loseMoves(p); err != nil {
					// The entry stays, since it is now the only sign that the refs are in doubt.
					failures = errors.Join(failures, err)
					continue
				}
			}
			dismissErr := r.dismiss(why)
			failures = errors.Join(failures, dismissErr)
		}
	}
	isFolder := func(r *Entry) bool { return r.Project.Owner != "" }
	folders := slices.DeleteFunc(slices.Clone(runs), func(r *Entry) bool { return !isFolder(r) })
	inFolders := map[string][]Outcome{} // by run
	for _, r := range append(folders, slices.DeleteFunc(runs, isFolder)...) {
		if !r.concerns(dir, p.ID()) {
			if !(hostfs.Tree{}).Exists(r.Project.Root) && r.adopt() {
				_ = os.RemoveAll(r.dir) // No command will run there again.
			}
			continue
		}
		var outcome Outcome
		var err error
		if r.boxFile, err = os.Open(filepath.Join(r.dir, boxFileName)); err != nil {
			continue // It has just been closed.
		}
		if r.adopt() && r.boxIsGone() {
			r.share("it was cut short, so all that happened until the next boxenv command counts as its work")
			outcome, err = r.Finish(ctx)
		} else {
			err = r.locked(func() error { return r.guard.Check(ctx) })
			r.boxFile.Close()
			r.owner.Close()
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot check %s after a run: %w", r.Project.Root, err))
		}
		if isFolder(r) && outcome.Root != "" {
			inFolders[r.Run] = append(inFolders[r.Run], outcome)
			continue
		}
		for _, other := range inFolders[r.Run] {
			outcome = outcome.and(other)
		}
		delete(inFolders, r.Run)
		outcomes = append(outcomes, outcome)
	}
	for _, rest := range inFolders { // The command is in a second folder, and not in the run's project.
		outcomes = append(outcomes, rest...)
	}
	return outcomes, failures
}

// adopt makes this process the run's owner, if its boxenv is gone.
func (r *Entry) adopt() bool {
	r.owner, _ = os.Open(filepath.Join(r.dir, "owner"))
	return r.owner == nil || unix.Flock(int(r.owner.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// boxIsGone waits out the moment by which a box outlives its boxenv.
func (r *Entry) boxIsGone() bool {
	for range 400 {
		if unix.Flock(int(r.boxFile.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			return hostfs.Tree{}.Exists(filepath.Join(r.dir, "entry")) // Or another process has finished it.
		}
		time.Sleep(5 * time.Millisecond)
	}
	return false
}
