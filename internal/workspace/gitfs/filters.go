package gitfs

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Filters are those of one box, one for each work tree. No two serve the same folder.
type Filters []*Filter

// Serve is Filter.Serve, by the one whose folder it is.
func (all Filters) Serve(dir string, device int) {
	if at := slices.IndexFunc(all, func(f *Filter) bool { return slices.Contains(f.Served, dir) }); at >= 0 {
		all[at].Serve(dir, device)
	} else {
		unix.Close(device)
	}
}
