package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
)

const (
	envrcName = ".envrc"
	// agentWorktrees is where Claude makes its worktrees. Each has sites of its own, and is not part of .claude.
	agentWorktrees = "/.claude/worktrees"
)

// sitesIn returns the sites among paths, with tracked hooks and the scripts that hooks link to.
func (b *Baseline) sitesIn(paths []string) []string {
	sites := slices.Clone(b.Controls.TrackedHooks)
	find := b.Extra.Finder().Below
	consider := func(path string) {
		for _, below := range find(filepath.Base(path)) {
			if below == "" {
				sites = append(sites, filepath.Join(b.Root, path))
			} else {
				b.unlock(filepath.Join(b.Root, path, filepath.Dir(below)))
				sites = append(sites, hostfs.Tree{}.Glob(filepath.Join(b.Root, path), below)...)
			}
		}
	}
	for _, entry := range (hostfs.Tree{}).List(b.Root) {
		consider(entry.Name())
	}
	for _, path := range paths {
		consider(path)
	}
	for _, e := range b.Entries {
		for name, hook := range e.Hooks {
			if target := (hostfs.Tree{}).Canonical(filepath.Join(e.Path, name)); hook.isLink() && hostfs.Within(target, b.Root) {
				sites = append(sites, target)
			}
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

// readSites copies the files at sites. It follows a link only if trusted has the same one, or is nil.
func (b *Baseline) readSites(sites []string, trusted map[string]Copy) map[string]Copy {
	files := map[string]Copy{}
	var visit func(site, path string, links int)
	visit = func(site, path string, links int) {
		b.unlock(path)
		physical := physicalPath(path)
		content := read(physical)
		if content.Mode == absent || strings.HasSuffix(path, agentWorktrees) {
			return
		}
		if !content.isDir() {
			if b.isEntry(physical) || isEditorsOwn(physical, content) || path != site && b.readingAt(site, path).Never {
				return
			}
			files[path] = content
		}
		if content.isLink() {
			target := hostfs.Tree{}.Canonical(path)
			if links == 4 || !hostfs.Within(target, b.Root) || target == b.Root || trusted != nil && !trusted[path].equal(content) {
				return
			}
			links++
			if content = read(target); !content.isDir() {
				files[path+throughLink] = content
			}
		}
		if content.isDir() {
			for _, entry := range (hostfs.Tree{}).List(path) {
				visit(site, filepath.Join(path, entry.Name()), links)
			}
		}
	}
	for _, site := range sites {
		if hostfs.Within(physicalPath(site), b.Root) {
			visit(site, site, 0)
		}
	}
	return files
}

// throughLink marks the entry for the file that a link leads to.
const throughLink = "/."

// physicalPath resolves all of a path but its last name.
func physicalPath(path string) string {
	if link, ok := strings.CutSuffix(path, throughLink); ok {
		return hostfs.Tree{}.Canonical(link)
	}
	return filepath.Join(hostfs.Tree{}.Canonical(filepath.Dir(path)), filepath.Base(path))
}

func (b *Baseline) readingAt(site, path string) sites.Reading {
	return b.Extra.ReadingOf(strings.TrimPrefix(strings.TrimSuffix(path, throughLink), filepath.Dir(site)+"/"))
}

// Matters reports whether a change at path calls for a check. It needs no lock.
func (g *Guard) Matters(path string) bool {
	return len(g.sitesAbove(path)) > 0 || g.LeadsToProgram(filepath.Dir(path)) ||
		hostfs.WithinAny(path, g.Controls.TrackedHooks)
}

// Notice has the guard look, from now on, at any site that a changed path lies in. It reports whether one is new.
func (g *Guard) Notice(path string) (isNew bool) {
	if g.Noticed == nil {
		g.Noticed = map[string]bool{}
	}
	for _, name := range g.sitesAbove(path) {
		isNew = isNew || !g.Noticed[name]
		g.Noticed[name] = true
	}
	return isNew
}

// sitesAbove returns a path and the folders above it, from the root, as far as a site's name starts with theirs.
func (g *Guard) sitesAbove(path string) (names []string) {
	find := g.findSite().Below
	for len(path) > len(g.Root) && strings.HasPrefix(path, g.Root+"/") && !strings.HasSuffix(path, agentWorktrees) {
		last := strings.LastIndexByte(path, '/')
		if len(find(path[last+1:])) > 0 {
			names = append(names, g.relative(path))
		}
		path = path[:last]
	}
	return names
}

// LeadsToProgram reports whether a folder below the root is on PATH, or holds one that is.
func (s Scope) LeadsToProgram(dir string) bool {
	return slices.ContainsFunc(s.OnPath, func(onPath string) bool {
		return dir == onPath || dir != s.Root && hostfs.Within(onPath, dir)
	})
}

// readings returns a function that says how the file with some path in a work tree is read, if it is guarded.
func (g *Guard) readings() func(name string) (sites.Reading, bool) {
	var whole, linked []string
	for _, e := range g.Entries {
		// The policy needs approval of its very content, wherever that comes from.
		if e.Class != folder && (e.Class != approved || filepath.Base(e.Path) == envrcName) {
			whole = append(whole, e.Path)
		}
	}
	for path := range g.Settings {
		linked = append(linked, physicalPath(path))
	}
	others := slices.Concat(linked, g.Sites, g.Controls.Hooks, g.Controls.Configs)
	root, atSite := g.Root, g.Extra.Finder().ReadingAt
	return func(name string) (sites.Reading, bool) {
		path := filepath.Join(root, name)
		if hostfs.WithinAny(path, whole) {
			return sites.Reading{}, true
		}
		if reading, ok := atSite(name); ok {
			return reading, true
		}
		return sites.Reading{}, hostfs.WithinAny(path, others)
	}
}

// onlyHostWrites reports a path that a box has read-only, or can change only through git's filter.
func (s Scope) onlyHostWrites(path string) bool {
	return hostfs.WithinAny(path, s.Filtered) || s.outOfReach(path) && !hostfs.WithinAny(path, s.Reopened)
}
