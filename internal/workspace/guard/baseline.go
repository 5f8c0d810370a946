package guard

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

// Baseline is the guarded files as a run found them, with the changes that have passed since. It is stored, so that
// another boxenv can finish the check after kill -9. Its fields therefore keep their names.
type Baseline struct {
	Scope

	// Start is when the baseline was taken.
	Start time.Time
	// Entries lists git's controls and the files that direnv loads.
	Entries []*Entry
	// WorkTrees lists the work trees whose indexes may come to link to new repositories. One that has appeared during
	// the run has no Common, and has no Dir until its .git has been checked.
	WorkTrees []gitdir.Layout
	// Sites lists the sites that existed at the launch.
	Sites []string
	// Settings has the files at those sites as they were at the launch, by path.
	Settings map[string]Copy
	// Programs lists the programs that were in the project's folders on PATH.
	Programs []string

	// Latest has the last version that passed of each file at a site that has changed since the launch.
	Latest map[string]Copy
	// Noticed is the set of the paths, from the root, at which a site may have appeared since the launch.
	Noticed map[string]bool

	// Examined lists the commits besides Tips that a Screen need not examine again.
	Examined gitfacts.Hashes
	// ExaminedAt is when the last such examination began.
	ExaminedAt time.Time
}

// NewBaseline reads the guarded files, and trusts them as they are. paths lists the work tree from its root, apart from
// what lies inside ignored folders.
func NewBaseline(scope Scope, paths []string) *Baseline {
	b := &Baseline{Scope: scope, Start: time.Now(), WorkTrees: slices.Clip(scope.Controls.WorkTrees)}
	b.trustControls()
	if scope.Listing != nil {
		paths = scope.Listing.paths
		b.trustListed()
	}
	for _, dir := range repositoriesAmong(scope.Root, paths) {
		b.trustRepository(dir)
	}
	b.trustDirenvFiles()

	b.Sites = b.sitesAmong(paths)
	b.Settings = b.readSites(b.Sites, nil)
	b.Programs = b.programs()
	return b
}

func (b *Baseline) trustControls() {
	for _, dir := range b.Controls.Dirs {
		b.trustRepository(dir)
	}
	for _, file := range b.Controls.Configs {
		b.trust(file, config)
	}
	for _, dir := range b.Controls.Hooks {
		b.trust(dir, hooks)
	}
	for _, file := range b.Controls.Pointers {
		b.trust(file, pointer)
	}
	if b.hasUnfilteredRepository() {
		// A box that broke .git could otherwise have git take the work tree itself for a bare repository.
		b.trust(filepath.Join(b.Root, "HEAD"), strayHead)
	}
}

// trustDirenvFiles adds the files that direnv loads. A file that is in several lists keeps the first class it gets.
func (b *Baseline) trustDirenvFiles() {
	for _, file := range b.Approved {
		b.trust(file, approved)
	}
	for _, file := range b.Switched {
		b.trust(file, switched)
	}
	for _, file := range b.DirenvFiles() {
		b.trust(file, loaded)
	}
}

// Inherit takes over the view of the sites and the programs from a run that is still open. Without that, what the
// other run's box has written would become part of this baseline.
func (b *Baseline) Inherit(earlier *Baseline) {
	if (b.Listing == nil) != (earlier.Listing == nil) {
		// One has its paths from git and the other from a listing, so each would take some old files for new ones.
		return
	}

	b.Sites = earlier.Sites
	b.Settings = earlier.Settings
	b.Tips = earlier.Tips
	b.Listing = earlier.Listing
	b.Latest = earlier.Latest
	b.Noticed = earlier.Noticed
	b.Programs = slices.DeleteFunc(b.Programs, func(program string) bool {
		wasListed := slices.Contains(earlier.OnPath, filepath.Dir(program))
		return wasListed && !slices.Contains(earlier.Programs, program)
	})
}

// Guards reports whether path is, or lies in, one of git's controls or of the files that direnv loads.
func (b *Baseline) Guards(path string) bool {
	return b.isFiltered(path) || b.isInEntry(path)
}

// restoreAccess gives back the permission to list path and the folders above it. A box could otherwise hide a file
// from the guard, while a program that knows the file's name could still open it.
func (b *Baseline) restoreAccess(path string) {
	tree := b.treeOf(path)
	if tree == "" {
		return
	}
	if err := unix.Access(path, unix.R_OK|unix.X_OK); errors.Is(err, fs.ErrPermission) {
		// If this fails, the path is read as one whose content is unknown, and is held.
		_ = store.RestoreAccess(tree, disk.Canonical(path))
	}
}
