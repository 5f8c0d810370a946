package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/runlog"
)

// Tree is a work tree for which something is kept.
type Tree struct {
	// Root is empty if nothing tells where the work tree is.
	Root string
	// ID is that of its project.
	ID       string
	Enrolled bool
	// Gone is set if its folder no longer exists, or is another project's by now.
	Gone bool
}

// Project returns enough of the project to find what is kept for the work tree, even if that is gone.
func (t Tree) Project(d Dirs) Project { return Project{Root: t.Root, Dirs: d, id: t.ID} }

// Name returns the name by which the user knows the work tree.
func (t Tree) Name(d Dirs) string {
	if t.Root == "" {
		return "an unknown project (" + t.ID + ")"
	}
	return d.FromHome(t.Root)
}

// Trees lists the work trees that are enrolled or have a draft. It adds one for every other project that has a state
// folder or is among ids. They are in the order of their paths. It runs no git.
func (d Dirs) Trees(ids ...string) []Tree {
	list := treeList{dirs: d, unlisted: map[string]bool{}}
	for _, state := range d.States() {
		list.unlisted[filepath.Base(state)] = true
	}
	for _, id := range ids {
		list.unlisted[id] = true
	}

	// An ID is a hash, so the paths have to come from elsewhere. The surest source goes first.
	for id := range list.unlisted {
		list.addFromState(id)
	}
	list.addFromPlaces()
	for id := range list.unlisted {
		list.add(Tree{ID: id})
	}

	slices.SortFunc(list.trees, func(a, b Tree) int {
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.ID, b.ID))
	})
	return list.trees
}

// treeList gathers the result of Trees.
type treeList struct {
	dirs  Dirs
	trees []Tree
	// unlisted has the IDs of the projects that have no work tree in the list yet.
	unlisted map[string]bool
}

func (l *treeList) add(t Tree) {
	t.Gone = t.Root != "" && isGone(l.dirs, t)
	l.trees = append(l.trees, t)
	delete(l.unlisted, t.ID)
}

func isGone(dirs Dirs, t Tree) bool {
	if !exists(t.Root) {
		return true
	}
	// A repository that cannot be opened gives no root, and does not count as gone. The next command in it says what
	// is wrong.
	now, _ := At(dirs, t.Root)
	return now.Root != "" && now.ID() != t.ID
}

// addFromState adds a project's enrolled work trees or, if it has none, the work tree of its last run.
func (l *treeList) addFromState(id string) {
	state := l.dirs.stateOf(id)
	roots := Roots(state)
	for _, root := range roots {
		l.add(Tree{Root: root, ID: id, Enrolled: true})
	}
	if len(roots) > 0 {
		return
	}

	log := runlog.In(state)
	runs := runlog.Runs(log)
	if len(runs) > 0 {
		last := runlog.Summarise(log, runs[len(runs)-1])
		l.add(Tree{Root: last.Start.Root(), ID: id})
	}
}

// addFromPlaces goes through the folders in which boxenv has been used. It adds each that has a draft, or whose
// project is not in the list yet.
func (l *treeList) addFromPlaces() {
	withDrafts := l.dirs.treesWithDrafts()
	for _, link := range disk.Glob(l.dirs.places(), "*") {
		root, err := os.Readlink(link)
		if err != nil || l.has(root) {
			continue
		}
		if id, ok := withDrafts[hashName(root)]; ok {
			l.add(Tree{Root: root, ID: id})
			continue
		}

		// A project whose record cannot be read still has its ID.
		p, _ := At(l.dirs, root)
		if l.unlisted[p.ID()] {
			l.add(Tree{Root: root, ID: p.ID()})
		}
	}
}

func (l *treeList) has(root string) bool {
	return slices.ContainsFunc(l.trees, func(t Tree) bool { return t.Root == root })
}

// treesWithDrafts maps the TreeID of each work tree that has a draft to the ID of its project.
func (d Dirs) treesWithDrafts() map[string]string {
	found := map[string]string{}
	for _, state := range d.States() {
		for _, folder := range DraftFolders(state) {
			treeID := filepath.Base(filepath.Dir(folder))
			found[treeID] = filepath.Base(state)
		}
	}
	return found
}

// DraftFolders returns the folder of each draft in a project's state folder, which is drafts/TREE/NAME. A draft counts
// if it has its record, or the mark that it was complete: one whose record is lost still has the user's work.
func DraftFolders(state string) []string {
	var folders []string
	for _, folder := range disk.Glob(state, "drafts/*/*") {
		if exists(filepath.Join(folder, "draft")) || exists(filepath.Join(folder, "whole")) {
			folders = append(folders, folder)
		}
	}
	return folders
}
