// Package gitfs stands between a box and git's controls. It serves .git, and the few folders of the work tree from
// which git runs things, over FUSE. What is known to be inert reaches the host at once. The rest stays aside, where
// the box still sees it. While boxenv is stopped or dead, nothing is written at all.
package gitfs

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Device is what a FUSE mount is made with.
const Device = "/dev/fuse"

// Unavailable returns why this machine cannot have the filter, or nil.
func Unavailable() error {
	device, err := os.OpenFile(Device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return device.Close()
}

// Rules are what the filter knows from the launch. Paths are canonical.
type Rules struct {
	Project gitdir.Layout
	Served  []string // the folders that a box sees through the filter
	Wide    []string // the controls for whose sake the whole work tree is served, which is slow

	Repositories []string
	WorkTrees    []gitdir.Layout
	Formats      map[string]gitindex.IndexFormat // by each work tree's repository
	Links        map[string][]string             // the submodules whose .git is out of a box's reach, by the repository that links to them
	Empty        []string                        // those that are not checked out
	Programs     []string                        // hooks and their folders, scripts, and included configs
	Fixed        []string
	Hidden       []string
	Cover        func(path string) []byte // what a box sees of a hidden file; nothing if it is nil
	Private      []string                 // boxenv's own folders

	// Trusts reports whether a file of the work tree may have some content, because no box has made that.
	Trusts   func(ctx context.Context, name string, content []byte) bool
	Launches map[string]Launch // by each work tree's repository, and by the one that it shares
	Known    gitconfig.Known
}

// NewRules covers a work tree's controls. It sees the host only through tree.
func NewRules(tree hostfs.Tree, facts gitfacts.Facts, controls gitfacts.Controls) Rules {
	own := facts.Layout
	r := Rules{
		Project: own, Repositories: controls.Dirs, WorkTrees: controls.WorkTrees,
		Formats: map[string]gitindex.IndexFormat{}, Links: map[string][]string{}, Fixed: slices.Clone(controls.Foreign),
		Launches: map[string]Launch{},
	}
	if own.Linked() {
		r.Fixed = append(r.Fixed, filepath.Join(own.Dir, "gitdir"), filepath.Join(own.Dir, "commondir"))
	}
	for _, path := range controls.Pointers {
		if filepath.Base(path) == ".git" {
			r.Fixed = append(r.Fixed, path)
		}
	}
	for _, dir := range controls.Dirs {
		if r.inProject(dir) {
			r.Served = append(r.Served, dir)
		}
	}
	for _, f := range facts.All() {
		r.Formats[f.Layout.Dir] = f.Config.IndexFormat()
		for _, dir := range []string{f.Layout.Dir, f.Layout.Common} {
			if _, ok := r.Launches[dir]; !ok {
				r.Launches[dir] = Launch{f.Config, f.Refs}
			}
		}
		for _, link := range f.Index.Links() {
			r.addSubmodule(tree, f.Layout, link)
		}
	}
	for _, path := range slices.Concat(controls.Configs, controls.Hooks, controls.TrackedHooks) {
		if r.classify(path) != config {
			r.addProgram(tree, path, true)
		}
	}
	if r.Sparse() {
		r.Served = append(r.Served, own.Root)
	}
	r.Served, r.Wide = outermost(r.Served), outermost(r.Wide)
	return r
}

func (r Rules) inProject(path string) bool {
	return hostfs.Within(path, r.Project.Root) || hostfs.Within(path, r.Project.Common)
}

func (r *Rules) addSubmodule(tree hostfs.Tree, parent gitdir.Layout, link gitindex.Entry) {
	if link.Assumed() {
		return
	}
	r.Links[parent.Dir] = append(r.Links[parent.Dir], link.Path)
	root := filepath.Join(parent.Root, link.Path)
	if slices.ContainsFunc(r.WorkTrees, func(known gitdir.Layout) bool { return known.Root == root }) {
		return
	}
	r.Empty = append(r.Empty, root)
	for dir := root; r.inProject(dir); dir = filepath.Dir(dir) {
		if found, err := tree.Resolve(dir); err == nil && found.Path == dir && found.Info.IsDir() {
			r.serve(dir, root)
			return
		}
	}
}

func (r *Rules) serve(dir, control string) {
	if r.Served = append(r.Served, dir); dir == r.Project.Root {
		r.Wide = append(r.Wide, control)
	}
}

// addProgram covers a path, the links on the way to it, and with deep, where the links in that folder lead.
func (r *Rules) addProgram(tree hostfs.Tree, path string, deep bool) {
	if filepath.Base(path) == "_" { // husky's hooks run the scripts of the folder above.
		path = filepath.Dir(path)
	}
	existing := path
	for !tree.Exists(existing) {
		existing = filepath.Dir(existing)
	}
	found, err := tree.Resolve(existing)
	for _, link := range found.Links {
		r.cover(link.Path, filepath.Dir(link.Path), false)
	}
	if err != nil { // A link that leads nowhere yet.
		r.cover(path, r.Project.Root, false)
		return
	}
	target := found.Path + path[len(existing):]
	if !found.Info.IsDir() {
		r.cover(target, filepath.Dir(found.Path), existing == path)
		return
	}
	r.cover(target, found.Path, false)
	for _, entry := range tree.List(target) {
		if deep && entry.Type() == os.ModeSymlink {
			r.addProgram(tree, filepath.Join(target, entry.Name()), false)
		}
	}
}

// cover serves the folder dir for the sake of path. For a file at the root, read-only is as safe and far quicker.
func (r *Rules) cover(path, dir string, isFile bool) {
	switch {
	case !r.inProject(path):
	case dir == r.Project.Root && isFile:
		r.Fixed = append(r.Fixed, path)
	default:
		r.Programs = append(r.Programs, path)
		r.serve(dir, path)
	}
}

func outermost(paths []string) (outer []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !hostfs.WithinAny(path, outer) {
			outer = append(outer, path)
		}
	}
	return outer
}

// Covered returns the paths whose every change is either the host's or has passed the filter.
func (r Rules) Covered() []string {
	return slices.DeleteFunc(slices.Concat(r.Repositories, r.Programs), func(path string) bool { return !hostfs.WithinAny(path, r.Served) })
}

// mustStay reports what a box may not remove. Without the first three, git would look for another repository.
func (r Rules) mustStay(path string) bool {
	dir, kind := r.repository(path), r.classify(path)
	name, _ := filepath.Rel(dir, path)
	inUse := dir == r.Project.Common || dir != "" && r.rootOf(dir) != ""
	return inUse && (slices.Contains([]string{"HEAD", "objects", "refs", "config", "objects/info/alternates"}, name) ||
		kind == program)
}

// rootOf returns the work tree that a repository had at the launch, if that lies in the project.
func (r Rules) rootOf(repository string) string {
	for _, tree := range r.WorkTrees {
		if tree.Dir == repository {
			return tree.Root
		}
	}
	return ""
}

// Sparse reports that the project's index is sparse. A box can then hide a link in a tree that it names,
// so no new .git may appear anywhere in the work tree.
func (r Rules) Sparse() bool { return r.Formats[r.Project.Dir].Sparse }
