// Package checkpoint saves everything in a work tree that its remote lacks, outside the project, and puts it back.
//
// A Store keeps the checkpoints of one work tree. Store.Take makes one before a run, and Store.Record adds what the
// run changed. A Job is an undo, a redo or the apply of a draft: it plans a list of changes, saves all that the list
// would overwrite, and then carries out that list and no more.
//
// A box can write the work tree and its repository, even during a scan. So no link is followed out of the tree, and
// after a run git is trusted only about which paths are ignored.
package checkpoint

import (
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
)

// Kind says what a checkpoint was taken before.
type Kind string

// These kinds make up the history that the user sees.
const (
	BeforeRun   Kind = "run"
	BeforeUndo  Kind = "undo"
	BeforeRedo  Kind = "redo"
	BeforeApply Kind = "apply"
)

const (
	// DraftBase is the checkpoint from which a draft began. It is kept for as long as the draft is.
	DraftBase Kind = "draft"

	// beforeResuming is taken when a job that was cut short is run again. It saves the half-changed tree.
	beforeResuming Kind = "step"

	// retired is a checkpoint whose run changed nothing, or whose draft is gone. It only makes the next one quick.
	retired Kind = "spare"
)

// Checkpoint is a work tree at one moment. The exported fields are stored by name as its head, so renaming one loses
// data. The lists that grow with the tree are stored apart, in blobs, and only Store.Load reads them.
type Checkpoint struct {
	// ID names the checkpoint in its store. IDs sort by time.
	ID    string
	Kind  Kind
	Label string
	Time  time.Time

	// Run is the ID that the log gives to what followed the checkpoint. It is the same in each second folder.
	Run string

	// Folders lists the second folders of that run. Each has a store of its own.
	Folders []string

	// Include, Exclude, Rebuilt and Plain are the Coverage with which the checkpoint was taken.
	Include []string
	Exclude []string
	Rebuilt []string
	Plain   bool

	// Wide is false in the first stored format. Only format.go uses it.
	Wide bool

	// Left describes the folders and large files that the checkpoint leaves out.
	Left []LeftOut

	// Moves lists what an earlier checkpoint left out and has been renamed since. It is set only in a checkpoint that
	// was made for comparing with an earlier one.
	Moves []Move

	// Repos lists the work tree's repositories, the outermost first.
	Repos []Repo

	// Format is git's name for the hash function that names the blobs. It is empty for SHA-1.
	Format string

	// Body names the blob that lists the nodes, and Indexes the one with the index of each of Repos.
	Body    string
	Indexes string

	// Saved names every blob that the checkpoint needs.
	Saved []string

	// Added is how many bytes of those blobs were new to the store.
	Added int64

	// RootStamp is the sum of the stamp of the work tree's top folder.
	RootStamp uint64

	// StampsSure is set if no file had changed so lately that another change could leave it with the same stamp.
	StampsSure bool

	// The remaining exported fields describe the run or job that followed the checkpoint.

	// After is the work tree at the end of that run or job. It is nil if nothing had changed.
	After *Checkpoint

	// Shared lists the reasons to think that somebody else made some of those changes.
	Shared []string

	// Target is the checkpoint that an undo or a redo restored, or from which the applied draft began.
	Target string

	// Only lists the paths to which the job was limited.
	Only []string

	// Merged is set if the job took back, or brought, only one side's changes and kept all other work.
	Merged bool

	// Unfinished is set until the job has ended, and so marks one that was cut short.
	Unfinished bool

	// Undoes and Revives list the checkpoints whose work the job took back and brought back. See History.Marks.
	Undoes  []string
	Revives []string

	detail detail

	// nodes lists what the checkpoint covers, parents first.
	nodes []Node

	// uncovered lists the ignored paths that it does not cover.
	uncovered []string
}

// Node is a file, link or folder of the work tree. The zero Node stands for a path at which there is nothing.
type Node struct {
	// Path is relative to the work tree's root.
	Path string
	Mode fs.FileMode

	// Hash names the content as git names a blob. It is empty for a folder.
	Hash string

	// Stamp is the sum of the file's hostfs.Stamp, which changes whenever the file does.
	Stamp uint64

	// InGit is set if git has the content, so that the checkpoint needs no copy.
	InGit bool

	// LFS is set if Hash is that of the pointer from which Git LFS makes the file.
	LFS bool

	// Ignored is set if git ignores the file. It may contain secrets, so its content is never shown.
	Ignored bool
}

// Exists reports whether there is anything at the node's path.
func (n Node) Exists() bool { return n.Path != "" }

// HasContent reports whether the node is a file or a link.
func (n Node) HasContent() bool { return n.Hash != "" }

// sameAs reports whether two nodes have the same kind, mode and content.
func (n Node) sameAs(other Node) bool {
	return n.Mode == other.Mode && n.Hash == other.Hash && n.Exists() == other.Exists()
}

// unreadPrefix starts the made-up hash of a file whose content was not read.
const unreadPrefix = "unread-"

// unreadHash makes up a hash from a file's stamp, so that it still differs whenever the file does.
func unreadHash(stamp uint64) string { return unreadPrefix + strconv.FormatUint(stamp, 16) }

// isUnread reports a file that was too large to read, or could not be read. A copy of it is made only if a job is
// about to overwrite it.
func (n Node) isUnread() bool { return strings.HasPrefix(n.Hash, unreadPrefix) }

// Repo is one repository of the work tree. Its exported fields are stored by name.
type Repo struct {
	gitstate.State

	// Needs lists the objects that no remote is known to have. Packs were made for them.
	Needs gitfacts.Hashes

	// Packs names the blobs that contain git's packs and the objects of Git LFS.
	Packs []string

	// Packed is set if Packs contains all of Needs.
	Packed bool

	// LFS is the folder in which Git LFS keeps its objects.
	LFS string

	// LFSListed is set if Packs has every object that was in that folder.
	LFSListed bool

	// lostLFS is set if objects that the earlier checkpoint has were since removed or overwritten.
	lostLFS bool
}

// Repo returns the repository whose work tree is root, or the zero value if there is none.
func (c *Checkpoint) Repo(root string) Repo {
	for _, repo := range c.Repos {
		if repo.Layout.Root == root {
			return repo
		}
	}
	return Repo{}
}

// hasRepo reports whether git could read a repository at root when the checkpoint was taken.
func (c *Checkpoint) hasRepo(root string) bool { return c.Repo(root).Layout.Dir != "" }

// ownerOf returns the innermost repository that contains a path, which is relative to root.
func (c *Checkpoint) ownerOf(root, path string) Repo {
	absolute := filepath.Join(root, path)

	var owner Repo
	for _, repo := range c.Repos {
		if hostfs.Within(absolute, repo.Layout.Root) && len(repo.Layout.Root) > len(owner.Layout.Root) {
			owner = repo
		}
	}
	return owner
}

// Uncovered returns the ignored paths that the checkpoint does not cover. Restoring it leaves them alone.
func (c *Checkpoint) Uncovered() []string { return c.uncovered }

// Paths lists the paths of the work tree, covered or not. It leaves out what is inside an ignored folder, unless the
// user has included that folder by name.
func (c *Checkpoint) Paths() []string {
	paths := make([]string, 0, len(c.nodes)+len(c.uncovered))
	dataFolders := map[string]bool{}

	for _, node := range c.nodes {
		isData := node.Ignored && !c.Plain && !hostfs.WithinAny(node.Path, c.Include)
		if isData && node.Mode.IsDir() {
			dataFolders[node.Path] = true
		}
		if isData && dataFolders[filepath.Dir(node.Path)] {
			continue
		}
		paths = append(paths, node.Path)
	}

	for _, path := range c.uncovered {
		if !dataFolders[filepath.Dir(path)] {
			paths = append(paths, path)
		}
	}
	return paths
}

// IgnoredNamed returns the covered paths, below the top folder, that git ignores and that end in a name.
func (c *Checkpoint) IgnoredNamed(name string) []string {
	suffix := "/" + name

	var paths []string
	for _, node := range c.nodes {
		if node.Ignored && strings.HasSuffix(node.Path, suffix) {
			paths = append(paths, node.Path)
		}
	}
	return paths
}

func (c *Checkpoint) nodesByPath() map[string]Node {
	nodes := make(map[string]Node, len(c.nodes))
	for _, node := range c.nodes {
		nodes[node.Path] = node
	}
	return nodes
}
