package plan

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/envfile"
)

// This file is how a plan turns a path into a file that a box may be given. A path that a box could have chosen
// gives nothing outside that box's own project, and nothing that boxenv keeps from that box.

// errWithheld reports a path by which a box could have reached for a secret in its own project.
var errWithheld = errors.New("is or holds a file that is kept from boxes")

// unadvised stands in for the command that would grant a path which a box could have chosen.
const unadvised = "find out who named that file; only if it was you, add it to files.read"

// secretDepth is how many levels of a folder are searched for files that are named like secrets.
const secretDepth = 4

// boundary is Inputs.Boundary, without working out again what is untrusted.
func (b *builder) boundary() boundary.Boundary { return b.boundaryOf(b.untrusted) }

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
	if len(found.Sources) == 0 {
		return nil
	}
	enterAll := func(string) bool { return true }
	if b.isWithheld(found.Path) || slices.ContainsFunc(b.filesIn(found.Path, secretDepth, enterAll), b.isWithheld) {
		return fmt.Errorf("a box could have chosen %s, which %w", found.Path, errWithheld)
	}
	return nil
}

// isWithheld reports a canonical path that is an env file, is named like a secret, or is in files.hide.
func (b *builder) isWithheld(path string) bool {
	if envfile.IsNamed(path) || slices.Contains(b.run.EnvSources.Earlier, path) || b.isSecretData(path) {
		return true
	}
	return hostfs.WithinAny(path, b.canonical(b.Project.Root, ruleValues(b.Policy.Hide)...))
}

// hasSecretName reports a file that is named like a secret, and is no template such as .env.example.
func (b *builder) hasSecretName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if envfile.IsTemplate(name) {
		return false
	}
	patterns := b.Policy.Profiles.System.SecretNames
	return text.Matches(patterns, name) || text.Matches(patterns, strings.TrimPrefix(name, "."))
}

// isSecretData is hasSecretName without code such as credentials.py, which a program needs in order to run.
func (b *builder) isSecretData(path string) bool {
	return b.hasSecretName(path) && !plain.IsCodeFile(path)
}

// filesIn returns the regular files in a folder, down to a depth. It passes over the folders that enter refuses, and
// over those that a tool makes again, such as node_modules.
func (b *builder) filesIn(dir string, depth int, enter func(dir string) bool) []string {
	if depth == 0 {
		return nil
	}

	var files []string
	for _, entry := range b.Host.Tree.List(dir) {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type().IsRegular():
			files = append(files, path)
		case entry.IsDir() && !text.Matches(b.Policy.Profiles.System.Rebuilt, entry.Name()) && enter(path):
			files = append(files, b.filesIn(path, depth-1, enter)...)
		}
	}
	return files
}

// isBoxsChoice reports an error of follow that is about who chose the path, and not about a missing file.
func isBoxsChoice(err error) bool {
	_, escapes := errors.AsType[*boundary.EscapeError](err)
	return escapes || errors.Is(err, errWithheld)
}

// vet resolves a path that a profile, a variable or a link names, and reports whether it may be mounted.
func (b *builder) vet(path string) (hostfs.Resolved, bool) {
	target, err := b.follow(path)
	if isBoxsChoice(err) && !hostfs.WithinAny(path, b.writable) && !b.readable(target.Path) {
		b.sayNotFollowed(path, err)
	}
	return target, err == nil && b.isMountable(target)
}

// isMountable judges a file that the user has not named, so that it must not be a socket or a secret. What lies in the
// project needs no mount.
func (b *builder) isMountable(target hostfs.Resolved) bool {
	if !isFileOrFolder(target.Info) || target.Touches(b.writable) {
		return false
	}
	return !hostfs.WithinAny(target.Path, b.secretPaths) && !b.TooWide(target.Path)
}

// vetCopy is vet for a copy. That may come from the project, since the project may be the user's dotfiles.
func (b *builder) vetCopy(path string) (hostfs.Resolved, bool) {
	// Nothing is said of a path in the project, since a box has that where it is.
	target, err := b.follow(path)
	if isBoxsChoice(err) && !hostfs.WithinAny(path, b.writable) {
		b.sayNotFollowed(path, err)
	}
	return target, err == nil && !hostfs.WithinAny(target.Path, b.secretPaths)
}

// copyableFile returns the canonical path of a regular file of the host's that may be copied, or "".
func (b *builder) copyableFile(path string) string {
	target, ok := b.vetCopy(path)
	if !ok || !target.Info.Mode().IsRegular() {
		return ""
	}
	return target.Path
}

// sayNotFollowed names a path of the user's that a box could have diverted. It advises nothing about the target.
func (b *builder) sayNotFollowed(path string, why error) {
	b.addGap(Gap{
		Fact: fmt.Sprintf("%s is not followed, so it is not in the box: %v", b.PathRule(path), why),
		Fix: "if you made that link yourself, replace it with the file, " +
			"or link to the file from a folder that no box writes",
	})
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
