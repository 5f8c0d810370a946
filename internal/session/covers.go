package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// covers keeps a box's view of the settings files up to date. Nothing says who wrote a file, so the box's own count too.
type covers struct {
	plan  plan.Plan // these two as at the launch, since a grant changes the run's
	facts gitfacts.Facts

	mu     sync.Mutex
	files  map[string]plan.EnvFile // those that are mounts
	stamps map[string]hostfs.Stamp
	gaps   map[string]plan.Gap // of the files that changed during the run
}

// beginCovers comes before the box is made. A file that has changed since the plan read it is seen to at the first look.
func (r *run) beginCovers() error {
	c := &r.covers
	c.files, c.stamps, c.gaps = map[string]plan.EnvFile{}, map[string]hostfs.Stamp{}, map[string]plan.Gap{}
	c.plan, c.facts = r.plan, r.facts
	var paths []string
	for _, cover := range r.plan.EnvFiles {
		if paths = append(paths, cover.Path); hostfs.WithinAny(cover.Path, r.plan.Filtered) {
			continue
		}
		if c.files[cover.Path] = cover; hostfs.StampOf(cover.Path).Before(r.facts.At) {
			c.stamps[cover.Path] = hostfs.StampOf(cover.Path)
		}
	}
	if r.Command == nil { // It is a box of boxenv's own.
		return nil
	}
	if err := r.noteCovered(paths...); err != nil {
		return fmt.Errorf("cannot note which settings files are withheld: %w", err)
	}
	if r.draft == nil {
		return nil
	}
	var hidden []string
	for _, mount := range r.plan.Mounts {
		if mount.Access() == plan.Hidden {
			hidden = append(hidden, mount.Path)
		}
	}
	if err := r.draft.NoteHidden(hidden); err != nil {
		return fmt.Errorf("cannot note which of the draft's files are hidden: %w", err)
	}
	return nil
}

// filteredCover is what git's filter shows for a hidden file.
func (r *run) filteredCover(path string) []byte {
	for _, cover := range r.covers.plan.EnvFiles {
		if cover.Path == path {
			return r.covers.plan.EnvFilter.Read(cover).Data
		}
	}
	return nil
}

// renewCovers sees to the covered files that have changed, and returns them all.
func (r *run) renewCovers() (paths []string, err error) {
	c := &r.covers
	c.mu.Lock()
	defer c.mu.Unlock()
	for path, cover := range c.files {
		paths = append(paths, path)
		if hostfs.StampOf(path) == c.stamps[path] {
			continue
		}
		// The box lives until the caller kills it, so the other files are covered even after a failure.
		if mountErr := r.mountCover(cover); err == nil {
			err = mountErr
		}
	}
	return paths, err
}

// mountCover needs covers.mu.
func (r *run) mountCover(cover plan.EnvFile) error {
	c := &r.covers
	c.stamps[cover.Path] = hostfs.StampOf(cover.Path)
	if found, err := r.Host.Tree.Resolve(cover.Path); err != nil || found.Path != cover.Path || found.Info.IsDir() {
		return nil // No file is there now.
	}
	cover = r.covers.plan.EnvFilter.Read(cover)
	if c.files[cover.Path] = cover; len(c.files) > plan.MaxEnvFiles {
		return fmt.Errorf("this run was stopped, because the project now has over %d untracked .env files", plan.MaxEnvFiles)
	}
	if err := r.box.Overmount(cover.Path, cover.Data); err != nil {
		return fmt.Errorf("this run was stopped, because the secrets in %s cannot be withheld: %w", r.Name(cover.Path), err)
	}
	delete(c.gaps, cover.Path)
	if gap, ok := r.covers.plan.EnvFilter.Gap(cover, nil); ok && !cover.IsScript {
		c.gaps[cover.Path] = gap
	}
	return nil
}

// coverWritten sees to a settings file that somebody has just written.
func (r *run) coverWritten(ctx context.Context, path string) error {
	c := &r.covers
	c.mu.Lock()
	cover, known := c.files[r.Host.Tree.Canonical(path)]
	c.mu.Unlock()
	if !known {
		var needed bool
		if cover, needed = r.covers.plan.NewEnvFile(path); !needed || r.isFromGit(ctx, cover.Path) {
			return nil
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known && c.stamps[cover.Path] == hostfs.StampOf(cover.Path) && slices.Equal(cover.Data, r.covers.plan.EnvFilter.Read(cover).Data) {
		return nil
	}
	if err := r.mountCover(cover); err != nil || known {
		return err
	}
	_ = r.noteCovered(cover.Path) // The next launch does, if git can name the file.
	return nil
}

// isFromGit reports a file that a checkout has brought, and that the next one must be able to remove.
func (r *run) isFromGit(ctx context.Context, path string) bool {
	content, err := r.Host.Tree.Read(path, 1<<20)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return err == nil && r.covers.facts.Complete && git.RepoOf(r.covers.facts).HasContent(ctx, content)
}

// reportCovers names what has come to be withheld during the run.
func (r *run) reportCovers() {
	c := &r.covers
	if short := r.changes.short(); short != nil {
		r.sayGaps([]plan.Gap{{
			Fact: "a .env file that is made during a run may stay readable until the next one, because " + short.Error(),
			Fix:  "make such files while no box runs",
		}})
		if r.journal != nil {
			r.sayGaps([]plan.Gap{slowGuard(short)})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.gaps)) {
		if r.Host.Tree.Exists(path) {
			r.sayGaps([]plan.Gap{c.gaps[path]})
		}
	}
}
