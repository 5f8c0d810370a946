package project

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/runlog"
)

// Tree is a work tree for which something is kept.
type Tree struct {
	Root     string // empty if it is not known
	ID       string // of its project
	Enrolled bool
	Gone     bool // its folder is, or is another project's by now
}

// Project is enough of the project to find what is kept for the work tree, even if that is gone.
func (t Tree) Project(d Dirs) Project { return Project{Root: t.Root, Dirs: d, id: t.ID} }

// Trees returns the work trees that are enrolled or have a draft, and one for every other project with a state folder or among ids.
// They are in the order of their paths. It runs no git.
func (d Dirs) Trees(ids ...string) (all []Tree) {
	wanted := map[string]bool{}
	for _, id := range slices.Concat(d.States(), ids) {
		wanted[filepath.Base(id)] = true
	}
	add := func(t Tree) {
		if t.Root != "" {
			p, _ := At(d, t.Root) // Whoever opens it says what is wrong.
			t.Gone = !(hostfs.Tree{}).Exists(t.Root) || p.Root != "" && p.ID() != t.ID
		}
		all = append(all, t)
		delete(wanted, t.ID)
	}
	for id := range maps.Clone(wanted) {
		state := Tree{ID: id}.Project(d).State()
		for _, root := range Roots(state) {
			add(Tree{Root: root, ID: id, Enrolled: true})
		}
		if runs := runlog.Runs(runlog.In(state)); wanted[id] && len(runs) > 0 {
			add(Tree{Root: runlog.Summarise(runlog.In(state), runs[len(runs)-1]).Start.Root(), ID: id})
		}
	}
	drafted := map[string]string{} // the project's ID by the work tree's
	for _, draft := range (hostfs.Tree{}).Glob(d.State, "projects/*/drafts/*/*/draft") {
		parts := strings.Split(draft[len(d.State):], "/")
		drafted[parts[4]] = parts[2]
	}
	for _, link := range (hostfs.Tree{}).Glob(d.State, "places/*") {
		root, err := os.Readlink(link)
		if err != nil || slices.ContainsFunc(all, func(t Tree) bool { return t.Root == root }) {
			continue
		}
		if p, _ := At(d, root); drafted[shortName(root)] != "" || wanted[p.ID()] {
			add(Tree{Root: root, ID: cmp.Or(drafted[shortName(root)], p.ID())})
		}
	}
	for id := range wanted {
		all = append(all, Tree{ID: id})
	}
	slices.SortFunc(all, func(a, b Tree) int { return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.ID, b.ID)) })
	return all
}

// Name is how the user knows it.
func (t Tree) Name(d Dirs) string {
	if t.Root == "" {
		return "an unknown project (" + t.ID + ")"
	}
	return d.FromHome(t.Root)
}

// FromHome spells a path with ~.
func (d Dirs) FromHome(path string) string {
	if hostfs.Within(path, d.Home) {
		return "~" + path[len(d.Home):]
	}
	return path
}
