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

// maxAlternates is the size of the largest objects/info/alternates that is read.
const maxAlternates = 1 << 20

// Controls lists the paths that decide which programs git runs for a work tree. They need not exist.
// Controls are stored.
type Controls struct {
	// Dirs are the git folders. They stay writable, but must not be renamed or replaced.
	Dirs []string
	// Configs are the config files, included ones too.
	Configs []string
	// Hooks are the folders of hooks that git does not track.
	Hooks []string
	// Pointers are the files that say where a repository or its objects are.
	Pointers []string
	// TrackedHooks are the folders of hooks, and the scripts that settings name, which a checkout has to write.
	TrackedHooks []string
	// Foreign are the git folders of worktrees that a box cannot see. `git worktree prune` would take those for gone.
	Foreign []string
	// WorkTrees are the work tree and those nested in it.
	WorkTrees []gitdir.Layout
	// Borrowed are the folders of other repositories' objects that this repository uses.
	Borrowed []string
	// UserHooks are the scripts that the user's own config names as hooks.
	UserHooks []string
}

// ReadOnly lists what no box should write.
func (c Controls) ReadOnly() []string {
	return slices.Concat(c.Configs, c.Hooks, c.Pointers, c.Foreign)
}

// Controls returns the controls of the work tree, of those nested in it, and of each repository in its git folder.
func (f Facts) Controls(home string) Controls {
	var c Controls
	if f.Layout.Dir == "" {
		return c
	}

	for _, other := range f.Layout.Worktrees() {
		if !hostfs.Within(other.Root, f.Layout.Root) {
			c.Foreign = append(c.Foreign, other.Dir)
		}
	}
	for _, dir := range gitdir.Repositories(f.Layout.Common) {
		c.addRepository(dir)
	}

	// The alternates decide which other repositories the next box can read.
	objects := filepath.Join(f.Layout.Common, "objects")
	c.Pointers = append(c.Pointers, filepath.Join(objects, "info/alternates"))
	c.addBorrowed(objects)

	// UserHooks are shown to a box. The repository's own config may have come with an archive, so it adds none.
	usersOwn := Facts{Layout: f.Layout, Config: f.Config.Where(func(s gitconfig.Setting) bool { return !s.Local })}
	c.UserHooks = usersOwn.scripts(home, hookCommands)

	for _, tree := range f.All() {
		c.addWorkTree(tree, home)
	}
	return c
}

func (c *Controls) addRepository(dir string) {
	c.Dirs = append(c.Dirs, dir)
	c.Configs = append(c.Configs, filepath.Join(dir, gitdir.SharedConfig), filepath.Join(dir, gitdir.WorktreeConfig))
	c.Hooks = append(c.Hooks, filepath.Join(dir, "hooks"))
	c.Pointers = append(c.Pointers, filepath.Join(dir, "commondir"), filepath.Join(dir, "gitdir"))
}

func (c *Controls) addWorkTree(f Facts, home string) {
	c.WorkTrees = append(c.WorkTrees, f.Layout)

	entry := filepath.Join(f.Layout.Root, ".git")
	if entry != f.Layout.Dir {
		c.Pointers = append(c.Pointers, entry)
	}
	if !slices.Contains(c.Dirs, f.Layout.Dir) {
		c.addRepository(f.Layout.Dir)
	}

	c.addIncludes(f, home)
	c.addScripts(f, home)
	c.addHooks(f, f.HooksDir(home))
	c.addHooks(f, filepath.Join(f.Layout.Common, "hooks"))
}

// addIncludes adds each file that the config includes, whether or not the condition for that is met now.
func (c *Controls) addIncludes(f Facts, home string) {
	for _, setting := range f.Config {
		name := gitconfig.Name(setting.Key)
		if name != "include.path" && name != "includeif.path" {
			continue
		}

		// A relative path starts at the folder of the file that includes it. The user has two such files.
		bases := []string{f.Layout.Common}
		if !setting.Local {
			bases = []string{home, userConfigDir()}
		}
		for _, base := range bases {
			c.Configs = appendOnce(c.Configs, configPath(setting.Value, base, home))
		}
	}
}

// userConfigDir returns the folder of the config file that git reads beside ~/.gitconfig.
func userConfigDir() string {
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	return filepath.Join(configHome, "git")
}

// addScripts adds the scripts in the work tree that settings name. Unless it is a hook, one that a package manager
// has installed is left out, because it loads too many other files for guarding it to help.
func (c *Controls) addScripts(f Facts, home string) {
	hooks := f.scripts(home, hookCommands)
	others := slices.DeleteFunc(f.scripts(home, otherCommands), f.isInstalled)

	// The folder .git/hooks is a control already. In a linked worktree that path leads nowhere, since .git is a file.
	usualHooks := filepath.Join(f.Layout.Root, ".git/hooks")
	for _, script := range slices.Concat(hooks, others) {
		if hostfs.Within(script, f.Layout.Root) && !hostfs.Within(script, usualHooks) {
			c.TrackedHooks = append(c.TrackedHooks, script)
		}
	}
}

// addHooks adds a folder of hooks to Hooks or to TrackedHooks.
func (c *Controls) addHooks(f Facts, dir string) {
	// Both paths are absolute, so Rel cannot fail.
	relative, _ := filepath.Rel(f.Layout.Root, hostfs.Tree{}.Canonical(dir))
	switch {
	case relative == ".":
		// The work tree as a whole has to stay writable.
	case f.Tracks(relative):
		c.TrackedHooks = append(c.TrackedHooks, filepath.Join(f.Layout.Root, relative))
		// If a link leads to the folder, whoever replaces that link chooses the hooks too.
		c.TrackedHooks = appendOnce(c.TrackedHooks, dir)
	default:
		c.Hooks = appendOnce(c.Hooks, dir)
	}
}

// addBorrowed follows the alternates of a folder of objects, as far as they are other repositories' objects.
func (c *Controls) addBorrowed(objects string) {
	data, err := store.Read(os.OpenFile, filepath.Join(objects, "info/alternates"), maxAlternates)
	if err != nil {
		// Most repositories have no such file. One that cannot be read gives a box nothing to see.
		return
	}

	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}

		dir := gitdir.Absolute(objects, line)
		target := hostfs.Tree{}.Canonical(dir)
		isRepositorys := filepath.Base(target) == "objects" && gitdir.HasHead(filepath.Dir(target))
		if isRepositorys && !slices.Contains(c.Borrowed, dir) {
			c.Borrowed = append(c.Borrowed, dir)
			c.addBorrowed(target)
		}
	}
}

func appendOnce(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
