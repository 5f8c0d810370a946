package plan

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file takes paths out of a box again that a wider mount would show.

// hide keeps a path out of the box.
type hide struct {
	// path is canonical.
	path string
	rule Rule
	// firm says that not even the user's own grant of something inside the path counts.
	firm bool
}

type hideList []hide

// contain reports whether a canonical path lies in something that is hidden.
func (l hideList) contain(path string) bool {
	return slices.ContainsFunc(l, func(h hide) bool { return hostfs.Within(path, h.path) })
}

// overlap reports whether a canonical path lies in, or contains, something that is hidden.
func (l hideList) overlap(path string) bool {
	return slices.ContainsFunc(l, func(h hide) bool { return overlaps(path, h.path) })
}

// hide keeps a canonical path out of the box, unless the user's config grants it.
func (b *builder) hide(path string, rule Rule) {
	b.hides = append(b.hides, hide{path: path, rule: rule})
}

// hideFirmly keeps a canonical path out of the box, whatever grants it.
func (b *builder) hideFirmly(path string, rule Rule) {
	b.hides = append(b.hides, hide{path: path, rule: rule, firm: true})
}

// hideHostSecrets hides the host's credentials and sockets, wherever another rule would show them.
func (b *builder) hideHostSecrets() {
	shown := b.shown()
	for _, path := range b.canonical("/", b.Policy.Profiles.System.Secrets...) {
		if !slices.Contains(shown, path) {
			b.secretPaths = append(b.secretPaths, path)
			b.hide(path, ByCredentialFiles.Rule())
		}
	}
	for _, path := range b.canonical("/", "$XDG_RUNTIME_DIR") {
		b.hide(path, BySessionSockets.Rule())
	}
	for _, path := range b.neverShown() {
		b.secretPaths = append(b.secretPaths, path)
		b.hideFirmly(path, ByBoxenv.Rule())
	}
}

// neverShown lists what no rule can put in a box: boxenv's folders, and the bus that serves every secret.
func (in Inputs) neverShown() []string {
	paths := slices.Concat(in.Project.Dirs.Own(), in.canonical("/", "$XDG_RUNTIME_DIR/bus"))

	// The bus's address is a list such as unix:path=/run/bus,guid=1;unix:path=/other.
	isSeparator := func(r rune) bool { return strings.ContainsRune(":,;", r) }
	for part := range strings.FieldsFuncSeq(in.Host.Env["DBUS_SESSION_BUS_ADDRESS"], isSeparator) {
		escaped, isPath := strings.CutPrefix(part, "path=")
		if !isPath {
			continue
		}
		path, err := url.PathUnescape(escaped)
		if err == nil && filepath.IsAbs(path) {
			paths = append(paths, in.Host.Tree.Canonical(path))
		}
	}
	return paths
}

// shown returns the canonical paths of the files that files.show names.
func (b *builder) shown() []string {
	var paths []string
	for _, path := range b.expand(b.Project.Root, ruleValues(b.Policy.Show)...) {
		// A box that can write a shown file can put a link in its place.
		found, err := b.boundary().Follow(path)
		if err == nil {
			paths = append(paths, found.Path)
		}
	}
	return paths
}

// applyHide drops the mounts inside a hidden path, and mounts over the path if a wider mount still shows it.
func (b *builder) applyHide(h hide) {
	// A project may lie in a folder such as ~/.aws, which is then not hidden. The user's own rule is not passed over.
	if containsAny(h.path, b.Project.Trees()) {
		if h.firm {
			b.fail(fmt.Errorf("%s hides %s, and the project with it", h.rule, h.path))
		}
		return
	}

	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool {
		isInside := m.Source == m.Path && hostfs.Within(m.Source, h.path)
		return isInside && (h.firm || !m.explicit)
	})

	around := b.mountAt(h.path)
	if !around.showsHostOrDraft() || around.Path == h.path {
		return
	}
	// A mount over a path that is absent would create that path on the host.
	target, err := b.Host.Tree.Resolve(h.path)
	if err != nil {
		return
	}
	b.add(hidingMount(h.path, target.Info.IsDir(), h.rule))

	// Without the pin, a box could move the folder above it, and find the file there in its next run.
	b.pin(filepath.Dir(h.path))
}

// hideStranded keeps hidden what the user has deleted since a draft copied it. It returns those paths.
func (b *builder) hideStranded() map[string]bool {
	if b.run.Draft == nil {
		return nil
	}
	stranded, err := b.run.Draft.Stranded()
	if err != nil {
		b.fail(fmt.Errorf("cannot tell which of the draft's files are hidden, so discard it: %w", err))
	}
	for path, isDir := range stranded {
		b.add(hidingMount(path, isDir, ByStranded.Rule()))
		b.pin(filepath.Dir(path))
	}
	return stranded
}
