package gitstate

import (
	"bytes"
	"context"
	"errors"
	"maps"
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

// Repair makes a repository able to take the state s again, whatever a box has done to it. It adds the objects that are
// missing, from the pack files packs and then from the remotes. It works in the folder scratch, and moves what git
// cannot read to the folder rescue. No box may be running.
func Repair(ctx context.Context, repo git.Repo, scratch, rescue string, s State, packs []string) error {
	if err := repairFolders(repo.Layout, s); err != nil {
		return err
	}
	if err := Unlock(repo); err != nil {
		return err
	}
	if !hasObjects(ctx, repo, s) {
		if err := refill(ctx, repo, scratch, s, packs); err != nil {
			return err
		}
	}

	r := rescuer{repo: repo, dir: rescue}
	if err := r.dropBadIndex(ctx); err != nil {
		return err
	}
	if err := r.dropBadPackedRefs(ctx); err != nil {
		return err
	}
	return r.dropBadLooseRefs(ctx)
}

// repairFolders puts back the folders and the fixtures without which git does not recognize the repository.
func repairFolders(layout gitdir.Layout, s State) error {
	// No link is followed below top.
	top := layout.Root
	if !hostfs.Within(layout.Common, top) {
		top = filepath.Dir(layout.Common)
	}

	for _, dir := range requiredFolders(layout, s) {
		if err := store.MakeDirs(top, dir, 0o755); err != nil {
			return err
		}
	}

	for _, path := range slices.Sorted(maps.Keys(s.Fixtures)) {
		if isFixtureInPlace(path) {
			continue
		}
		// The .git file of a linked worktree lies in the work tree, wherever the repository is.
		under := top
		if !hostfs.Within(path, top) {
			under = layout.Root
		}
		if err := putFile(under, path, s.Fixtures[path]); err != nil {
			return err
		}
	}
	return nil
}

func requiredFolders(layout gitdir.Layout, s State) []string {
	dirs := []string{layout.Dir, filepath.Join(layout.Common, "objects", "pack")}

	// Git cannot be asked yet, so the saved config has to tell how the refs are stored.
	savedConfig := s.Fixtures[layout.ConfigFile(gitdir.SharedConfig)].Data
	if bytes.Contains(savedConfig, []byte("reftable")) {
		return append(dirs, filepath.Join(layout.Common, "refs"), filepath.Join(layout.Common, "reftable"))
	}
	return append(dirs, filepath.Join(layout.Common, "refs", "heads"))
}

// isFixtureInPlace reports that something is at a fixture's path. A HEAD also has to be one that git accepts.
func isFixtureInPlace(path string) bool {
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	return filepath.Base(path) != "HEAD" || gitdir.HasHead(filepath.Dir(path))
}

// rescuer removes the files at which git would stop, and keeps a copy of each.
type rescuer struct {
	repo git.Repo
	// dir is the folder that gets the copies.
	dir string
}

// drop removes whatever is at a path in the git folder. If that is a file which can be read, it is copied first.
func (r rescuer) drop(path string) error {
	if data, err := store.Read(os.OpenFile, path, gitindex.MaxFile); err == nil {
		copyPath := filepath.Join(r.dir, strings.TrimPrefix(path, r.repo.Common))
		if err := store.Write(copyPath, data, 0o600); err != nil {
			return err
		}
	}
	return os.RemoveAll(path)
}

// dropBadIndex drops an index that git cannot list.
func (r rescuer) dropBadIndex(ctx context.Context) error {
	if _, err := r.repo.ListIndex(ctx); err != nil {
		return r.drop(filepath.Join(r.repo.Dir, "index"))
	}
	return nil
}

// dropBadPackedRefs drops packed-refs if git cannot list the refs. It then writes back the lines that are sound.
func (r rescuer) dropBadPackedRefs(ctx context.Context) error {
	canList := r.repo.Run(ctx, "", "for-each-ref", "--format=") == nil
	if canList {
		return nil
	}

	path := filepath.Join(r.repo.Common, "packed-refs")
	// A file that cannot be read has no line to keep.
	data, _ := store.Read(os.OpenFile, path, git.MaxPackedRefs)
	var lines, hashes []string
	for line := range strings.Lines(string(data)) {
		_, hash, isRef := git.ParsePackedRef(line)
		if isRef && strings.HasSuffix(line, "\n") {
			lines = append(lines, line)
			hashes = append(hashes, hash)
		}
	}

	// The file goes before git is asked about the objects, since any command may stop at it.
	if err := r.drop(path); err != nil {
		return err
	}
	if len(lines) == 0 {
		return nil
	}
	found, err := r.repo.Resolve(ctx, hashes)
	if err != nil {
		return err
	}

	var sound []byte
	for i := range found {
		if found[i] != "" {
			sound = append(sound, lines[i]...)
		}
	}
	return putFile(r.repo.Common, path, File{Data: sound, Mode: 0o644})
}

// dropBadLooseRefs drops each file under refs that names neither another ref nor an object of the repository.
func (r rescuer) dropBadLooseRefs(ctx context.Context) error {
	loose := map[string]File{}
	if err := readFiles(loose, r.repo.Common, []string{"refs"}); err != nil {
		return err
	}
	// Beside a reftable, the files under refs are dummies that keep an older git away.
	if (hostfs.Tree{}).Exists(filepath.Join(r.repo.Common, "reftable")) {
		return nil
	}

	var bad, paths, hashes []string
	for path, file := range loose {
		value := strings.TrimSpace(string(file.Data))
		switch {
		case gitfacts.IsHash(value):
			paths = append(paths, path)
			hashes = append(hashes, value)
		case !gitfacts.IsSymbolic(value):
			bad = append(bad, path)
		}
	}

	found, err := r.repo.Resolve(ctx, hashes)
	if err != nil {
		return err
	}
	for i := range found {
		if found[i] == "" {
			bad = append(bad, paths[i])
		}
	}

	var errs []error
	for _, path := range bad {
		errs = append(errs, r.drop(path))
	}
	return errors.Join(errs...)
}
