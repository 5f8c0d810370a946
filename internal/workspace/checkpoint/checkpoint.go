// Package checkpoint saves, outside the project, everything in it that the remote lacks, and puts it back.
package checkpoint

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
)

const formatVersion = 1

// Kind says what a checkpoint was taken before.
type Kind string

// The kinds of checkpoint.
const (
	BeforeRun   Kind = "run"
	BeforeUndo  Kind = "undo"
	BeforeRedo  Kind = "redo"
	BeforeApply Kind = "apply"
	duringUndo  Kind = "step"  // part of the way through an undo
	DraftBase   Kind = "draft" // kept for as long as its draft
	spare       Kind = "spare" // its run changed nothing; it only makes the next one quick
)

// Node is a file, link or folder of the work tree.
type Node struct {
	Path  string // relative to the root
	Mode  fs.FileMode
	Hash  string // as git hashes a blob; empty for a folder
	Stamp uint64 // changes whenever the file does
	InGit bool   // git holds the content, so the checkpoint does not
	LFS   bool   // Hash is that of the pointer from which Git LFS makes the file
	// Ignored files may hold secrets, so their content is never shown.
	Ignored bool
}

// Repo is one repository of the work tree.
type Repo struct {
	git.State

	Needs  git.Hashes // the objects that Packs were made for
	Packs  []string   // blobs: git's packs, and the objects of Git LFS
	Packed bool       // they hold all of Needs

	LFS       string // the folder of those objects
	LFSListed bool   // Packs has all that were in it
	lostLFS   bool   // some that an earlier checkpoint holds have been removed or overwritten
}

// Checkpoint is a work tree at one moment.
type Checkpoint struct {
	ID      string // sorts by time
	Kind    Kind
	Label   string
	Time    time.Time
	Run     string   // the ID in the log of what it was taken before; that has the same in each folder
	Folders []string // the second folders, each with a store of its own
	Include []string // the ignored folders that it covers
	Repos   []Repo
	Format  string   // the hash of its blobs
	Body    string   // the blob that holds its body
	Indexes string   // the blob that holds the index of each of Repos
	Saved   []string // every blob that it needs
	// Unfinished marks the checkpoint before an undo that was cut short.
	Unfinished bool

	RootStamp  uint64
	StampsSure bool       // no file had changed so lately that its stamp could miss another change
	Proof      string     // git's, if the tree was clean; see git.Memo
	Config     git.Config // the memo's

	repeats   bool     // an earlier checkpoint holds all that it does
	ignored   []string // as git listed them
	nodes     []Node   // parents first
	uncovered []string
}

// body is the bulk of a checkpoint. Launches that find the same tree share it.
type body struct {
	Nodes     nodeList
	Uncovered []string
	Ignored   []string
}

// Uncovered returns the ignored paths that the checkpoint does not hold, and that restoring leaves alone.
func (c *Checkpoint) Uncovered() []string { return c.uncovered }

// Paths lists the nodes and what is uncovered.
func (c *Checkpoint) Paths() []string {
	paths := append(make([]string, 0, len(c.uncovered)+len(c.nodes)), c.uncovered...)
	for _, node := range c.nodes {
		paths = append(paths, node.Path)
	}
	return paths
}

func (c *Checkpoint) byPath() map[string]Node {
	nodes := make(map[string]Node, len(c.nodes))
	for _, node := range c.nodes {
		nodes[node.Path] = node
	}
	return nodes
}

// Repo returns the repository whose work tree is root, or the zero value.
func (c *Checkpoint) Repo(root string) Repo {
	for _, repo := range c.Repos {
		if repo.Layout.Root == root {
			return repo
		}
	}
	return Repo{}
}

// owner returns the innermost repository that holds a path.
func (c *Checkpoint) owner(root, path string) Repo {
	var owner Repo
	for _, repo := range c.Repos {
		if hostfs.Within(filepath.Join(root, path), repo.Layout.Root) && len(repo.Layout.Root) > len(owner.Layout.Root) {
			owner = repo
		}
	}
	return owner
}

// Change is one path that differs. A side on which it is absent is the zero Node.
type Change struct {
	Path     string
	Old, New Node
}

// IsFolder reports a change that holds no file's content.
func (c Change) IsFolder() bool { return c.Old.Hash == "" && c.New.Hash == "" }

// RepoChange is one repository that differs. New is zero if git cannot read it.
type RepoChange struct {
	git.Difference

	Old, New git.State
}

// Changes is how a work tree differs from an earlier checkpoint.
type Changes struct {
	Files []Change // parents first
	Repos []RepoChange
}

// Empty reports that nothing differs.
func (c Changes) Empty() bool { return len(c.Files) == 0 && len(c.Repos) == 0 }

// Same reports whether two nodes have the same kind, mode and content.
func (n Node) Same(other Node) bool {
	return n.Mode == other.Mode && n.Hash == other.Hash && (n.Path == "") == (other.Path == "")
}

// Since compares c with an earlier checkpoint, where both cover the path.
func (c *Checkpoint) Since(base *Checkpoint) Changes {
	var changes Changes
	was, now := base.byPath(), c.byPath()
	paths := slices.Collect(maps.Keys(was))
	for path := range now {
		if _, ok := was[path]; !ok {
			paths = append(paths, path)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return was[path].Same(now[path]) })
	slices.SortFunc(paths, byTreeOrder)
	for _, path := range paths {
		changes.Files = append(changes.Files, Change{path, was[path], now[path]})
	}
	for _, repo := range base.Repos {
		current := c.Repo(repo.Layout.Root)
		difference := current.Since(repo.State)
		if difference.Rest = difference.Rest || current.lostLFS; !difference.Empty() {
			changes.Repos = append(changes.Repos, RepoChange{difference, repo.State, current.State})
		}
	}
	return changes
}

// Under keeps the files at or under paths, which are relative to the root, and no repository.
func (c Changes) Under(paths []string) Changes {
	return Changes{Files: slices.DeleteFunc(slices.Clone(c.Files), func(change Change) bool {
		return !slices.Contains(paths, ".") && !hostfs.WithinAny(change.Path, paths)
	})}
}
