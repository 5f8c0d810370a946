package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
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
// not among known. root is the work tree that a box can write, and dir the repository.
func (c Config) Risky(known Config, root, dir string) []string {
	var keys []string
	for _, setting := range c {
		if setting.Local && !slices.Contains(known, setting) && !c.isHarmless(setting, root, dir) {
			keys = append(keys, setting.Key)
		}
	}
	return Names(keys)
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

// Rewrite is a config file of a repository's, as a box wants it changed.
type Rewrite struct {
	First, Was, Now Config   // when the box first wrote it, on the host now, and as the box has written it
	Project, Dir    string   // the work tree that the box can write, and the repository
	InUse           bool     // the repository was there at the launch
	Root            string   // its work tree then, if it is in the project
	Private         []string // boxenv's own folders, in which lies a box's home
	HasIndex        bool
	Sparse          bool // the project has a sparse index
}

// Unsafe returns the keys whose change must not reach the host unreviewed.
func (r Rewrite) Unsafe() (keys []string) {
	was, now := r.Was.byKey(), r.Now.byKey()
	for _, key := range r.Now.Differing(r.Was) {
		if r.redirects(key, now[key]) ||
			slices.ContainsFunc(was[key], func(s Setting) bool { return !r.Was.isHarmless(s, r.Project, r.Dir) }) ||
			slices.ContainsFunc(now[key], func(s Setting) bool { return !r.Now.isHarmless(s, r.Project, r.Dir) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// redirects reports a change that runs nothing itself, but sends the host's git somewhere else.
func (r Rewrite) redirects(key string, now Config) bool {
	section, subsection, name := splitKey(key)
	isSet := func(off ...string) bool {
		return slices.ContainsFunc(now, func(s Setting) bool { return !slices.Contains(off, s.Value) })
	}
	switch section + "." + name {
	case "remote.url", "remote.pushurl", "submodule.url":
		if slices.ContainsFunc(now, r.leadsToABox) {
			return true
		}
		known := r.Was
		url := section + "." + subsection + ".url"
		if known.Get(url) == "" { // Removing a remote and adding it again is no way around this.
			known = r.First
		}
		if len(now) == 0 { // Git takes the name of a remote that is gone for a folder.
			return key == url && section == "remote" && slices.ContainsFunc(r.Now, func(s Setting) bool {
				return s.Value == subsection && (strings.HasSuffix(s.Key, "remote") || s.Key == "remote.pushdefault")
			})
		}
		return known.Get(url) != "" && !slices.Equal(known.byKey()[key], now)
	case "core.worktree":
		relative, _ := filepath.Rel(r.Dir, r.Root)
		return r.Root != "" && isSet(r.Root, relative) || r.InUse && r.Root == "" && len(now) > 0 && !r.isSubmodule()
	case "extensions.objectformat", "extensions.refstorage":
		return r.InUse || r.HasIndex
	case "core.bare":
		return r.InUse && isSet("false")
	// These would lead git past the marks on an index's links.
	case "index.sparse":
		return isSet("false") && !r.Sparse
	case "status.submodulesummary", "submodule.recurse", "push.recursesubmodules":
		return isSet("false")
	}
	return false
}

// leadsToABox reports a URL of a folder that a box can write, or whose way it can change. A push would run its hooks.
func (r Rewrite) leadsToABox(url Setting) bool {
	if _, isLocal := localPath(r.Project, url.Value); !isLocal {
		return false
	}
	path := strings.TrimPrefix(url.Value, "file://")
	if tidy := filepath.Clean(path); tidy != strings.TrimSuffix(path, "/") || strings.Contains(path, "%") {
		return true
	}
	places := append([]string{r.Project, "/proc", "/dev"}, r.Private...)
	for dir := absolute(r.Project, path); dir != "/"; dir = filepath.Dir(dir) {
		if hostfs.WithinAny(hostfs.Tree{}.Canonical(dir), places) {
			return true
		}
	}
	return false
}

// NamesAnotherRoot reports a repository that does not take root for its work tree, or whose config cannot be read.
func (p Program) NamesAnotherRoot(ctx context.Context, dir, root string) bool {
	relative, _ := filepath.Rel(dir, root)
	for _, name := range []string{"config", "config.worktree"} {
		text, err := store.Read(os.OpenFile, filepath.Join(dir, name), 4<<20)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		settings, parseErr := p.ParseConfig(ctx, text)
		if named := settings.Get("core.worktree"); err != nil || parseErr != nil || named != "" && named != root && named != relative {
			return true
		}
	}
	return false
}

func (r Rewrite) isSubmodule() bool { return strings.Contains(r.Dir, "/modules/") }

func (c Config) byKey() map[string]Config {
	grouped := map[string]Config{}
	for _, setting := range c {
		grouped[setting.Key] = append(grouped[setting.Key], setting)
	}
	return grouped
}

// Names returns keys without their subsections, each of which may be a URL with a token.
func Names(keys []string) (names []string) {
	for _, key := range keys {
		section, _, name := splitKey(key)
		names = append(names, section+"."+name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Replace returns the text of a config file with keys as c has them. It reads a line at a time, and so keeps comments
// but can be misled: whoever relies on the result has git parse it.
func (c Config) Replace(text []byte, keys []string) []byte {
	header, name := regexp.MustCompile(`^\s*\[([\w.-]+)(?:\s+"(.*)")?\]`), regexp.MustCompile(`^\s*([\w-]+)`)
	var out, emptied []byte // a section's header is left out until it has a line that stays
	section, last := "", []byte(nil)
	for line := range bytes.Lines(text) {
		if found := header.FindSubmatch(line); found != nil {
			section, emptied = strings.TrimSuffix(strings.ToLower(string(found[1]))+"."+string(found[2]), "."), nil
		} else if found := name.FindSubmatch(line); found != nil && slices.Contains(keys, section+"."+strings.ToLower(string(found[1]))) {
			if len(last) > 0 && len(header.Find(last)) == len(last)-1 {
				out, emptied, last = out[:len(out)-len(last)], last, nil
			}
			continue
		}
		out, emptied, last = append(append(out, emptied...), line...), nil, line
	}
	if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, '\n')
	}
	return append(out, slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return !slices.Contains(keys, s.Key) }).Encode()...)
}

// IsLFSHook reports one of the hooks that Git LFS writes into every repository that it meets.
func IsLFSHook(hook []byte) bool {
	return regexp.MustCompile(`\A(#!/bin/sh\n` +
		`command -v git-lfs >/dev/null 2>&1 \|\| \{ (echo >&2|printf >&2 "\\n%s\\n\\n") "(\\n|[\w '.,/()-])*"; exit 2; \}\n` +
		`git lfs [a-z-]+ "\$@"\n)?\z`).Match(hook)
}

// Differing returns the keys that do not have the same values in both.
func (c Config) Differing(other Config) []string {
	ours, theirs := c.byKey(), other.byKey()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(slices.Concat(c, other).byKey())), func(key string) bool {
		return slices.Equal(ours[key], theirs[key])
	})
}
