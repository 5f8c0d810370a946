package gitfs

import (
	"bytes"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitjudge"
)

// This file passes a config to the host setting by setting, and shows the box the version that it wrote.

// waiting is the part of a config that only the box has.
type waiting struct {
	keys     []string
	settings gitconfig.Config
	base     hostfs.Stamp // of the host's file, when the box's was made from it
}

// rewrite describes the change from was, the host's text, to now. It also returns was as the box has seen it.
func (f *Filter) rewrite(ctx context.Context, path string, was, now []byte) (gitjudge.Rewrite, []byte, error) {
	dir := filepath.Dir(path)
	launch := f.LaunchOf(dir)
	r := gitjudge.Rewrite{
		Project: f.Project.Root, Private: f.Private, Dir: dir, Root: f.RootOf(dir),
		PerWorktree: filepath.Base(path) == "config.worktree", HasIndex: hostfs.Tree{}.Exists(filepath.Join(dir, "index")),
		IsSubmodule: f.IsSubmodule(dir), Sparse: f.Sparse(),
		Launch: launch.Config, LaunchRefs: launch.Refs, Approved: f.Known.Has,
	}
	if !slices.Contains(f.Repositories, dir) {
		r.Standing = gitjudge.Cloning
	}
	var err error
	was, r.Was, r.Added, err = f.git.Unmark(ctx, was)
	if err != nil {
		return r, nil, err
	}
	r.IsGone = f.git.GoneFrom(ctx, dir, r.Was)
	r.Now, err = f.git.ParseConfig(ctx, now)
	return r, was, err
}

func (f *Filter) judgeConfig(path string, was, now []byte) verdict {
	ctx := context.Background()
	delete(f.waiting, path)
	r, seen, err := f.rewrite(ctx, path, was, now)
	if err != nil {
		return verdict{}
	}
	wanted, held := r.Now, r.Unsafe()
	text := now
	if len(held) > 0 || r.Reorders() {
		// The host's own text gets what passes, so that nothing else can move.
		passing := slices.DeleteFunc(wanted.Differing(r.Was), func(key string) bool { return slices.Contains(held, key) })
		text, err = f.git.Edit(ctx, seen, r.Was, wanted, passing)
		if err != nil {
			return verdict{}
		}
		r.Now, err = f.git.ParseConfig(ctx, text)
		if err != nil {
			return verdict{}
		}
	}
	if bytes.Equal(text, seen) {
		text = was
	} else if text, err = f.git.Mark(ctx, text, r.Now, r.BoxRemotes()); err != nil {
		return verdict{}
	}
	if len(held) > 0 {
		f.waiting[path] = &waiting{keys: held, settings: wanted}
	}
	return verdict{passes: true, content: text, differs: len(held) > 0}
}

// mayRemoveConfig reports whether a box could remove each of a config's settings. The repository of a submodule that
// is not checked out may go, as if the box had made it.
func (f *Filter) mayRemoveConfig(path string, was []byte) bool {
	r, _, err := f.rewrite(context.Background(), path, was, nil)
	if r.IsSubmodule && r.Root == "" {
		r.Standing = gitjudge.Cloning
	}
	return err == nil && len(r.Unsafe()) == 0
}

// follow gives the box the host's changes to a config, of which it has a version of its own.
func (f *Filter) follow(path string) {
	w := f.waiting[path]
	if w == nil || f.writers[path] > 0 {
		return
	}
	now := hostfs.StampOf(path)
	if now == w.base {
		return
	}
	text, stat, err := read(path, config)
	if err != nil {
		return
	}
	text = w.settings.Replace(f.unmarked(text), w.keys)
	if f.aside.put(f.aside.of(path), bytes.NewReader(text), stat) == nil {
		w.base = now
	}
}

// unmarked returns a config without the marks on added remotes. If that fails, the box only sees them.
func (f *Filter) unmarked(text []byte) []byte {
	if !gitconfig.MayHaveMarks(text) {
		return text
	}
	plain, _, _, err := f.git.Unmark(context.Background(), text)
	if err != nil {
		return text
	}
	return plain
}

// hideRemoteMarks reports whether the box has a view of this config, which it brings up to date.
func (f *Filter) hideRemoteMarks(path string) bool {
	now := hostfs.StampOf(path)
	if now == f.views[path] {
		return f.marked[path]
	}
	text, stat, err := read(path, config)
	if err != nil {
		return false
	}
	f.marked[path] = gitconfig.MayHaveMarks(text)
	if f.marked[path] && f.aside.put(f.aside.view(path), bytes.NewReader(f.unmarked(text)), stat) != nil {
		return false
	}
	f.views[path] = now
	return f.marked[path]
}

// judgeWaitingAgain passes the settings that waited for a remote which the user has approved during the run.
func (f *Filter) judgeWaitingAgain() {
	for _, path := range slices.Sorted(maps.Keys(f.waiting)) {
		f.follow(path)
		_ = f.finish(path, config) // What stays aside is held.
	}
}
