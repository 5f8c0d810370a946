package gitinspect

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// dropUntouched takes back the changes that git saw only for want of a filter. It compares the content of a file that
// was written in the same second as the index, but the index has that file's times to the nanosecond.
func dropUntouched(ctx context.Context, r git.Repo, f *gitfacts.Facts) error {
	specs := f.Config.FilteredPathspecs()
	if len(specs) == 0 || !slices.ContainsFunc(f.Changes, func(c gitfacts.Change) bool { return c.Kind == gitfacts.Modified }) {
		return nil
	}
	out, err := r.Output(ctx, "", append([]string{"ls-files", "-z", "--debug", "--"}, specs...)...)
	untouched := map[string]bool{}
	entry := regexp.MustCompile(`([^\x00]+)\x00  ctime: (\d+:\d+)\n.*\n.*\n.*\n  size: (\d+)\t.*\n`)
	for _, match := range entry.FindAllStringSubmatch(out, -1) {
		now := hostfs.StampOf(filepath.Join(r.Root, match[1]))
		untouched[match[1]] = now.Changed != 0 && match[2] == fmt.Sprint(now.Changed/1e9, ":", now.Changed%1e9) && match[3] == fmt.Sprint(now.Size)
	}
	f.Changes = slices.DeleteFunc(f.Changes, func(c gitfacts.Change) bool { return c.Kind == gitfacts.Modified && untouched[c.Path] })
	f.Unsure = slices.ContainsFunc(f.Changes, func(c gitfacts.Change) bool {
		_, filtered := untouched[c.Path]
		return filtered && c.Kind == gitfacts.Modified
	})
	return err
}
