package survey

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
)

// This file makes second folders of the paths in files.write.

// addFolder is the command that the fixes for second folders name.
const addFolder = "`boxenv config add files.write FOLDER`"

// grant is a canonical path that files.write lets a box write.
type grant struct {
	path     string
	isFolder bool
	// hasGit says that the folder has a .git of its own.
	hasGit bool
}

// addFolders returns trees with the second folders, and with the gaps in their protection.
func (r treeReader) addFolders(ctx context.Context, trees Trees) Trees {
	roots, unprotected := secondFolders(r.grants(), r.Project.Trees())
	for _, g := range unprotected {
		trees.Gaps = append(trees.Gaps, r.unprotectedGap(g))
	}
	for _, root := range roots {
		trees.Folders = append(trees.Folders, r.readFolder(ctx, root))
	}
	if r.GateOnly {
		return trees
	}

	remotes := r.remotesOnThisMachine(trees)
	for _, t := range trees.Folders {
		trees.Gaps = append(trees.Gaps, r.limitCoverage(t, roots, remotes)...)
	}
	return trees
}

// grants returns the paths that a box can write. It leaves out those that the plan will refuse: what does not exist,
// what is too wide, and what overlaps boxenv's own folders.
func (s Surveyor) grants() []grant {
	var grants []grant
	for _, path := range s.Writable() {
		found, err := s.Host.Tree.Resolve(path)
		if err != nil || s.TooWide(path) || overlapsAny(path, s.Project.Dirs.Own()) {
			continue
		}
		hasGit := s.Host.Tree.Exists(filepath.Join(path, ".git"))
		grants = append(grants, grant{path: path, isFolder: found.Info.IsDir(), hasGit: hasGit})
	}
	return grants
}

// containsAny reports whether one of paths is dir, or lies in it.
func containsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return hostfs.Within(path, dir) })
}

func overlapsAny(path string, others []string) bool {
	return hostfs.WithinAny(path, others) || containsAny(path, others)
}

// secondFolders returns the roots of the second folders among grants, parents first. It also returns the grants that
// can be no second folder and lie in none. own has the project's trees.
func secondFolders(grants []grant, own []string) (roots []string, unprotected []grant) {
	sorted := slices.Clone(grants)
	slices.SortFunc(sorted, func(a, b grant) int { return cmp.Compare(a.path, b.path) })

	var workTrees []string
	for _, g := range slices.Compact(sorted) {
		switch {
		case hostfs.WithinAny(g.path, own), hostfs.WithinAny(g.path, workTrees):
			// A work tree takes in all that lies in it, even another repository.
		case !g.hasGit && hostfs.WithinAny(g.path, roots):
			// A folder without git takes in all but the repositories, which the gate has to judge.
		case !g.isFolder, containsAny(g.path, own):
			unprotected = append(unprotected, g)
		default:
			roots = append(roots, g.path)
			if g.hasGit {
				workTrees = append(workTrees, g.path)
			}
		}
	}
	return roots, unprotected
}

// unprotectedGap describes a grant that can be no second folder: a single file, or a folder around the project.
func (s Surveyor) unprotectedGap(g grant) plan.Gap {
	name, _ := filepath.Rel(s.Project.Root, g.path) // Rel cannot fail on two absolute paths.
	if g.isFolder {
		return plan.Gap{
			Fact: name + " holds the project, so the gate, undo and the guard do not cover the rest of it",
			Fix:  "name the folders in it with " + addFolder,
		}
	}
	return plan.Gap{
		Fact: name + " is a single file, which undo and the guard do not cover",
		Fix:  "keep a copy, or name its folder with " + addFolder,
	}
}

// readFolder inspects one second folder.
func (r treeReader) readFolder(ctx context.Context, root string) *Tree {
	// The guard comes first, because it may put the folder's .git right.
	unusable := r.checkLeftovers(ctx, root)
	t := &Tree{Folder: r.Project.Folder(root), Prefix: r.printer().Name(root) + "/", Unusable: unusable}
	r.read(ctx, t)

	// The repository of a linked work tree lies outside the grant, so undo has to leave it alone. The folder is read
	// again as one without git, and the guard only keeps its .git from being pointed elsewhere.
	if len(t.Folder.Trees()) > 1 {
		gateFacts := t.GateFacts
		t.Folder.Git = gitdir.Layout{}
		r.read(ctx, t)
		t.GateFacts = gateFacts
		t.Scope.Controls.Pointers = []string{filepath.Join(root, ".git")}
	}

	if t.Folder.Git.Dir == "" {
		// Without ignore rules, nothing says that a folder with a name such as build can be made again.
		t.Coverage = checkpoint.Coverage{Plain: true}
	} else {
		t.Coverage = checkpoint.Coverage{Rebuilt: r.Policy.Profiles.System.Rebuilt}
	}
	return t
}

// checkLeftovers has the guard see to what earlier boxes have left in a second folder, which those of other projects
// may write too. An error means that git must not be run there.
func (r treeReader) checkLeftovers(ctx context.Context, root string) error {
	if _, err := r.FinishKilled(ctx, root); err != nil {
		return err
	}
	if _, err := gitdir.Open(root); err != nil && !errors.Is(err, gitdir.ErrNoRepository) {
		return err
	}
	if r.GateOnly {
		return nil
	}
	return r.HoldReturned(r.Project.Folder(root))
}
