package gitfs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/hooks"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// verdict is what the host gets of a file that a box has written. With the zero value, it gets nothing.
type verdict struct {
	passes  bool
	content []byte
	differs bool // the box must go on seeing its own
	noLinks bool // it is an index, with none but the launch's
}

// judge decides on a checked file. was is the host's, or nil if that has none.
func (f *Filter) judge(path string, kind class, was, now []byte) verdict {
	switch kind { //nolint:exhaustive // The rest is judged whole.
	case config:
		return f.judgeConfig(path, was, now)
	case index:
		return f.judgeIndex(path, now)
	case program:
		// A hook manager that writes its hook again knows nothing of boxenv's lines in it.
		if was != nil && hooks.Without(string(was)) == string(now) {
			return verdict{passes: true, content: was}
		}
		return verdict{passes: was != nil && bytes.Equal(was, now) || f.isKnown(path, was, now), content: now}
	}
	return verdict{passes: f.Accepts(path, kind, was, now), content: now}
}

// isKnown reports a program that the host has had at this path during the run, or that the guard trusts.
func (f *Filter) isKnown(path string, was, now []byte) bool {
	if f.had[version{path, sha256.Sum256(now)}] {
		return true
	}
	if f.RepositoryOf(path) != "" {
		return len(was) == 0 && len(now) > 0 && git.IsLFSHook(now)
	}
	return f.Trusts(context.Background(), strings.TrimPrefix(path, f.Project.Root+"/"), now)
}

type version struct {
	path string
	sum  [sha256.Size]byte
}

// judgeIndex marks each link to a repository whose controls a box can write.
func (f *Filter) judgeIndex(path string, now []byte) verdict {
	dir := filepath.Dir(path)
	format, err := f.format(dir)
	if err != nil {
		return verdict{}
	}
	var marked []string
	noLinks := true
	mark := func(link string, was bool) bool {
		if slices.Contains(f.Links[dir], link) {
			return was
		}
		if noLinks = false; !was {
			marked = append(marked, link)
		}
		return true
	}
	if err = gitindex.MarkLinks(now, format, mark); err != nil {
		if now, err = f.plainIndex(path, err); err == nil {
			err = gitindex.MarkLinks(now, format, mark)
		}
	}
	return verdict{passes: err == nil && f.marks.add(path, format, marked) == nil, content: now, noLinks: noLinks}
}

// format returns that of a repository's index. Its hash cannot change while it has one.
func (f *Filter) format(dir string) (gitindex.IndexFormat, error) {
	if format, ok := f.Formats[dir]; ok {
		return format, nil
	}
	if gitrules.IsWorktree(dir) {
		return f.format(filepath.Dir(filepath.Dir(dir)))
	}
	text, _, _ := read(filepath.Join(dir, "config"), config) // Git takes an absent one for an empty one.
	settings, err := f.git.ParseConfig(context.Background(), text)
	return gitindex.IndexFormat{Hash: settings.IndexFormat().Hash}, err
}
