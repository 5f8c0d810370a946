// Package gitstate saves and restores all that a repository has besides its objects and reflogs: its refs, stash and
// index, an operation under way, and the settings that a box may change without a review. It also compares and merges
// such states, and repairs a repository that a box has damaged.
//
// It writes into git folders that a box has written, so it follows no link that leads out of one.
package gitstate

import (
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// State is a repository at one moment. States are stored in checkpoints and drafts, by the names of their fields.
type State struct {
	Layout gitdir.Layout
	// Format is the kind of hash. It is sha256, or else sha1 or empty.
	Format string

	// Head is a hash, or gitfacts.Symbolic and the ref of a branch.
	Head string
	// Refs has every ref but the stash.
	Refs gitfacts.Refs
	// Stash lists the stash's entries, newest first.
	Stash []Stash
	Index gitindex.Index
	// Staged says that the index differs from HEAD.
	Staged bool

	// Files are the files in the git folder that are part of the work, by absolute path. They are those of a merge or
	// the like that is under way, and the rules on ignoring and converting files.
	Files map[string]File
	// Fixtures are the files that make a folder a repository, by absolute path. Only missing ones are put back.
	Fixtures map[string]File

	// Held lists the commits that a remote has, sorted. It has nothing to do with what the guard holds for review.
	Held gitfacts.Hashes
	// Others lists the further objects that have to exist, such as the other side of a merge.
	Others []string
	// Elsewhere lists the HEADs of the repository's other work trees.
	Elsewhere []string

	// Settings are those of the repository's own settings that a box can change without a review.
	Settings gitconfig.Config
	// HasSettings is false if the settings were not read, as in a draft or by an older boxenv. They are then left out
	// of every comparison. An older state cannot be converted when it is loaded: nothing recorded its settings, and
	// an empty list would say that it had none, so restoring it would remove the repository's.
	HasSettings bool
}

// Stash is one entry of the stash.
type Stash struct {
	Hash, Message string
}

// File is a small file in a git folder. If Mode is that of a link, Data is its target.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// Branch returns the ref of the branch that is checked out, or "" if HEAD is detached.
func (s State) Branch() string {
	ref, isSymbolic := strings.CutPrefix(s.Head, gitfacts.Symbolic)
	if !isSymbolic {
		return ""
	}
	return ref
}

// Commit returns the commit that HEAD leads to, or "" before the first.
func (s State) Commit() string {
	if gitfacts.IsSymbolic(s.Head) {
		return s.Refs[s.Branch()]
	}
	return s.Head
}

// RefsWithHead returns a copy of the refs that also has HEAD.
func (s State) RefsWithHead() gitfacts.Refs { return s.Refs.With(gitfacts.Refs{"HEAD": s.Head}) }

// Operation names the merge, rebase or the like that is under way in s.
func (s State) Operation() string { return s.Layout.OperationIf(s.hasFileAtOrUnder) }

func (s State) hasFileAtOrUnder(place string) bool {
	for path := range s.Files {
		if hostfs.Within(path, place) {
			return true
		}
	}
	return false
}

// Movable reports whether boxenv may change a ref. Tracking refs belong to the remote, and a branch that another work
// tree has checked out belongs to that.
func (s State) Movable(ref string) bool {
	return !isTracking(ref) && !slices.Contains(s.Elsewhere, gitfacts.Symbolic+ref)
}

func isTracking(ref string) bool {
	return strings.HasPrefix(ref, "refs/remotes/") || strings.HasPrefix(ref, "refs/prefetch/")
}

// DetachedElsewhere returns the commits that other work trees have checked out without a branch.
func (s State) DetachedElsewhere() []string {
	return slices.DeleteFunc(slices.Clone(s.Elsewhere), func(head string) bool { return !gitfacts.IsHash(head) })
}
