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
	"boxenv/internal/workspace/gitfs/gitrules"
)

// A config reaches the host setting by setting. If some of the box's settings do not pass, the box keeps a version of
// its own that has them, and the filter brings the host's later changes into that version.
//
// A remote that a box adds gets marks in the host's config, which keep `git fetch --all` away from it until the user
// approves it. The box sees a view of the config without those marks.

// waitingSettings is the part of a config that only the box has.
type waitingSettings struct {
	// keys lists the settings that have not passed.
	keys []string
	// config is the whole config as the box wrote it.
	config gitconfig.Config
	// base is the stamp of the host's file when the box's version was last made from it.
	base hostfs.Stamp
}

// describeRewrite describes the change from the host's text of a config to the text now, for gitjudge. It also returns
// the host's text as the box has seen it, without marks.
func (f *Filter) describeRewrite(
	ctx context.Context, path string, hosts, now []byte,
) (gitjudge.Rewrite, []byte, error) {
	seen, was, added, err := f.git.Unmark(ctx, hosts)
	if err != nil {
		return gitjudge.Rewrite{}, nil, err
	}
	settings, err := f.git.ParseConfig(ctx, now)
	if err != nil {
		return gitjudge.Rewrite{}, nil, err
	}

	dir := filepath.Dir(path)
	launch := f.LaunchOf(dir)
	rewrite := gitjudge.Rewrite{
		Was:         was,
		Now:         settings,
		Added:       added,
		Project:     f.Project.Root,
		Private:     f.Private,
		Dir:         dir,
		Root:        f.RootOf(dir),
		PerWorktree: filepath.Base(path) == "config.worktree",
		HasIndex:    hostfs.Tree{}.Exists(filepath.Join(dir, "index")),
		IsSubmodule: f.IsSubmodule(dir),
		Sparse:      f.Sparse(),
		Launch:      launch.Config,
		LaunchRefs:  launch.Refs,
		Approved:    f.Known.Has,
		IsGone:      f.git.GoneFrom(ctx, dir, was),
	}
	if !slices.Contains(f.Repositories, dir) {
		rewrite.Standing = gitjudge.Cloning
	}
	return rewrite, seen, nil
}

// judgeConfig passes the harmless part of a change to a config, and notes the other settings as waiting. If git cannot
// read or edit the config, nothing passes.
func (f *Filter) judgeConfig(path string, was, now []byte) verdict {
	ctx := context.Background()
	delete(f.waiting, path)
	rewrite, seen, err := f.describeRewrite(ctx, path, was, now)
	if err != nil {
		return verdict{}
	}
	wanted := rewrite.Now
	refused := rewrite.Unsafe()

	text := now
	if len(refused) > 0 || rewrite.Reorders() {
		// The box's text is set aside. The settings that pass are made in the host's own, so that nothing else moves.
		passing := slices.DeleteFunc(wanted.Differing(rewrite.Was), func(key string) bool {
			return slices.Contains(refused, key)
		})
		text, err = f.git.Edit(ctx, seen, rewrite.Was, wanted, passing)
		if err != nil {
			return verdict{}
		}
		rewrite.Now, err = f.git.ParseConfig(ctx, text)
		if err != nil {
			return verdict{}
		}
	}

	content := was
	if !bytes.Equal(text, seen) {
		content, err = f.git.Mark(ctx, text, rewrite.Now, rewrite.BoxRemotes())
		if err != nil {
			return verdict{}
		}
	}

	if len(refused) == 0 {
		return verdict{passes: true, content: content}
	}
	f.waiting[path] = &waitingSettings{keys: refused, config: wanted}
	return verdict{passes: true, content: content, isPartial: true}
}

// mayRemoveConfig reports whether a box could remove each of the settings in the host's config at path.
func (f *Filter) mayRemoveConfig(path string) bool {
	text, _, err := read(path, gitrules.Config)
	if err != nil {
		return false
	}
	rewrite, _, err := f.describeRewrite(context.Background(), path, text, nil)
	if err != nil {
		return false
	}

	if rewrite.IsSubmodule && rewrite.Root == "" {
		// The repository of a submodule that is not checked out may go, as if the box had made it.
		rewrite.Standing = gitjudge.Cloning
	}
	return len(rewrite.Unsafe()) == 0
}

// refreshOwnConfig brings the host's changes into the box's own version of the config at path, if it has one. After a
// failure the box keeps its present version, and the next call tries again.
func (f *Filter) refreshOwnConfig(path string) {
	waiting := f.waiting[path]
	if waiting == nil || f.writers[path] > 0 {
		return
	}
	stamp := hostfs.StampOf(path)
	if stamp == waiting.base {
		return
	}

	hosts, stat, err := read(path, gitrules.Config)
	if err != nil {
		return
	}
	own := waiting.config.Replace(f.withoutMarks(hosts), waiting.keys)
	if err := f.aside.put(f.aside.of(path), bytes.NewReader(own), stat); err != nil {
		return
	}
	waiting.base = stamp
}

// refreshConfigView is refreshView for a config. After any failure the box sees the marks, which does no harm.
func (f *Filter) refreshConfigView(path string) bool {
	stamp := hostfs.StampOf(path)
	if stamp == f.views[path] {
		return f.markedConfigs[path]
	}

	text, stat, err := read(path, gitrules.Config)
	if err != nil {
		return false
	}
	isMarked := gitconfig.MayHaveMarks(text)
	f.markedConfigs[path] = isMarked
	if isMarked {
		if err := f.aside.put(f.aside.view(path), bytes.NewReader(f.withoutMarks(text)), stat); err != nil {
			return false
		}
	}
	f.views[path] = stamp
	return isMarked
}

// withoutMarks returns the text of a config without the marks on added remotes. If git fails, the marks stay in.
func (f *Filter) withoutMarks(text []byte) []byte {
	if !gitconfig.MayHaveMarks(text) {
		return text
	}
	unmarked, _, _, err := f.git.Unmark(context.Background(), text)
	if err != nil {
		return text
	}
	return unmarked
}

// judgeWaitingAgain passes the settings that have waited only for a remote which the user has approved during the run.
func (f *Filter) judgeWaitingAgain() {
	for _, path := range slices.Sorted(maps.Keys(f.waiting)) {
		f.refreshOwnConfig(path)
		_ = f.publishAndTidy(path, gitrules.Config) // Whatever stays aside is held for the user's review.
	}
}
