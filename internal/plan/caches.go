package plan

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitindex"
)

// addCaches runs after the mounts that could cover a cache's place. The wall gives each its layer, or leaves it out.
func (b *builder) addCaches() {
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Profiles.Caches)) {
		cache := b.Policy.Profiles.Caches[name]
		found, lacked := b.expand("/", cache.From...), b.expand("/", cache.Without...)
		if len(found)+len(lacked) == 0 || !b.uses(cache.When) {
			continue
		}
		for _, path := range lacked {
			if path := b.Host.Tree.Canonical(path); !b.readable(path) {
				b.gap(Gap{
					Fact: fmt.Sprintf("boxes lack %s, so %s may use other settings and registries there", b.PathRule(path), name),
					Fix:  b.grantFix(b.PathRule(path)),
				})
			}
		}
		if len(found) == 0 {
			continue
		}
		b.checkLinked(name, cache)
		to, rule := b.inHome(cache.To), "your "+name+" cache"
		for variable, value := range cache.Set {
			b.set(variable, os.Expand(value, func(string) string { return to }), rule)
		}
		b.addCache(Mount{Path: to, Cache: name, Omit: cache.Omit, Vital: cache.ReadOnly}, found, rule)
	}
}

func (b *builder) addCache(mount Mount, found []string, rule string) {
	// A folder on PATH may hold the cache, as pnpm's does, and the tool cannot work with one that is read-only.
	around := enclosing(b.mounts, mount.Path)
	onPath := around.Kind == HostReadOnly && around.Rule == "PATH" && b.Host.Tree.Canonical(found[0]) == mount.Path
	if around.Source != b.Project.Home() && !onPath || slices.ContainsFunc(b.mounts, func(m Mount) bool { return hostfs.Within(m.Path, mount.Path) }) {
		return
	}
	for _, from := range found {
		target, ok := b.vet(from)
		overlaps := func(path string) bool { return hostfs.Within(path, target.Path) || hostfs.Within(target.Path, path) }
		if !ok || !target.Info.IsDir() || slices.ContainsFunc(b.writable, overlaps) ||
			slices.ContainsFunc(b.hides, func(h hide) bool { return overlaps(h.path) }) {
			continue
		}
		if !b.Policy.ColdCaches {
			mount.Kind, mount.Source = HostLayered, target.Path
			b.add(mount, rule)
		} else if onPath {
			mount.Kind = HostWritable
			b.add(mount, `caches = "own"`)
		}
		return
	}
}

// inHome returns the box's place for a path that starts at ~ or at an XDG folder.
func (b *builder) inHome(pattern string) string {
	rest, ok := strings.CutPrefix(b.place(pattern), filepath.Clean(b.Host.Env["HOME"])+"/")
	if !ok { // The box does not get the variable that leads there.
		rest = os.Expand(pattern, func(name string) string { return xdgDefaults[name] })
	}
	return filepath.Join(b.Project.Dirs.Home, rest)
}

// uses reports whether a file with one of these names is at the root or in the working directory, or is tracked.
func (b *builder) uses(names []string) bool {
	return len(names) == 0 || len(b.expand(b.Project.Root, names...))+len(b.expand(b.Host.Dir, names...)) > 0 ||
		slices.ContainsFunc(b.Git.Index, func(e gitindex.Entry) bool {
			return slices.Contains(names, e.Path[strings.LastIndexByte(e.Path, '/')+1:])
		})
}

// checkLinked looks at one installed file. No layer protects a cache from a write through a hard link in the project.
func (b *builder) checkLinked(name string, cache policy.Cache) {
	if cache.Linked == "" || b.Draft != nil {
		return
	}
	for _, dir := range slices.Compact([]string{b.Project.Root, b.Host.Dir}) {
		sample, err := b.Host.Tree.Resolve(b.firstMatch(dir, cache.Linked))
		if err != nil || !sample.Info.Mode().IsRegular() {
			continue
		}
		if stat, ok := sample.Info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
			top, _, _ := strings.Cut(cache.Linked, "/")
			b.gap(Gap{
				Fact: fmt.Sprintf("the files in %s are hard links into your %s cache, so a box that edits one changes it for your other projects",
					b.Project.Relative(filepath.Join(dir, top)), name),
				Fix: "on the host, `" + cache.Unlink + "` makes them copies",
			})
		}
	}
}

// firstMatch is a glob that stops at its first path, or returns "".
func (b *builder) firstMatch(dir, pattern string) string {
	first, rest, more := strings.Cut(pattern, "/")
	names := []string{first}
	if strings.ContainsAny(first, "*?[") {
		names = nil
		for _, entry := range b.Host.Tree.List(dir) {
			if ok, _ := filepath.Match(first, entry.Name()); ok && entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	for _, name := range names {
		if path := filepath.Join(dir, name); !b.Host.Tree.Exists(path) {
			continue
		} else if !more {
			return path
		} else if found := b.firstMatch(path, rest); found != "" {
			return found
		}
	}
	return ""
}
