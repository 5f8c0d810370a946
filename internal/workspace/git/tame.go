package git

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// apart runs a program of the system's where neither its folder nor a variable leads to the project.
const apart = `cd / && exec /usr/bin/env -i PATH=/usr/bin:/bin HOME="$HOME" `

// taming returns the settings that turn off c's hooks and filters. Git LFS stays, and a clean filter that can run apart does.
func taming(c gitconfig.Config) (off gitconfig.Config) {
	set := func(key, value string) { off = append(off, gitconfig.Setting{Key: key, Value: value}) }
	for _, setting := range c {
		switch section, name, key := gitconfig.SplitKey(setting.Key); {
		case section == "hook" && key == "event": // core.hooksPath leaves these on, and git 2.54 knows them only by name.
			set("hook."+name+".enabled", "false")
		case section == "lfs" && strings.HasPrefix(name, "extension.") && gitconfig.LfsFilter[key] != "":
			set(setting.Key, "cat")
		case section != "filter", gitconfig.LfsFilter[key] == "", gitconfig.IsLFSCommand(key, c.Get(setting.Key)), c.Get(setting.Key) == "":
		case name == "lfs":
			set(setting.Key, gitconfig.LfsFilter[key])
		default:
			command := ""
			if own := c.Get(setting.Key); key == "clean" && regexp.MustCompile(`\A"?(/usr/bin/)?[\w"' %.,:=+-]+\z`).MatchString(own) {
				command = apart + own
			}
			set(setting.Key, command)
			set("filter."+name+".required", "false")
		}
	}
	return off
}

// TamedBy returns r with taming, given its config. What r has turned off already stays off.
func (r Repo) TamedBy(c gitconfig.Config) Repo {
	off := taming(c)
	if len(r.Program.Args) > 0 { // In a draft's box a filter can do no harm.
		off = slices.DeleteFunc(off, func(s gitconfig.Setting) bool { return strings.HasPrefix(s.Key, "filter.") })
	}
	r.overrides, r.isTame = slices.Concat(off, r.overrides), true
	return r
}

func (r Repo) tamed(ctx context.Context) (Repo, error) {
	if r.isTame {
		return r, nil
	}
	config, err := r.Config(ctx)
	return r.TamedBy(config), err
}

// WithoutLocalFilters returns r with all the filters that its own config defines turned off, but for Git LFS.
func (r Repo) WithoutLocalFilters(c gitconfig.Config) Repo {
	var off gitconfig.Config
	for _, setting := range c {
		section, _, name := gitconfig.SplitKey(setting.Key)
		if setting.Local && section == "filter" && name != "required" && !gitconfig.IsLFSCommand(name, setting.Value) {
			off = append(off, gitconfig.Setting{Key: setting.Key})
		}
	}
	return r.WithConfig(off)
}
