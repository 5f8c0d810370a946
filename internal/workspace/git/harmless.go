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
	"user.*", "author.*", "committer.*", "color.*", "advice.*", "column.*", "status.*", "rerere.*", "rebase.*", "push.*",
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
	"gui.wmstate", "gui.geometry",
}

// Risky names the repository's own settings that could run a program and are
// not among known. root is the work tree that a box can write, and dir the repository.
func (c Config) Risky(known Config, root, dir string) []string {
	var keys []string
	for _, setting := range c {
		if setting.Local && !slices.Contains(known, setting) && !c.isHarmless(setting, root, dir) {
			section, _, name := splitKey(setting.Key) // A subsection may be a URL with a token.
			keys = append(keys, section+"."+name)
		}
	}
	return slices.Compact(keys)
}

func (c Config) isHarmless(setting Setting, root, dir string) bool {
	section, subsection, name := splitKey(setting.Key)
	switch key := section + "." + name; key {
	case "remote.url", "remote.pushurl", "submodule.url":
		// A push to a folder runs that folder's hooks, and "name::" starts a helper.
		local, isLocal := localPath(root, setting.Value)
		if isLocal {
			return filepath.IsAbs(strings.TrimPrefix(setting.Value, "file://")) && !hostfs.WithinAny(local, []string{root, dir, "/proc", "/dev"}) ||
				strings.HasPrefix(filepath.Clean(setting.Value), "../") && dir == filepath.Join(root, ".git") && !hostfs.Within(local, root)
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
		return subsection == "lfs" && (name == "required" || slices.Contains(lfsCommands, setting.Value))
	default:
		return text.Matches(harmless, key)
	}
}
