package git

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file keeps boxenv's own git from running what a config names. Even the user's filter may be a script of the
// project's, or load a module from the folder that it runs in, and a box can write those.

// lfsFilter is the filter of Git LFS, which names no file of the project.
var lfsFilter = map[string]string{"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f", "process": "git-lfs filter-process"}

func isLFSCommand(key, command string) bool {
	return lfsFilter[key] != "" && strings.Replace(command, " --skip", "", 1) == lfsFilter[key]
}

// apart runs a program of the system's where neither its folder nor a variable leads to the project.
const apart = `cd / && exec /usr/bin/env -i PATH=/usr/bin:/bin HOME="$HOME" `

// taming returns the settings that turn off c's hooks and filters. Git LFS stays, and a clean filter that can run apart does.
func (c Config) taming() (off Config) {
	set := func(key, value string) { off = append(off, Setting{Key: key, Value: value}) }
	for _, setting := range c {
		switch section, name, key := splitKey(setting.Key); {
		case section == "hook" && key == "event": // core.hooksPath leaves these on, and git 2.54 knows them only by name.
			set("hook."+name+".enabled", "false")
		case section == "lfs" && strings.HasPrefix(name, "extension.") && lfsFilter[key] != "":
			set(setting.Key, "cat")
		case section != "filter", lfsFilter[key] == "", isLFSCommand(key, c.Get(setting.Key)), c.Get(setting.Key) == "":
		case name == "lfs":
			set(setting.Key, lfsFilter[key])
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

// tamedBy returns r with taming, given its config. What r has turned off already stays off.
func (r Repo) tamedBy(c Config) Repo {
	off := c.taming()
	if len(r.program.Args) > 0 { // In a draft's box a filter can do no harm.
		off = slices.DeleteFunc(off, func(s Setting) bool { return strings.HasPrefix(s.Key, "filter.") })
	}
	r.overrides, r.isTame = slices.Concat(off, r.overrides), true
	return r
}

func (r Repo) tamed(ctx context.Context) (Repo, error) {
	if r.isTame {
		return r, nil
	}
	config, err := r.Config(ctx)
	return r.tamedBy(config), err
}

// withoutLocalFilters returns r with all the filters that its own config defines turned off, but for Git LFS.
func (r Repo) withoutLocalFilters(c Config) Repo {
	var off Config
	for _, setting := range c {
		section, _, name := splitKey(setting.Key)
		if setting.Local && section == "filter" && name != "required" && !isLFSCommand(name, setting.Value) {
			off = append(off, Setting{Key: setting.Key})
		}
	}
	return r.withConfig(off)
}

// filtered returns pathspecs for the files that have a filter other than Git LFS.
func (c Config) filtered() (specs []string) {
	for _, setting := range c {
		if section, filter, _ := splitKey(setting.Key); section == "filter" && filter != "lfs" {
			specs = append(specs, ":(attr:filter="+filter+")")
		}
	}
	return specs
}

// dropUntouched takes back the changes that git saw only for want of a filter. It compares the content of a file that
// was written in the same second as the index, but the index has that file's times to the nanosecond.
func (r Repo) dropUntouched(ctx context.Context, f *Facts) error {
	specs := f.Config.filtered()
	if len(specs) == 0 || !slices.ContainsFunc(f.Changes, func(c Change) bool { return c.Kind == Modified }) {
		return nil
	}
	out, err := r.output(ctx, "", append([]string{"ls-files", "-z", "--debug", "--"}, specs...)...)
	untouched := map[string]bool{}
	entry := regexp.MustCompile(`([^\x00]+)\x00  ctime: (\d+:\d+)\n.*\n.*\n.*\n  size: (\d+)\t.*\n`)
	for _, match := range entry.FindAllStringSubmatch(out, -1) {
		now := hostfs.StampOf(filepath.Join(r.Root, match[1]))
		untouched[match[1]] = now.Changed != 0 && match[2] == fmt.Sprint(now.Changed/1e9, ":", now.Changed%1e9) && match[3] == fmt.Sprint(now.Size)
	}
	f.Changes = slices.DeleteFunc(f.Changes, func(c Change) bool { return c.Kind == Modified && untouched[c.Path] })
	f.Unsure = slices.ContainsFunc(f.Changes, func(c Change) bool { _, filtered := untouched[c.Path]; return filtered && c.Kind == Modified })
	return err
}
