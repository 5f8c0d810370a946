package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

func (h here) begin(ctx context.Context, start journal.Start) (*journal.Run, error) {
	found, err := h.gitCommand()
	if err != nil {
		return nil, err
	}
	start.Git, start.Path, start.Project, start.Include = found.program, found.path, h.Project, h.include()
	return journal.Begin(ctx, start)
}

// include returns the ignored folders that checkpoints cover, relative to the root.
func (h here) include() []string {
	var paths []string
	for _, rule := range h.Policy.Include {
		if paths = append(paths, filepath.Clean(rule.Value)); strings.ContainsAny(rule.Value, "*?[") {
			for _, path := range h.Host.Tree.Glob(h.Project.Root, rule.Value) {
				paths = append(paths, h.relative(path))
			}
		}
	}
	return paths
}

// scope gathers what the guard has to watch.
func (h here) scope(facts git.Facts) guard.Scope {
	root := h.Project.Root
	inputs := envrc.Reads(root, os.Getenv("DIRENV_WATCHES"))
	scope := guard.Scope{
		Root: root, Layout: h.Project.Git, Trees: h.Project.Trees(), Controls: facts.Controls(h.Project.Dirs.Home),
		Approved: []string{filepath.Join(root, envrc.FileName), filepath.Join(root, policy.FileName)},
		Tips:     facts.Tips(),
	}
	// direnv and PATH may spell the project's path through a link, but links inside it are the box's to change.
	inProject := func(paths []string) (found []string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(root, path)
			}
			for dir := filepath.Clean(path); dir != "/"; dir = filepath.Dir(dir) {
				if dir == root || !hostfs.Within(path, root) && h.Host.Tree.Canonical(dir) == root {
					found = append(found, filepath.Join(root, strings.TrimPrefix(filepath.Clean(path), dir)))
					break
				}
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	scope.Loaded = slices.DeleteFunc(inProject(inputs.Files), func(path string) bool { return path == root || slices.Contains(scope.Approved, path) })
	scope.OnPath = inProject(append(filepath.SplitList(h.Host.Env["PATH"]), inputs.Path...))
	for _, rule := range h.Policy.GuardAllow {
		scope.Allow = append(scope.Allow, filepath.Clean(rule.Value))
	}
	return scope
}
