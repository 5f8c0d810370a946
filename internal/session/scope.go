package session

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/githooks"
	"boxenv/internal/workspace/guard"
)

// Coverage says which ignored paths checkpoints hold.
func (s *Session) Coverage() checkpoint.Coverage {
	expand := func(rules []policy.Rule) (paths []string) {
		for _, rule := range rules {
			if paths = append(paths, filepath.Clean(rule.Value)); strings.ContainsAny(rule.Value, "*?[") {
				for _, path := range s.Host.Tree.Glob(s.Project.Root, rule.Value) {
					paths = append(paths, s.Project.Relative(path))
				}
			}
		}
		return paths
	}
	exclude := expand(s.Policy.Exclude)
	for _, server := range s.servers() { // No box can write its data, and undo must not take back what the server does.
		if strings.HasPrefix(server.Dir, s.Project.Root+"/") {
			exclude = append(exclude, s.Project.Relative(server.Dir))
		}
	}
	return checkpoint.Coverage{Include: expand(s.Policy.Include), Exclude: exclude, Rebuilt: s.Policy.Profiles.System.Rebuilt}
}

// guardScope gathers what the guard has to watch in the project.
func (s *Session) guardScope(ctx context.Context, facts gitfacts.Facts) guard.Scope {
	return s.scopeOf(ctx, s.Project, facts)
}

// scopeOf does so for the project or a second folder.
func (s *Session) scopeOf(ctx context.Context, p project.Project, facts gitfacts.Facts) guard.Scope {
	root := p.Root
	inputs, borrowed := s.direnvInputs(p)
	scope := guard.Scope{
		Root: root, Layout: p.Git, Trees: p.Trees(), Controls: facts.Controls(s.Project.Dirs.Home),
		Approved: []string{filepath.Join(root, envrc.FileName), filepath.Join(root, policy.FileName)},
		Tips:     facts.Tips(), Extra: s.Policy.Profiles.Sites, Private: s.Project.Dirs.Own(),
	}
	scope.Extra.Names = slices.Concat(scope.Extra.Names, inputs.Patterns)
	home := s.Project.Dirs.Home
	if unapproved := envrc.Whitelisted(envrc.ConfigDir(s.Host.Env), home, root); len(unapproved) > 0 {
		scope.Approved, scope.Extra.Names = scope.Approved[1:], slices.Concat(scope.Extra.Names, unapproved)
		inputs.Files = append(inputs.Files, filepath.Join(root, envrc.FileName))
	} else {
		scope.Allowed = filepath.Join(cmp.Or(s.Host.Env["XDG_DATA_HOME"], filepath.Join(home, ".local/share")), "direnv/allow")
	}
	// direnv and PATH may spell the project's path through a link, but links inside it are the box's to change.
	host := s.Host.Tree.Snapshot()
	inProject := func(paths []string) (found []string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(root, path)
			}
			for dir := filepath.Clean(path); dir != "/"; dir = filepath.Dir(dir) {
				if dir == root || !hostfs.Within(path, root) && host.Canonical(dir) == root {
					found = append(found, filepath.Join(root, strings.TrimPrefix(filepath.Clean(path), dir)))
					break
				}
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	scope.Loaded = slices.DeleteFunc(inProject(inputs.Files), func(path string) bool {
		return path == root || slices.Contains(scope.Approved, path)
	})
	scope.OnPath = inProject(append(filepath.SplitList(s.Host.Env["PATH"]), inputs.Path...))
	scope.HostPath = slices.DeleteFunc(filepath.SplitList(s.Host.Env["PATH"]), func(dir string) bool {
		return len(inProject([]string{dir})) > 0
	})
	scope.Envs = inProject(inputs.Envs)
	for _, rule := range s.Policy.GuardAllow {
		if root == s.Project.Root {
			scope.Allow = append(scope.Allow, filepath.Clean(rule.Value))
		}
	}
	if scope.Allowed != "" {
		var names []string
		borrowed = inProject(borrowed)
		for _, path := range scope.DirenvFiles() {
			if !slices.Contains(borrowed, path) {
				names = append(names, p.Relative(path))
			}
		}
		for _, name := range gitinspect.Varying(ctx, facts, names) {
			scope.Switched = append(scope.Switched, filepath.Join(root, name))
		}
	}
	return scope
}

// Hooks returns boxenv's git hooks in the project.
func (s *Session) Hooks() githooks.Hooks {
	return githooks.Hooks{Project: &s.Project, Boxenv: s.Install, BoxenvInBox: plan.Self}
}
