// Package checkpoint saves, outside the project, everything in it that the remote lacks, and puts it back.
package checkpoint

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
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
	duringUndo  Kind = "step"  // part of the way through a job that was cut short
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
	gitstate.State

	Needs  gitfacts.Hashes // the objects that Packs were made for
	Packs  []string        // blobs: git's packs, and the objects of Git LFS
	Packed bool            // they hold all of Needs

	LFS       string // the folder of those objects
	LFSListed bool   // Packs has all that were in it
	lostLFS   bool   // some that an earlier checkpoint holds have been removed or overwritten
}

// Checkpoint is a work tree at one moment.
type Checkpoint struct {
	ID                        string // sorts by time
	Kind                      Kind
	Label                     string
	Time                      time.Time
	Run                       string   // the ID in the log of what it was taken before; that has the same in each folder
	Folders                   []string // the second folders, each with a store of its own
	Include, Exclude, Rebuilt []string // its Coverage
	Plain                     bool
	Wide                      bool // it has a budget for ignored folders, and all of each mode; the first release's has neither
	Left                      []Left
	Moves                     []Move // since the checkpoint from which it was made
	Repos                     []Repo
	Format                    string   // the hash of its blobs
	Body                      string   // the blob that holds its body
	Indexes                   string   // the blob that holds the index of each of Repos
	Saved                     []string // every blob that it needs
	Added                     int64    // how many bytes of those were new

	// These tell of what followed it.
	After           *Checkpoint // the work tree at its end, if that differed
	Shared          []string    // who else may have made those changes
	Target          string      // the checkpoint that an undo or a redo restored, or from which the applied draft began
	Only            []string    // the paths to which that was limited
	Merged          bool        // it took back, or brought, only one side's changes
	Unfinished      bool        // it was cut short
	Undoes, Revives []string    // see History

	RootStamp  uint64
	StampsSure bool   // no file had changed so lately that its stamp could miss another change
	Proof      string // git's, if the tree was clean; see git.Memo

	Config      gitconfig.Config // the memo's
	ConfigProof string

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

// Paths lists the nodes and what is uncovered, as far as they are not inside ignored data that the user has not named.
func (c *Checkpoint) Paths() []string {
	paths, inData := make([]string, 0, len(c.uncovered)+len(c.nodes)), pathSet{}
	for _, node := range c.nodes {
		named := !node.Ignored || c.Plain || hostfs.WithinAny(node.Path, c.Include)
		if !named && node.Mode.IsDir() {
			inData[node.Path] = true
		}
		if named || !inData[filepath.Dir(node.Path)] {
			paths = append(paths, node.Path)
		}
	}
	return append(paths, slices.DeleteFunc(slices.Clone(c.uncovered), func(path string) bool { return inData[filepath.Dir(path)] })...)
}

func (c *Checkpoint) coverage() Coverage { return Coverage{c.Include, c.Exclude, c.Rebuilt, c.Plain} }

// head returns a copy without the bulk.
func (c *Checkpoint) head() *Checkpoint {
	head := *c
	head.Repos = slices.Clone(c.Repos)
	for i := range head.Repos {
		head.Repos[i].Index = nil
	}
	return &head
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

// Same reports whether two nodes have the same kind, mode and content.
func (n Node) Same(other Node) bool {
	return n.Mode == other.Mode && n.Hash == other.Hash && (n.Path == "") == (other.Path == "")
}

const unsavedPrefix = "unread-"

func unsavedHash(stamp uint64) string { return unsavedPrefix + strconv.FormatUint(stamp, 16) }

// Unsaved reports a file that was too large to read, or could not be. A copy is made only if a job overwrites it.
func (n Node) Unsaved() bool { return strings.HasPrefix(n.Hash, unsavedPrefix) }
