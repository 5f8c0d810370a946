// Package guard watches the files that the host runs without being asked to:
// git's controls, what direnv loads, and the settings of editors, agents and hook managers.
//
// Git's filter and read-only mounts stop a box that writes to them. The guard is for the rest: files that were
// absent, mounts that the host's own edits dropped, new repositories, and git's controls where there is no filter.
package guard

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// Scope is what to guard in one work tree. Paths are absolute.
type Scope struct {
	Root     string
	Layout   gitdir.Layout
	Trees    []string // the work tree, and git's folder if it is elsewhere
	Private  []string // boxenv's own folders, in which lies a box's home
	Controls gitfacts.Controls
	Loaded   []string                // what direnv loads
	Approved []string                // those that do nothing until the user approves their content
	Switched []string                // those of both that differ between branches, and so stay writable
	Allowed  string                  // the folder of direnv's approvals; empty if it asks for none
	Envs     []string                // folders in those that it does not load
	OnPath   []string                // the project's folders on the host's PATH
	Allow    []string                // patterns, relative to Root, that a box may edit
	Extra    sites.Sites             // the user's, and those of direnv's whitelist
	HostPath []string                // the folders on PATH that are not the project's
	Tips     gitfacts.Hashes         // commits that existed before the run
	Filtered []string                // what only the host can change, or a box through git's filter
	Mounted  map[string]hostfs.Inode // what the box has read-only; see WithMounts
	Reopened []string                // the folders in those that it can write all the same
	Listing  *Listing                // if set, it stands in for the paths that NewBaseline and Sweep are given
}

// Allows reports whether guard.allow covers a path. It never covers git's controls.
func (s Scope) Allows(file string) bool {
	relative, _ := filepath.Rel(s.Root, file)
	for ; filepath.IsLocal(relative) && relative != "."; relative = filepath.Dir(relative) {
		if text.Matches(s.Allow, relative) {
			return true
		}
	}
	return false
}

// WithMounts notes the files at the paths that the box will have read-only. It must be called before they are mounted.
func (s Scope) WithMounts(paths []string) Scope {
	s.Mounted = map[string]hostfs.Inode{}
	for _, path := range paths {
		s.Mounted[path] = hostfs.StampOf(path).Inode
	}
	return s
}

// Shell returns the shell's files that are to be read-only.
func (s Scope) DirenvFiles() []string {
	all := slices.Concat(s.Approved, slices.DeleteFunc(slices.Clone(s.Loaded), s.Allows))
	return slices.DeleteFunc(all, func(file string) bool { return slices.Contains(s.Switched, file) })
}

// Baseline is the guarded files as a run found them. It is stored, so that the check survives kill -9.
type Baseline struct {
	Scope
	Start     time.Time
	Entries   []*Entry
	WorkTrees []gitdir.Layout // whose indexes may link to new repositories
	Sites     []string        // where editors, agents and hook managers keep what they run
	Settings  map[string]Copy // the files at those sites
	Programs  []string        // what was in the folders on PATH

	Latest  map[string]Copy // the files at sites that have changed since, as they last passed
	Noticed map[string]bool // the paths, from the root, at which a site may have appeared since

	Examined   gitfacts.Hashes // commits besides Tips that need not be examined; see Screen
	ExaminedAt time.Time       // when the last examination began
}

// Guard checks a work tree against a baseline.
type Guard struct {
	*Baseline

	Quarantine Quarantine
	Git        git.Program
	History    *History
	// Unmounted reports that a file which was read-only may have been replaced by a box, as when a draft is applied.
	Unmounted func() bool
	// AddsNoLink, if set, saves asking git about an index that the filter has written.
	AddsNoLink func(index string, version hostfs.Stamp) bool
	Withdrawn  string // the folder that keeps the approvals which were taken from direnv

	indexes  map[string]hostfs.Stamp
	findSite func() *sites.Finder
	pacer    pacer
}

// New returns a guard for a baseline.
func New(b *Baseline, program git.Program, quarantine Quarantine, memory Memory) *Guard {
	return &Guard{
		Baseline: b, Quarantine: quarantine, Git: program, findSite: sync.OnceValue(b.Extra.Finder),
		History: &History{Repo: program.Repo(b.Layout), Tips: b.Tips, Memory: memory},
	}
}

// NewBaseline takes the baseline. paths lists the work tree, relative to its root, as far as it is not inside an ignored folder.
func NewBaseline(scope Scope, paths []string) *Baseline {
	b := &Baseline{Scope: scope, Start: time.Now(), WorkTrees: slices.Clip(scope.Controls.WorkTrees)}
	for _, dir := range scope.Controls.Dirs {
		b.addRepository(dir, true)
	}
	for _, file := range scope.Controls.Configs {
		b.add(file, config, true)
	}
	for _, dir := range scope.Controls.Hooks {
		b.add(dir, hooks, true)
	}
	for _, file := range scope.Controls.Pointers {
		b.add(file, pointer, true)
	}
	if scope.Layout.Dir != "" && !b.isFiltered() {
		b.add(filepath.Join(scope.Root, "HEAD"), strayHead, true)
	}
	if scope.Listing != nil {
		paths = scope.Listing.paths
		b.trustListed()
	}
	for _, dir := range b.repositoriesIn(paths) {
		b.addRepository(dir, true)
	}
	for _, file := range scope.Approved {
		b.add(file, approved, true)
	}
	for _, file := range scope.Switched {
		b.add(file, switched, true)
	}
	for _, file := range scope.DirenvFiles() {
		b.add(file, loaded, true)
	}
	b.Sites = b.sitesIn(paths)
	b.Settings = b.readSites(b.Sites, nil)
	b.Programs = b.programs()
	return b
}

// Inherit takes over an overlapping run's view of the sites and the programs.
// What that run's box has written must not become the baseline.
func (b *Baseline) Inherit(earlier *Baseline) {
	if (b.Listing == nil) != (earlier.Listing == nil) { // They see different paths.
		return
	}
	b.Sites, b.Settings, b.Tips, b.Listing = earlier.Sites, earlier.Settings, earlier.Tips, earlier.Listing
	b.Latest, b.Noticed = earlier.Latest, earlier.Noticed
	b.Programs = slices.DeleteFunc(b.Programs, func(program string) bool {
		return slices.Contains(earlier.OnPath, filepath.Dir(program)) && !slices.Contains(earlier.Programs, program)
	})
}

// Guards reports whether path is, or lies in, one of git's controls or the shell's files.
func (b *Baseline) Guards(path string) bool {
	return hostfs.WithinAny(path, b.Filtered) || b.isEntry(path)
}

// isEntry is Guards for what git's filter has no part in.
func (b *Baseline) isEntry(path string) bool {
	return slices.ContainsFunc(b.Entries, func(e *Entry) bool { return e.Class != folder && hostfs.Within(path, e.Path) })
}

// Watched lists the paths whose change calls for a Check. One that ends in / stands for the entries of that folder.
func (g *Guard) Watched() []string {
	paths := []string{g.Quarantine.Dir + "/"}
	for _, e := range g.Entries {
		paths = append(paths, e.Path)
		if e.Class == hooks {
			paths = append(paths, e.Path+"/")
		}
	}
	for _, tree := range g.WorkTrees {
		if paths = append(paths, filepath.Join(tree.Root, ".git")); tree.Dir != "" {
			paths = append(paths, filepath.Join(tree.Dir, "index"))
		}
	}
	if g.Layout.Common != "" && !g.isFiltered() {
		paths = append(paths, filepath.Join(g.Layout.Common, "worktrees")+"/", filepath.Join(g.Layout.Common, "modules")+"/")
	}
	return paths
}

// Check undoes what a box has done to git's controls and the shell's files.
// It runs git only in ways that start no program of the repository's.
func (g *Guard) Check(ctx context.Context) error {
	if g.Layout.Common != "" && !g.isFiltered() {
		g.unlock(filepath.Join(g.Layout.Common, "worktrees"))
		g.unlock(filepath.Join(g.Layout.Common, "modules"))
		for _, dir := range gitdir.Repositories(g.Layout.Common) {
			g.addRepository(dir, false)
		}
	}
	// No failure keeps a later check from running, since a box could cause one to hide something else.
	entriesErr := g.checkEntries(ctx, 0)
	checked := len(g.Entries)
	submodulesErr := g.checkSubmodules(ctx)
	addedErr := g.checkEntries(ctx, checked)
	return errors.Join(entriesErr, submodulesErr, addedErr)
}

// Finish is the last Check, once the box is gone. It also puts back what was
// removed, and returns the shell's files that changed and were left as they are.
func (g *Guard) Finish(ctx context.Context) (changed []string, err error) {
	var errs []error // As in Check, every step runs.
	errs = append(errs, g.Check(ctx))
	errs = append(errs, g.finishSwitched(ctx))
	for _, e := range g.Entries {
		if _, statErr := os.Lstat(e.Path); statErr != nil && e.Good.Mode != absent && e.Class != folder && e.Class != switched {
			if (g.Unmounted() || e.Good.isLink()) && g.exists(filepath.Dir(e.Path)) {
				errs = append(errs, g.putBack(e))
			} else {
				e.Changed = true
			}
		}
		if e.Changed && !e.Class.isGit() {
			changed = append(changed, g.relative(e.Path))
		}
	}
	return changed, errors.Join(errs...)
}

// Sweep runs after Finish. It checks repositories anywhere in paths, and holds
// the settings and programs that would now run something new.
func (g *Guard) Sweep(ctx context.Context, paths []string) error {
	var errs []error // As in Check, every step runs.
	if g.Listing != nil {
		if paths = g.relist(); g.Layout.Dir == "" { // The next launch would run git in what this leads to.
			errs = append(errs, g.checkWorkTree(g.Root))
		}
	}
	for _, path := range paths {
		if filepath.Base(path) == ".git" && !strings.Contains(path, ".git/") {
			g.addWorkTree(filepath.Join(g.Root, filepath.Dir(path)))
		}
	}
	for _, dir := range g.repositoriesIn(paths) {
		g.addRepository(dir, false)
	}
	errs = append(errs, g.Check(ctx))
	errs = append(errs, g.holdMisplaced(ctx))
	errs = append(errs, g.holdEdits(ctx, paths))
	return errors.Join(errs...)
}

func (b *Baseline) relative(path string) string {
	if relative, ok := strings.CutPrefix(path, b.Root+"/"); ok {
		return relative
	}
	return path
}

// exists reports a folder that is there, with no link on the way.
func (b *Baseline) exists(dir string) bool {
	resolved, err := hostfs.Tree{}.Resolve(dir)
	return err == nil && len(resolved.Links) == 0 && resolved.Info.IsDir()
}

// unlock gives back the permission to list path and the folders above it. Without that the guard would see
// nothing in a folder, while a program that knows a file's name could still open it.
func (b *Baseline) unlock(path string) {
	if top := b.top(path); top != "" && errors.Is(unix.Access(path, unix.R_OK|unix.X_OK), fs.ErrPermission) {
		_ = store.Unlock(top, hostfs.Tree{}.Canonical(path)) // What stays locked is unknown, and is held.
	}
}

// top returns the writable tree that holds path.
func (b *Baseline) top(path string) string {
	for _, tree := range b.Trees {
		if hostfs.Within(path, tree) {
			return tree
		}
	}
	return ""
}

func (s Scope) isFiltered() bool { return hostfs.WithinAny(s.Layout.Common, s.Filtered) }
