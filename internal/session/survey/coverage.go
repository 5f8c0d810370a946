package survey

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/guard"
)

// This file decides what the checkpoints of the project and of each second folder cover.

// keepACopy is the fix for a remote that lies in a second folder.
const keepACopy = "a box can rewrite or delete a remote there, so keep another copy"

// coverage says which ignored paths the project's checkpoints include.
func (s Surveyor) coverage() checkpoint.Coverage {
	exclude := s.expandGlobs(s.Policy.Exclude)
	// No box can write the data of a server that runs on the host, and undo must not take back what the server does.
	for _, server := range s.Servers() {
		if strings.HasPrefix(server.Dir, s.Project.Root+"/") {
			exclude = append(exclude, s.Project.Relative(server.Dir))
		}
	}
	return checkpoint.Coverage{
		Include: s.expandGlobs(s.Policy.Include),
		Exclude: exclude,
		Rebuilt: s.Policy.Profiles.System.Rebuilt,
	}
}

// expandGlobs returns the paths that rules name, relative to the project's root. A pattern also counts as it is
// written, since a file may have that very name.
func (s Surveyor) expandGlobs(rules []policy.Rule) []string {
	var paths []string
	for _, rule := range rules {
		paths = append(paths, filepath.Clean(rule.Value))
		if !strings.ContainsAny(rule.Value, "*?[") {
			continue
		}
		for _, match := range s.Host.Tree.Glob(s.Project.Root, rule.Value) {
			paths = append(paths, s.Project.Relative(match))
		}
	}
	return paths
}

// limitCoverage decides how much of a second folder its checkpoint and its guard take in, and returns what they leave
// out. roots has all second folders, and remotes the paths of the remotes on this machine.
//
// Undo never rewinds a remote. The gate may have counted work as saved because that remote has it.
func (s Surveyor) limitCoverage(t *Tree, roots, remotes []string) []plan.Gap {
	root := t.Folder.Root
	name := filepath.Clean(t.Prefix)
	inner := foldersInside(root, roots)

	t.OnlyGuard = slices.ContainsFunc(remotes, func(remote string) bool {
		return hostfs.Within(remote, root) && !hostfs.WithinAny(remote, inner)
	})
	if !t.Coverage.Plain && !t.OnlyGuard {
		return nil // A work tree with a checkpoint is protected just as the project is.
	}

	// Here neither git nor a checkpoint tells the guard which files there are, so they are listed.
	for _, other := range inner {
		t.Coverage.Exclude = append(t.Coverage.Exclude, t.Folder.Relative(other))
	}
	skipped := guard.Listing{Closed: s.Policy.Profiles.System.Rebuilt, Others: t.Coverage.Exclude}
	listing := guard.List(root, skipped, guard.MaxListed)
	t.Scope.Listing = listing
	workTrees, bare := listing.Repositories(root)

	var gaps []plan.Gap
	if t.OnlyGuard || slices.Contains(bare, ".") {
		t.OnlyGuard = true
		gaps = append(gaps, plan.Gap{
			Fact: "undo leaves " + name + " alone, because it holds a remote, and a push is never taken back",
			Fix:  keepACopy,
		})
	} else if len(bare) > 0 && listing.Whole() {
		t.Coverage.Exclude = append(t.Coverage.Exclude, bare...)
		gaps = append(gaps, plan.Gap{
			Fact: "undo leaves " + joinNames(name, bare) + " alone, " +
				"because a push to a bare repository is never taken back",
			Fix: keepACopy,
		})
	}

	if !listing.Whole() {
		t.OnlyGuard = true
		gaps = append(gaps, plan.Gap{
			Fact: fmt.Sprintf("%s has more than %d files, so undo does not cover it, and the guard sees only its top",
				name, guard.MaxListed),
			Fix: "in its place, name smaller folders with " + addFolder,
		})
	}
	return append(gaps, s.unjudgedRepositories(t, workTrees)...)
}

// unjudgedRepositories returns the gaps for the repositories that a second folder without git contains, or is part of.
// workTrees has those that it contains, relative to it.
func (s Surveyor) unjudgedRepositories(t *Tree, workTrees []string) []plan.Gap {
	name := filepath.Clean(t.Prefix)
	var gaps []plan.Gap

	nested := slices.DeleteFunc(workTrees, func(path string) bool { return path == "." })
	if len(nested) > 0 && t.Coverage.Plain {
		gaps = append(gaps, plan.Gap{
			Fact: "the gate does not check " + joinNames(name, nested) + ", and git's controls there are only watched",
			Fix:  "name each repository with " + addFolder,
		})
	}

	if t.GateFacts.Layout.Dir != "" {
		return gaps
	}
	if around := s.repositoryAround(t.Folder.Root); around != "" {
		relative, _ := filepath.Rel(s.Project.Root, around) // Rel cannot fail on two absolute paths.
		gaps = append(gaps, plan.Gap{
			Fact: name + " is part of the repository " + relative +
				", which the gate does not check and the guard does not know",
			Fix: "run " + policy.Command("files.write", s.PathRule(around)),
		})
	}
	return gaps
}

// repositoryAround returns the nearest folder above root that has a .git, or "". It stops short of the home folder and
// those above it, which no rule could grant.
func (s Surveyor) repositoryAround(root string) string {
	for dir := filepath.Dir(root); !hostfs.Within(s.Project.Dirs.Home, dir); dir = filepath.Dir(dir) {
		if s.Host.Tree.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// foldersInside returns those of roots that lie below root.
func foldersInside(root string, roots []string) []string {
	var inner []string
	for _, other := range roots {
		if other != root && hostfs.Within(other, root) {
			inner = append(inner, other)
		}
	}
	return inner
}

// joinNames lists the first few paths in a folder, for a sentence.
func joinNames(folder string, paths []string) string {
	var names []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		names = append(names, filepath.Join(folder, path))
	}
	return strings.Join(ui.Few(names), ", ")
}

// remotesOnThisMachine returns the canonical path of each remote that is a folder outside its own tree.
func (s Surveyor) remotesOnThisMachine(trees Trees) []string {
	var remotes []string
	for _, t := range trees.All() {
		for _, facts := range t.GateFacts.All() {
			for _, path := range localRemotes(facts, s.Project.Dirs.Home) {
				canonical := s.Host.Tree.Canonical(path)
				if !hostfs.Within(canonical, t.Folder.Root) {
					remotes = append(remotes, canonical)
				}
			}
		}
	}
	return remotes
}

// localRemotes returns the paths that a repository's remotes name, where those are on this machine.
func localRemotes(facts gitfacts.Facts, home string) []string {
	var paths []string
	for _, setting := range facts.Config {
		path := strings.TrimPrefix(setting.Value, "file://")
		if !isRemoteURL(setting.Key) || namesAHost(path) {
			continue
		}

		if inHome, ok := strings.CutPrefix(path, "~/"); ok {
			paths = append(paths, filepath.Join(home, inHome))
		} else if filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		} else {
			paths = append(paths, filepath.Join(facts.Layout.Root, path))
		}
	}
	return paths
}

// isRemoteURL reports the key of a git setting that says where a remote is.
func isRemoteURL(key string) bool {
	if !strings.HasPrefix(key, "remote.") {
		return false
	}
	return strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".pushurl")
}

// namesAHost follows git's rule: a URL is no path if it has a colon before its first slash.
func namesAHost(url string) bool {
	before, _, hasColon := strings.Cut(url, ":")
	return hasColon && !strings.Contains(before, "/")
}
