package gitrules

import (
	"io/fs"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// New works out what the filter has to serve in order to protect a work tree's controls. It sees the host only
// through tree.
func New(tree hostfs.Tree, facts gitfacts.Facts, controls gitfacts.Controls) Rules {
	r := Rules{
		Project:      facts.Layout,
		Repositories: controls.Dirs,
		WorkTrees:    controls.WorkTrees,
		Formats:      map[string]gitindex.IndexFormat{},
		Links:        map[string][]string{},
		Launches:     map[string]Launch{},
		Fixed:        fixedPaths(facts.Layout, controls),
	}
	for _, dir := range controls.Dirs {
		if r.inProject(dir) {
			r.Served = append(r.Served, dir)
		}
	}
	for _, workTree := range facts.All() {
		r.addWorkTree(tree, workTree)
	}
	for _, path := range slices.Concat(controls.Configs, controls.Hooks, controls.TrackedHooks) {
		// A repository's own config is judged setting by setting. One that it includes is treated like a program.
		if r.Classify(path) != Config {
			r.addPrograms(tree, path)
		}
	}
	if r.Sparse() {
		r.Served = append(r.Served, r.Project.Root)
	}

	r.Served = outermost(r.Served)
	r.Wide = outermost(r.Wide)
	return r
}

// fixedPaths returns the git folders of the worktrees that are out of a box's sight, and the files that tie the
// project's work trees to their repositories.
func fixedPaths(project gitdir.Layout, controls gitfacts.Controls) []string {
	fixed := slices.Clone(controls.Foreign)
	if project.Linked() {
		fixed = append(fixed, filepath.Join(project.Dir, "gitdir"), filepath.Join(project.Dir, "commondir"))
	}
	for _, path := range controls.Pointers {
		if filepath.Base(path) == ".git" {
			fixed = append(fixed, path)
		}
	}
	return fixed
}

func (r Rules) inProject(path string) bool {
	return hostfs.Within(path, r.Project.Root) || hostfs.Within(path, r.Project.Common)
}

func (r *Rules) addWorkTree(tree hostfs.Tree, facts gitfacts.Facts) {
	r.Formats[facts.Layout.Dir] = facts.Config.IndexFormat()
	for _, dir := range []string{facts.Layout.Dir, facts.Layout.Common} {
		if _, known := r.Launches[dir]; !known {
			r.Launches[dir] = Launch{Config: facts.Config, Refs: facts.Refs}
		}
	}
	for _, link := range facts.Index.Links() {
		// Git stays out of a submodule that is marked assume-unchanged, so that one needs no protection. Since it is
		// left out of Links, a box cannot take the mark off.
		if !link.Assumed() {
			r.addSubmodule(tree, facts.Layout, link.Path)
		}
	}
}

// addSubmodule notes a submodule of the work tree parent. If it is not checked out, its folder is served, because
// `git status` would enter any repository that a box made there.
func (r *Rules) addSubmodule(tree hostfs.Tree, parent gitdir.Layout, name string) {
	r.Links[parent.Dir] = append(r.Links[parent.Dir], name)
	root := filepath.Join(parent.Root, name)
	if slices.ContainsFunc(r.WorkTrees, func(known gitdir.Layout) bool { return known.Root == root }) {
		return
	}

	r.Empty = append(r.Empty, root)
	// Only a real folder can be served, so one further up may have to do.
	for dir := root; r.inProject(dir); dir = filepath.Dir(dir) {
		found, err := tree.Resolve(dir)
		if err == nil && found.Path == dir && found.Info.IsDir() {
			r.serve(dir, root)
			return
		}
	}
}

// addPrograms protects a program or a folder of programs, and whatever the links in that folder lead to.
func (r *Rules) addPrograms(tree hostfs.Tree, path string) {
	folder := r.addProgram(tree, path)
	if folder == "" {
		return
	}
	for _, entry := range tree.List(folder) {
		if entry.Type() == fs.ModeSymlink {
			r.addProgram(tree, filepath.Join(folder, entry.Name()))
		}
	}
}

// addProgram protects a path, which need not exist, and the links on the way to it. If the path is or could become a
// folder, it returns where that folder really is.
func (r *Rules) addProgram(tree hostfs.Tree, path string) (folder string) {
	if filepath.Base(path) == "_" {
		// The hooks that husky keeps in .husky/_ run the scripts in .husky.
		path = filepath.Dir(path)
	}
	existing := path
	for !tree.Exists(existing) {
		existing = filepath.Dir(existing)
	}

	found, err := tree.Resolve(existing)
	for _, link := range found.Links {
		r.protect(link.Path, filepath.Dir(link.Path))
	}
	if err != nil {
		// A link on the way leads nowhere yet, and a box might make its target anywhere in the project.
		r.protect(path, r.Project.Root)
		return ""
	}

	target := found.Path + path[len(existing):]
	if found.Info.IsDir() {
		r.protect(target, found.Path)
		return target
	}
	dir := filepath.Dir(found.Path)
	if existing == path && dir == r.Project.Root {
		// To make a file at the root read-only is as safe as to serve the whole work tree, and far quicker.
		r.Fixed = append(r.Fixed, target)
		return ""
	}
	r.protect(target, dir)
	return ""
}

// protect makes path a program and serves the folder dir for its sake. A box cannot write a path outside the project
// in the first place.
func (r *Rules) protect(path, dir string) {
	if r.inProject(path) {
		r.Programs = append(r.Programs, path)
		r.serve(dir, path)
	}
}

// serve has the filter serve the folder dir for the sake of the path control.
func (r *Rules) serve(dir, control string) {
	r.Served = append(r.Served, dir)
	if dir == r.Project.Root {
		r.Wide = append(r.Wide, control)
	}
}

// outermost returns, in order, those of paths that do not lie in another.
func outermost(paths []string) []string {
	var outer []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !hostfs.WithinAny(path, outer) {
			outer = append(outer, path)
		}
	}
	return outer
}
