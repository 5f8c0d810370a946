package gitinspect

import (
	"context"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// This file answers questions about tracked files that go beyond the facts.

// Unchanged returns the entries from which git can bring back a file as it is now.
// A filter of the user's may drop a part of a file, so files that have one are left out.
func Unchanged(ctx context.Context, facts gitfacts.Facts) (gitindex.Index, error) {
	leftOut, err := filteredFiles(ctx, git.RepoOf(facts), facts.Config)
	if err != nil {
		return nil, err
	}
	for _, path := range facts.Differing {
		leftOut[path] = true
	}

	return slices.DeleteFunc(slices.Clone(facts.Index), func(e gitindex.Entry) bool {
		return leftOut[e.Path] || e.Stage != gitindex.Merged || e.Mode == gitindex.ModeSubmodule
	}), nil
}

// filteredFiles returns the tracked files that have a filter other than Git LFS, as a set.
func filteredFiles(ctx context.Context, repo git.Repo, config gitconfig.Config) (map[string]bool, error) {
	paths, err := repo.Tracked(ctx, config.FilteredPathspecs())
	if err != nil {
		return nil, err
	}

	filtered := map[string]bool{}
	for _, path := range paths {
		filtered[path] = true
	}
	return filtered, nil
}

// EachIndexed visits the files of the index. With each path comes a test of whether a stamp is that of the very file
// which git has read. Git's own test goes by whole seconds, or with core.trustCtime off, by times that anybody can set.
// The path and the test are valid only during the call. It visits none if the index cannot be read.
func EachIndexed(facts gitfacts.Facts, visit func(path []byte, isSame func(hostfs.Stamp) bool)) {
	file, err := gitindex.Read(facts.Layout.Dir)
	if err != nil {
		return
	}

	gitindex.EachStat(file, facts.Config.IndexFormat(), func(path []byte, noted gitindex.Stat) {
		visit(path, func(stamp hostfs.Stamp) bool {
			return stamp.Changed == noted.Changed && uint32(stamp.Inode.Number) == noted.Inode
		})
	})
}

// maxBranches is how many branches Varying compares.
const maxBranches = 100

// Varying returns those of the tracked files at paths that differ between HEAD and some branch, so that switching to
// that branch has to write them. If git fails it returns none, and they all stay read-only.
func Varying(ctx context.Context, facts gitfacts.Facts, paths []string) []string {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		// Git is asked with one name to a line.
		return strings.ContainsAny(path, "\r\n") || !isTrackedAndNoLink(facts.Index, path)
	})
	if len(paths) == 0 {
		return nil
	}
	tips := headAndBranches(facts)
	if len(tips) == 1 {
		return nil
	}

	var names []string
	for _, path := range paths {
		for _, tip := range tips {
			names = append(names, tip+":"+path)
		}
	}
	blobs, err := git.RepoOf(facts).Resolve(ctx, names)
	if err != nil || len(blobs) != len(names) {
		return nil
	}

	var varying []string
	for i, path := range paths {
		versions := blobs[i*len(tips):][:len(tips)]
		if len(slices.Compact(versions)) > 1 {
			varying = append(varying, path)
		}
	}
	return varying
}

func isTrackedAndNoLink(index gitindex.Index, path string) bool {
	return slices.ContainsFunc(index, func(e gitindex.Entry) bool {
		return e.Path == path && e.Mode != gitindex.ModeSymlink
	})
}

// headAndBranches returns HEAD's commit and up to maxBranches others, those of local branches first.
func headAndBranches(facts gitfacts.Facts) []string {
	tips := []string{facts.Head}
	for _, prefix := range []string{"refs/heads/", "refs/remotes/"} {
		for name, tip := range facts.Refs {
			if len(tips) > maxBranches {
				return tips
			}
			if strings.HasPrefix(name, prefix) && gitfacts.IsHash(tip) && !slices.Contains(tips, tip) {
				tips = append(tips, tip)
			}
		}
	}
	return tips
}
