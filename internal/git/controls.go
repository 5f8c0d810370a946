package git

import (
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/hostfs"
)

// Controls lists the paths that decide which programs git runs for this work
// tree. They need not exist.
type Controls struct {
	Files []string // not to be changed; some are folders
	Dirs  []string // to stay writable, but not to be renamed or replaced
}

// Controls returns the controls of the work tree, of those nested in it and of
// every repository kept in its git folder.
func (f Facts) Controls(home string) Controls {
	var c Controls
	if f.Layout.Dir == "" {
		return c
	}
	c.addRepository(f.Layout.Common)
	for _, other := range f.Layout.Worktrees() {
		if hostfs.Within(other.Root, f.Layout.Root) {
			c.addRepository(other.Dir)
		} else {
			// Its work tree is out of sight, so `git worktree prune` would take it for gone.
			c.Files = append(c.Files, other.Dir)
		}
	}
	c.addWorkTree(f, home)
	return c
}

func (c *Controls) addRepository(dir string) {
	c.Dirs = append(c.Dirs, dir)
	for _, name := range []string{"config", "config.worktree", "hooks", "commondir", "gitdir"} {
		c.Files = append(c.Files, filepath.Join(dir, name))
	}
	c.addModules(filepath.Join(dir, "modules"))
}

// addModules finds the submodules' repositories, whose names may hold slashes.
func (c *Controls) addModules(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !entry.IsDir() {
			continue
		} else if (hostfs.Tree{}).Exists(filepath.Join(path, "HEAD")) {
			c.addRepository(path)
		} else {
			c.addModules(path)
		}
	}
}

func (c *Controls) addWorkTree(f Facts, home string) {
	if entry := filepath.Join(f.Layout.Root, ".git"); f.Layout.Dir == entry {
		c.addRepository(entry)
	} else {
		c.Files = append(c.Files, entry)
	}
	for _, setting := range f.Config {
		section, _, name := splitKey(setting.Key)
		if setting.Local && name == "path" && (section == "include" || section == "includeif") {
			c.Files = append(c.Files, configPath(setting.Value, f.Layout.Common, home))
		}
	}
	if hooks := f.Path("core.hookspath", home); hooks != "" {
		if relative, err := filepath.Rel(f.Layout.Root, hooks); err != nil || relative != "." && !f.Tracks(relative) {
			c.Files = append(c.Files, hooks)
		}
	}
	for _, nested := range f.Nested {
		c.addWorkTree(nested, home)
	}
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
	return absolute(base, value)
}
