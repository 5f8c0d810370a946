package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// This file lets the project's virtual environments run, although their interpreter is not on PATH.

func (b *builder) addInterpreters() {
	for _, known := range b.tools.known {
		links := known.profile.Local
		for _, link := range slices.Concat(b.expand(b.Project.Root, links...), b.expand(b.Host.Dir, links...)) {
			target, err := b.Host.Tree.Resolve(link)
			if err == nil && b.missingOnWayTo(target) != "" {
				b.addInterpreter(link, target, known.profile.Interpreters)
			}
		}
	}
}

// addInterpreter adds the install that a virtual environment links to. A box can point that link anywhere, so the
// install has to be a toolchain's or match one of installs, and no grant of any other target is advised.
func (b *builder) addInterpreter(link string, target hostfs.Resolved, installs []string) {
	for _, known := range b.tools.known {
		if hostfs.WithinAny(target.Path, known.canonical) {
			b.activate(known)
		}
	}
	if !b.readable(target.Path) && hostfs.WithinAny(target.Path, b.canonical("/", installs...)) {
		b.addInstall(filepath.Dir(target.Path))
	}

	if missing := b.missingOnWayTo(target); missing != "" {
		b.addGap(Gap{
			Fact: fmt.Sprintf("%s cannot run in a box, which lacks %s", b.Project.Relative(link), missing),
			Fix:  "make the environment again with an interpreter that is on your PATH",
		})
	}
}

// missingOnWayTo returns the file if a box does not have it, or else the first such link on the way to it, or "".
func (b *builder) missingOnWayTo(target hostfs.Resolved) string {
	paths := []string{target.Path}
	for _, link := range target.Links {
		paths = append(paths, link.Path)
	}
	for _, path := range paths {
		around := b.mountAt(path)
		if !around.showsHostOrDraft() && around.Kind != Link {
			return path
		}
	}
	return ""
}
