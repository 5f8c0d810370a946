package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// addInterpreters lets the project's virtual environments run, though their interpreter is not on PATH.
func (t toolchains) addInterpreters() {
	for _, known := range t.known {
		profile := t.Policy.Profiles.Toolchains[known.name]
		for _, path := range slices.Concat(t.expand(t.Project.Root, profile.Local...), t.expand(t.Host.Dir, profile.Local...)) {
			target, err := t.Host.Tree.Resolve(path)
			if err != nil || t.reaches(target) {
				continue
			}
			// On the way there may be a link such as ~/.local/bin/python3.13, or uv's own for a minor version.
			for _, other := range t.known {
				if hostfs.WithinAny(target.Path, other.canonical) {
					t.activate(other)
				}
			}
			for _, install := range t.canonical("/", profile.Interpreters...) {
				if hostfs.Within(target.Path, install) && !t.readable(target.Path) {
					t.addInstall(filepath.Dir(target.Path))
				}
			}
			if t.readable(target.Path) {
				t.addLinks(slices.DeleteFunc(target.Links, func(l hostfs.Link) bool { return hostfs.WithinAny(l.Path, t.writable) }), "the "+known.name+" toolchain")
				continue
			}
			t.gap(Gap{
				Fact: fmt.Sprintf("%s cannot run in a box, which lacks %s", t.Project.Relative(path), target.Path),
				Fix:  fmt.Sprintf("if that is yours, put its folder on PATH, or files.read = [%q] in your config", t.PathRule(filepath.Dir(filepath.Dir(target.Path)))),
			})
		}
	}
}

// reaches reports whether a box finds a file by the same links as the host.
func (b *builder) reaches(target hostfs.Resolved) bool {
	there := func(path string) bool {
		around := enclosing(b.mounts, path)
		return around.showsHost() || around.drafted || around.Kind == Link
	}
	return there(target.Path) && !slices.ContainsFunc(target.Links, func(link hostfs.Link) bool { return !there(link.Path) })
}
