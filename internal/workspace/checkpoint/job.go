package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/git/gitstate"
)

// Job is an undo, a redo or an apply in one work tree. Each is planned as one list of changes, saves all that the
// list overwrites, and carries out that list and no more. The store has to be locked for each step.
type Job struct {
	Store   Store
	Inspect func() gitfacts.Facts
	// The tree is to be as Wanted is. With a Base, it is only to get what differs between that and Wanted.
	Wanted, Base *Checkpoint
	Paths        []string // if any, only these files change
	Purpose      gitmerge.Purpose
	Source       func(gitdir.Layout) git.Repo // the repository that has Wanted's objects, if it is another
	Resumed      *Checkpoint                  // the one before an attempt at this job that was cut short
}

// Plan is what a job would do now.
type Plan struct {
	merger

	Changes  Changes            // each has what is to be as its old side
	Overlaps []gitmerge.Overlap // if there are any, nothing can be done
	Lacking  []string           // files that should come back, but whose copy is damaged or was too large to make
	Left     []string           // new ignored paths that no checkpoint holds, and that stay
	now      *Checkpoint
}

// Mend gives the repositories back the objects that the job needs, and clears stale locks. It changes no file of the work tree.
// It returns the folder in which it has put what git could not read, if there was anything.
func (j Job) Mend(ctx context.Context) (rescued string, err error) {
	rescue := filepath.Join(j.Store.Dir, "unreadable", time.Now().UTC().Format("20060102-150405"))
	// A run that left its repository unreadable has none in its record.
	if j.Base == nil || j.Purpose.TakeBack && len(j.Base.Repos) < len(j.Wanted.Repos) {
		err = j.Store.repair(ctx, j.Wanted, rescue)
	} else if err = j.Store.Refill(ctx, j.Base); err == nil && j.Source == nil {
		err = j.Store.Refill(ctx, j.Wanted)
	}
	if (hostfs.Tree{}).Exists(rescue) {
		rescued = rescue
	}
	return rescued, err
}

// Plan looks at the work tree, and stores what differs in it. With filesOnly, the repositories could not be mended,
// so it brings back only the files that the checkpoint holds itself.
func (j Job) Plan(ctx context.Context, filesOnly bool) (p *Plan, err error) {
	older := j.Wanted
	if j.Base != nil && !j.Purpose.TakeBack {
		older = j.Base
	}
	for _, repo := range older.Repos {
		if err := gitstate.Unlock(j.Store.Git.Repo(repo.Layout)); errors.As(err, &gitdir.BusyError{}) {
			return nil, err
		}
	}
	p = &Plan{merger: merger{j, &blobs{store: j.Store, format: older.Format}, map[string]gitmerge.Scratch{}}}
	facts := j.Inspect()
	sc := j.Store.scannerSince(facts, older, p.blobs, j.Wanted, j.Base, j.Resumed)
	sc.unlock = true
	if p.now, err = j.Store.rescan(ctx, facts, older, sc); err != nil {
		return nil, err
	}
	if err := p.decide(ctx, older); err != nil {
		return nil, err
	}
	if filesOnly {
		p.Changes = Changes{Files: slices.DeleteFunc(p.Changes.Files, func(c Change) bool { return c.Old.InGit || c.Old.Path == "" })}
	}
	p.Changes.Files = slices.DeleteFunc(p.Changes.Files, func(c Change) bool {
		lacks := c.Old.Hash != "" && c.Old.Hash != c.New.Hash && !c.Old.InGit && !p.blobs.has(c.Old.Hash)
		if lacks {
			p.Lacking = append(p.Lacking, c.Path)
		}
		return lacks
	})
	wasLeft := setOf(older.uncovered)
	for _, left := range p.now.Left {
		if j.Base == nil && len(j.Paths) == 0 && !wasLeft[left.Path] && !slices.ContainsFunc(p.now.Moves, func(m Move) bool { return m.Now == left.Path }) {
			p.Left = append(p.Left, left.Path)
		}
	}
	return p, nil
}

func (p *Plan) decide(ctx context.Context, older *Checkpoint) (err error) {
	if p.Base == nil {
		p.Changes = p.now.Since(p.Wanted).Under(p.Paths)
		return nil
	}
	start := p.now
	if p.Resumed != nil {
		start = p.Resumed
	}
	p.Changes, p.Overlaps, err = p.merge(ctx, p.Store.knowing(p.Base, older, start), start, p.Wanted, false)
	if err == nil && p.Resumed != nil && len(p.Overlaps) == 0 {
		moves, source := p.Changes.Moves, p.Source
		p.Source = nil // The benches have it all by now.
		p.Changes, p.Overlaps, err = p.merge(ctx, p.Resumed, p.now, p.Resumed.with(p.Changes), true)
		p.Source, p.Changes.Moves = source, slices.DeleteFunc(moves, func(m Move) bool { return !slices.Contains(p.now.Moves, m) })
	}
	return err
}

// knowing returns base with the files of now that older has left out, as far as they have not changed since.
func (s Store) knowing(base, older, now *Checkpoint) *Checkpoint {
	var found Changes
	leftOut := setOf(older.uncovered)
	for _, node := range now.nodes {
		if base == older && leftOut.holds(node.Path) && node.Hash != "" && hostfs.StampOf(filepath.Join(s.Root, node.Path)).Before(older.Time) {
			found.Files = append(found.Files, Change{Path: node.Path, Old: node})
		}
	}
	return base.with(found)
}

// Save makes a checkpoint of the tree as the plan has found it, and waits for the disk. about has its kind and the like.
// It returns the checkpoint before the job, which is an earlier one if the job is resumed.
func (p *Plan) Save(about Checkpoint) (*Checkpoint, error) {
	c := p.now
	c.Kind, c.Label, c.Run, c.Folders, c.Target = about.Kind, about.Label, about.Run, about.Folders, about.Target
	if c.Only, c.Merged, c.Unfinished = p.Paths, p.Base != nil, true; p.Resumed != nil {
		c.Kind, c.Unfinished, c.Run = duringUndo, false, ""
	}
	if err := store.Under(p.Store.Root, ".", func(root *os.Root, _ string) error { return p.saveOverwritten(root) }); err != nil {
		return nil, err
	}
	p.blobs.added = true // An earlier look may have stored them.
	if err := p.Store.save(c, p.blobs); err != nil || p.Resumed == nil {
		return c, err
	}
	return p.Resumed, nil
}

// saveOverwritten copies each file on the list that the look has not: git may have lost it, or it was too large to read.
func (p *Plan) saveOverwritten(root *os.Root) error {
	listed := map[string]bool{}
	for _, change := range p.Changes.Files {
		listed[change.Path] = change.New.Hash != "" && !change.New.LFS
	}
	for i, node := range p.now.nodes {
		var err error
		if listed[node.Path] && node.Unsaved() {
			err = p.blobs.adopt(node)
		} else if listed[node.Path] && !p.Store.isStored(Node{Path: node.Path, Hash: node.Hash}) {
			if info, statErr := root.Lstat(node.Path); statErr == nil {
				err = (&scanner{blobs: p.blobs}).hash(root, node.Path, info, &p.now.nodes[i])
			}
		}
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", node.Path, err)
		}
	}
	return nil
}

// Carry makes the changes. If it is cut short, the same job finishes them. It returns the refs whose commits are
// gone for good, and the new names of folders that were in the way and hold what no checkpoint does.
func (p *Plan) Carry(ctx context.Context) (lost, aside []string, err error) {
	scratch, err := p.Store.scratch()
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	for _, change := range p.Changes.Repos {
		if bench, ok := p.benches[change.Old.Layout.Root]; ok {
			if err := p.Store.Git.Repo(change.Old.Layout).Import(ctx, bench.Repo, change.Old.Objects(), change.New.Tips()); err != nil {
				return nil, nil, err
			}
		}
	}
	if aside, err = p.writeFiles(ctx, scratch); err != nil {
		return nil, aside, err
	}
	for _, change := range p.Changes.Repos {
		refs, err := gitstate.Restore(ctx, p.Store.Git.Repo(change.Old.Layout), scratch, change.New, change.Old)
		if lost = append(lost, refs...); err != nil {
			return lost, aside, err
		}
	}
	return lost, aside, nil
}

// Close frees what the plan needed.
func (p *Plan) Close() { _ = store.RemoveAll(filepath.Join(p.Store.Dir, "benches")) } // The next one replaces it.

// Finish marks the job after the checkpoint with an ID as done, and those that were given up before it.
func (s Store) Finish(id string, undoes, revives []string) error {
	all, _, err := s.all()
	if err != nil {
		return err
	}
	var errs []error
	for _, c := range all {
		if c.ID == id {
			c.Undoes, c.Revives = undoes, revives
		}
		if c.Unfinished {
			c.Unfinished = false
			errs = append(errs, s.saveHead(c))
		}
	}
	return errors.Join(errs...)
}
