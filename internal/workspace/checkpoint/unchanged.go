package checkpoint

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/workspace/git"
)

// Untouched reports, without running git or reading a file, that nothing has changed since c.
func (s Store) Untouched(c *Checkpoint) bool {
	since := c.Time.Add(-git.ClockTick)
	for _, repo := range c.Repos {
		if touched(repo.Layout.Dir, since, false) || touched(filepath.Join(repo.Layout.Common, "refs"), since, true) ||
			repo.Layout.Linked() && touched(repo.Layout.Common, since, false) {
			return false
		}
	}
	return c.Settled && s.sameFiles(c)
}

// Recall returns the newest checkpoint if the tree was clean then and has not changed since, or else nil.
func (s Store) Recall(include []string) *Checkpoint {
	ids := s.ids()
	if len(ids) == 0 {
		return nil
	}
	c, err := s.loadHead(ids[len(ids)-1])
	if err != nil || c.Proof == "" || !slices.Equal(c.Include, include) {
		return nil
	}
	// The commonest change is a commit, which shows here before the bulk is read.
	if index, err := os.Lstat(filepath.Join(c.Repos[0].Layout.Dir, "index")); err != nil || !changedAt(index).Before(c.Time) {
		return nil
	}
	if s.loadBody(c) != nil || !s.sameFiles(c) {
		return nil
	}
	return c
}

// Memo returns what git said of the tree, or nil if c is nil.
func (c *Checkpoint) Memo() *git.Memo {
	if c == nil {
		return nil
	}
	repo := c.Repos[0]
	branch, _ := strings.CutPrefix(repo.Head, "ref: refs/heads/")
	if branch == repo.Head {
		branch = ""
	}
	return &git.Memo{Proof: c.Proof, Branch: branch, Head: repo.Commit(), Ignored: c.ignored, Index: repo.Index, Config: c.Config}
}

// Retake is Take for facts that were recalled from previous. It shares that one's files.
func (s Store) Retake(ctx context.Context, facts git.Facts, previous *Checkpoint, kind Kind, label string) (*Checkpoint, error) {
	// Another process may have pruned it before the lock was ours.
	if _, err := os.Stat(s.path(previous.ID)); err != nil || !facts.Recalled || len(facts.Nested) > 0 {
		return s.Take(ctx, facts, previous.Include, kind, label)
	}
	blobs := &blobs{store: s, format: previous.Format}
	repo, err := saveRepo(ctx, facts, previous.Repos[0], blobs)
	if err != nil {
		return nil, err
	}
	c := *previous
	c.Kind, c.Label, c.Time, c.Repos, c.Saved = kind, label, time.Now(), []Repo{repo}, slices.Concat(c.Saved, repo.Packs)
	slices.Sort(c.Saved)
	c.ID, c.Saved, c.repeats = s.newID(c.Time), slices.Compact(c.Saved), !blobs.added
	if err := s.saveHead(&c); err != nil || !blobs.added {
		return &c, err
	}
	return &c, blobs.sync()
}

// Drop is Retire for a checkpoint in hand. It reports whether that leaves nothing new to prune.
func (s Store) Drop(c *Checkpoint) (traceless bool) {
	if c.repeats && len(s.ids()) > 1 {
		return os.Remove(s.path(c.ID)) == nil
	}
	_ = s.Retire(c.ID) // If it stays, it only restores what is there.
	return false
}

// touched reports whether dir or an entry in it has changed, and with deep, anything under it.
func touched(dir string, since time.Time, deep bool) bool {
	changed := false
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err != nil || !changedAt(info).Before(since) {
			changed = true
			return fs.SkipAll
		}
		if entry.IsDir() && !deep && path != dir && !slices.Contains([]string{"info", "logs", "refs", "reftable"}, entry.Name()) {
			return fs.SkipDir
		}
		return nil
	})
	return changed || err != nil
}
