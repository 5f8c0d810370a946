package guard

import (
	"maps"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file is how the guard learns of new sites during a run, from whoever watches the work tree.

// Matters reports whether a change at path calls for a check of the sites and the programs. It needs no lock.
func (g *Guard) Matters(path string) bool {
	if len(g.possibleSitesAbove(path)) > 0 {
		return true
	}
	return g.LeadsToProgram(filepath.Dir(path)) || hostfs.WithinAny(path, g.Controls.TrackedHooks)
}

// Notice has later checks include any site that a changed path lies in. It reports whether one of those is new.
func (g *Guard) Notice(path string) (isNew bool) {
	if g.Noticed == nil {
		g.Noticed = map[string]bool{}
	}
	for _, name := range g.possibleSitesAbove(path) {
		if !g.Noticed[name] {
			g.Noticed[name] = true
			isNew = true
		}
	}
	return isNew
}

// possibleSitesAbove returns those of a path and the folders above it whose last part is how a site's name starts. The
// paths that it returns start at the root.
func (g *Guard) possibleSitesAbove(path string) []string {
	finder := g.finder()
	var names []string
	for strings.HasPrefix(path, g.Root+"/") && !strings.HasSuffix(path, agentWorktrees) {
		dir, last := filepath.Split(path)
		if len(finder.Below(last)) > 0 {
			names = append(names, g.relative(path))
		}
		path = strings.TrimSuffix(dir, "/")
	}
	return names
}

// forgetNoticedThatAreGone keeps Noticed from growing without end.
func (g *Guard) forgetNoticedThatAreGone() {
	maps.DeleteFunc(g.Noticed, func(name string, _ bool) bool {
		return isGone(filepath.Join(g.Root, name))
	})
}

// forgetNoticedAbove has later checks leave out the new sites that path lies in.
func (g *Guard) forgetNoticedAbove(path string) {
	maps.DeleteFunc(g.Noticed, func(name string, _ bool) bool {
		return hostfs.Within(path, filepath.Join(g.Root, name))
	})
}
