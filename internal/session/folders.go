package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// This file makes second folders of the paths in files.write.

// grant is a canonical path of files.write.
type grant struct {
	path             string
	isFolder, hasGit bool
}

// secondFolders returns the roots among grants, parents first, and the grants that none covers. own is the project's trees.
func secondFolders(grants []grant, own []string) (roots []string, uncovered []grant) {
	var workTrees []string
	for _, g := range slices.Compact(slices.SortedFunc(slices.Values(grants), func(a, b grant) int { return cmp.Compare(a.path, b.path) })) {
		switch {
		case hostfs.WithinAny(g.path, own), hostfs.WithinAny(g.path, workTrees), !g.hasGit && hostfs.WithinAny(g.path, roots):
		case !g.isFolder, slices.ContainsFunc(own, func(tree string) bool { return hostfs.Within(tree, g.path) }):
			uncovered = append(uncovered, g)
		case g.hasGit:
			roots, workTrees = append(roots, g.path), append(workTrees, g.path)
		default:
			roots = append(roots, g.path)
		}
	}
	return roots, uncovered
}

// localRemotes returns the paths that a repository's remotes name, where those are on this machine.
func localRemotes(facts gitfacts.Facts, home string) (paths []string) {
	for _, setting := range facts.Config {
		path := strings.TrimPrefix(setting.Value, "file://")
		host, _, hasColon := strings.Cut(path, ":")
		switch key := setting.Key; {
		case !strings.HasPrefix(key, "remote."), !strings.HasSuffix(key, ".url") && !strings.HasSuffix(key, ".pushurl"),
			hasColon && !strings.Contains(host, "/"):
		case strings.HasPrefix(path, "~/"):
			paths = append(paths, filepath.Join(home, path[2:]))
		case filepath.IsAbs(path):
			paths = append(paths, filepath.Clean(path))
		default:
			paths = append(paths, filepath.Join(facts.Layout.Root, path))
		}
	}
	return paths
}

const addFolder = "`boxenv config add files.write FOLDER`"

func (r *run) gap(fact, fix string) { r.gaps = append(r.gaps, plan.Gap{Fact: fact, Fix: fix}) }

// readFolders is readGit for files.write.
func (r *run) readFolders(ctx context.Context, verify gitinspect.Verify, noGit error) {
	var grants []grant
	for _, path := range r.Writable() {
		// The plan refuses the others.
		if found, err := r.Host.Tree.Resolve(path); err == nil && !r.TooWide(path) && !slices.ContainsFunc(r.Project.Dirs.Own(),
			func(own string) bool { return hostfs.Within(own, path) || hostfs.Within(path, own) }) {
			grants = append(grants, grant{path, found.Info.IsDir(), r.Host.Tree.Exists(filepath.Join(path, ".git"))})
		}
	}
	roots, uncovered := secondFolders(grants, r.Project.Trees())
	for _, g := range uncovered {
		if name, _ := filepath.Rel(r.Project.Root, g.path); g.isFolder {
			r.gap(name+" holds the project, so the gate, undo and the guard do not cover the rest of it", "name the folders in it with "+addFolder)
		} else {
			r.gap(name+" is a single file, which undo and the guard do not cover", "keep a copy, or name its folder with "+addFolder)
		}
	}
	for _, root := range roots {
		r.folders = append(r.folders, r.readFolder(ctx, root, verify, noGit))
	}
	if r.onlyGate {
		return
	}
	var remotes []string
	for _, t := range r.trees() {
		for _, facts := range t.forGate.All() {
			for _, path := range localRemotes(facts, r.Project.Dirs.Home) {
				if path = r.Host.Tree.Canonical(path); !hostfs.Within(path, t.folder.Root) {
					remotes = append(remotes, path)
				}
			}
		}
	}
	for _, t := range r.folders {
		r.cover(t, roots, remotes)
	}
}

func (r *run) readFolder(ctx context.Context, root string, verify gitinspect.Verify, noGit error) *tree {
	_, unknown := r.finishKilled(ctx, root) // Another project's boxes may have written it.
	if _, err := gitdir.Open(root); unknown == nil && !errors.Is(err, gitdir.ErrNoRepository) {
		unknown = err
	}
	if unknown == nil && !r.onlyGate {
		unknown = r.holdReturned(r.Project.Folder(root))
	}
	t := &tree{folder: r.Project.Folder(root), prefix: r.Name(root) + "/", unknown: unknown}
	t.coverage = checkpoint.Coverage{Rebuilt: r.Policy.Profiles.System.Rebuilt}
	unreadable := unknown
	if unreadable == nil {
		unreadable = noGit
	}
	r.read(ctx, t, verify, unreadable)
	if len(t.folder.Trees()) > 1 { // Its repository is not part of the grant, and undo has to leave that alone.
		forGate := t.forGate
		t.folder.Git = gitdir.Layout{}
		r.read(ctx, t, verify, unreadable)
		t.forGate, t.scope.Controls.Pointers = forGate, []string{filepath.Join(root, ".git")}
	}
	if t.folder.Git.Dir == "" { // Here nothing says that a folder called build can be made again.
		t.coverage = checkpoint.Coverage{Plain: true}
	}
	return t
}

// cover decides how much of a second folder its checkpoint and its guard take in.
func (r *run) cover(t *tree, roots, remotes []string) {
	root, name := t.folder.Root, filepath.Clean(t.prefix)
	inner := slices.DeleteFunc(slices.Clone(roots), func(other string) bool { return other == root || !hostfs.Within(other, root) })
	t.onlyGuard = slices.ContainsFunc(remotes, func(path string) bool { return hostfs.Within(path, root) && !hostfs.WithinAny(path, inner) })
	if !t.coverage.Plain && !t.onlyGuard {
		return
	}
	for _, other := range inner {
		t.coverage.Exclude = append(t.coverage.Exclude, t.folder.Relative(other))
	}
	listing := guard.List(root, guard.Listing{Closed: r.Policy.Profiles.System.Rebuilt, Others: t.coverage.Exclude}, guard.MaxListed)
	workTrees, bare := listing.Repositories(root)
	named := func(paths []string) string {
		names := make([]string, len(paths))
		for i, path := range slices.Sorted(slices.Values(paths)) {
			names[i] = filepath.Join(name, path)
		}
		return strings.Join(ui.Few(names), ", ")
	}
	const noRewind = "a box can rewrite or delete a remote there, so keep another copy"
	switch t.scope.Listing = listing; {
	case t.onlyGuard, slices.Contains(bare, "."):
		t.onlyGuard = true
		r.gap("undo leaves "+name+" alone, because it holds a remote, and a push is never taken back", noRewind)
	case len(bare) > 0 && listing.Whole():
		t.coverage.Exclude = append(t.coverage.Exclude, bare...)
		r.gap("undo leaves "+named(bare)+" alone, because a push to a bare repository is never taken back", noRewind)
	}
	if !listing.Whole() {
		t.onlyGuard = true
		r.gap(fmt.Sprintf("%s has more than %d files, so undo does not cover it, and the guard sees only its top", name, guard.MaxListed),
			"in its place, name smaller folders with "+addFolder)
	}
	if workTrees = slices.DeleteFunc(workTrees, func(path string) bool { return path == "." }); len(workTrees) > 0 && t.coverage.Plain {
		r.gap("the gate does not check "+named(workTrees)+", and git's controls there are only watched", "name each repository with "+addFolder)
	}
	for dir := filepath.Dir(root); t.forGate.Layout.Dir == "" && !hostfs.Within(r.Project.Dirs.Home, dir); dir = filepath.Dir(dir) {
		if around, _ := filepath.Rel(r.Project.Root, dir); r.Host.Tree.Exists(filepath.Join(dir, ".git")) {
			r.gap(name+" is part of the repository "+around+", which the gate does not check and the guard does not know",
				"run "+policy.Command("files.write", r.PathRule(dir)))
			break
		}
	}
}
