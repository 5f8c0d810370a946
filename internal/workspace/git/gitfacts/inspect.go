package gitfacts

import (
	"maps"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitindex"
)

// Facts is the state of one work tree. Its zero value describes a folder with no repository.
type Facts struct {
	Layout gitdir.Layout
	Config gitconfig.Config
	Err    error // if set, the other fields may be incomplete

	Branch    string // empty when HEAD is detached
	Head      string // empty before the first commit
	Operation string // a merge or the like that is under way
	Changes   []Change
	Unsure    bool // some may be none: they are in files whose filter boxenv may not have run

	Remote   string // where to push; empty if there is nowhere
	Upstream bool   // the branch follows one of a remote
	Pushed   bool
	Unpushed []Commit

	UnsentLFS  []string // files of HEAD whose content in Git LFS is here, and not on Remote
	UnknownLFS error    // why Remote could not be asked about those

	Stash    bool
	Branches []string // other branches that are not pushed

	Nested []Facts // submodules, and linked worktrees that lie inside this one

	At        time.Time // when the inspection began
	Complete  bool      // all but Pushed and Unpushed is known, even if Err is set
	Index     gitindex.Index
	Ignored   []string
	Refs      Refs
	Held      []string // commits that a remote has
	Confirmed []string // commits that a remote has just said it has

	Git       ProgramData
	IsNested  bool            // it is one of another's Nested
	Differing []string        // tracked files that are not as the index has them
	Intended  map[string]bool // added with --intent-to-add
}

// ProgramData names a git.
type ProgramData struct {
	Path     string
	Args     []string
	Distrust []string
	Detached bool
}

// Tracks reports whether the index holds path, or anything under it. The path is relative to the work tree.
func (f Facts) Tracks(path string) bool {
	return slices.ContainsFunc(f.Index, func(e gitindex.Entry) bool { return hostfs.Within(e.Path, path) })
}

// Tips returns what HEAD and the refs point to, in no order.
func (f Facts) Tips() []string {
	tips := slices.AppendSeq(append(make([]string, 0, len(f.Refs)+1), f.Head), maps.Values(f.Refs))
	return slices.DeleteFunc(tips, func(value string) bool { return value == "" || strings.HasPrefix(value, Symbolic) })
}

// All returns the facts of this repository and of those nested in it, parents first.
func (f Facts) All() []Facts {
	if f.Layout.Dir == "" {
		return nil
	}
	all := []Facts{f}
	for _, nested := range f.Nested {
		all = append(all, nested.All()...)
	}
	return all
}
