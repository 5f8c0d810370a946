package monitor

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/session/notice"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

const (
	// maxFromGit is the size of the largest env file that git is asked about, and gitWait is how long it has to answer.
	// Beyond either, the file is withheld.
	maxFromGit = 1 << 20
	gitWait    = time.Second
)

// EnvFiles keeps the secrets in a project's env files out of a running box. Each such file has a read-only overmount
// with only the lines that are no secret. Nothing says who has written a file, so the box's own files get one too.
type EnvFiles struct {
	inputs plan.Inputs
	// plan and facts are those of the launch. A grant changes the run's, but not which env files are withheld.
	plan  plan.Plan
	facts gitfacts.Facts

	mu sync.Mutex
	// mounted has the files that have an overmount, by path. Git's filter serves the rest of the plan's.
	mounted map[string]plan.EnvFile
	// stamps has the stamp that each of those had when it was read.
	stamps map[string]hostfs.Stamp
	// gaps says what is withheld of the files that have changed during the run.
	gaps map[string]plan.Gap
}

// NewEnvFiles starts from the files in a plan, before the box is made. facts are those from which it was planned.
func NewEnvFiles(inputs plan.Inputs, p plan.Plan, facts gitfacts.Facts) *EnvFiles {
	e := &EnvFiles{
		inputs:  inputs,
		plan:    p,
		facts:   facts,
		mounted: map[string]plan.EnvFile{},
		stamps:  map[string]hostfs.Stamp{},
		gaps:    map[string]plan.Gap{},
	}
	for _, file := range p.EnvFiles {
		if hostfs.WithinAny(file.Path, p.Filtered) {
			continue
		}
		e.mounted[file.Path] = file

		// A file that may have changed since the plan read it gets no stamp, so the first check reads it again.
		stamp := hostfs.StampOf(file.Path)
		if stamp.Before(facts.At) {
			e.stamps[file.Path] = stamp
		}
	}
	return e
}

// Content returns what git's filter shows in the place of a hidden file. That is nothing, unless it is an env file.
func (e *EnvFiles) Content(path string) []byte {
	for _, file := range e.plan.EnvFiles {
		if file.Path == path {
			return e.plan.EnvFilter.Read(file).Data
		}
	}
	return nil
}

// renew mounts over the files that have changed, and returns the paths of all that have an overmount.
func (e *EnvFiles) renew(box wall.Box) ([]string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()

	var paths []string
	var firstErr error
	for path, file := range e.mounted {
		paths = append(paths, path)
		if hostfs.StampOf(path) == e.stamps[path] {
			continue
		}
		// The box lives until the caller kills it, so the other files are withheld even after a failure.
		if err := e.mount(box, file); err != nil && firstErr == nil {
			firstErr = err
		}
	}
	return paths, firstErr
}

// written sees to an env file that somebody has just written.
func (e *EnvFiles) written(ctx context.Context, box wall.Box, path string) error {
	e.mu.Lock()
	file, isKnown := e.mounted[e.inputs.Host.Tree.Canonical(path)]
	e.mu.Unlock()
	if isKnown {
		return e.update(box, file)
	}

	// The lock is free while git is asked, so that renewing the other files does not wait for that.
	file, hasSecret := e.plan.NewEnvFile(path)
	if !hasSecret || e.isFromGit(ctx, file.Path) {
		return nil
	}
	return e.add(box, file)
}

// update mounts a known file again, unless the box has its current view. The content is compared too, because a write
// may come too soon after the last to change the stamp.
func (e *EnvFiles) update(box wall.Box, file plan.EnvFile) error {
	e.mu.Lock()
	defer e.mu.Unlock()

	sameStamp := e.stamps[file.Path] == hostfs.StampOf(file.Path)
	if sameStamp && bytes.Equal(file.Data, e.plan.EnvFilter.Read(file).Data) {
		return nil
	}
	return e.mount(box, file)
}

// add withholds a file that is new in this run.
func (e *EnvFiles) add(box wall.Box, file plan.EnvFile) error {
	e.mu.Lock()
	defer e.mu.Unlock()

	if err := e.mount(box, file); err != nil {
		return err
	}
	_ = e.remember([]string{file.Path}) // If this fails, the next launch still finds the file where git can name it.
	return nil
}

// mount reads a file anew, and mounts what the box may see of it over it. It needs e.mu.
func (e *EnvFiles) mount(box wall.Box, file plan.EnvFile) error {
	path := file.Path
	e.stamps[path] = hostfs.StampOf(path) // The stamp comes before the read, so that no later change is missed.
	if !e.isFileAt(path) {
		return nil
	}

	file = e.plan.EnvFilter.Read(file)
	e.mounted[path] = file
	if len(e.mounted) > plan.MaxEnvFiles {
		return fmt.Errorf("this run was stopped, because the project now has over %d untracked .env files",
			plan.MaxEnvFiles)
	}
	if err := box.Overmount(path, file.Data); err != nil {
		name := notice.Printer{Inputs: e.inputs}.Name(path)
		return fmt.Errorf("this run was stopped, because the secrets in %s cannot be withheld: %w", name, err)
	}

	delete(e.gaps, path)
	if gap, ok := e.plan.EnvFilter.Gap(file, nil); ok && !file.IsScript {
		e.gaps[path] = gap
	}
	return nil
}

// isFileAt reports whether a file is at a path now, with no link on the way.
func (e *EnvFiles) isFileAt(path string) bool {
	found, err := e.inputs.Host.Tree.Resolve(path)
	return err == nil && found.Path == path && !found.Info.IsDir()
}

// isFromGit reports a file whose content is in the repository, as after a checkout. The box can read that anyway, and
// an overmount would keep the next checkout from removing the file.
func (e *EnvFiles) isFromGit(ctx context.Context, path string) bool {
	if !e.facts.Complete {
		return false
	}
	content, err := e.inputs.Host.Tree.Read(path, maxFromGit)
	if err != nil {
		return false
	}

	ctx, cancel := context.WithTimeout(ctx, gitWait)
	defer cancel()
	return git.RepoOf(e.facts).HasContent(ctx, content)
}

// gapsNow names what has come to be withheld during the run, in the files that still exist.
func (e *EnvFiles) gapsNow() []plan.Gap {
	e.mu.Lock()
	defer e.mu.Unlock()

	var gaps []plan.Gap
	for _, path := range slices.Sorted(maps.Keys(e.gaps)) {
		if e.inputs.Host.Tree.Exists(path) {
			gaps = append(gaps, e.gaps[path])
		}
	}
	return gaps
}
