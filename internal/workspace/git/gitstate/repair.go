package gitstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Repair makes the repository able to hold s again, whatever a box did to it. It adds what is missing, from packs
// and then from the remotes. What git cannot read goes to the folder rescue. No box may be running.
func Repair(ctx context.Context, r git.Repo, scratch, rescue string, s State, packs []string) error {
	if err := repairFolders(r, s); err != nil {
		return err
	}
	if err := Unlock(r); err != nil {
		return err
	}
	if !whole(ctx, r, s) {
		if err := refill(ctx, r, scratch, s, packs); err != nil {
			return err
		}
	}
	return dropUnreadable(ctx, r, rescue, s)
}

// AddPacks gives the repository packs, if it lacks one of needs.
func AddPacks(ctx context.Context, r git.Repo, needs, packs []string) error {
	if found, err := r.Existing(ctx, needs); err == nil && len(found) == len(needs) {
		return nil
	}
	return addPacks(ctx, r, packs)
}

func addPacks(ctx context.Context, r git.Repo, packs []string) error {
	for _, path := range packs {
		pack, err := os.Open(path)
		if err != nil {
			return err
		}
		err = r.Stream(ctx, pack, io.Discard, "index-pack", "--stdin")
		pack.Close()
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	return nil
}

func repairFolders(r git.Repo, s State) error {
	base := r.Root
	if !hostfs.Within(r.Common, base) {
		base = filepath.Dir(r.Common)
	}
	dirs := []string{r.Dir, filepath.Join(r.Common, "objects", "pack"), filepath.Join(r.Common, "refs", "heads")}
	if strings.Contains(string(s.Fixtures[filepath.Join(r.Common, "config")].Data), "reftable") {
		dirs[2] = filepath.Join(r.Common, "refs")
		dirs = append(dirs, filepath.Join(r.Common, "reftable"))
	}
	for _, dir := range dirs {
		if err := store.MakeDirs(base, dir, 0o755); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Fixtures)) {
		if _, err := os.Lstat(path); err == nil && (filepath.Base(path) != "HEAD" || gitdir.HasHead(filepath.Dir(path))) {
			continue
		}
		top := base
		if !hostfs.Within(path, top) {
			top = r.Root
		}
		if err := git.PutFile(top, path, s.Fixtures[path]); err != nil {
			return err
		}
	}
	return nil
}

// Unlock clears the locks that a box left, unless a git on the host is at work. It also
// gives back permissions, and removes pipes, and links through which git would write outside the repository.
func Unlock(r git.Repo) error {
	var locks []string
	err := filepath.WalkDir(r.Common, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // It is gone already.
		}
		relative := strings.TrimPrefix(path, r.Common+"/")
		top, _, _ := strings.Cut(relative, "/")
		switch {
		case entry.Type() == fs.ModeNamedPipe,
			entry.Type() == fs.ModeSymlink && slices.Contains([]string{"logs", "refs", "objects", "packed-refs"}, top):
			return os.Remove(path)
		case entry.IsDir() && (relative == "hooks" || relative == "modules" || relative == "lfs"):
			return fs.SkipDir
		case entry.IsDir() && info.Mode()&0o700 != 0o700:
			return os.Chmod(path, info.Mode()|0o700)
		case entry.Type().IsRegular() && info.Mode()&0o400 == 0:
			return os.Chmod(path, info.Mode()|0o400)
		case strings.HasSuffix(path, ".lock") && (top != "worktrees" || hostfs.Within(path, r.Dir) && r.Linked()):
			locks = append(locks, path)
		}
		return nil
	})
	if len(locks) > 0 {
		time.Sleep(500 * time.Millisecond)
	}
	locks = slices.DeleteFunc(locks, func(lock string) bool { return !hostfs.Tree{}.Exists(lock) })
	if err := r.CheckIdle(len(locks) > 0); err != nil {
		return err
	}
	errs := []error{err} // The locks that were found are cleared, even if the walk ended early.
	for _, lock := range locks {
		errs = append(errs, os.RemoveAll(lock))
	}
	return errors.Join(errs...)
}

// whole reports whether every object of s is there, and those of its files are what their hashes say.
func whole(ctx context.Context, r git.Repo, s State) bool {
	var current []string
	for _, e := range s.Index {
		if e.Mode != gitindex.ModeSubmodule && !e.Intent && !e.Skipped() {
			current = append(current, e.Hash)
		}
	}
	if commit := s.Commit(); commit != "" {
		current = append(current, commit)
	}
	walk := func(hashes []string, options ...string) bool {
		options = append([]string{"rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin"}, options...)
		found, err := r.Existing(ctx, hashes)
		return len(hashes) == 0 || err == nil && len(found) == len(hashes) && r.Run(ctx, strings.Join(hashes, "\n")+"\n", options...) == nil
	}
	return walk(s.Tips()) && walk(current, "--verify-objects", "--no-walk")
}

// refill gathers objects in a new repository, where no damaged one can be in
// the way, and copies its packs over. Git reads a pack before a loose object.
func refill(ctx context.Context, r git.Repo, scratch string, s State, packs []string) error {
	spare, err := r.Program.Create(ctx, filepath.Join(scratch, "refill"), s.Format)
	if err != nil {
		return err
	}
	damaged := addPacks(ctx, spare, packs) // The remote may have all that is needed.
	for _, cache := range []string{"info/commit-graph", "info/commit-graphs", "pack/multi-pack-index"} {
		if err := os.RemoveAll(filepath.Join(r.Common, "objects", cache)); err != nil {
			return err
		}
	}
	if err := adoptPacks(r, spare); err != nil || whole(ctx, r, s) {
		return err
	}
	fetchErr := fetchInto(ctx, r, spare, s)
	if err := adoptPacks(r, spare); err != nil || whole(ctx, r, s) {
		return err
	}
	// A branch that the remote has since dropped must not keep the rest from coming back.
	s.Refs, s.Others, s.Stash = gitfacts.Refs{strings.TrimPrefix(s.Head, gitfacts.Symbolic): s.Commit()}, nil, nil
	if fetchErr == nil && whole(ctx, r, s) {
		return nil
	}
	return errors.Join(fmt.Errorf("%s has lost commits that only the remote had, and the remote did not provide them", r.Root), damaged, fetchErr)
}

func fetchInto(ctx context.Context, r git.Repo, spare git.Repo, s State) error {
	config, err := r.Config(ctx)
	if err != nil {
		return err
	}
	reach := gitconfig.Config{{Key: "fetch.unpackLimit", Value: "1"}, {Key: "transfer.unpackLimit", Value: "1"}}
	for _, setting := range config {
		section, _, name := gitconfig.SplitKey(setting.Key)
		if path, ok := gitconfig.LocalPath(hostfs.Tree{}, r.Root, setting.Value); ok && section == "remote" && name == "url" {
			setting.Value = path
		}
		if setting.Local && (slices.Contains([]string{"http", "credential", "url"}, section) || name == "sshcommand" || name == "url") {
			reach = append(reach, setting)
		}
	}
	spare = spare.WithConfig(reach)
	spare.Attended = true
	var failures error
	for _, remote := range r.BackupRemotes(config, "", []string{r.Root, r.Common}) {
		if slices.Contains(config.AddedRemotes(), remote) { // A box chose its URL.
			continue
		}
		fetch := []string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--stdin", "--", remote}
		err := spare.Run(ctx, "+refs/heads/*:refs/remotes/"+remote+"/*\n", fetch...)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		found, _ := spare.Existing(ctx, s.Held)
		for _, hash := range s.Held {
			if !slices.Contains(found, hash) {
				_ = spare.Run(ctx, hash+"\n", fetch...) // Most servers still serve the tip of a deleted branch.
			}
		}
	}
	return failures
}

func adoptPacks(r git.Repo, spare git.Repo) error {
	from := filepath.Join(spare.Dir, "objects", "pack")
	to := filepath.Join(r.Common, "objects", "pack")
	// A pack counts once its index is there.
	for _, path := range slices.Concat(hostfs.Tree{}.Glob(from, "pack-*.pack"), hostfs.Tree{}.Glob(from, "pack-*.idx")) {
		err := store.Place(to, func(file *os.File) (string, error) {
			source, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer source.Close()
			if _, err := io.Copy(file, source); err != nil {
				return "", err
			}
			if err := file.Chmod(0o444); err != nil {
				return "", err
			}
			return filepath.Join(to, filepath.Base(path)), file.Sync()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// dropUnreadable moves to rescue an index or a ref that git would stop at.
func dropUnreadable(ctx context.Context, r git.Repo, rescue string, s State) error {
	drop := func(path string) error {
		if data, err := store.Read(os.OpenFile, path, 1<<30); err == nil {
			if err := store.Write(filepath.Join(rescue, strings.TrimPrefix(path, r.Common)), data, 0o600); err != nil {
				return err
			}
		}
		return os.RemoveAll(path)
	}
	if _, err := r.ListIndex(ctx); err != nil {
		if err := drop(filepath.Join(r.Dir, "index")); err != nil {
			return err
		}
	}
	if r.Run(ctx, "", "for-each-ref", "--format=") != nil {
		if err := thinPackedRefs(ctx, r, drop); err != nil {
			return err
		}
	}
	loose := map[string]git.File{}
	if err := readFiles(loose, r.Common, []string{"refs"}); err != nil || (hostfs.Tree{}).Exists(filepath.Join(r.Common, "reftable")) {
		return err
	}
	var paths, hashes []string
	for path, file := range loose {
		if value := strings.TrimSpace(string(file.Data)); gitfacts.IsHash(value) {
			paths, hashes = append(paths, path), append(hashes, value)
		} else if !strings.HasPrefix(value, gitfacts.Symbolic) {
			paths, hashes = append(paths, path), append(hashes, strings.Repeat("0", max(40, len(s.Commit()))))
		}
	}
	found, err := r.LookUp(ctx, hashes)
	if err != nil {
		return err
	}
	var errs []error
	for i := range found {
		if found[i] == "" {
			errs = append(errs, drop(paths[i]))
		}
	}
	return errors.Join(errs...)
}

// thinPackedRefs keeps the lines that are sound.
func thinPackedRefs(ctx context.Context, r git.Repo, drop func(path string) error) error {
	path := filepath.Join(r.Common, "packed-refs")
	data, _ := store.Read(os.OpenFile, path, 256<<20) // Then none is.
	var lines, hashes []string
	for line := range strings.Lines(string(data)) {
		if hash, name, _ := strings.Cut(line, " "); gitfacts.IsHash(hash) && strings.HasPrefix(name, "refs/") && strings.HasSuffix(name, "\n") {
			lines, hashes = append(lines, line), append(hashes, hash)
		}
	}
	if err := drop(path); err != nil || len(lines) == 0 {
		return err
	}
	found, err := r.LookUp(ctx, hashes)
	if err != nil {
		return err
	}
	var sound []byte
	for i := range found {
		if found[i] != "" {
			sound = append(sound, lines[i]...)
		}
	}
	return git.PutFile(r.Common, path, git.File{sound, 0o644})
}
