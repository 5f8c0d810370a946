package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/envfile"
)

// Settings says where a project's own settings are. Its zero value is for a box of boxenv's own, which gets none.
type EnvSources struct {
	Wanted  bool
	Exports []string        // the variables that the project's .envrc has set
	Unknown error           // why those cannot be told
	Loaded  map[string]bool // the files from which it takes them, and whether each is a script
	// Earlier has the files that earlier runs covered. A box cannot bring one into sight by having git track it or ignore its folder.
	Earlier []string
}

// MaxEnvFiles bounds the mounts that a box can have the host make.
const MaxEnvFiles = 500

const coverRule = "an untracked settings file, of which a box sees only the plain lines"

// EnvFile is a settings file, and what a box sees in its place. That is read-only, so no edit can lose a withheld line.
type EnvFile struct {
	envfile.View

	Path     string // canonical
	IsScript bool
}

// EnvFilter decides about settings files, at the launch and for those that appear later.
type EnvFilter struct {
	envfile.Area

	setting Inputs
	run     Run
}

// target returns the file behind a settings file's path, unless a box may see all of it.
func (c EnvFilter) target(path string) (EnvFile, bool) {
	found, err := c.Tree.Resolve(path)
	if err != nil || found.Info.IsDir() {
		return EnvFile{}, false
	}
	// A tracked link may lead to an untracked file.
	tracked, unchanged := c.Tracked(found.Path)
	if tracked && (unchanged || !slices.Contains(c.run.EnvSources.Earlier, found.Path)) || c.shown(path, found.Path) {
		return EnvFile{}, false
	}
	return EnvFile{Path: found.Path, IsScript: envfile.IsScript(path) || c.run.EnvSources.Loaded[path]}, true
}

// shown follows no link in the project to another settings file, since a box could have made that link.
func (c EnvFilter) shown(path, target string) bool {
	c.setting.Host.Tree = c.Tree
	return slices.ContainsFunc(c.setting.Policy.Show, func(rule policy.Rule) bool {
		return slices.ContainsFunc(c.setting.expand(c.Root, rule.Value), func(named string) bool {
			found, _ := c.Tree.Resolve(named)
			led := slices.ContainsFunc(found.Links, func(l hostfs.Link) bool { return hostfs.Within(l.Path, c.Root) })
			return found.Path == target && (!led || named == path && !envfile.IsNamed(target))
		})
	})
}

// Read fills in a cover's view.
func (c EnvFilter) Read(cover EnvFile) EnvFile {
	if cover.View = envfile.Read(c.Tree, cover.Path, cover.IsScript, c.run.Keys); c.setting.Policy.NoSettings {
		cover.View = envfile.View{Secret: cover.Secret || !cover.IsScript && len(cover.Data) > 0}
	}
	return cover
}

// NewEnvFile returns the cover for a file that has appeared during a run. One without a secret needs none, so a box can write it.
func (p Plan) NewEnvFile(path string) (EnvFile, bool) {
	c := p.EnvFilter
	cover, ok := c.target(path)
	if access, _ := p.Access(cover.Path); !ok || access == Hidden || access == Absent || c.run.Draft != nil && c.run.Draft.Shadows(cover.Path) {
		return cover, false
	}
	if mount := enclosing(p.Mounts, cover.Path); mount.explicit && mount.Path == cover.Path {
		return cover, false
	}
	cover = c.Read(cover)
	return cover, cover.Secret
}

// Gap names what a cover withholds and the project has no key for. others are the names that are dealt with elsewhere.
func (c EnvFilter) Gap(cover EnvFile, others []string) (Gap, bool) {
	name := c.setting.Project.Relative(cover.Path)
	show := policy.Command("files.show", c.setting.PathRule(cover.Path)) + " shows all of it"
	if cover.Problem != "" {
		return Gap{Fact: name + " appears empty in a box: " + cover.Problem, Fix: show}, !strings.HasPrefix(filepath.Ext(name), ".sw") // vim's
	}
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(cover.Withheld))), func(name string) bool {
		return slices.Contains(c.run.Keys, name) || slices.Contains(others, name)
	})
	if len(cover.Nameless) > 0 {
		names = append(names, fmt.Sprintf("what is not NAME=value, from line %d", cover.Nameless[0]))
	}
	command := c.setting.importCommand(cover.Path)
	if cover.IsScript && filepath.Base(name) == envrcfile.Name {
		command = "direnv exec " + c.setting.argument(filepath.Dir(cover.Path)) + " " + command
	}
	return Gap{Fact: "withheld from " + name + ": " + strings.Join(names, ", "), Fix: "`" + command + "` makes them keys, or " + show}, len(names) > 0
}

func (s Inputs) importCommand(path string) string { return "boxenv keys import " + s.argument(path) }

// argument spells a path for the user's shell.
func (s Inputs) argument(path string) string {
	if path, _ = filepath.Rel(s.Host.Dir, path); strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellescape.Quote(path)
}

// hideEnvFiles comes after the user's own hides, which leave nothing to see.
func (b *builder) hideEnvFiles() {
	c := EnvFilter{envfile.Area{Tree: b.Host.Tree, Root: b.Project.Root, Git: b.Git, Rebuilt: b.Policy.Profiles.System.Rebuilt}, b.Inputs, b.Run}
	for _, path := range b.findEnvFiles(c) {
		cover, ok := c.target(path)
		if !ok || slices.ContainsFunc(b.plan.EnvFiles, func(other EnvFile) bool { return other.Path == cover.Path }) {
			continue
		}
		if around := enclosing(b.mounts, cover.Path); !around.showsHost() && !around.drafted {
			b.gap(Gap{
				Fact: b.Project.Relative(path) + " is a link to " + b.PathRule(cover.Path) + ", which is not in a box",
				Fix:  "a box can make such a link; only if you made it, import that file's keys by its real path",
			})
		} else if cover = c.Read(cover); cover.Secret || !cover.IsScript {
			b.hides, b.plan.EnvFiles = append(b.hides, hide{cover.Path, coverRule, false}), append(b.plan.EnvFiles, cover)
		}
	}
	if len(b.plan.EnvFiles) > MaxEnvFiles {
		b.fail(fmt.Errorf("the project has over %d untracked .env files; have git ignore their folder, or name them with %s",
			MaxEnvFiles, policy.Command("files.show", "PATTERN")))
	}
	b.plan.EnvFilter = c
	b.plan.EnvFilter.Tree = hostfs.Tree{FS: c.Tree.FS}
}

func (b *builder) findEnvFiles(c EnvFilter) []string {
	if !b.EnvSources.Wanted {
		return append(slices.DeleteFunc(b.expand(c.Root, ".env", ".env.*"), func(path string) bool { return !envfile.IsNamed(path) }), b.EnvSources.Earlier...)
	}
	paths, whole := c.Find()
	if !whole {
		b.gap(Gap{
			Fact: "the project has too many untracked folders to search, so a box can read a .env file that lies deep in them",
			Fix:  "commit them, or have git ignore them", Repeat: true,
		})
	}
	for _, path := range slices.Sorted(maps.Keys(b.EnvSources.Loaded)) {
		// One in an ignored folder is a tool's own, such as .venv/bin/activate.
		if slices.Contains(b.Git.Ignored, b.Project.Relative(path)) {
			paths = append(paths, path)
		}
	}
	return append(paths, b.EnvSources.Earlier...)
}

// fillCovers gives the covers that have become mounts their content, and names what they withhold.
func (b *builder) fillCovers() {
	p := &b.plan
	p.EnvFiles = slices.DeleteFunc(p.EnvFiles, func(cover EnvFile) bool {
		for _, mounts := range [][]Mount{p.Mounts, p.InFilter} {
			if at := slices.IndexFunc(mounts, func(m Mount) bool { return m.Path == cover.Path && m.Rule == coverRule }); at >= 0 {
				mounts[at].Data = cover.Data
				return false
			}
		}
		return true
	})
	var partly []string
	for _, cover := range p.EnvFiles {
		var others []string
		if cover.IsScript { // Only running it gives their values.
			others = b.EnvSources.Exports
		}
		if gap, ok := p.EnvFilter.Gap(cover, others); ok {
			b.gap(gap)
		}
		if name := b.Project.Relative(cover.Path); cover.Secret && len(cover.Data) == 0 {
			p.Hidden = append(p.Hidden, name)
		} else if cover.Secret {
			partly = append(partly, name)
		}
	}
	if len(partly) == 1 {
		p.Hidden = append(p.Hidden, "part of "+partly[0])
	} else if len(partly) > 1 {
		p.Hidden = append(p.Hidden, fmt.Sprintf("parts of %d settings files", len(partly)))
	}
}

// IsEnvFile reports the mount of a EnvFile.
func (m Mount) IsEnvFile() bool { return m.Rule == coverRule }
