package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/envfile"
)

// gated returns the kind of mount that the gate allows for the project's files.
func (b *builder) gated() Kind {
	if (b.Run.Writable || b.Locked) && b.Draft == nil {
		return HostWritable
	}
	return HostReadOnly
}

func (b *builder) addProject() {
	for _, tree := range b.Project.Trees() {
		if b.Draft == nil {
			b.bind(b.gated(), hostfs.Resolved{Path: tree}, "the project").gated = true
		} else if dir, work := b.Draft.Layer(tree); work == "" {
			b.add(Mount{Kind: HostWritable, Path: tree, Source: dir, drafted: true}, "the draft")
		} else {
			b.add(Mount{Kind: HostLayered, Path: tree, Source: tree, Upper: dir, Work: work, drafted: true}, "the draft")
		}
	}
	// The shell may have reached the project through a link, and $PWD keeps that spelling.
	if pwd, err := b.Host.Tree.Resolve(b.Host.Env["PWD"]); err == nil && pwd.Path == b.Host.Dir {
		b.addLinks(pwd.Links, "the project")
	}
}

// guarded lists the project and its second folders.
func (b *builder) guarded() []Guarded {
	return append([]Guarded{{b.Project.Layout(), b.Controls, b.Filter, b.DirenvFiles, b.Envs}}, b.Folders...)
}

// protectControls runs after every write grant, so that none can undo it.
func (b *builder) protectControls(g Guarded) {
	const rule = "files that the host runs"
	common := g.Layout.Common
	if b.Policy.GitReadOnly && common != "" {
		b.protect(common, "files.git")
	}
	var served []string
	if g.Filter != nil {
		served = g.Filter.Served
		for _, path := range g.Filter.Fixed {
			b.protect(path, rule)
		}
	}
	for _, dir := range slices.Concat(g.Controls.Dirs, served) {
		b.pin(dir)
	}
	for _, path := range g.Controls.ReadOnly() {
		if !hostfs.WithinAny(b.Host.Tree.Canonical(path), slices.Concat(g.Controls.TrackedHooks, served)) {
			b.protect(path, rule)
		}
	}
	for _, path := range g.DirenvFiles {
		b.protect(path, rule)
	}
	for _, path := range g.Envs {
		loads := func(file string) bool { return hostfs.Within(file, path) }
		if env, err := b.Host.Tree.Resolve(path); err == nil && env.Path == path && !slices.ContainsFunc(g.DirenvFiles, loads) &&
			enclosing(b.mounts, path).Rule == rule {
			b.bind(b.gated(), env, "the project").gated = true
		}
	}
}

// protect makes a path read-only, if it exists and would be writable. It never
// mounts on an absent path, which would create that path on the host.
func (b *builder) protect(path, rule string) {
	target, err := b.Host.Tree.Resolve(path)
	if around := enclosing(b.mounts, target.Path); err == nil && around.showsHost() && around.Kind == HostWritable &&
		!slices.ContainsFunc(b.guarded(), func(g Guarded) bool { return g.Layout.Root == target.Path }) {
		b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Kind == HostWritable && hostfs.Within(m.Path, target.Path) })
		b.bind(HostReadOnly, hostfs.Resolved{Path: target.Path}, rule)
		b.pin(filepath.Dir(target.Path))
	}
}

// handOverToFilter takes the mounts out of the filtered folders, and keeps the pins that a box could rename.
func (b *builder) handOverToFilter() {
	p := &b.plan
	isWritable := func(m Mount) bool { return m.Kind == HostWritable && m.showsHost() }
	for _, g := range b.guarded() {
		if g.Filter != nil {
			p.Filtered = append(p.Filtered, g.Filter.Served...)
		}
	}
	p.Filtered = slices.DeleteFunc(p.Filtered, func(dir string) bool { return !isWritable(enclosing(p.Mounts, dir)) })
	p.Mounts = slices.DeleteFunc(p.Mounts, func(m Mount) bool {
		inside := hostfs.WithinAny(filepath.Dir(m.Path), p.Filtered)
		if inside {
			p.InFilter = append(p.InFilter, m)
		}
		return inside
	})
	slices.Sort(p.Pins)
	p.Pins = slices.DeleteFunc(slices.Compact(p.Pins), func(dir string) bool {
		around := enclosing(p.Mounts, dir)
		// A draft that is a copy has the withheld files too, and would show one that had been moved with its folder.
		// An overlay cannot rename such a folder.
		if around.drafted && around.Kind == HostWritable && around.Path != dir {
			isHiddenIn := func(m Mount) bool { return m.Access() == Hidden && hostfs.Within(m.Path, dir) }
			return !slices.ContainsFunc(p.Mounts, isHiddenIn)
		}
		return !isWritable(around) || around.Path == dir || hostfs.WithinAny(dir, p.Filtered)
	})
}

func isTemplate(name string) bool { return envfile.IsTemplate(name) }

// shown returns the files that files.show names.
func (b *builder) shown() []string {
	var paths []string
	for _, rule := range b.Policy.Show {
		for _, path := range b.expand(b.Project.Root, rule.Value) {
			// A box that can write a shown file can put a link in its place.
			if found, err := b.boundary().Follow(path); err == nil {
				paths = append(paths, found.Path)
			}
		}
	}
	return paths
}

func (b *builder) addUserRules() {
	b.grant(b.Policy.Read, HostReadOnly)
	b.grant(b.Policy.Write, b.gated())
	for _, g := range b.guarded() {
		b.protectControls(g)
	}
	b.protectOwnSettings()
	for _, folder := range b.Folders { // It may lie in a wider grant.
		b.pin(folder.Layout.Root)
	}
	for _, rule := range b.Policy.Hide {
		for _, path := range b.canonical(b.Project.Root, rule.Value) {
			b.hides = append(b.hides, hide{path, rule.Origin, true})
		}
	}
	b.hideEnvFiles()
}

func (b *builder) grant(rules []policy.Rule, kind Kind) {
	for _, rule := range rules {
		paths := b.expand(b.Project.Root, rule.Value)
		if len(paths) == 0 {
			b.fail(fmt.Errorf("%s names %s, which does not exist; create it or remove the entry", rule.Origin, rule.Value))
		}
		for _, path := range paths {
			target, err := b.follow(path)
			if isBoxsChoice(err) {
				err = fmt.Errorf("%w; name the file that you mean by its real path", err)
			}
			if err == nil {
				err = b.checkGrant(target, kind)
			}
			if err != nil {
				b.fail(fmt.Errorf("%s cannot grant %s: %w", rule.Origin, rule.Value, err))
				continue
			}
			mount := b.bind(kind, target, rule.Origin)
			if mount.explicit, mount.gated = true, kind == HostWritable; kind == HostReadOnly {
				b.pin(filepath.Dir(target.Path))
			}
		}
	}
}

func (b *builder) checkGrant(target hostfs.Resolved, kind Kind) error {
	switch {
	case b.TooWide(target.Path):
		return fmt.Errorf("the box has its own %s; name a folder inside it", target.Path)
	case hostfs.WithinAny(target.Path, b.neverShown()):
		return fmt.Errorf("%s gives access to every project's keys", target.Path)
	case kind == HostWritable && slices.ContainsFunc(b.Project.Dirs.Own(), func(own string) bool { return hostfs.Within(own, target.Path) }):
		return fmt.Errorf("%s holds boxenv's own files; name a folder inside it", target.Path)
	}
	return nil
}
