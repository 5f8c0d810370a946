// Package gitmerge merges files, and the states of a repository, for undoing a run and for applying a draft.
//
// Git does the merging in a scratch repository of boxenv's own. That borrows the project's objects, and has none of its
// config or attributes. So no merge driver that a box could have named runs, and a merge that fails leaves nothing
// behind in the project.
package gitmerge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
)

// maxShallow is the size of the largest list of a shallow clone's oldest commits that is read.
const maxShallow = 64 << 20

// Scratch is a scratch repository. The objects that a merge makes stay in it until the caller imports them.
type Scratch struct {
	git.Repo

	// project is asked only for the user's name and address.
	project git.Repo
}

// NewScratch makes a scratch repository in dir, with the project's kind of hash as its format.
// The project need not be a repository.
func NewScratch(ctx context.Context, project git.Repo, dir, format string) (Scratch, error) {
	repo, err := project.Program().Create(ctx, dir, format)
	if err != nil {
		return Scratch{}, err
	}

	// A new file stays where it was made, even if the other side has moved the rest of its folder.
	repo = repo.WithConfig(gitconfig.Config{{Key: "merge.directoryRenames", Value: "false"}})
	s := Scratch{Repo: repo, project: project}
	if project.Common == "" {
		return s, nil
	}

	if err := s.copyShallow(); err != nil {
		return Scratch{}, err
	}
	if err := s.borrowObjects(); err != nil {
		return Scratch{}, err
	}
	return s, nil
}

// copyShallow tells git where the history of a shallow clone ends.
func (s Scratch) copyShallow() error {
	shallow, err := store.Read(os.OpenFile, filepath.Join(s.project.Common, "shallow"), maxShallow)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.Dir, "shallow"), shallow, 0o600)
}

// borrowObjects lets git read the project's objects. It names them through a link, so that no path needs quoting.
func (s Scratch) borrowObjects() error {
	if err := os.Symlink(filepath.Join(s.project.Common, "objects"), filepath.Join(s.Dir, "borrowed")); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.Dir, "objects/info/alternates"), []byte("../borrowed\n"), 0o600)
}

// Add makes a blob of each of the named files in the scratch repository's own folder, without converting it.
func (s Scratch) Add(ctx context.Context, names []string) error {
	return s.Run(ctx, git.JoinRecords(names, "\n"), "hash-object", "-w", "--no-filters", "--stdin-paths")
}

// writeCommit makes a commit. The text rest has the headers that follow the parents, an empty line and the message.
func (s Scratch) writeCommit(ctx context.Context, tree string, parents []string, rest string) (string, error) {
	var commit strings.Builder
	commit.WriteString("tree " + tree + "\n")
	for _, parent := range parents {
		commit.WriteString("parent " + parent + "\n")
	}
	commit.WriteString(rest)
	return s.Line(ctx, commit.String(), "hash-object", "-w", "-t", "commit", "--stdin")
}

// authoredBy returns the text rest for writeCommit. The identity has a name, an address and a date.
func authoredBy(identity, message string) string {
	return "author " + identity + "\ncommitter " + identity + "\n\n" + message
}
