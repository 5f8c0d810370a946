package plan

import (
	"cmp"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// This file has the few operations by which every step adds a mount, and settles the mounts at the end.

func (b *builder) add(mount Mount) {
	b.mounts = append(b.mounts, mount)
}

// addFile adds a file of the box's own.
func (b *builder) addFile(path, content string, rule Rule) {
	b.addExtendedFile(path, "", content, rule)
}

// addExtendedFile adds a copy of the host's file at the canonical path source, with content after it.
func (b *builder) addExtendedFile(path, source, content string, rule Rule) {
	b.add(Mount{Kind: File, Path: path, Source: source, Data: []byte(content), Mode: publicMode, Rule: rule})
}

func (b *builder) addLink(path, target string, rule Rule) {
	b.add(Mount{Kind: Link, Path: path, Source: target, Rule: rule})
}

// addLinks gives the box the same links as the host has.
func (b *builder) addLinks(links []hostfs.Link, rule Rule) {
	for _, link := range links {
		b.addLink(link.Path, link.Target, rule)
	}
}

// bind shows a host's path where it really is, with the links that lead there. A wall mounts through no link, and
// programs expect to find the same ones.
func (b *builder) bind(kind Kind, target hostfs.Resolved, rule Rule) {
	b.addLinks(target.Links, rule)
	b.add(hostMount(kind, target.Path, rule))
}

// read makes paths readable, as far as vet allows. It passes over a folder that contains the project.
func (b *builder) read(rule Rule, paths ...string) {
	for _, path := range paths {
		target, ok := b.vet(path)
		if ok && !hostfs.Within(b.Project.Root, target.Path) {
			b.bind(HostReadOnly, target, rule)
		}
	}
}

// pin keeps a writable folder, and those above it, from being renamed or replaced.
func (b *builder) pin(dir string) {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		b.plan.Pins = append(b.plan.Pins, dir)
	}
}

// mountAt returns the mount that decides about a path under the rules so far.
func (b *builder) mountAt(path string) Mount { return enclosing(b.mounts, path) }

// readable reports whether a rule so far mounts the host's file at a canonical path. It may yet be hidden.
func (b *builder) readable(path string) bool { return b.mountAt(path).showsHost() }

// visible reports whether the box will see the host's file at a canonical path, under the mounts and hides so far.
func (b *builder) visible(path string) bool {
	mount := b.mountAt(path)
	isLayerOrCopy := mount.Source == mount.Path && (mount.Kind == HostLayered || mount.Kind == File)
	if !mount.showsHostOrDraft() && !isLayerOrCopy {
		return false
	}

	for _, h := range b.hides {
		isGranted := !h.firm && mount.explicit && hostfs.Within(mount.Path, h.path)
		if hostfs.Within(path, h.path) && !isGranted {
			return false
		}
	}
	return true
}

// inOwnHome reports whether a path lies in the box's own home, and in nothing that is mounted there.
func (b *builder) inOwnHome(path string) bool { return b.mountAt(path).Source == b.Project.Home() }

// settleMounts moves the mounts, the hides and the pins into the plan.
func (b *builder) settleMounts() {
	b.plan.Mounts = b.finalMounts()
	b.plan.hides = b.hides
	b.handOverToFilter()
	b.dropIdlePins()
}

// finalMounts applies the hides and puts the mounts in order, without those that would change nothing.
func (b *builder) finalMounts() []Mount {
	for _, h := range b.hides {
		b.applyHide(h)
	}
	stranded := b.hideStranded()
	sortMounts(b.mounts)

	var kept []Mount
	for i, mount := range b.mounts {
		isReplaced := i+1 < len(b.mounts) && b.mounts[i+1].Path == mount.Path
		if isReplaced {
			continue
		}
		_, isStranded := stranded[mount.Path]
		if b.isNeeded(mount, enclosing(kept, mount.Path), isStranded) {
			kept = append(kept, mount)
		}
	}
	return kept
}

// isNeeded reports whether a mount is to be made inside its parent.
func (b *builder) isNeeded(mount, parent Mount, isStranded bool) bool {
	// In a draft only hides are mounted, and never through a link that the draft has made.
	if parent.drafted {
		return mount.Access() == Hidden && (isStranded || !b.run.Draft.Shadows(mount.Path))
	}
	if !parent.showsHost() {
		return true
	}

	// A folder of the host's has its own links and files, and making one there would change the host.
	if mount.Kind == Link || mount.Kind == File {
		return false
	}
	return !mount.showsHost() || mount.Kind != parent.Kind
}

// sortMounts puts parents first, and keeps the order of the mounts at one path.
func sortMounts(mounts []Mount) {
	slices.SortStableFunc(mounts, func(x, y Mount) int { return cmp.Compare(x.Path, y.Path) })
}

// handOverToFilter chooses the folders that git's filter serves, and moves the mounts inside them to Plan.InFilter.
func (b *builder) handOverToFilter() {
	p := &b.plan
	for _, folder := range b.guarded() {
		if folder.Filter == nil {
			continue
		}
		for _, dir := range folder.Filter.Served {
			if enclosing(p.Mounts, dir).writesHost() {
				p.Filtered = append(p.Filtered, dir)
			}
		}
	}

	outside := make([]Mount, 0, len(p.Mounts))
	for _, mount := range p.Mounts {
		if hostfs.WithinAny(filepath.Dir(mount.Path), p.Filtered) {
			p.InFilter = append(p.InFilter, mount)
		} else {
			outside = append(outside, mount)
		}
	}
	p.Mounts = outside
}

// dropIdlePins keeps only the pins of the folders that a box could rename.
func (b *builder) dropIdlePins() {
	p := &b.plan
	slices.Sort(p.Pins)
	p.Pins = slices.DeleteFunc(slices.Compact(p.Pins), func(dir string) bool { return !p.needsPin(dir) })
}

func (p Plan) needsPin(dir string) bool {
	// A mount point cannot be renamed.
	around := enclosing(p.Mounts, dir)
	if around.Path == dir {
		return false
	}

	// A draft that is a copy has the withheld files too, and would show one that had been moved with its folder. A
	// draft that is an overlay cannot rename such a folder.
	if around.drafted && around.Kind == HostWritable {
		return slices.ContainsFunc(p.Mounts, func(m Mount) bool {
			return m.Access() == Hidden && hostfs.Within(m.Path, dir)
		})
	}
	return around.writesHost() && !hostfs.WithinAny(dir, p.Filtered)
}
