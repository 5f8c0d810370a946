package gitinspect

import (
	"context"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// maxBranches is how many branches Varying looks at.
const maxBranches = 100

// Varying returns those of the tracked files at paths that some branch has otherwise, or lacks. Local branches come first.
func Varying(ctx context.Context, f gitfacts.Facts, paths []string) (varying []string) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return strings.ContainsAny(path, "\r\n") || !slices.ContainsFunc(f.Index, func(e gitindex.Entry) bool { return e.Path == path && e.Mode != gitindex.ModeSymlink })
	})
	tips := []string{f.Head}
	for _, prefix := range []string{"refs/heads/", "refs/remotes/"} {
		for name, tip := range f.Refs {
			if len(paths) > 0 && len(tips) <= maxBranches && strings.HasPrefix(name, prefix) && gitfacts.IsHash(tip) && !slices.Contains(tips, tip) {
				tips = append(tips, tip)
			}
		}
	}
	if len(tips) == 1 {
		return nil
	}
	var names []string
	for _, path := range paths {
		for _, tip := range tips {
			names = append(names, tip+":"+path)
		}
	}
	hashes, _ := git.RepoOf(f).LookUp(ctx, names) // Then they all stay read-only.
	for i, versions := range slices.Collect(slices.Chunk(hashes, len(tips))) {
		if i < len(paths) && len(slices.Compact(versions)) > 1 {
			varying = append(varying, paths[i])
		}
	}
	return varying
}
