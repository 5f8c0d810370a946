package gitfacts

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Controls lists the paths that decide which programs git runs for a work tree. They need not exist.
type Controls struct {
	Dirs         []string // repositories: to stay writable, but not to be renamed or replaced
	Configs      []string
	Hooks        []string // folders
	Pointers     []string // files that say where a repository is
	TrackedHooks []string // folders and scripts that checkouts have to write; a filter's script is one too
	Foreign      []string // the folders of worktrees that are out of the box's sight
	WorkTrees    []gitdir.Layout
	Borrowed     []string // other repositories' objects
	UserHooks    []string // the scripts that the user's own config names as hooks
}

// ReadOnly lists what no box should write.
func (c Controls) ReadOnly() []string {
	return slices.Concat(c.Configs, c.Hooks, c.Pointers, c.Foreign)
}

// Controls returns the controls of the work tree, of those nested in it and of
// every repository kept in its git folder.
func (f Facts) Controls(home string) Controls {
	var c Controls
	if f.Layout.Dir == "" {
		return c
	}
	for _, other := range f.Layout.Worktrees() {
		// `git worktree prune` would take it for gone.
		if !hostfs.Within(other.Root, f.Layout.Root) {
			c.Foreign = append(c.Foreign, other.Dir)
		}
	}
	for _, dir := range gitdir.Repositories(f.Layout.Common) {
		c.addRepository(dir)
	}
	// This file decides what the next box can read.
	c.Pointers = append(c.Pointers, filepath.Join(f.Layout.Common, "objects/info/alternates"))
	c.borrow(filepath.Join(f.Layout.Common, "objects"))
	// The repository's own config may have come with an archive, and so brings nothing in.
	own := Facts{Layout: f.Layout, Config: slices.DeleteFunc(slices.Clone(f.Config), func(s gitconfig.Setting) bool { return s.Local })}
	c.UserHooks = own.scripts(home, hookCommands)
	for _, tree := range f.All() {
		c.addWorkTree(tree, home)
	}
	return c
}

func (c *Controls) addRepository(dir string) {
	c.Dirs = append(c.Dirs, dir)
	c.Configs = append(c.Configs, filepath.Join(dir, "config"), filepath.Join(dir, "config.worktree"))
	c.Hooks = append(c.Hooks, filepath.Join(dir, "hooks"))
	c.Pointers = append(c.Pointers, filepath.Join(dir, "commondir"), filepath.Join(dir, "gitdir"))
}

func (c *Controls) addWorkTree(f Facts, home string) {
	c.WorkTrees = append(c.WorkTrees, f.Layout)
	if entry := filepath.Join(f.Layout.Root, ".git"); f.Layout.Dir != entry {
		c.Pointers = append(c.Pointers, entry)
	}
	if !slices.Contains(c.Dirs, f.Layout.Dir) {
		c.addRepository(f.Layout.Dir)
	}
	for _, setting := range f.Config {
		section, _, name := gitconfig.SplitKey(setting.Key)
		if name != "path" || section != "include" && section != "includeif" {
			continue
		}
		// A relative path starts at the folder of the file that includes it.
		bases := []string{f.Layout.Common}
		if !setting.Local {
			bases = []string{home, userFolder()}
		}
		for _, base := range bases {
			if path := configPath(setting.Value, base, home); !slices.Contains(c.Configs, path) {
				c.Configs = append(c.Configs, path)
			}
		}
	}
	for _, script := range slices.Concat(f.scripts(home, hookCommands), slices.DeleteFunc(f.scripts(home, otherCommands), f.isInstalled)) {
		// .git/hooks is a control already. In a linked worktree that path leads nowhere, since .git is a file.
		if hostfs.Within(script, f.Layout.Root) && !hostfs.Within(script, filepath.Join(f.Layout.Root, ".git/hooks")) {
			c.TrackedHooks = append(c.TrackedHooks, script)
		}
	}
	for _, hooks := range []string{f.HooksDir(home), filepath.Join(f.Layout.Common, "hooks")} {
		relative, _ := filepath.Rel(f.Layout.Root, hostfs.Tree{}.Canonical(hooks))
		switch {
		case relative == ".":
		case f.Tracks(relative):
			c.TrackedHooks = append(c.TrackedHooks, filepath.Join(f.Layout.Root, relative))
			if !slices.Contains(c.TrackedHooks, hooks) { // A link on the way decides too.
				c.TrackedHooks = append(c.TrackedHooks, hooks)
			}
		case !slices.Contains(c.Hooks, hooks):
			c.Hooks = append(c.Hooks, hooks)
		}
	}
}

// borrow follows the alternates of a folder of objects, as far as they are other repositories' objects.
func (c *Controls) borrow(objects string) {
	data, _ := store.Read(os.OpenFile, filepath.Join(objects, "info/alternates"), 1<<20)
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		dir := gitdir.Absolute(objects, line)
		if target := (hostfs.Tree{}).Canonical(dir); filepath.Base(target) == "objects" && gitdir.HasHead(filepath.Dir(target)) &&
			!slices.Contains(c.Borrowed, dir) {
			c.Borrowed = append(c.Borrowed, dir)
			c.borrow(target)
		}
	}
}

// HooksDir returns the folder in which git looks for hooks.
func (f Facts) HooksDir(home string) string {
	return cmp.Or(f.Path("core.hookspath", home), filepath.Join(f.Layout.Common, "hooks"))
}

// Path returns the absolute path that a setting names, or "" if it is not set.
func (f Facts) Path(key, home string) string {
	value := f.Config.Get(key)
	if value == "" {
		return ""
	}
	return configPath(value, f.Layout.Root, home)
}

func configPath(value, base, home string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return gitdir.Absolute(base, value)
}

func userFolder() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")) + "/git/"
}
