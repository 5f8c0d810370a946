package gitstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file gives a repository back the objects that it has lost, or that a box has overwritten.

// AddPacks gives a repository the pack files packs, if it lacks one of the objects needs.
func AddPacks(ctx context.Context, repo git.Repo, needs, packs []string) error {
	if repo.HasAll(ctx, needs) {
		return nil
	}
	return addPacks(ctx, repo, packs)
}

func addPacks(ctx context.Context, repo git.Repo, packs []string) error {
	for _, path := range packs {
		if err := addPack(ctx, repo, path); err != nil {
			return err
		}
	}
	return nil
}

func addPack(ctx context.Context, repo git.Repo, path string) error {
	pack, err := os.Open(path)
	if err != nil {
		return err
	}
	defer pack.Close()

	if err := repo.Stream(ctx, pack, io.Discard, "index-pack", "--stdin"); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

// hasObjects reports whether the repository has every object that s needs. Those of the current commit and of the index
// also have to be what their hashes say, which would take too long to check for all of history.
func hasObjects(ctx context.Context, repo git.Repo, s State) bool {
	if !canWalk(ctx, repo, s.Tips()) {
		return false
	}

	var current []string
	for _, entry := range s.Index {
		if entry.HasBlob() && !entry.Skipped() {
			current = append(current, entry.Hash)
		}
	}
	if commit := s.Commit(); commit != "" {
		current = append(current, commit)
	}
	return canWalk(ctx, repo, current, "--verify-objects", "--no-walk")
}

// canWalk reports whether the repository has objects, and whether `git rev-list` finds all that they lead to.
// A partial clone may lack what its remote has promised.
func canWalk(ctx context.Context, repo git.Repo, objects []string, options ...string) bool {
	if len(objects) == 0 {
		return true
	}
	if !repo.HasAll(ctx, objects) {
		return false
	}

	args := append([]string{"rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin"}, options...)
	return repo.Run(ctx, git.JoinRecords(objects, "\n"), args...) == nil
}

// objectCaches are git's summaries of the folder objects, which may describe what is no longer there.
var objectCaches = []string{"info/commit-graph", "info/commit-graphs", "pack/multi-pack-index"}

// refill gathers the objects of s in a spare repository, where no damaged one can be in the way, and copies its packs
// over. Git then uses those, since it prefers a pack to a loose object.
func refill(ctx context.Context, repo git.Repo, scratch string, s State, packs []string) error {
	spare, err := repo.Program().Create(ctx, filepath.Join(scratch, "refill"), s.Format)
	if err != nil {
		return err
	}

	// A damaged pack is reported only if the remotes do not make up for it.
	packsErr := addPacks(ctx, spare, packs)
	for _, cache := range objectCaches {
		if err := os.RemoveAll(filepath.Join(repo.Common, "objects", cache)); err != nil {
			return err
		}
	}
	if err := copyPacks(spare, repo); err != nil {
		return err
	}
	if hasObjects(ctx, repo, s) {
		return nil
	}

	fetchErr := fetchInto(ctx, spare, repo, s.Held)
	if err := copyPacks(spare, repo); err != nil {
		return err
	}
	if hasObjects(ctx, repo, s) {
		return nil
	}

	// A branch that the remote has since dropped must not keep the rest from coming back.
	if fetchErr == nil && hasObjects(ctx, repo, s.onlyCheckedOut()) {
		return nil
	}
	lostErr := fmt.Errorf("%s has lost commits that only the remote had, and the remote did not provide them",
		repo.Root)
	return errors.Join(lostErr, packsErr, fetchErr)
}

// onlyCheckedOut returns s without the objects that neither HEAD nor the index needs.
func (s State) onlyCheckedOut() State {
	s.Refs = gitfacts.Refs{strings.TrimPrefix(s.Head, gitfacts.Symbolic): s.Commit()}
	s.Others = nil
	s.Stash = nil
	return s
}

// fetchInto gives spare the branches of project's remotes, and those of commits that the remotes still serve.
func fetchInto(ctx context.Context, spare, project git.Repo, commits []string) error {
	config, err := project.Config(ctx)
	if err != nil {
		return err
	}
	spare = spare.WithConfig(fetchSettings(config, project.Root)).WithPrompts()

	var failures error
	for _, remote := range config.BackupRemotes(project.Layout, "", []string{project.Root, project.Common}) {
		// A box has chosen the URL of an added remote.
		if slices.Contains(config.AddedRemotes(), remote) {
			continue
		}
		if err := fetchRemote(ctx, spare, remote, commits); err != nil {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// fetchSettings returns the settings with which another repository reaches the remotes of the one at root.
func fetchSettings(config gitconfig.Config, root string) gitconfig.Config {
	// Only packs are copied over, so git is to keep even a few objects in one.
	settings := gitconfig.Config{{Key: "fetch.unpackLimit", Value: "1"}, {Key: "transfer.unpackLimit", Value: "1"}}

	for _, setting := range config {
		section, _, name := gitconfig.SplitKey(setting.Key)
		saysHow := section == "http" || section == "credential" || section == "url" || name == "sshcommand"
		saysWhere := name == "url"
		if !setting.Local || !saysHow && !saysWhere {
			continue
		}

		// A relative path would start at the other repository.
		if section == "remote" && saysWhere {
			path, isLocal := gitconfig.LocalPath(hostfs.Tree{}, hostfs.RealHomes(), root, setting.Value)
			if isLocal {
				setting.Value = path
			}
		}
		settings = append(settings, setting)
	}
	return settings
}

func fetchRemote(ctx context.Context, spare git.Repo, remote string, commits []string) error {
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--stdin", "--", remote}
	if err := spare.Run(ctx, "+refs/heads/*:refs/remotes/"+remote+"/*\n", fetch...); err != nil {
		return err
	}

	// Most servers still serve the tip of a deleted branch when asked for its hash. A failure is no error here, since
	// the caller checks what has arrived.
	arrived, _ := spare.Existing(ctx, commits)
	for _, commit := range commits {
		if !slices.Contains(arrived, commit) {
			_ = spare.Run(ctx, commit+"\n", fetch...)
		}
	}
	return nil
}

// copyPacks copies each pack of one repository into another.
func copyPacks(from, to git.Repo) error {
	fromDir := filepath.Join(from.Dir, "objects", "pack")
	toDir := filepath.Join(to.Common, "objects", "pack")

	// Git uses a pack as soon as its .idx file is there, so those come last.
	packs := hostfs.Tree{}.Glob(fromDir, "pack-*.pack")
	indexes := hostfs.Tree{}.Glob(fromDir, "pack-*.idx")
	for _, path := range slices.Concat(packs, indexes) {
		if err := copyPackFile(path, toDir); err != nil {
			return err
		}
	}
	return nil
}

// copyPackFile copies the file at path into dir in one step. The copy is read-only, as git's own are.
func copyPackFile(path, dir string) error {
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()

	return store.Place(dir, func(file *os.File) (string, error) {
		if _, err := io.Copy(file, source); err != nil {
			return "", err
		}
		if err := file.Chmod(0o444); err != nil {
			return "", err
		}
		if err := file.Sync(); err != nil {
			return "", err
		}
		return filepath.Join(dir, filepath.Base(path)), nil
	})
}
