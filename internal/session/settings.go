package session

import (
	"maps"
	"path/filepath"
	"slices"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/workspace/envfile"
)

// This file gathers where the project's own settings are. covers.go keeps their secrets out of a running box.

// Exports returns the .envrc that direnv has loaded, and the variables that it has set. There are none unless it is the project's.
func (s *Session) Exports() (file string, names []string, err error) {
	dir, names, err := envrc.Exports(s.Host.Env)
	if dir == "" {
		return "", nil, nil
	}
	// After `cd other && claude`, the shell still has what it loaded in the folder before.
	if dir = s.Host.Tree.Canonical(dir); dir != s.Project.Root && (!hostfs.Within(dir, s.Project.Root) || !hostfs.Within(s.Host.Dir, dir)) {
		return "", nil, nil
	}
	return filepath.Join(dir, envrc.FileName), names, err
}

func (r *run) settings() plan.EnvSources {
	settings := plan.EnvSources{Wanted: true, Earlier: r.covered()}
	_, settings.Exports, settings.Unknown = r.Exports()
	if slices.ContainsFunc(r.scope.Loaded, func(path string) bool { return !envfile.IsNamed(path) && filepath.Base(path) != ".direnv" }) {
		settings.Loaded = envrc.Reads(r.Project.Root, "").Settings
	}
	return settings
}

// coveredFile has a work tree's covered files, relative to its root.
func (s *Session) coveredFile() string {
	name := "covered"
	if s.Project.Git.Linked() {
		name += "-" + filepath.Base(s.Project.Git.Dir) + "-tree"
	}
	return filepath.Join(s.Project.State(), name)
}

func (s *Session) covered() (paths []string) {
	names, _ := store.LoadExisting[[]string](s.coveredFile(), 1) // Each launch finds those again that are where git can name them.
	for _, name := range names {
		paths = append(paths, filepath.Join(s.Project.Root, name))
	}
	return paths
}

// noteCovered adds to the list. It drops a file only once that is gone, or git has it as it is.
func (r *run) noteCovered(paths ...string) error {
	wanted := func() (names []string, changed bool) {
		before, all := r.covered(), map[string]bool{}
		for _, path := range slices.Concat(before, paths) {
			if _, public := r.covers.plan.EnvFilter.Tracked(path); !public && r.Host.Tree.Exists(path) && hostfs.Within(path, r.Project.Root) {
				all[path] = true
			}
		}
		after := slices.Sorted(maps.Keys(all))
		for _, path := range after {
			names = append(names, path[len(r.Project.Root)+1:])
		}
		return names, !slices.Equal(before, after)
	}
	if _, changed := wanted(); !changed {
		return nil
	}
	return store.Locked(r.coveredFile()+".lock", func() error {
		names, _ := wanted()
		return store.SaveUnsynced(r.coveredFile(), 1, names)
	})
}
