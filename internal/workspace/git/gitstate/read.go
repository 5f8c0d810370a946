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

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// These name the files and folders of a State. Those called own lie in the work tree's git folder, and those called
// shared in the one that all worktrees share.
var (
	ownFiles = []string{
		"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
		"BISECT_LOG", "BISECT_START", "BISECT_TERMS", "BISECT_NAMES", "rebase-merge", "rebase-apply", "sequencer",
		"info/sparse-checkout",
	}
	sharedFiles    = []string{"info/exclude", "info/attributes"}
	ownFixtures    = []string{"HEAD", "commondir", "gitdir", "config.worktree"}
	sharedFixtures = []string{"HEAD", "config", "hooks", "shallow", "objects/info/alternates"}
)

const (
	// maxFile is the size of the largest File.
	maxFile = 64 << 20
	// maxHead is how much of another work tree's HEAD is read.
	maxHead = 4096
)

// Of returns the state of the repository that facts describe. With an error, it returns as much as it could read.
func Of(ctx context.Context, facts gitfacts.Facts) (State, error) {
	s := fromFacts(facts)
	repo := git.RepoOf(facts)

	if facts.Stash {
		stash, err := readStash(ctx, repo, facts.Refs[gitfacts.StashRef])
		if err != nil {
			return s, err
		}
		s.Stash = stash
	}
	if repo.InDraft() {
		// The files at the layout's paths are the project's, and not the draft's.
		return s, nil
	}

	// A damaged repository is described as far as it can be, so no failure keeps the rest from being read.
	filesErr := s.readFilesAndFixtures()
	elsewhere, headsErr := otherHeads(ctx, repo, facts.Config)
	s.Elsewhere = elsewhere
	s.Others = s.otherTips()
	s.Settings = recordedSettings(facts, s.Fixtures)
	s.HasSettings = true
	return s, errors.Join(filesErr, headsErr)
}

// fromFacts returns that part of a state which the facts already have.
func fromFacts(facts gitfacts.Facts) State {
	s := State{
		Layout:   facts.Layout,
		Format:   facts.Config.Get("extensions.objectformat"),
		Head:     facts.Head,
		Refs:     maps.Clone(facts.Refs),
		Index:    facts.Index,
		Held:     sortedSet(slices.Clone(facts.OnRemote)),
		Files:    map[string]File{},
		Fixtures: map[string]File{},
	}
	delete(s.Refs, gitfacts.StashRef)
	if facts.Branch != "" {
		s.Head = gitfacts.Symbolic + "refs/heads/" + facts.Branch
	}

	if len(facts.Intended) > 0 {
		s.Index = slices.Clone(facts.Index)
		for i, entry := range s.Index {
			s.Index[i].Intent = facts.Intended[entry.Path]
		}
	}
	s.Staged = slices.ContainsFunc(facts.Changes, func(c gitfacts.Change) bool {
		return c.Kind == gitfacts.Staged || c.Kind == gitfacts.Conflicted
	})
	return s
}

// readStash returns the entries of a stash whose ref is at newest.
func readStash(ctx context.Context, repo git.Repo, newest string) ([]Stash, error) {
	out, err := repo.Output(ctx, "", "log", "--walk-reflogs", "-z", "--format=%H %gs", gitfacts.StashRef, "--")
	if err != nil {
		return nil, err
	}

	var stash []Stash
	for _, record := range git.Records(out, "\x00") {
		hash, message, _ := strings.Cut(record, " ")
		stash = append(stash, Stash{Hash: hash, Message: message})
	}
	if len(stash) == 0 {
		// The ref's log is gone, so only the newest entry is known.
		return []Stash{{Hash: newest, Message: "stash"}}, nil
	}
	return stash, nil
}

// readFilesAndFixtures fills the maps s.Files and s.Fixtures. It goes on after an error.
func (s State) readFilesAndFixtures() error {
	layout := s.Layout

	var errs []error
	errs = append(errs, readFiles(s.Files, layout.Dir, ownFiles))
	errs = append(errs, readFiles(s.Files, layout.Common, sharedFiles))
	errs = append(errs, readFiles(s.Fixtures, layout.Dir, ownFixtures))
	errs = append(errs, readFiles(s.Fixtures, layout.Common, sharedFixtures))

	// In a submodule or a linked worktree, .git is a file that points to the git folder.
	if layout.Dir != filepath.Join(layout.Root, ".git") {
		errs = append(errs, readFiles(s.Fixtures, layout.Root, []string{".git"}))
	}
	return errors.Join(errs...)
}

// readFiles adds the files at or under each of names in dir to a map, by absolute path. It skips those that do not
// exist, and the sample hooks that come with every repository.
func readFiles(into map[string]File, dir string, names []string) error {
	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() || strings.HasSuffix(path, ".sample") {
			return nil
		}

		file, err := readFile(path, entry)
		if err != nil {
			return err
		}
		into[path] = file
		return nil
	}

	for _, name := range names {
		err := filepath.WalkDir(filepath.Join(dir, name), add)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func readFile(path string, entry fs.DirEntry) (File, error) {
	info, err := entry.Info()
	if err != nil {
		return File{}, err
	}
	if target, err := os.Readlink(path); err == nil {
		return File{Data: []byte(target), Mode: info.Mode()}, nil
	}

	data, err := store.Read(os.OpenFile, path, maxFile)
	if err != nil {
		return File{}, err
	}
	return File{Data: data, Mode: info.Mode()}, nil
}

// otherTips returns the objects that an operation under way, or another work tree's detached HEAD, points to.
func (s State) otherTips() []string {
	// Beside those named like MERGE_HEAD, these files have the hashes that an operation needs to go on or to abort.
	withHashes := []string{"orig-head", "onto", "autostash", "MERGE_AUTOSTASH"}

	var words []string
	for _, head := range s.Elsewhere {
		words = append(words, strings.Fields(head)...)
	}
	for path, file := range s.Files {
		name := filepath.Base(path)
		if strings.HasSuffix(name, "_HEAD") || slices.Contains(withHashes, name) {
			words = append(words, strings.Fields(string(file.Data))...)
		}
	}
	return sortedSet(slices.DeleteFunc(words, func(word string) bool { return !gitfacts.IsHash(word) }))
}

// otherHeads returns the HEADs of the repository's other work trees.
func otherHeads(ctx context.Context, repo git.Repo, config gitconfig.Config) ([]string, error) {
	linked := repo.Worktrees()
	// With a reftable, the file HEAD is only a dummy.
	if len(linked) > 0 && config.UsesReftable() {
		return listOtherHeads(ctx, repo)
	}

	dirs := []string{repo.Common}
	for _, other := range linked {
		dirs = append(dirs, other.Dir)
	}

	var heads []string
	for _, dir := range dirs {
		if dir == repo.Dir {
			continue
		}
		// A work tree whose HEAD cannot be read has no branch checked out.
		if head, err := store.ReadHead(os.OpenFile, filepath.Join(dir, "HEAD"), maxHead); err == nil {
			heads = append(heads, strings.TrimSpace(string(head)))
		}
	}
	return heads, nil
}

// listOtherHeads has git list the HEADs of the repository's other work trees.
func listOtherHeads(ctx context.Context, repo git.Repo) ([]string, error) {
	// Git prints these lines for each work tree. A bare repository has fewer.
	const (
		pathLine = iota
		commitLine
		branchLine
	)

	out, err := repo.Output(ctx, "", "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}

	var heads []string
	for _, tree := range git.Records(out, "\x00\x00") {
		lines := strings.Split(tree, "\x00")
		if len(lines) <= branchLine || lines[pathLine] == "worktree "+repo.Root {
			continue
		}

		if branch, hasBranch := strings.CutPrefix(lines[branchLine], "branch "); hasBranch {
			heads = append(heads, gitfacts.Symbolic+branch)
		} else {
			heads = append(heads, strings.TrimPrefix(lines[commitLine], "HEAD "))
		}
	}
	return heads, nil
}
