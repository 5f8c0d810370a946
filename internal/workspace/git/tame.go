package git

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// This file keeps boxenv's own git from running what a config names. Even the user's filter may be a script of the
// project's, or load a module from the folder that it runs in, and a box can write those.

// isolation goes before a shell command, so that neither its working folder nor a variable leads it to the project.
const isolation = `cd / && exec /usr/bin/env -i PATH=/usr/bin:/bin HOME="$HOME" `

// tamed returns r with the hooks and filters of its config turned off.
func (r Repo) tamed(ctx context.Context) (Repo, error) {
	if r.isTame {
		return r, nil
	}

	config, err := r.Config(ctx)
	if err != nil {
		return Repo{}, err
	}
	return r.TamedBy(config), nil
}

// TamedBy returns r with the hooks and filters in config turned off, where config is r's own. That spares each later
// command from reading the config again. What r has turned off already stays off.
func (r Repo) TamedBy(config gitconfig.Config) Repo {
	off := taming(config)
	if r.InDraft() {
		// In a draft's box a filter can do no harm.
		off = off.Where(func(s gitconfig.Setting) bool { return !strings.HasPrefix(s.Key, "filter.") })
	}

	r.overrides = slices.Concat(off, r.overrides)
	r.isTame = true
	return r
}

// taming returns the settings that turn off the hooks and filters in config.
func taming(config gitconfig.Config) gitconfig.Config {
	var off gitconfig.Config
	for _, setting := range config {
		section, subsection, name := gitconfig.SplitKey(setting.Key)
		isCommand := name == "clean" || name == "smudge" || name == "process"

		switch {
		case section == "hook" && name == "event":
			// The setting core.hooksPath leaves these hooks on, and git 2.54 can turn them off only by name.
			off = append(off, gitconfig.Setting{Key: "hook." + subsection + ".enabled", Value: "false"})
		case section == "lfs" && strings.HasPrefix(subsection, "extension.") && isCommand:
			off = append(off, gitconfig.Setting{Key: setting.Key, Value: "cat"})
		case section == "filter" && isCommand:
			off = append(off, tameFilter(setting.Key, config.Get(setting.Key))...)
		}
	}
	return off
}

// tameFilter returns the settings that replace one command of a filter. Git LFS stays, and so does a clean filter that
// is a program of the system's.
func tameFilter(key, command string) gitconfig.Config {
	_, filter, name := gitconfig.SplitKey(key)
	if command == "" || gitconfig.IsLFSCommand(name, command) {
		return nil
	}
	if filter == "lfs" {
		return gitconfig.Config{{Key: key, Value: gitconfig.LFSCommand(name)}}
	}

	replacement := ""
	if name == "clean" && isSystemCommand(command) {
		replacement = isolation + command
	}
	return gitconfig.Config{
		{Key: key, Value: replacement},
		{Key: "filter." + filter + ".required", Value: "false"},
	}
}

// isSystemCommand reports a command that names no path but a program in /usr/bin, and in which a shell expands nothing.
func isSystemCommand(command string) bool {
	return regexp.MustCompile(`\A"?(/usr/bin/)?[\w"' %.,:=+-]+\z`).MatchString(command)
}

// WithoutLocalFilters returns r with all the filters turned off that the repository itself defines in config, but for
// Git LFS. It is for a repository that a box could have made.
func (r Repo) WithoutLocalFilters(config gitconfig.Config) Repo {
	var off gitconfig.Config
	for _, setting := range config {
		section, _, name := gitconfig.SplitKey(setting.Key)
		if !setting.Local || section != "filter" {
			continue
		}
		if name != "required" && !gitconfig.IsLFSCommand(name, setting.Value) {
			off = append(off, gitconfig.Setting{Key: setting.Key})
		}
	}
	return r.WithConfig(off)
}
