package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// hide takes a canonical path out of the box.
type hide struct {
	path, rule string
	firm       bool // not even the user's own grant below it holds
}

func (b *builder) add(mount Mount, rule string) {
	mount.Rule = rule
	b.mounts = append(b.mounts, mount)
}

func (b *builder) addLinks(links []hostfs.Link, rule string) {
	for _, link := range links {
		b.add(Mount{Kind: Link, Path: link.Path, Source: link.Target}, rule)
	}
}

// bind shows a host path where it really is, with the links that lead there.
// A wall mounts through no link, and programs expect to find the same ones.
func (b *builder) bind(kind Kind, target hostfs.Resolved, rule string) *Mount {
	b.addLinks(target.Links, rule)
	b.add(Mount{Kind: kind, Path: target.Path, Source: target.Path}, rule)
	return &b.mounts[len(b.mounts)-1]
}

// TooWide reports a path whose mount would replace the box's home or one of its private folders.
func (s Inputs) TooWide(path string) bool {
	return hostfs.Within(s.Project.Dirs.Home, path) || hostfs.Within(runDir, path) || hostfs.Within("/tmp", path) ||
		hostfs.Within("/var/tmp", path) || hostfs.WithinAny(path, []string{"/proc", "/dev", runDir})
}

// read makes paths readable, as far as vet allows.
func (b *builder) read(rule string, paths ...string) {
	for _, path := range paths {
		if target, ok := b.vet(path); ok && !hostfs.Within(b.Project.Root, target.Path) {
			b.bind(HostReadOnly, target, rule)
		}
	}
}

// readable reports whether an earlier rule already shows the host's file at a canonical path.
func (b *builder) readable(path string) bool { return enclosing(b.mounts, path).showsHost() }

// finalMounts applies the hides and puts the mounts in order, without those that would change nothing.
func (b *builder) finalMounts() []Mount {
	for _, h := range b.hides {
		b.applyHide(h)
	}
	stranded := b.hideStranded()
	slices.SortStableFunc(b.mounts, func(x, y Mount) int { return cmp.Compare(x.Path, y.Path) })
	var kept []Mount
	for i, mount := range b.mounts {
		if i+1 < len(b.mounts) && b.mounts[i+1].Path == mount.Path {
			continue
		}
		parent := enclosing(kept, mount.Path)
		redundant := parent.showsHost() && (mount.Kind == Link || mount.Kind == File ||
			mount.showsHost() && mount.Kind == parent.Kind)
		// In a draft only hides are mounted, and never through a link that the draft has made.
		if parent.drafted {
			_, isStranded := stranded[mount.Path]
			redundant = mount.Access() != Hidden || b.Draft.Shadows(mount.Path) && !isStranded
		}
		if !redundant {
			kept = append(kept, mount)
		}
	}
	return kept
}

// hideStranded keeps hidden what the user has deleted since a draft copied it. It returns those paths.
func (b *builder) hideStranded() map[string]bool {
	if b.Draft == nil {
		return nil
	}
	stranded, err := b.Draft.Stranded()
	if err != nil {
		b.fail(fmt.Errorf("cannot tell which of the draft's files are hidden, so discard it: %w", err))
	}
	for path, isDir := range stranded {
		kind := HiddenFile
		if isDir {
			kind = HiddenFolder
		}
		b.add(Mount{Kind: kind, Path: path}, "a file that was hidden when the draft copied it")
		b.pin(filepath.Dir(path))
	}
	return stranded
}

func (b *builder) applyHide(h hide) {
	if slices.ContainsFunc(b.Project.Trees(), func(tree string) bool { return hostfs.Within(tree, h.path) }) {
		if h.firm {
			b.fail(fmt.Errorf("%s hides %s, and the project with it", h.rule, h.path))
		}
		return
	}
	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool {
		if !hostfs.Within(m.Source, h.path) || m.Source != m.Path {
			return false
		}
		return h.firm || !m.explicit
	})
	around := enclosing(b.mounts, h.path)
	target, err := b.Host.Tree.Resolve(h.path)
	if err != nil || !around.showsHost() && !around.drafted || around.Path == h.path {
		return
	}
	kind := HiddenFile
	if target.Info.IsDir() {
		kind = HiddenFolder
	}
	b.add(Mount{Kind: kind, Path: h.path}, h.rule)
	// Or a box could move the folder above it, and find the file there in its next run.
	b.pin(filepath.Dir(h.path))
}

// pin keeps a writable folder, and those above it, from being renamed or replaced.
func (b *builder) pin(dir string) {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		b.plan.Pins = append(b.plan.Pins, dir)
	}
}
