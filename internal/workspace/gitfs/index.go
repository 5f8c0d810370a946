package gitfs

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// An index can link to another repository, and the host's `git status` then runs in that one too, with its config.
// A box can write the config of a repository that it has made. So before the host gets an index, the filter marks each
// new link in it as assume-unchanged, which keeps git out. The box sees a view of the index without those marks.

// judgeIndex marks the links to repositories whose controls a box can write. The index passes only if the marks have
// been recorded, so that they can be taken off again.
func (f *Filter) judgeIndex(path string, content []byte) verdict {
	dir := filepath.Dir(path)
	format, err := f.indexFormat(dir)
	if err != nil {
		return verdict{}
	}

	marker := linkMarker{known: f.Links[dir]}
	err = gitindex.MarkLinks(content, format, marker.mark)
	needsRewriting := errors.Is(err, gitindex.ErrNotPlain)
	if needsRewriting {
		content, err = plainIndex(f.git, f.layoutOf(dir), f.aside.of(path), string(f.aside))
		if err != nil {
			return verdict{}
		}
		err = gitindex.MarkLinks(content, format, marker.mark)
	}
	if err != nil {
		return verdict{}
	}

	if err := f.marks.add(path, format, marker.added); err != nil {
		return verdict{}
	}
	return verdict{passes: true, content: content, isVerbatim: !needsRewriting && !marker.sawNewLink}
}

// linkMarker decides which links of one index are marked.
type linkMarker struct {
	// known lists the links from the launch, which lead where a box cannot write.
	known []string
	// added lists the links that it has marked, and that the box had not marked itself.
	added      []string
	sawNewLink bool
}

// mark reports whether a link is to be marked, given whether it is now.
func (m *linkMarker) mark(link string, isMarked bool) bool {
	if slices.Contains(m.known, link) {
		return isMarked
	}
	m.sawNewLink = true
	if !isMarked {
		m.added = append(m.added, link)
	}
	return true
}

// indexFormat returns the format of the index in the git folder dir. For a repository that was not checked out at the
// launch, it takes the hash from the config, since that cannot change while there is an index.
func (f *Filter) indexFormat(dir string) (gitindex.IndexFormat, error) {
	if format, ok := f.Formats[dir]; ok {
		return format, nil
	}
	if gitrules.IsWorktree(dir) {
		common := filepath.Dir(filepath.Dir(dir))
		return f.indexFormat(common)
	}

	text, _, _ := read(filepath.Join(dir, "config"), gitrules.Config) // Git takes an absent config for an empty one.
	settings, err := f.git.ParseConfig(context.Background(), text)
	if err != nil {
		return gitindex.IndexFormat{}, err
	}
	return gitindex.IndexFormat{Hash: settings.IndexFormat().Hash}, nil
}

// anyRoot stands for a work tree that is not known. Git will not rewrite an index without one.
const anyRoot = "/"

func (f *Filter) layoutOf(dir string) gitdir.Layout {
	root := f.RootOf(dir)
	if root == "" {
		root = anyRoot
	}
	return gitdir.Layout{Root: root, Dir: dir}
}

// plainIndex has git rewrite the index at path as a plain list of files, in which links can be marked. Git works on a
// copy in the folder scratch, which no box can change meanwhile.
func plainIndex(program git.Program, layout gitdir.Layout, path, scratch string) ([]byte, error) {
	copied := filepath.Join(scratch, "plain-index")
	defer store.Remove(copied) //nolint:errcheck // If the copy stays, the next one replaces it.

	content, stat, err := read(path, gitrules.Index)
	if err != nil {
		return nil, err
	}
	if err := put(copied, copied+".new", bytes.NewReader(content), stat); err != nil {
		return nil, err
	}
	if err := program.Repo(layout).MakePlain(context.Background(), copied); err != nil {
		return nil, err
	}
	return os.ReadFile(copied)
}

// refreshIndexView is refreshView for an index. After any failure the box sees the marks, which does no harm.
func (f *Filter) refreshIndexView(path string) bool {
	all, err := f.marks.load()
	if err != nil {
		return false
	}
	marks, isMarked := all[path]
	if !isMarked {
		return false
	}
	stamp := hostfs.StampOf(path)
	if stamp == f.views[path] {
		return true
	}

	content, stat, err := read(path, gitrules.Index)
	if err != nil {
		return false
	}
	if err := marks.unmark(content); err != nil {
		return false
	}
	if err := f.aside.put(f.aside.view(path), bytes.NewReader(content), stat); err != nil {
		return false
	}
	f.views[path] = stamp
	return true
}
