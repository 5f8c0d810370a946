package plan

import (
	"path/filepath"
	"slices"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
)

// gated returns the kind of mount that the gate allows for the project's files.
func (b *builder) gated() bwrap.Kind {
	if b.Run.Writable && b.Draft == nil {
		return bwrap.Writable
	}
	return bwrap.ReadOnly
}

func (b *builder) addProject() {
	for _, tree := range b.Project.Trees() {
		if b.Draft != nil {
			b.mounts = append(b.mounts, Mount{Mount: b.Draft.Mount(tree), Rule: "the draft", drafted: true})
		} else {
			b.bind(b.gated(), hostfs.Resolved{Path: tree}, "the project")
		}
	}
	// The shell may have reached the project through a link, and $PWD keeps that spelling.
	if pwd, err := b.Host.Tree.Resolve(b.Host.Env["PWD"]); err == nil && pwd.Path == b.Host.Dir {
		b.addLinks(pwd.Links, "the project")
	}
	b.hideEnvFiles()
}

// protectControls runs after every write grant, so that none can undo it.
func (b *builder) protectControls() {
	const rule = "files that the host runs"
	common := b.Project.Git.Common
	if b.Policy.GitReadOnly && common != "" {
		b.protect(common, "files.git")
	}
	for _, dir := range b.Controls.Dirs {
		b.pin(dir, rule)
		b.pinParents(dir, common, rule)
	}
	for _, path := range b.Controls.ReadOnly() {
		if !hostfs.WithinAny(b.Host.Tree.Canonical(path), b.Controls.TrackedHooks) {
			b.protect(path, rule)
		}
	}
	// The guard takes a change to one of these for the host's, so a box must not be able to move its folder.
	for _, path := range b.Shell {
		if b.protect(path, rule); b.Host.Tree.Exists(path) {
			b.pinParents(b.Host.Tree.Canonical(path), b.Project.Root, rule)
		}
	}
}

// protect makes a path read-only, if it exists and would be writable. It never
// mounts on an absent path, which would create that path on the host.
func (b *builder) protect(path, rule string) {
	target, err := b.Host.Tree.Resolve(path)
	if around := enclosing(b.mounts, target.Path); err == nil && around.showsHost() && around.Kind == bwrap.Writable &&
		target.Path != b.Project.Root {
		b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Kind == bwrap.Writable && hostfs.Within(m.Path, target.Path) })
		b.bind(bwrap.ReadOnly, hostfs.Resolved{Path: target.Path}, rule)
		if b.Project.Git.Common != "" {
			b.pinParents(target.Path, b.Project.Git.Common, rule)
		}
	}
}

func (b *builder) hideEnvFiles() {
	shown := b.shown()
	for _, path := range b.expand(b.Project.Root, ".env", ".env.*") {
		name := filepath.Base(path)
		target, err := b.Host.Tree.Resolve(path)
		if err != nil || !target.Info.Mode().IsRegular() || slices.Contains(shown, target.Path) || isTemplate(name) {
			continue
		}
		// A tracked link may lead to an untracked file.
		if relative, _ := filepath.Rel(b.Project.Root, target.Path); !b.Git.Tracks(relative) {
			b.hides = append(b.hides, hide{target.Path, "untracked .env files", false})
			b.plan.Hidden = append(b.plan.Hidden, name)
		}
	}
}

// isTemplate reports a file such as .env.example, which a box must be able to write and commit.
func isTemplate(name string) bool {
	return slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
}
