package monitor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// This file stores which env files a work tree's runs have withheld. A launch finds env files through git, so without
// this list a box could bring one into sight for the next run, by having git track it or ignore its folder.

const withheldVersion = 1

// withheldList returns the file that lists them, each relative to the work tree's root.
func withheldList(p project.Project) string {
	name := "covered"
	if p.Git.Linked() {
		name += "-" + filepath.Base(p.Git.Dir) + "-tree"
	}
	return filepath.Join(p.State(), name)
}

// WithheldEarlier returns the paths of the env files that earlier runs in a work tree have withheld.
func WithheldEarlier(p project.Project) []string {
	// If the list is absent or damaged, a launch still finds the files that are where git can name them.
	names, _ := store.LoadExisting[[]string](withheldList(p), withheldVersion)

	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(p.Root, name))
	}
	return paths
}

// RememberPlanned adds the plan's env files to the stored list. It has to come before the box runs.
func (e *EnvFiles) RememberPlanned() error {
	var paths []string
	for _, file := range e.plan.EnvFiles {
		paths = append(paths, file.Path)
	}
	if err := e.remember(paths); err != nil {
		return fmt.Errorf("cannot note which settings files are withheld: %w", err)
	}
	return nil
}

// remember adds paths to the stored list.
func (e *EnvFiles) remember(paths []string) error {
	p := e.inputs.Project
	before := WithheldEarlier(p)
	if slices.Equal(before, e.stillWithheld(before, paths)) {
		return nil // Most launches end here, without taking the lock.
	}

	list := withheldList(p)
	return store.Locked(list+".lock", func() error {
		// Another run may have added to the list meanwhile, so it is read again.
		var names []string
		for _, path := range e.stillWithheld(WithheldEarlier(p), paths) {
			names = append(names, strings.TrimPrefix(path, p.Root+"/"))
		}
		return store.SaveUnsynced(list, withheldVersion, names)
	})
}

// stillWithheld returns the earlier and the added paths together, sorted. It drops a file only once that is gone, or
// its content is no secret because git has it as it is.
func (e *EnvFiles) stillWithheld(earlier, added []string) []string {
	var kept []string
	for _, path := range slices.Concat(earlier, added) {
		if !hostfs.Within(path, e.inputs.Project.Root) || !e.inputs.Host.Tree.Exists(path) {
			continue
		}
		if _, isPublic := e.plan.EnvFilter.Tracked(path); !isPublic {
			kept = append(kept, path)
		}
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}
