package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file protects the config files that boxenv obeys on the host, and those of the git, ssh and direnv that work
// for it. People keep such files in a dotfiles project, and link to them from the home.

// hostSettings returns the paths of those files. One that is named without a wildcard is listed even if it is absent,
// since a box could make it.
func (in Inputs) hostSettings() []string {
	var paths []string
	for _, pattern := range in.Policy.Profiles.System.HostSettings {
		if strings.Contains(pattern, "*") {
			paths = append(paths, in.expand("/", pattern)...)
			continue
		}
		if dir, rest := in.split(pattern, "/"); dir != "" {
			paths = append(paths, filepath.Join(dir, rest))
		}
	}
	return paths
}

// protectHostSettings makes each of those files read-only that lies, by way of a link, where this box can write.
func (b *builder) protectHostSettings() {
	for _, path := range b.hostSettings() {
		target := b.Host.Tree.ResolvePartly(path)
		if target.Touches(b.writable) {
			b.protectHostSetting(path, target)
		}
	}
}

func (b *builder) protectHostSetting(path string, target hostfs.Resolved) {
	// No mount can keep a link from being replaced.
	for _, detour := range target.Detours() {
		if b.canReplace(detour) {
			b.fail(fmt.Errorf("the host obeys %s, and a box could repoint it at %s; link it straight to %s",
				path, detour, target.Path))
		}
	}

	rule := ByHostSettings.Rule()
	if target.Info != nil {
		b.protect(target.Path, rule)
		return
	}

	// The file is absent. Only a read-only folder keeps a box from making it, and a whole tree cannot be that.
	if !b.canReplace(target.Path) {
		return
	}
	folder := filepath.Dir(target.Path)
	if slices.Contains(b.writable, folder) {
		b.fail(fmt.Errorf("the host would obey %s, and a box could make it; make it yourself, even if it is empty",
			target.Path))
		return
	}
	b.protect(folder, rule)
}

// canReplace reports whether this box could make or replace the entry at a path.
func (b *builder) canReplace(path string) bool {
	return hostfs.WithinAny(filepath.Dir(path), b.writable) && b.mountAt(path).Kind == HostWritable
}

// ObeyedByHost returns a test for the paths whose change would change those files: the files themselves, the links on
// the way, and the folders above either. It is for writes that no mount can stop, such as the apply of a draft.
func (in Inputs) ObeyedByHost() func(path string) bool {
	var obeyed []string
	for _, path := range in.hostSettings() {
		target := in.Host.Tree.ResolvePartly(path)
		if target.Path != in.Project.Root {
			obeyed = append(obeyed, target.Path)
			obeyed = append(obeyed, target.Detours()...)
		}
	}
	return func(path string) bool { return overlapsAny(path, obeyed) }
}
