package plan

import (
	"fmt"
	"path/filepath"
	"syscall"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

// This file mounts the project, and the paths that the user's config grants.

// gatedKind returns the kind of mount that the gate allows. A locked plan is made as a writable one; see Plan.locked.
func (b *builder) gatedKind() Kind {
	if b.run.Draft == nil && (b.run.Writable || b.run.Locked) {
		return HostWritable
	}
	return HostReadOnly
}

// addGated mounts a canonical path of the project's, which is writable if the gate says so.
func (b *builder) addGated(path string) {
	mount := hostMount(b.gatedKind(), path, ByProject.Rule())
	mount.gated = true
	b.add(mount)
}

func (b *builder) addProject() {
	b.checkProjectGroup()

	for _, tree := range b.Project.Trees() {
		if b.run.Draft == nil {
			b.addGated(tree)
		} else {
			b.addDraftOf(tree)
		}
	}

	// The shell may have reached the project through a link, and $PWD keeps that spelling.
	pwd, err := b.Host.Tree.Resolve(b.Host.Env["PWD"])
	if err == nil && pwd.Path == b.Host.Dir {
		b.addLinks(pwd.Links, ByProject.Rule())
	}
}

// addDraftOf mounts the draft in the place of a tree, as a layer over it or else as a copy.
func (b *builder) addDraftOf(tree string) {
	rule := ByDraft.Rule()
	dir, work := b.run.Draft.Layer(tree)
	if work == "" {
		b.add(Mount{Kind: HostWritable, Path: tree, Source: dir, Rule: rule, drafted: true})
		return
	}
	b.add(Mount{Kind: HostLayered, Path: tree, Source: tree, Upper: dir, Work: work, Rule: rule, drafted: true})
}

// checkProjectGroup says when the project belongs to a second group of the user's. A user namespace that is made
// without privileges maps only one group.
func (b *builder) checkProjectGroup() {
	root, err := b.Host.Tree.Resolve(b.Project.Root)
	if err != nil {
		return
	}
	stat, ok := root.Info.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Gid) == b.Host.GID {
		return
	}
	b.addGap(Gap{
		Fact: "the project's group is not your first one, and a box has only that: " +
			"there `cp -p` and `sed -i` cannot keep a file's group",
		Fix: "start the agent from a shell of `newgrp GROUP`, or give the project your first group",
	})
}

// addUserGrants mounts what files.read and files.write name. The latter is writable only if the project is.
func (b *builder) addUserGrants() {
	for _, entry := range b.Policy.Read {
		b.grant(entry, HostReadOnly, ByRead)
	}
	for _, entry := range b.Policy.Write {
		b.grant(entry, b.gatedKind(), ByWrite)
	}
}

// grant mounts the paths that one entry of the user's matches. The user has asked for them, so one that cannot be
// granted is an error.
func (b *builder) grant(entry policy.Rule, kind Kind, by RuleKind) {
	if entry.Once {
		by = ByFlag
	}
	paths := b.expand(b.Project.Root, entry.Value)
	if len(paths) == 0 {
		b.fail(fmt.Errorf("%s names %s, which does not exist; create it or remove the entry",
			entry.Origin, entry.Value))
	}
	for _, path := range paths {
		if err := b.grantPath(path, kind, by.For(entry.Origin)); err != nil {
			b.fail(fmt.Errorf("%s cannot grant %s: %w", entry.Origin, entry.Value, err))
		}
	}
}

func (b *builder) grantPath(path string, kind Kind, rule Rule) error {
	target, err := b.follow(path)
	if isBoxsChoice(err) {
		return fmt.Errorf("%w; name the file that you mean by its real path", err)
	}
	if err != nil {
		return err
	}
	if err := b.checkGrant(target.Path, kind); err != nil {
		return err
	}

	mount := hostMount(kind, target.Path, rule)
	mount.explicit = true
	mount.gated = kind == HostWritable
	b.addLinks(target.Links, rule)
	b.add(mount)

	// Where it lies in a writable folder, a box could otherwise move that away and put another in its place.
	if kind == HostReadOnly {
		b.pin(filepath.Dir(target.Path))
	}
	return nil
}

// checkGrant returns why not even the user can grant a canonical path.
func (in Inputs) checkGrant(path string, kind Kind) error {
	switch {
	case in.TooWide(path):
		return fmt.Errorf("the box has its own %s; name a folder inside it", path)
	case hostfs.WithinAny(path, in.neverShown()):
		return fmt.Errorf("%s gives access to every project's keys", path)
	case kind == HostWritable && in.containsOwnFolder(path):
		return fmt.Errorf("%s holds boxenv's own files; name a folder inside it", path)
	}
	return nil
}

// containsOwnFolder reports whether boxenv's config, data or state lies under a canonical path.
func (in Inputs) containsOwnFolder(dir string) bool { return containsAny(dir, in.Project.Dirs.Own()) }
