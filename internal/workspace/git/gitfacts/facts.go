// Package gitfacts has what is known of a work tree, as plain data for the gate and the plan to decide on.
// It never starts git: package gitinspect gathers the facts.
//
// It also works out a repository's controls, which are the paths that decide what the user's git runs on the host.
// A path that is missing from those would let a box out.
package gitfacts

import (
	"cmp"
	"path/filepath"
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
	// Config is the configuration in effect, with includes followed.
	Config gitconfig.Config
	// Git is the program that gathered the facts, and that answers later questions about them.
	Git Program
	// At is when the inspection began.
	At time.Time

	// Err says why the other fields may be incomplete.
	Err error
	// Complete says that all is known but what the remotes have, even if Err is set.
	Complete bool

	// Branch is empty when HEAD is detached.
	Branch string
	// Head is the current commit. It is empty before the first.
	Head string
	// Operation names a merge or the like that is under way.
	Operation string
	Refs      Refs
	// Stash says that the stash has an entry.
	Stash bool

	Index gitindex.Index
	// Changes lists the files that are not committed.
	Changes []Change
	// Unsure says that some of Changes may be false, because their files have a filter that boxenv may not have run.
	Unsure bool
	// Differing lists the tracked files that are not as the index has them.
	Differing []string
	// Intended is true for the files that were added with --intent-to-add.
	Intended map[string]bool
	// Ignored lists the ignored files and folders, relative to the work tree.
	Ignored []string

	// Remote is where to push. It is empty if no remote can serve as a backup.
	Remote string
	// Upstream says that the branch follows a branch of Remote.
	Upstream bool
	// Pushed says that a remote has Head.
	Pushed bool
	// Unpushed lists the commits of Head that no remote has, newest first.
	Unpushed []Commit
	// Branches names the other branches that are not pushed.
	Branches []string
	// OnRemote lists commits that a remote is believed to have.
	OnRemote []string
	// Confirmed lists commits that a remote has just said it has.
	Confirmed []string

	// UnsentLFS lists the files of Head whose content in Git LFS is here, and not on a remote.
	UnsentLFS []string
	// UnknownLFS says why Remote could not be asked about content in Git LFS.
	UnknownLFS error

	// Nested has the facts of the submodules, and of the linked worktrees that lie inside this one.
	Nested []Facts
	// IsNested says that these facts are among the Nested of others.
	IsNested bool
}

// Program says which git to run, and how. Package git gives it its methods.
type Program struct {
	// Path is that of git, or of a program that runs git inside a draft's box.
	Path string
	// Args come before git's own arguments. They are set only if Path is such a program.
	Args []string
	// Distrust lists folders that count as a box's, though none may have written them yet.
	Distrust []string
	// Detached says that git may never ask a question on the terminal.
	Detached bool
}

// Commit is a commit as it is shown to the user.
type Commit struct {
	Hash, Author, Subject string
}

// Change is a file that is not committed.
type Change struct {
	// Path is relative to the work tree.
	Path string
	Kind ChangeKind
}

// ChangeKind says how a file differs from HEAD.
type ChangeKind string

// These are the kinds of change.
const (
	Modified   ChangeKind = "modified"
	Deleted    ChangeKind = "deleted"
	Staged     ChangeKind = "staged"
	Untracked  ChangeKind = "untracked"
	Conflicted ChangeKind = "conflicted"
)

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

// Tracks reports whether the index has path, or anything under it. The path is relative to the work tree.
func (f Facts) Tracks(path string) bool {
	return slices.ContainsFunc(f.Index, func(e gitindex.Entry) bool { return hostfs.Within(e.Path, path) })
}

// Differs reports a tracked file that is not as the index has it. The path is relative to the work tree.
func (f Facts) Differs(path string) bool { return slices.Contains(f.Differing, path) }

// Tips returns the objects that HEAD and the refs point to, in no order.
func (f Facts) Tips() []string {
	tips := make([]string, 0, len(f.Refs)+1)
	if f.Head != "" {
		tips = append(tips, f.Head)
	}
	for _, value := range f.Refs {
		if value != "" && !IsSymbolic(value) {
			tips = append(tips, value)
		}
	}
	return tips
}

// Routes lists the URLs of the repository's remotes.
func (f Facts) Routes() []gitconfig.Route { return f.Config.Routes(f.Layout) }

// HooksDir returns the folder in which git finds hooks.
func (f Facts) HooksDir(home string) string {
	return cmp.Or(f.Path("core.hookspath", home), filepath.Join(f.Layout.Common, "hooks"))
}

// Path returns the absolute path that a setting names, or "" if it is not set.
func (f Facts) Path(key, home string) string {
	value := f.Config.Get(key)
	if value == "" {
		return ""
	}
	return configPath(value, f.Layout.Root, home)
}

// configPath resolves a setting's value as a path. One that starts with ~/ is in home, and a relative one is in base.
func configPath(value, base, home string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return gitdir.Absolute(base, value)
}
