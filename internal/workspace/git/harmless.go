package git

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
)

// harmless are the settings that run no program, as section.name without the
// subsection. A setting that is not listed is taken to run one.
var harmless = []string{
	"user.*", "author.*", "committer.*", "color.*", "advice.*", "column.*", "status.*", "rerere.*", "push.*",
	"index.*", "pack.*", "feature.*", "i18n.*", "log.*", "grep.*", "blame.*", "tag.*", "apply.*", "checkout.*", "stash.*",
	"core.repositoryformatversion", "core.bare", "core.filemode", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
	"core.precomposeunicode", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.whitespace", "core.abbrev",
	"core.commentchar", "core.sparsecheckout", "core.sparsecheckoutcone", "core.untrackedcache", "core.excludesfile",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"branch.merge", "branch.rebase", "branch.description", "branch.sort", "branch.autosetup*", "branch.*-*",
	"remote.fetch", "remote.push", "remote.tagopt", "remote.prune", "remote.promisor", "remote.partialclonefilter", "remote.*-resolved",
	"submodule.active", "submodule.branch", "submodule.ignore", "submodule.recurse", "pull.rebase", "pull.ff",
	"fetch.prune", "fetch.prunetags", "fetch.writecommitgraph", "merge.ff", "merge.conflictstyle", "diff.algorithm", "diff.renames",
	"commit.gpgsign", "commit.verbose", "commit.cleanup", "gpg.format", "init.defaultbranch", "gc.auto",
	"maintenance.auto", "maintenance.strategy", "lfs.repositoryformatversion", "lfs.access", "lfs.locksverify",
	"rebase.autosquash", "rebase.autostash", "rebase.updaterefs", "rebase.stat", "rebase.forkpoint", "rebase.missingcommitscheck",
	"rebase.abbreviatecommands", "rebase.rebasemerges", "rebase.backend",
	"gui.wmstate", "gui.geometry",
}

// Risky names the repository's own settings that could run a program and are
// not among known. root is the work tree that a box can write, dir the repository, and others the rest of what it can write.
func (c Config) Risky(known Config, root, dir string, others ...string) []string {
	var keys []string
	for _, setting := range c {
		if setting.Local && !slices.Contains(known, setting) && !c.isHarmless(setting, root, dir, others) {
			keys = append(keys, setting.Key)
		}
	}
	return Names(keys)
}

func (c Config) isHarmless(setting Setting, root, dir string, others []string) bool {
	section, subsection, name := splitKey(setting.Key)
	switch key := section + "." + name; key {
	case "remote.url", "remote.pushurl", "submodule.url":
		// A push to a folder runs that folder's hooks, and "name::" starts a helper.
		if _, isLocal := localPath(root, setting.Value); isLocal {
			path := strings.TrimPrefix(setting.Value, "file://")
			return (filepath.IsAbs(path) || strings.HasPrefix(path, "../") && dir == filepath.Join(root, ".git")) &&
				!leadsToABox(root, path, append([]string{root, dir, "/proc", "/dev"}, others...))
		}
		return !strings.Contains(setting.Value, "::")
	case "branch.remote", "branch.pushremote", "remote.pushdefault":
		// Anything but a remote's name is taken for a folder.
		return setting.Value == "." || c.Get("remote."+setting.Value+".url") != "" || strings.HasPrefix(setting.Value, "https://") ||
			strings.HasPrefix(setting.Value, "git@") && strings.Count(setting.Value, ":") == 1
	case "core.worktree":
		return hostfs.Within(hostfs.Tree{}.Canonical(absolute(dir, setting.Value)), root)
	case "submodule.update":
		return !strings.HasPrefix(setting.Value, "!")
	case "filter.clean", "filter.smudge", "filter.process", "filter.required":
		return subsection == "lfs" && (name == "required" || isLFSCommand(name, setting.Value))
	default:
		return text.Matches(harmless, key)
	}
}

// leadsToABox reports a path in one of places, or one whose way a box can change.
func leadsToABox(root, path string, places []string) bool {
	if filepath.Clean(path) != strings.TrimSuffix(path, "/") || strings.Contains(path, "%") {
		return true
	}
	host := hostfs.Tree{}.Snapshot()
	for dir := absolute(root, path); dir != "/"; dir = filepath.Dir(dir) {
		if hostfs.WithinAny(host.Canonical(dir), places) {
			return true
		}
	}
	return false
}
