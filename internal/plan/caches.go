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
)

// This file lets a box read the package managers' caches on the host. Its writes go to a layer of the project's own.

// addCaches runs after the mounts that could lie over a cache's place. The wall gives each its layer, or leaves it out.
func (b *builder) addCaches() {
	caches := b.Policy.Profiles.Caches
	for _, name := range slices.Sorted(maps.Keys(caches)) {
		b.addCache(name, caches[name])
	}
}

func (b *builder) addCache(name string, cache policy.Cache) {
	folders := b.expand("/", cache.From...)
	configs := b.expand("/", cache.Without...)
	if len(folders)+len(configs) == 0 || !b.projectHasAny(cache.When) {
		return
	}

	for _, path := range configs {
		b.sayMissingConfig(name, b.Host.Tree.Canonical(path))
	}
	if len(folders) == 0 {
		return
	}
	b.checkHardLinks(name, cache)

	rule := ByCache.For(name)
	place := b.placeInHome(cache.To)
	for variable, template := range cache.Set {
		// The only variable in such a template is $TO.
		b.set(variable, os.Expand(template, func(string) string { return place }), rule)
	}
	b.mountCache(Mount{Path: place, Cache: name, Omit: cache.Omit, Vital: cache.ReadOnly, Rule: rule}, folders)
}

// sayMissingConfig names a tool's config file that boxenv cannot copy without its secrets, unless the box has it.
func (b *builder) sayMissingConfig(tool, path string) {
	if b.readable(path) {
		return
	}
	name := b.PathRule(path)
	b.addGap(Gap{
		Fact: fmt.Sprintf("boxes lack %s, so %s may use other settings and registries there", name, tool),
		Fix:  grantFix(name),
	})
}

// mountCache completes and adds a cache's mount, from the first of the host's folders that a box may see.
func (b *builder) mountCache(mount Mount, folders []string) {
	// A folder on PATH may contain the cache, as pnpm's does, and the tool cannot work with one that is read-only.
	around := b.mountAt(mount.Path)
	isInPathFolder := around.Kind == HostReadOnly && around.Rule.Kind == ByPath &&
		b.Host.Tree.Canonical(folders[0]) == mount.Path
	if !b.inOwnHome(mount.Path) && !isInPathFolder {
		return
	}
	if slices.ContainsFunc(b.mounts, func(m Mount) bool { return hostfs.Within(m.Path, mount.Path) }) {
		return
	}

	source, ok := b.cacheSource(folders)
	if !ok {
		return
	}
	if !b.Policy.ColdCaches {
		mount.Kind = HostLayered
		mount.Source = source
		b.add(mount)
	} else if isInPathFolder {
		// The wall gives a mount without a source an empty folder of the project's own.
		mount.Kind = HostWritable
		mount.Rule = ByOwnCaches.Rule()
		b.add(mount)
	}
}

// cacheSource returns the canonical path of the first of folders that overlaps nothing writable and nothing hidden.
func (b *builder) cacheSource(folders []string) (string, bool) {
	for _, folder := range folders {
		target, ok := b.vet(folder)
		if !ok || !target.Info.IsDir() {
			continue
		}
		if !overlapsAny(target.Path, b.writable) && !b.hides.overlap(target.Path) {
			return target.Path, true
		}
	}
	return "", false
}

// projectHasAny reports whether a file with one of names is at the root or in the working directory, or is tracked
// anywhere. No names stand for any project.
func (b *builder) projectHasAny(names []string) bool {
	if len(names) == 0 {
		return true
	}
	if len(b.expand(b.Project.Root, names...)) > 0 || len(b.expand(b.Host.Dir, names...)) > 0 {
		return true
	}
	for _, entry := range b.run.Git.Index {
		if slices.Contains(names, filepath.Base(entry.Path)) {
			return true
		}
	}
	return false
}

// checkHardLinks says when the project's installed packages are hard links into a cache, since no layer protects the
// cache from a write through one of those. It examines a single file.
func (b *builder) checkHardLinks(name string, cache policy.Cache) {
	if cache.Linked == "" || b.run.Draft != nil {
		return
	}
	for _, dir := range slices.Compact([]string{b.Project.Root, b.Host.Dir}) {
		if !b.isHardLinked(b.firstMatch(dir, cache.Linked)) {
			continue
		}
		top, _, _ := strings.Cut(cache.Linked, "/")
		installed := b.Project.Relative(filepath.Join(dir, top))
		b.addGap(Gap{
			Fact: fmt.Sprintf("the files in %s are hard links into your %s cache, "+
				"so a box that edits one changes it for your other projects", installed, name),
			Fix: "on the host, `" + cache.Unlink + "` makes them copies",
		})
	}
}

// isHardLinked reports a regular file that has more than one name.
func (b *builder) isHardLinked(path string) bool {
	file, err := b.Host.Tree.Resolve(path)
	if err != nil || !file.Info.Mode().IsRegular() {
		return false
	}
	stat, ok := file.Info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// firstMatch is a glob that stops at its first path, or returns "". A wildcard matches only folders.
func (b *builder) firstMatch(dir, pattern string) string {
	first, rest, goesDeeper := strings.Cut(pattern, "/")
	for _, name := range b.namesMatching(dir, first) {
		path := filepath.Join(dir, name)
		if !b.Host.Tree.Exists(path) {
			continue
		}
		if !goesDeeper {
			return path
		}
		if found := b.firstMatch(path, rest); found != "" {
			return found
		}
	}
	return ""
}

// namesMatching returns the folders in dir that a pattern matches, or the pattern itself if it has no wildcard.
func (b *builder) namesMatching(dir, pattern string) []string {
	if !strings.ContainsAny(pattern, wildcards) {
		return []string{pattern}
	}
	var names []string
	for _, entry := range b.Host.Tree.List(dir) {
		// A malformed pattern matches nothing.
		matches, _ := filepath.Match(pattern, entry.Name())
		if matches && entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
