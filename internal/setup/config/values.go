package config

import (
	"path/filepath"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
)

func settingNamed(name string) (policy.Setting, error) {
	setting, err := policy.SettingNamed(name)
	if err != nil {
		return setting, ui.WithHint(err, "`boxenv config list` shows them all")
	}
	return setting, nil
}

// parse returns a setting, and the values that the user has typed for it as a file would have them.
func (f Files) parse(name string, typed []string) (policy.Setting, []string, error) {
	setting, err := settingNamed(name)
	if err != nil {
		return setting, nil, err
	}

	var values []string
	for _, word := range typed {
		value, err := setting.Parse(word)
		if err != nil {
			return setting, nil, err
		}
		if setting.IsPath() {
			value = f.portablePath(value)
		}
		values = append(values, value)
	}
	return setting, values, nil
}

// portablePath spells a path as a config file should: from the project's root, or from ~. The user may have typed it
// in full, or from the working folder.
func (f Files) portablePath(path string) string {
	if path == "" || startsWithExpansion(path) {
		return path
	}
	// The global file is for all projects, so no path in it starts from this one's root.
	root := f.Project.Root
	if f.scope == policy.Global {
		root = ""
	}

	if !filepath.IsAbs(path) {
		if root == "" || root == f.Host.Dir {
			return path
		}
		path = filepath.Join(f.Host.Dir, path)
	}

	if root != "" {
		relative, isInside := strings.CutPrefix(path, root+"/")
		if isInside && relative != "" && !startsWithExpansion(relative) {
			return relative
		}
	}
	return f.Project.Dirs.FromHome(path)
}

// startsWithExpansion reports whether a config file would read the start of a path as the home or as a variable.
func startsWithExpansion(path string) bool {
	return strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$")
}
