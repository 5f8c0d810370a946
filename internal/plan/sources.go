package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/envfile"
)

// This file is how a plan turns a path into a file that a box may be given. A path that a box could have chosen
// gives nothing outside that box's own project, and nothing that boxenv keeps from that box.

// errWithheld reports a path by which a box could have reached for a secret in its own project.
var errWithheld = errors.New("is or holds a file that is kept from boxes")

func (b *builder) boundary() boundary.Boundary {
	return boundary.Boundary{Tree: b.Host.Tree, Env: b.Host.Env, Home: b.Project.Dirs.Home, Writable: b.untrusted}
}

// follow resolves a path that the user, a profile or a variable has named. A link on the way may be a box's.
func (b *builder) follow(path string) (hostfs.Resolved, error) {
	found, err := b.boundary().Follow(path)
	if err != nil {
		return found.Resolved, err
	}
	return found.Resolved, b.checkChosen(found)
}

// followFromProject is follow for a path that a file or a setting of the project's names.
func (b *builder) followFromProject(path string) (hostfs.Resolved, error) {
	found, err := b.boundary().FollowFrom(b.Project.Identity(), path)
	if err != nil {
		return found.Resolved, err
	}
	return found.Resolved, b.checkChosen(found)
}

// checkChosen refuses a file that a box could have chosen, if boxes do not get it where it lies.
func (b *builder) checkChosen(found boundary.Path) error {
	if len(found.Sources) == 0 || !b.isWithheld(found.Path) && !b.holdsWithheld(found.Path, secretDepth) {
		return nil
	}
	return fmt.Errorf("a box could have chosen %s, which %w", found.Path, errWithheld)
}

func (b *builder) isWithheld(path string) bool {
	hiddenBy := func(rule policy.Rule) bool { return hostfs.WithinAny(path, b.canonical(b.Project.Root, rule.Value)) }
	return envfile.IsNamed(path) || b.secretName(filepath.Base(path)) && !isCode(path) ||
		slices.Contains(b.EnvSources.Earlier, path) || slices.ContainsFunc(b.Policy.Hide, hiddenBy)
}

// holdsWithheld looks into a folder, to the given depth.
func (b *builder) holdsWithheld(dir string, depth int) bool {
	if depth == 0 {
		return false
	}
	return slices.ContainsFunc(b.Host.Tree.List(dir), func(entry fs.DirEntry) bool {
		path := filepath.Join(dir, entry.Name())
		if !entry.IsDir() {
			return entry.Type().IsRegular() && b.isWithheld(path)
		}
		return !text.Matches(b.Policy.Profiles.System.Rebuilt, entry.Name()) && b.holdsWithheld(path, depth-1)
	})
}

func (b *builder) secretName(name string) bool {
	name, patterns := strings.ToLower(name), b.Policy.Profiles.System.SecretNames
	return !isTemplate(name) && (text.Matches(patterns, name) || text.Matches(patterns, strings.TrimPrefix(name, ".")))
}

// isBoxsChoice reports an error of follow that is about who chose the path, and not about a missing file.
func isBoxsChoice(err error) bool {
	_, escapes := errors.AsType[*boundary.EscapeError](err)
	return escapes || errors.Is(err, errWithheld)
}

// sayNotFollowed names a path of the user's that a box could have diverted. It advises nothing about the target.
func (b *builder) sayNotFollowed(path string, why error) {
	b.gap(Gap{
		Fact: fmt.Sprintf("%s is not followed, so it is not in the box: %v", b.PathRule(path), why),
		Fix:  "if you made that link yourself, replace it with the file, or link to the file from a folder that no box writes",
	})
}

// vet resolves a path that a profile, a variable or a link names, for a mount. The user has not named it,
// so it must not be a socket or a secret. What lies in the project needs no mount.
func (b *builder) vet(path string) (hostfs.Resolved, bool) {
	target, err := b.follow(path)
	if isBoxsChoice(err) && !hostfs.WithinAny(path, b.writable) && !b.readable(target.Path) {
		b.sayNotFollowed(path, err)
	}
	return target, err == nil && b.mountable(target)
}

func (b *builder) mountable(target hostfs.Resolved) bool {
	return (target.Info.IsDir() || target.Info.Mode().IsRegular()) && !target.Touches(b.writable) &&
		!hostfs.WithinAny(target.Path, b.secrets) && !b.TooWide(target.Path)
}

// readFix advises a grant of a path that the user's own settings name, unless a box could have diverted it.
func (b *builder) readFix(path string) string {
	target, err := b.follow(path)
	if isBoxsChoice(err) {
		return unadvised
	}
	if err == nil {
		path = target.Path
	}
	return "if a box may read it, run " + policy.Command("files.read", b.PathRule(path))
}

// unadvised stands in for the command that would grant a path which a box could have chosen.
const unadvised = "find out who named that file; only if it was you, add it to files.read"

// hostSettings returns the files that boxenv and the programs that it starts obey on the host. One that is named
// without a wildcard is listed even if it is absent, since a box could make it.
func (s Inputs) hostSettings() []string {
	var paths []string
	for _, pattern := range s.Policy.Profiles.System.HostSettings {
		if strings.Contains(pattern, "*") {
			paths = append(paths, s.expand("/", pattern)...)
		} else if dir, rest := s.split(pattern, "/"); dir != "" {
			paths = append(paths, filepath.Join(dir, rest))
		}
	}
	return paths
}

// protectOwnSettings makes those files read-only, where a link leads from one into a folder that this box can write.
// People keep such files in a dotfiles project.
func (b *builder) protectOwnSettings() {
	const rule = "settings that the host obeys"
	canWrite := func(path string) bool {
		return hostfs.WithinAny(filepath.Dir(path), b.writable) && enclosing(b.mounts, path).Kind == HostWritable
	}
	for _, path := range b.hostSettings() {
		target := b.Host.Tree.ResolvePartly(path)
		if !target.Touches(b.writable) {
			continue
		}
		for _, turn := range target.Detours() {
			if canWrite(turn) {
				b.fail(fmt.Errorf("the host obeys %s, and a box could repoint it at %s; link it straight to %s",
					path, turn, target.Path))
			}
		}
		folder := filepath.Dir(target.Path)
		switch {
		case target.Info != nil:
			b.protect(target.Path, rule)
		case !canWrite(target.Path):
		case slices.Contains(b.writable, folder):
			b.fail(fmt.Errorf("the host would obey %s, and a box could make it; make it yourself, even if it is empty",
				target.Path))
		default: // Only a read-only folder keeps a box from making the file.
			b.protect(folder, rule)
		}
	}
}

// ObeyedByHost returns a test for the paths whose change would change those files: the files themselves, the links on
// the way, and the folders above either. It is for writes that no mount can stop, such as the apply of a draft.
func (s Inputs) ObeyedByHost() func(path string) bool {
	var obeyed []string
	for _, path := range s.hostSettings() {
		if target := s.Host.Tree.ResolvePartly(path); target.Path != s.Project.Root {
			obeyed = append(append(obeyed, target.Path), target.Detours()...)
		}
	}
	return func(path string) bool {
		overlaps := func(other string) bool { return hostfs.Within(path, other) || hostfs.Within(other, path) }
		return slices.ContainsFunc(obeyed, overlaps)
	}
}
