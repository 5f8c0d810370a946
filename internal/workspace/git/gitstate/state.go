package gitstate

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Stash is one entry of the stash.
type Stash struct {
	Hash, Message string
}

// State is all that a repository holds besides its objects and reflogs.
type State struct {
	Layout gitdir.Layout
	Format string        // sha1 or sha256
	Head   string        // a hash, or "ref: " and a branch
	Refs   gitfacts.Refs // without the stash
	Stash  []Stash
	Index  gitindex.Index
	// Files, by absolute path, are part of the work: a merge under way, and the ignore rules.
	Files map[string]git.File
	// Fixtures make the folder a repository. They are put back only when missing.
	Fixtures map[string]git.File
	Held     gitfacts.Hashes // commits that a remote has
	Others   []string        // commits and blobs that must exist besides those above

	// Settings are those that a box can change unreviewed. A state from before they were kept has none to compare.
	Settings    gitconfig.Config
	HasSettings bool

	Elsewhere []string // the HEADs of the repository's other work trees

	Staged bool // the index differs from HEAD
}

var (
	operationFiles = []string{
		"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "BISECT_LOG",
		"BISECT_START", "BISECT_TERMS", "BISECT_NAMES", "rebase-merge", "rebase-apply", "sequencer", "info/sparse-checkout",
	}
	sharedFiles    = []string{"info/exclude", "info/attributes"}
	ownFixtures    = []string{"HEAD", "commondir", "gitdir", "config.worktree"}
	sharedFixtures = []string{"HEAD", "config", "hooks", "shallow", "objects/info/alternates"}
)

// Of returns the state of the repository that f describes.
func Of(ctx context.Context, f gitfacts.Facts) (State, error) {
	s := State{
		Layout: f.Layout, Format: f.Config.Get("extensions.objectformat"), Head: f.Head, Refs: maps.Clone(f.Refs), Index: f.Index,
		Held: slices.Compact(slices.Sorted(slices.Values(f.Held))), Files: map[string]git.File{}, Fixtures: map[string]git.File{},
	}
	if f.Branch != "" {
		s.Head = gitfacts.Symbolic + "refs/heads/" + f.Branch
	}
	if len(f.Intended) > 0 {
		s.Index = slices.Clone(f.Index)
		for i, e := range s.Index {
			s.Index[i].Intent = f.Intended[e.Path]
		}
	}
	s.Staged = slices.ContainsFunc(f.Changes, func(c gitfacts.Change) bool { return c.Kind == gitfacts.Staged || c.Kind == gitfacts.Conflicted })
	if delete(s.Refs, gitfacts.StashRef); f.Stash {
		out, err := git.RepoOf(f).Output(ctx, "", "log", "--walk-reflogs", "-z", "--format=%H %gs", gitfacts.StashRef, "--")
		if err != nil {
			return s, err
		}
		for _, record := range git.Records(out, "\x00") {
			hash, message, _ := strings.Cut(record, " ")
			s.Stash = append(s.Stash, Stash{hash, message})
		}
		if len(s.Stash) == 0 { // Its log is gone.
			s.Stash = []Stash{{f.Refs[gitfacts.StashRef], "stash"}}
		}
	}
	if len(f.Git.Args) > 0 {
		return s, nil // Its files are somewhere else.
	}
	l := f.Layout
	// A damaged repository is described as far as it can be, so no failure keeps the rest from being read.
	var errs []error
	errs = append(errs, readFiles(s.Files, l.Dir, operationFiles))
	errs = append(errs, readFiles(s.Files, l.Common, sharedFiles))
	errs = append(errs, readFiles(s.Fixtures, l.Dir, ownFixtures))
	errs = append(errs, readFiles(s.Fixtures, l.Common, sharedFixtures))
	if l.Dir != filepath.Join(l.Root, ".git") {
		errs = append(errs, readFiles(s.Fixtures, l.Root, []string{".git"}))
	}
	elsewhere, err := otherHeads(ctx, f)
	errs = append(errs, err)
	s.Elsewhere = elsewhere
	s.Others = s.otherTips()
	s.Settings, s.HasSettings = recordedSettings(f, s.Fixtures), true
	return s, errors.Join(errs...)
}

// otherTips finds what an operation under way, or another worktree's detached HEAD, points to.
func (s State) otherTips() []string {
	var texts []string
	for path, file := range s.Files {
		if name := filepath.Base(path); strings.HasSuffix(name, "_HEAD") ||
			slices.Contains([]string{"orig-head", "onto", "autostash", "MERGE_AUTOSTASH"}, name) {
			texts = append(texts, string(file.Data))
		}
	}
	texts = append(texts, s.Elsewhere...)
	tips := slices.DeleteFunc(strings.Fields(strings.Join(texts, " ")), func(word string) bool { return !gitfacts.IsHash(word) })
	slices.Sort(tips)
	return slices.Compact(tips)
}

// otherHeads returns the HEADs of the repository's other work trees. With reftable their files do not tell.
func otherHeads(ctx context.Context, f gitfacts.Facts) (heads []string, _ error) {
	l := f.Layout
	dirs := []string{l.Common}
	for _, other := range l.Worktrees() {
		dirs = append(dirs, other.Dir)
	}
	if len(dirs) > 1 && f.Config.Get("extensions.refstorage") == "reftable" {
		out, err := git.RepoOf(f).Output(ctx, "", "worktree", "list", "--porcelain", "-z")
		for _, tree := range git.Records(out, "\x00\x00") {
			if lines := strings.Split(tree, "\x00"); len(lines) > 2 && lines[0] != "worktree "+l.Root {
				head := strings.TrimPrefix(lines[1], "HEAD ")
				if branch, ok := strings.CutPrefix(lines[2], "branch "); ok {
					head = gitfacts.Symbolic + branch
				}
				heads = append(heads, head)
			}
		}
		return heads, err
	}
	for _, dir := range dirs {
		if head, err := store.ReadHead(os.OpenFile, filepath.Join(dir, "HEAD"), 4096); err == nil && dir != l.Dir {
			heads = append(heads, strings.TrimSpace(string(head)))
		}
	}
	return heads, nil
}

// Tips returns the objects from which everything that the state needs is reachable, the index aside.
func (s State) Tips() []string {
	tips := slices.Concat(s.Others, s.Refs.Hashes())
	if gitfacts.IsHash(s.Head) {
		tips = append(tips, s.Head)
	}
	for _, stash := range s.Stash {
		tips = append(tips, stash.Hash)
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}

// SameObjects reports that two states need the same objects, and that the remotes hold the same.
func (s State) SameObjects(other State) bool {
	return !s.Staged && !other.Staged && s.Head == other.Head && maps.Equal(s.Refs, other.Refs) && slices.Equal(s.Stash, other.Stash) &&
		slices.Equal(s.Held, other.Held) && slices.Equal(s.Others, other.Others)
}

// Operation names the merge, rebase or the like that is under way in s.
func (s State) Operation() string {
	return s.Layout.OperationIf(func(sign string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(s.Files)), func(path string) bool { return hostfs.Within(path, sign) })
	})
}

// Commit returns the commit that HEAD leads to, or "" before the first.
func (s State) Commit() string {
	if branch, ok := strings.CutPrefix(s.Head, gitfacts.Symbolic); ok {
		return s.Refs[branch]
	}
	return s.Head
}

// Movable reports whether boxenv may change ref. Tracking refs belong to the
// remote, and a branch that another work tree has checked out belongs to that.
func (s State) Movable(ref string) bool {
	return !isTracking(ref) && !slices.Contains(s.Elsewhere, gitfacts.Symbolic+ref)
}

func isTracking(ref string) bool {
	return strings.HasPrefix(ref, "refs/remotes/") || strings.HasPrefix(ref, "refs/prefetch/")
}

// stashFor returns the stash of an earlier state, under what other work trees may have added since. They all share one.
func (s State) stashFor(was State) []Stash {
	foreign := slices.DeleteFunc(without(s.Stash, was.Stash), func(entry Stash) bool {
		on, _, _ := strings.Cut(entry.Message, ": ")
		head := gitfacts.Symbolic + "refs/heads/" + on[strings.LastIndexByte(on, ' ')+1:]
		return len(s.Elsewhere) == 0 || (head == s.Head || head == was.Head) && !slices.Contains(s.Elsewhere, head)
	})
	return slices.Concat(foreign, was.Stash)
}

// readFiles adds the files at, or under, names.
func readFiles(into map[string]git.File, dir string, names []string) error {
	for _, name := range names {
		err := filepath.WalkDir(filepath.Join(dir, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, ".sample") {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			file := git.File{Mode: info.Mode()}
			if target, linkErr := os.Readlink(path); linkErr == nil {
				file.Data = []byte(target)
			} else if file.Data, err = store.Read(os.OpenFile, path, 64<<20); err != nil {
				return err
			}
			into[path] = file
			return nil
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
