package gitstate

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Restore turns a repository from the state now into the state wanted. The work tree's files have to be in place.
// It works in the folder scratch, and returns the refs whose commits are gone for good.
func Restore(ctx context.Context, repo git.Repo, scratch string, now, wanted State) (lost []string, err error) {
	difference := now.Since(wanted)

	refs := slices.Concat(difference.Refs, lostTrackingRefs(now, wanted))
	lost, err = repo.SetRefs(ctx, refs, wanted.Refs)
	if err != nil {
		return nil, err
	}

	if difference.Head {
		if err := repo.SetRef(ctx, "HEAD", wanted.Head); err != nil {
			return lost, err
		}
	}
	if difference.Stash {
		if err := setStash(ctx, repo, now.Stash, now.stashFor(wanted)); err != nil {
			return lost, err
		}
	}
	if err := setSettings(ctx, repo, difference.Settings, wanted.Settings); err != nil {
		return lost, err
	}
	if difference.Rest {
		if err := setFiles(repo.Layout, wanted.Files); err != nil {
			return lost, err
		}
	}
	if difference.Index {
		if err := setIndex(ctx, repo, scratch, wanted.Index); err != nil {
			return lost, err
		}
	}
	return lost, nil
}

// lostTrackingRefs names the tracking refs of wanted if the repository has lost all of its own. While it has any, those
// are the remote's latest word and stay.
func lostTrackingRefs(now, wanted State) []string {
	if len(now.Refs.Under("refs/remotes/")) > 0 {
		return nil
	}

	var names []string
	for name := range wanted.Refs {
		if strings.HasPrefix(name, "refs/remotes/") {
			names = append(names, name)
		}
	}
	return names
}

// setStash turns the stash now into the stash wanted.
func setStash(ctx context.Context, repo git.Repo, now, wanted []Stash) error {
	toPush := wanted
	newer := len(wanted) - len(now)
	onlyLacksNewer := len(now) > 0 && newer > 0 && slices.Equal(wanted[newer:], now)
	if onlyLacksNewer {
		toPush = wanted[:newer]
	} else if err := clearStash(ctx, repo); err != nil {
		return err
	}

	for _, entry := range slices.Backward(toPush) {
		// Git refuses an empty message, and drops the space again.
		message := entry.Message + " "
		err := repo.Run(ctx, "", "update-ref", "--create-reflog", "-m", message, gitfacts.StashRef, entry.Hash)
		if err != nil {
			return err
		}
	}
	return nil
}

func clearStash(ctx context.Context, repo git.Repo) error {
	if err := repo.Run(ctx, "", "update-ref", "--no-deref", "-d", gitfacts.StashRef); err != nil {
		return err
	}
	// A log may be left from a ref that was removed without git.
	return os.RemoveAll(filepath.Join(repo.Common, "logs", gitfacts.StashRef))
}

// setFiles makes the repository have just these Files of a State.
func setFiles(layout gitdir.Layout, files map[string]File) error {
	root, err := os.OpenRoot(layout.Common)
	if err != nil {
		return err
	}
	defer root.Close()

	// Both paths are absolute, so Rel cannot fail.
	ownDir, _ := filepath.Rel(layout.Common, layout.Dir)
	var places []string
	for _, name := range ownFiles {
		places = append(places, filepath.Join(ownDir, name))
	}
	places = append(places, sharedFiles...)

	// A folder is never among files, so it is removed and then written anew.
	for _, place := range places {
		if _, isWanted := files[filepath.Join(layout.Common, place)]; isWanted {
			continue
		}
		if err := root.RemoveAll(place); err != nil {
			return err
		}
	}

	for path, file := range files {
		if !hostfs.Within(path, layout.Common) {
			continue
		}
		if err := putFile(layout.Common, path, file); err != nil {
			return err
		}
	}
	return nil
}

// putFile writes a file under dir in one step, and follows no link that leads out of dir.
func putFile(dir, path string, file File) error {
	return store.Put(dir, path, file.Mode, bytes.NewReader(file.Data))
}

// setIndex has git build an index in scratch, and then puts that in the place of the repository's in one step.
func setIndex(ctx context.Context, repo git.Repo, scratch string, index gitindex.Index) error {
	built, err := repo.WithIndex(ctx, scratch, index)
	if err != nil {
		return err
	}
	if err := addIntended(ctx, built, filepath.Join(scratch, "intended"), index); err != nil {
		return err
	}
	if err := setFlag(ctx, built, "--assume-unchanged", index.Where(gitindex.Entry.Assumed)); err != nil {
		return err
	}
	if err := setFlag(ctx, built, "--skip-worktree", index.Where(gitindex.Entry.Skipped)); err != nil {
		return err
	}
	// This notes the times of the work tree's files, so that git need not read them all again.
	if err := built.Run(ctx, "", "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}

	data, err := os.ReadFile(filepath.Join(scratch, "index"))
	if err != nil {
		return err
	}
	return putFile(repo.Dir, "index", File{Data: data, Mode: 0o644})
}

// setFlag marks entries of the index by an option of `git update-index`.
func setFlag(ctx context.Context, repo git.Repo, option string, entries gitindex.Index) error {
	if len(entries) == 0 {
		return nil
	}
	return repo.Run(ctx, git.JoinRecords(entries.Paths(), "\x00"), "update-index", option, "-z", "--stdin")
}

// addIntended adds the entries of index that are only intended. It has git add all of a folder dir, which it fills with
// stand-ins, because the files themselves may be gone and git is slow with a long list of names.
func addIntended(ctx context.Context, repo git.Repo, dir string, index gitindex.Index) error {
	intended := index.Where(func(e gitindex.Entry) bool { return e.Intent })
	if len(intended) == 0 {
		return nil
	}

	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	canonical := hostfs.Tree{}.Canonical(dir)
	for _, entry := range intended {
		if err := putFile(canonical, entry.Path, File{Data: []byte("x"), Mode: entry.FileMode()}); err != nil {
			return err
		}
	}
	return repo.WithTree(dir).Run(ctx, "", "add", "--force", "--intent-to-add", "--ignore-removal", ".")
}
