package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
)

// addCaches runs after the mounts that could cover a cache's place. Launch gives each its layer, or leaves it out.
func (b *builder) addCaches() {
	if b.Policy.ColdCaches {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Profiles.Caches)) {
		cache := b.Policy.Profiles.Caches[name]
		rest, inHome := strings.CutPrefix(b.place(cache.To), filepath.Clean(b.Host.Env["HOME"])+"/")
		if !inHome { // The box does not get the variable that leads there.
			rest = strings.Replace(cache.To, "$XDG_CACHE_HOME", xdgDefaults["XDG_CACHE_HOME"], 1)
		}
		to := filepath.Join(b.Project.Dirs.Home, rest)
		for _, from := range b.expand("/", cache.From...) {
			target, ok := b.vet(from)
			overlaps := func(path string) bool { return hostfs.Within(path, target.Path) || hostfs.Within(target.Path, path) }
			if ok && target.Info.IsDir() && enclosing(b.mounts, to).Source == b.Project.Home() && !slices.ContainsFunc(b.writable, overlaps) &&
				!slices.ContainsFunc(b.hides, func(h hide) bool { return overlaps(h.path) }) &&
				!slices.ContainsFunc(b.mounts, func(m Mount) bool { return hostfs.Within(m.Path, to) }) {
				b.add(bwrap.Mount{Kind: bwrap.Overlay, Path: to, Source: target.Path}, "your "+name+" cache")
				b.mounts[len(b.mounts)-1].Cache, b.mounts[len(b.mounts)-1].Omit = name, cache.Omit
				break
			}
		}
	}
}
