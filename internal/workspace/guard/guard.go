// Package guard keeps a box's code out of the files that the host runs without being asked to: git's controls, what
// direnv loads, the sites of editors, agents and hook managers, and the programs on PATH.
//
// Git's filter and read-only mounts stop most writes to those. The guard is for the rest: files that were absent at the
// launch, mounts that Linux has dropped because the host replaced their file, new repositories, sites, and git's
// controls where there is no filter. It holds such a change: it moves the file to the Quarantine for the user's review,
// and puts the last good version back.
//
// A run starts with NewBaseline, and then has two kinds of check.
//
//   - Guard.Check sees to the entries, which are a short list of paths: git's controls and the files that direnv loads.
//     It acts at once. change.go says which changes are accepted.
//   - Guard.Edits, History.Trace and Guard.Settle see to the sites and the programs. They give a writer a moment to
//     finish, and let a version pass if no box can have made it.
//
// Guard.Finish and Guard.Sweep end the run. The Memory then keeps a held version from returning by way of git.
package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// Guard checks a work tree against a baseline. Unless a method says otherwise, the caller must have the lock under
// which the baseline is stored.
type Guard struct {
	*Baseline

	Quarantine Quarantine
	Git        git.Program
	History    *History

	// Unmounted reports whether a box may have replaced a file that it had read-only, as when a draft is applied.
	// The caller of New has to set it.
	Unmounted func() bool
	// Withdrawn is the folder that keeps the approvals which the guard has taken from direnv.
	Withdrawn string

	// indexes has the stamp of each index when it was last searched for links.
	indexes map[string]hostfs.Stamp
	finder  func() *sites.Finder
	pacer   pacer
}

// New returns a guard for a baseline.
func New(b *Baseline, program git.Program, quarantine Quarantine, memory Memory) *Guard {
	return &Guard{
		Baseline:   b,
		Quarantine: quarantine,
		Git:        program,
		History:    &History{Repo: program.Repo(b.Layout), Tips: b.Tips, Memory: memory},
		indexes:    map[string]hostfs.Stamp{},
		finder:     sync.OnceValue(b.Extra.Finder),
	}
}

// Watched lists the paths whose change calls for a Check. One that ends in a slash stands for all that is in that
// folder.
func (g *Guard) Watched() []string {
	paths := []string{g.Quarantine.Dir + "/"}
	for _, e := range g.Entries {
		paths = append(paths, e.Path)
		if e.Class == hooks {
			paths = append(paths, e.Path+"/")
		}
	}
	for _, tree := range g.WorkTrees {
		paths = append(paths, filepath.Join(tree.Root, ".git"))
		if tree.Dir != "" {
			paths = append(paths, filepath.Join(tree.Dir, "index"))
		}
	}
	if g.hasUnfilteredRepository() {
		for _, dir := range g.foldersOfRepositories() {
			paths = append(paths, dir+"/")
		}
	}
	return paths
}

// foldersOfRepositories returns the folders in which git keeps the repositories of worktrees and submodules.
func (g *Guard) foldersOfRepositories() []string {
	return []string{filepath.Join(g.Layout.Common, "worktrees"), filepath.Join(g.Layout.Common, "modules")}
}

// Check undoes what a box has done to git's controls and to the files that direnv loads. It runs git only in ways that
// start no program of the repository's.
func (g *Guard) Check(ctx context.Context) error {
	if g.hasUnfilteredRepository() {
		for _, dir := range g.foldersOfRepositories() {
			g.restoreAccess(dir)
		}
		for _, dir := range gitdir.Repositories(g.Layout.Common) {
			g.addNewRepository(dir)
		}
	}

	// Every step runs even if an earlier one fails, since a box could cause one failure in order to hide something.
	entriesErr := g.checkEntries(ctx, 0)
	checked := len(g.Entries)
	submodulesErr := g.checkSubmodules(ctx)
	addedErr := g.checkEntries(ctx, checked)
	return errors.Join(entriesErr, submodulesErr, addedErr)
}

// Finish is the last Check, for when the box is gone. It also puts back the entries that a box may have removed. It
// returns the files that direnv loads which have changed and were left so, as paths from the root.
func (g *Guard) Finish(ctx context.Context) (changed []string, _ error) {
	// As in Check, every step runs.
	var errs []error
	errs = append(errs, g.Check(ctx))
	errs = append(errs, g.finishSwitched(ctx))
	for _, e := range g.Entries {
		errs = append(errs, g.finishRemoved(e))
		if e.Changed && !e.Class.isGit() {
			changed = append(changed, g.relative(e.Path))
		}
	}
	return changed, errors.Join(errs...)
}

// finishRemoved puts an entry back if it is gone and a box may have removed it.
func (g *Guard) finishRemoved(e *Entry) error {
	if e.Good.isAbsent() || e.Class == folder || e.Class == switched {
		return nil
	}
	if _, err := os.Lstat(e.Path); err == nil {
		return nil
	}

	// A box cannot remove a file that it has read-only, but a link cannot be made read-only.
	mayBeByBox := g.Unmounted() || e.Good.isLink()
	if mayBeByBox && isRealFolder(filepath.Dir(e.Path)) {
		return g.putBack(e)
	}
	e.Changed = true
	return nil
}

// Sweep comes after Finish. It checks the repositories anywhere among paths, and holds the files at sites and the
// programs that would now run something new. paths is as for NewBaseline.
func (g *Guard) Sweep(ctx context.Context, paths []string) error {
	// As in Check, every step runs.
	var errs []error
	if g.Listing != nil {
		paths = g.relist()
	}
	if g.Layout.Dir == "" {
		errs = append(errs, g.checkGainedRepository())
	}

	for _, path := range paths {
		inGitFolder := strings.Contains("/"+path, "/.git/")
		if filepath.Base(path) == ".git" && !inGitFolder {
			g.addWorkTree(filepath.Join(g.Root, filepath.Dir(path)))
		}
	}
	for _, dir := range repositoriesAmong(g.Root, paths) {
		g.addNewRepository(dir)
	}

	errs = append(errs, g.Check(ctx))
	errs = append(errs, g.holdMisplaced(ctx))
	errs = append(errs, g.holdEdits(ctx, paths))
	return errors.Join(errs...)
}
