package gitinspect

import (
	"context"
	"slices"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Unchanged returns the entries from which git can bring back a file as it is
// now. A filter of the user's may drop part of a file, so those files are left out.
func Unchanged(ctx context.Context, f gitfacts.Facts) (gitindex.Index, error) {
	differing := map[string]bool{}
	for _, path := range f.Differing {
		differing[path] = true
	}
	if filtered := f.Config.FilteredPathspecs(); len(filtered) > 0 {
		out, err := git.RepoOf(f).Output(ctx, "", append([]string{"ls-files", "-z", "--"}, filtered...)...)
		if err != nil {
			return nil, err
		}
		for _, path := range git.Records(out, "\x00") {
			differing[path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Index), func(e gitindex.Entry) bool {
		return differing[e.Path] || e.Stage != '0' || e.Mode == gitindex.ModeSubmodule
	}), nil
}
