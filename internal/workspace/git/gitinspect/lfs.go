package gitinspect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// This file finds the files in Git LFS whose content no remote has. A push that skips the hooks sends only pointers,
// and leaves no sign of that.

// maxLFSAsked is how many files the remotes are asked about.
const maxLFSAsked = 1000

// lfsFile is a tracked file whose content is in the repository's own store of Git LFS.
type lfsFile struct {
	git.LFSPointer

	path string
	// storedAt is when the content came into the store, in nanoseconds.
	storedAt int64
}

// unsentLFS returns the files of HEAD whose content in Git LFS is here and on no remote, sorted.
// With ByTracking it asks only about those that are new since the last commit whose content was all confirmed.
func (in inspection) unsentLFS(ctx context.Context, repo git.Repo, facts gitfacts.Facts) ([]string, error) {
	if len(hostfs.Tree{}.List(facts.LFSObjects())) == 0 {
		return nil, nil
	}

	confirmed := in.lastConfirmedLFS(repo)
	if confirmed == facts.Head {
		return nil, nil
	}
	files, err := storedLFS(ctx, repo, facts, confirmed)
	if err != nil {
		return nil, err
	}
	files, err = in.askRemotesForLFS(ctx, repo, facts, files)
	if err != nil {
		return nil, err
	}

	if len(files) == 0 {
		// If the note cannot be written, the remote is only asked again.
		_ = store.Write(in.lfsNote(repo), []byte(facts.Head), 0o600)
		return nil, nil
	}
	var paths []string
	for _, file := range files {
		paths = append(paths, file.path)
	}
	slices.Sort(paths)
	return paths, nil
}

// lfsDir returns the folder for the notes on Git LFS, and for the repositories from which it is asked.
func (in inspection) lfsDir() string { return filepath.Join(in.doubts.Notes, "uploaded-v1") }

// lfsNote returns the file that names the last commit of a work tree whose content was all confirmed.
func (in inspection) lfsNote(repo git.Repo) string {
	return filepath.Join(in.lfsDir(), git.ShortDigest(repo.Root))
}

// lastConfirmedLFS returns the commit in the work tree's note, or "" if there is none to rely on.
func (in inspection) lastConfirmedLFS(repo git.Repo) string {
	if in.verify != ByTracking {
		return ""
	}

	note, err := store.Read(os.OpenFile, in.lfsNote(repo), gitfacts.SHA256Digits)
	if err != nil || !gitfacts.IsHash(string(note)) {
		return ""
	}
	return string(note)
}

// storedLFS returns the newest of the index's files whose content is in the repository, less those that the commit
// confirmed has.
func storedLFS(ctx context.Context, repo git.Repo, facts gitfacts.Facts, confirmed string) ([]lfsFile, error) {
	// If that commit is gone, every file counts as new.
	oldBlobs, _ := repo.BlobsOf(ctx, confirmed)
	inLFS, err := repo.InLFS(ctx)
	if err != nil {
		return nil, err
	}

	var blobs, paths []string
	for _, entry := range facts.Index {
		isRegular := entry.Mode != gitindex.ModeSymlink && entry.Mode != gitindex.ModeSubmodule
		if !isRegular || entry.Skipped() || oldBlobs[entry.Hash] {
			continue
		}
		if inLFS[filepath.Join(repo.Root, entry.Path)] {
			blobs = append(blobs, entry.Hash)
			paths = append(paths, entry.Path)
		}
	}

	var files []lfsFile
	objects := facts.LFSObjects()
	err = repo.EachLFSPointer(ctx, blobs, func(i int, pointer git.LFSPointer) {
		stamp := hostfs.StampOf(gitfacts.LFSPath(objects, pointer.OID))
		if stamp.Size > 0 && pointer.Size > 0 {
			files = append(files, lfsFile{LFSPointer: pointer, path: paths[i], storedAt: stamp.Changed})
		}
	})
	if err != nil {
		return nil, err
	}

	slices.SortFunc(files, func(a, b lfsFile) int { return cmp.Compare(b.storedAt, a.storedAt) })
	return files[:min(len(files), maxLFSAsked)], nil
}

// askRemotesForLFS returns those of files that no remote confirms. Only facts.Remote has to answer.
func (in inspection) askRemotesForLFS(
	ctx context.Context, repo git.Repo, facts gitfacts.Facts, files []lfsFile,
) ([]lfsFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDeadline, git.ErrNoAnswer)
	defer cancel()

	for _, remote := range in.backupRemotes(facts) {
		if len(files) == 0 {
			break
		}

		lacking, err := in.lackingLFS(ctx, repo, facts, remote, files)
		if err == nil {
			files = lacking
		} else if remote == facts.Remote {
			return nil, fmt.Errorf("cannot ask the remote %s: %w", remote, err)
		}
	}
	return files, nil
}
