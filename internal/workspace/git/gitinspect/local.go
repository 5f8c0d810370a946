package gitinspect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// This file gathers the facts for which no remote is needed.

// readLocal fills in the config, the refs, the index, the changes and the operation that is under way.
func readLocal(ctx context.Context, repo git.Repo, facts *gitfacts.Facts) error {
	facts.Operation = repo.Operation()

	config, err := repo.Config(ctx)
	if err != nil {
		return err
	}
	facts.Config = config

	tamed := repo.TamedBy(config)
	if facts.IsNested {
		tamed = tamed.WithoutLocalFilters(config)
	}

	// Reading the refs and the index overlaps with `git status`, to shorten a launch. It does not in a draft, whose
	// overlay only one box can mount at a time, nor in a nested repository.
	var refsErr, indexErr error
	readRefsAndIndex := func() {
		facts.Refs, refsErr = repo.Refs(ctx, config)
		facts.Index, indexErr = repo.Index(ctx, config)
	}
	var reading sync.WaitGroup
	if repo.InDraft() || facts.IsNested {
		readRefsAndIndex()
	} else {
		reading.Go(readRefsAndIndex)
	}
	err = readStatus(ctx, tamed, facts)
	reading.Wait()
	if err != nil {
		return err
	}
	if indexErr != nil {
		return indexErr
	}

	if err := addUnwatched(ctx, tamed, facts); err != nil {
		return err
	}
	if !repo.InDraft() {
		if err := dropUntouched(ctx, tamed, facts); err != nil {
			return err
		}
	}

	// This check comes late, so that the facts about the files are complete even where the refs cannot be read.
	if refsErr != nil {
		return refsErr
	}
	if facts.Operation == "" && config.UsesReftable() {
		facts.Operation, err = operationInRefs(ctx, repo)
		return err
	}
	return nil
}

// operationInRefs names those operations under way that a reftable notes as refs, and not as files.
func operationInRefs(ctx context.Context, repo git.Repo) (string, error) {
	operations := []string{"cherry-pick", "revert"}
	heads, err := repo.Resolve(ctx, []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"})
	if err != nil {
		return "", err
	}

	at := slices.IndexFunc(heads, gitfacts.IsHash)
	if at < 0 {
		return "", nil
	}
	return operations[at], nil
}

// addUnwatched adds the changes in files that `git status` has been told to overlook, by the marks assume-unchanged
// and skip-worktree.
func addUnwatched(ctx context.Context, repo git.Repo, facts *gitfacts.Facts) error {
	var toHash gitindex.Index
	for _, entry := range facts.Index {
		isUnwatched := entry.Skipped() || entry.Assumed()
		if !isUnwatched || entry.Mode == gitindex.ModeSubmodule {
			continue
		}

		path := filepath.Join(repo.Root, entry.Path)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			// A sparse checkout leaves skipped files out on purpose.
			if !entry.Skipped() {
				addDiffering(facts, entry.Path, gitfacts.Deleted)
			}
		case err != nil:
			return err
		case entry.Mode == gitindex.ModeSymlink:
			if !isLinkWithBlob(path, entry.Hash) {
				addDiffering(facts, entry.Path, gitfacts.Modified)
			}
		case info.Mode().IsRegular():
			toHash = append(toHash, entry)
		default:
			addDiffering(facts, entry.Path, gitfacts.Modified)
		}
	}

	hashes, err := repo.HashFiles(ctx, toHash.Paths())
	if err != nil {
		return err
	}
	for i, entry := range toHash {
		if hashes[i] != entry.Hash {
			addDiffering(facts, entry.Path, gitfacts.Modified)
		}
	}
	return nil
}

// addDiffering notes a tracked file that is not as the index has it.
func addDiffering(facts *gitfacts.Facts, path string, kind gitfacts.ChangeKind) {
	facts.Changes = append(facts.Changes, gitfacts.Change{Path: path, Kind: kind})
	facts.Differing = append(facts.Differing, path)
}

// isLinkWithBlob reports a symbolic link at path whose target is the content of the blob hash.
func isLinkWithBlob(path, hash string) bool {
	target, err := os.Readlink(path)
	return err == nil && slices.Contains(git.BlobNames([]byte(target)), hash)
}

// dropUntouched takes back the changes that git has seen only because their filter was turned off.
//
// Git compares the content of a file that was written in the same second as the index, and without the filter that
// content differs. But the index has the file's ctime to the nanosecond, which shows whether it was touched.
func dropUntouched(ctx context.Context, repo git.Repo, facts *gitfacts.Facts) error {
	anyModified := slices.ContainsFunc(facts.Changes, func(c gitfacts.Change) bool {
		return c.Kind == gitfacts.Modified
	})
	if !anyModified {
		return nil
	}
	filtered, err := filteredFiles(ctx, repo, facts.Config)
	if err != nil {
		return err
	}
	if len(filtered) == 0 {
		return nil
	}

	// If the index cannot be read, no file is known to be untouched and every change stays.
	format := facts.Config.IndexFormat()
	index, _ := repo.PlainIndex(ctx, format)

	untouched := map[string]bool{}
	gitindex.EachStat(index, format, func(path []byte, noted gitindex.Stat) {
		if !filtered[string(path)] {
			return
		}
		now := hostfs.StampOf(filepath.Join(repo.Root, string(path)))
		untouched[string(path)] = now.Changed != 0 && now.Changed == noted.Changed && now.Size == uint64(noted.Size)
	})

	facts.Changes = slices.DeleteFunc(facts.Changes, func(c gitfacts.Change) bool {
		return c.Kind == gitfacts.Modified && untouched[c.Path]
	})
	facts.Unsure = slices.ContainsFunc(facts.Changes, func(c gitfacts.Change) bool {
		return c.Kind == gitfacts.Modified && filtered[c.Path]
	})
	return nil
}
