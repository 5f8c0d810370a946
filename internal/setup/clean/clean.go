// Package clean deletes what boxenv keeps on the host: `clean` frees the caches, and `deinit --purge` all the rest.
//
// Both show what would go and ask first, and both leave a project alone while one of its boxes is running.
package clean

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/broker"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
	"boxenv/internal/session/survey"
	"boxenv/internal/session/tempdir"
	"boxenv/internal/wall/cache"
)

// rowFormat lays out one line of the table of sizes.
const rowFormat = "%9s %9s %11s %9s %9s %9s  %s"

// Run shows how much of the disk each project takes, and frees its caches. It asks first, unless yes is set.
// With withGone, it frees the whole state folder of each project that no longer exists and has no draft.
func Run(s *session.Session, yes, withGone bool) error {
	s.Print(fmt.Sprintf(rowFormat, "caches", "home", "checkpoints", "drafts", "held", "log", "project"))

	var jobs []job
	var total int64
	for _, state := range s.Project.Dirs.States() {
		name, isGone := identify(state)
		size := cacheSize(state)
		s.Print(row(state, name, isGone, size))
		if isRunning(state) {
			continue
		}

		wholeState := withGone && isGone && !hasDraft(state)
		if wholeState {
			size = diskUse(state)
		}
		jobs = append(jobs, job{state: state, wholeState: wholeState})
		total += size
	}

	if total == 0 {
		s.Say("there is nothing to free")
		return nil
	}
	if err := s.Confirm("free "+text.Size(total)+"?", yes); err != nil {
		return err
	}

	var errs []error
	for _, j := range jobs {
		errs = append(errs, j.free())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.Say("freed " + text.Size(total))
	return nil
}

// identify returns the name under which a state folder's project is listed, and whether that no longer exists.
func identify(state string) (name string, isGone bool) {
	roots := project.Roots(state)
	if len(roots) > 0 {
		return roots[0], allAreGone(roots)
	}

	// The log may tell of only one of the project's worktrees, so such a project is never taken for gone.
	log := runlog.In(state)
	runs := runlog.Runs(log)
	if len(runs) > 0 {
		start := runlog.Summarise(log, runs[len(runs)-1]).Start
		if start.Kind == runlog.Started {
			return start.Project, false
		}
	}
	return filepath.Base(state), false
}

// allAreGone reports whether each path is known not to exist. One that cannot be read may still be there.
func allAreGone(paths []string) bool {
	for _, path := range paths {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	return true
}

// row returns a project's line of the table.
func row(state, name string, isGone bool, caches int64) string {
	if isGone {
		name += " (gone)"
	}
	homeWithoutCaches := diskUse(filepath.Join(state, "home")) - diskUse(homeCaches(state)...)
	return fmt.Sprintf(rowFormat,
		text.Size(caches),
		text.Size(homeWithoutCaches),
		text.Size(diskUse(filepath.Join(state, "checkpoints"))),
		text.Size(diskUse(filepath.Join(state, "drafts"))),
		text.Size(diskUse(filepath.Join(state, "quarantine"))),
		text.Size(diskUse(runlog.In(state))),
		name)
}

// cacheSize returns how much of a state folder is filled again when it is needed.
func cacheSize(state string) int64 {
	return diskUse(cache.In(state), tempdir.In(state), survey.Mirrors(state)) + diskUse(homeCaches(state)...)
}

// homeCacheNames are the folders of a box's home that its tools fill again by themselves.
var homeCacheNames = []string{
	".cache", ".npm/_cacache", "go/pkg/mod", ".cargo/registry", ".m2/repository", ".gradle/caches",
	".local/share/pnpm/store",
}

// homeCaches returns the caches in the home of a project's boxes. It leaves out any that has a link on the way,
// since a box could lead that to the user's own files.
func homeCaches(state string) []string {
	var paths []string
	for _, name := range homeCacheNames {
		path := filepath.Join(state, "home", name)
		resolved, err := hostfs.Tree{}.Resolve(path)
		if err == nil && resolved.Path == path {
			paths = append(paths, path)
		}
	}
	return paths
}

// job is what is to be freed of one project.
type job struct {
	state string
	// wholeState is set if more than the caches is to go.
	wholeState bool
}

func (j job) free() error {
	// While the question waited, a box may have started, or have come and gone and left a draft.
	if isRunning(j.state) {
		return nil
	}
	if j.wholeState && !hasDraft(j.state) {
		return store.RemoveAll(j.state)
	}

	// What cannot be removed does not keep the rest from being freed.
	var errs []error
	errs = append(errs, cache.Clear(cache.In(j.state)))
	errs = append(errs, store.RemoveAll(tempdir.In(j.state)))
	errs = append(errs, store.RemoveAll(survey.Mirrors(j.state)))
	for _, path := range homeCaches(j.state) {
		errs = append(errs, store.RemoveAll(path))
	}
	return errors.Join(errs...)
}

func isRunning(state string) bool { return len(broker.Running(broker.In(state))) > 0 }

func hasDraft(state string) bool { return len(project.DraftFolders(state)) > 0 }

// diskUse returns how many bytes of the disk the files in some folders take. What cannot be read is not counted.
func diskUse(dirs ...string) int64 {
	// This is the unit of st_blocks, whatever the file system's own blocks are.
	const blockSize = 512

	var total int64
	count := func(_ string, entry fs.DirEntry, walkErr error) error {
		if walkErr == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Sys().(*syscall.Stat_t).Blocks * blockSize
			}
		}
		return nil
	}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, count) // Its only errors would be those of count.
	}
	return total
}
