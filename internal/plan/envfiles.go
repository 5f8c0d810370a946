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

// This file keeps the secrets in a project's untracked env files from a box, which sees only their plain lines.

// MaxEnvFiles bounds the mounts that a box can have the host make.
const MaxEnvFiles = 500

// EnvSources says where a project's own variables come from. Its zero value is for a box that boxenv makes for its own
// purposes. Such a box gets none of them, and only the root of the project is searched for env files.
type EnvSources struct {
	// Wanted says that the box gets the project's plain variables.
	Wanted bool
	// Exports names the variables that the project's .envrc has set.
	Exports []string
	// Unknown is why those cannot be told, if they cannot.
	Unknown error
	// Loaded has the files from which .envrc takes them, each with whether it is a script.
	Loaded map[string]bool
	// Earlier lists the env files that earlier runs have filtered. They stay filtered, so that a box cannot bring one
	// into sight by having git track it or ignore its folder.
	Earlier []string
}

// EnvFile is an env file, and what a box sees in its place. That is read-only, so no edit can lose a withheld line.
type EnvFile struct {
	envfile.View

	// Path is canonical.
	Path string
	// IsScript reports a file that a shell runs, such as .envrc.local.
	IsScript bool
}

// EnvFilter decides about env files, at the launch and for those that change or appear later.
type EnvFilter struct {
	envfile.Area

	// in has only those of the host's values that locate a path, if the filter is a Plan's.
	in      Inputs
	sources EnvSources
	keys    []string
	draft   Draft
}

// envFilter returns a filter that sees the host through the given inputs.
func (b *builder) envFilter(in Inputs) EnvFilter {
	rebuilt := b.Policy.Profiles.System.Rebuilt
	area := envfile.Area{Tree: in.Host.Tree, Root: b.Project.Root, Git: b.run.Git, Rebuilt: rebuilt}
	return EnvFilter{Area: area, in: in, sources: b.run.EnvSources, keys: b.run.Keys, draft: b.run.Draft}
}

// resolve returns the file behind an env file's path, without its view. It reports false if a box may see all of it.
func (f EnvFilter) resolve(path string) (EnvFile, bool) {
	target, err := f.Tree.Resolve(path)
	if err != nil || target.Info.IsDir() {
		return EnvFile{}, false
	}

	// It is the target that git has to track, since a tracked link may lead to an untracked file.
	tracked, unchanged := f.Tracked(target.Path)
	isPublic := tracked && (unchanged || !slices.Contains(f.sources.Earlier, target.Path))
	if isPublic || f.isShown(path, target.Path) {
		return EnvFile{}, false
	}
	return EnvFile{Path: target.Path, IsScript: envfile.IsScript(path) || f.sources.Loaded[path]}, true
}

// isShown reports whether files.show names the env file at path, whose canonical path is target. It follows no link
// in the project to another env file, since a box could have made that link.
func (f EnvFilter) isShown(path, target string) bool {
	isInProject := func(link hostfs.Link) bool { return hostfs.Within(link.Path, f.Root) }
	for _, named := range f.in.expand(f.Root, ruleValues(f.in.Policy.Show)...) {
		found, err := f.Tree.Resolve(named)
		if err != nil || found.Path != target {
			continue
		}
		if !slices.ContainsFunc(found.Links, isInProject) {
			return true
		}
		if named == path && !envfile.IsNamed(target) {
			return true
		}
	}
	return false
}

// Read returns an env file with its view as it is now.
func (f EnvFilter) Read(file EnvFile) EnvFile {
	file.View = envfile.Read(f.Tree, file.Path, file.IsScript, f.keys)

	// The user may want boxes to get not even the plain lines. A script without a secret is still shown.
	if f.in.Policy.NoEnvFiles {
		hasPlainLines := !file.IsScript && len(file.Data) > 0
		file.View = envfile.View{Secret: file.Secret || hasPlainLines}
	}
	return file
}

// NewEnvFile returns the env file at a path that has appeared during a run, and reports whether it has to be filtered.
// One without a secret does not, so that a box can write it.
func (p Plan) NewEnvFile(path string) (EnvFile, bool) {
	filter := p.EnvFilter
	file, ok := filter.resolve(path)
	if !ok {
		return file, false
	}

	if access, _ := p.Access(file.Path); access == Hidden || access == Absent {
		return file, false
	}
	if filter.draft != nil && filter.draft.Shadows(file.Path) {
		return file, false
	}
	if mount := enclosing(p.Mounts, file.Path); mount.explicit && mount.Path == file.Path {
		return file, false
	}

	file = filter.Read(file)
	return file, file.Secret
}

// Gap names what is withheld from an env file and is no key of the project's, and reports whether there is any such
// thing. others names the variables that are dealt with elsewhere.
func (f EnvFilter) Gap(file EnvFile, others []string) (Gap, bool) {
	name := f.in.Project.Relative(file.Path)
	showFix := policy.Command("files.show", f.in.PathRule(file.Path)) + " shows all of it"
	if file.Problem != "" {
		isVimSwapFile := strings.HasPrefix(filepath.Ext(name), ".sw")
		return Gap{Fact: name + " appears empty in a box: " + file.Problem, Fix: showFix}, !isVimSwapFile
	}

	withheld := without(file.Withheld, slices.Concat(f.keys, others))
	slices.Sort(withheld)
	withheld = slices.Compact(withheld)
	if len(file.Nameless) > 0 {
		withheld = append(withheld, fmt.Sprintf("what is not NAME=value, from line %d", file.Nameless[0]))
	}

	// The values of an .envrc are known only where direnv has run it.
	command := f.in.importCommand(file.Path)
	if file.IsScript && filepath.Base(name) == envrcfile.Name {
		command = "direnv exec " + f.in.shellArgument(filepath.Dir(file.Path)) + " " + command
	}
	gap := Gap{
		Fact: "withheld from " + name + ": " + strings.Join(withheld, ", "),
		Fix:  "`" + command + "` makes them keys, or " + showFix,
	}
	return gap, len(withheld) > 0
}

// importCommand returns the command that makes keys of the secrets in a file.
func (in Inputs) importCommand(path string) string {
	return "boxenv keys import " + in.shellArgument(path)
}

// shellArgument spells an absolute path for the user's shell in the working directory.
func (in Inputs) shellArgument(path string) string {
	// Rel cannot fail for two absolute paths.
	relative, _ := filepath.Rel(in.Host.Dir, path)
	if strings.HasPrefix(relative, "-") {
		relative = "./" + relative
	}
	return shellescape.Quote(relative)
}

// hideEnvFiles hides each env file. fillEnvFiles later puts the plain lines into the mounts that come of this. It runs
// after the user's own hides, which leave nothing to see.
func (b *builder) hideEnvFiles() {
	filter := b.envFilter(b.Inputs)
	for _, path := range b.findEnvFiles(filter) {
		b.hideEnvFile(filter, path)
	}
	if len(b.plan.EnvFiles) > MaxEnvFiles {
		b.fail(fmt.Errorf(
			"the project has over %d untracked .env files; have git ignore their folder, or name them with %s",
			MaxEnvFiles, policy.Command("files.show", "PATTERN")))
	}

	// During the run, the filter has to see the host as it is then, and not the builder's snapshot.
	later := b.withOnlyLocators()
	later.Host.Tree = hostfs.Tree{FS: b.Host.Tree.FS}
	b.plan.EnvFilter = b.envFilter(later)
}

func (b *builder) hideEnvFile(filter EnvFilter, path string) {
	file, ok := filter.resolve(path)
	if !ok || slices.ContainsFunc(b.plan.EnvFiles, func(other EnvFile) bool { return other.Path == file.Path }) {
		return
	}

	if !b.mountAt(file.Path).showsHostOrDraft() {
		b.addGap(Gap{
			Fact: b.Project.Relative(path) + " is a link to " + b.PathRule(file.Path) + ", which is not in a box",
			Fix:  "a box can make such a link; only if you made it, import that file's keys by its real path",
		})
		return
	}

	// A script without a secret is shown as it is. Any other env file is filtered, since it may gain a secret.
	file = filter.Read(file)
	if file.Secret || !file.IsScript {
		b.hide(file.Path, ByEnvFile.Rule())
		b.plan.EnvFiles = append(b.plan.EnvFiles, file)
	}
}

// findEnvFiles returns the paths that may be untracked env files.
func (b *builder) findEnvFiles(filter EnvFilter) []string {
	sources := b.run.EnvSources
	if !sources.Wanted {
		paths := b.expand(b.Project.Root, ".env", ".env.*")
		paths = slices.DeleteFunc(paths, func(path string) bool { return !envfile.IsNamed(path) })
		return append(paths, sources.Earlier...)
	}

	paths, searchedAll := filter.Find()
	if !searchedAll {
		b.addGap(Gap{
			Fact: "the project has too many untracked folders to search, " +
				"so a box can read a .env file that lies deep in them",
			Fix:    "commit them, or have git ignore them",
			Repeat: true,
		})
	}

	// A file of any name counts if .envrc loads it and git ignores it by name. One in an ignored folder is a tool's
	// own, such as .venv/bin/activate.
	for _, path := range slices.Sorted(maps.Keys(sources.Loaded)) {
		if slices.Contains(b.run.Git.Ignored, b.Project.Relative(path)) {
			paths = append(paths, path)
		}
	}
	return append(paths, sources.Earlier...)
}

// fillEnvFiles gives the env files' mounts their plain lines, and names what is withheld. An env file has no mount of
// its own if another rule hides it or grants it, and it is then dropped.
func (b *builder) fillEnvFiles() {
	p := &b.plan
	var mounted []EnvFile
	for _, file := range p.EnvFiles {
		if fillEnvFile(p.Mounts, file) || fillEnvFile(p.InFilter, file) {
			mounted = append(mounted, file)
		}
	}
	p.EnvFiles = mounted

	for _, file := range p.EnvFiles {
		// Only running a script gives its values, so passExports names what that has exported.
		var others []string
		if file.IsScript {
			others = b.run.EnvSources.Exports
		}
		if gap, ok := p.EnvFilter.Gap(file, others); ok {
			b.addGap(gap)
		}
	}
	p.Hidden = b.describeHidden(p.EnvFiles)
}

// fillEnvFile gives an env file's mount its content, and reports whether it is among mounts.
func fillEnvFile(mounts []Mount, file EnvFile) bool {
	at := slices.IndexFunc(mounts, func(m Mount) bool { return m.Path == file.Path && m.IsEnvFile() })
	if at < 0 {
		return false
	}
	mounts[at].Data = file.Data
	return true
}

// describeHidden names the env files that are wholly hidden, and sums up those that are hidden in part.
func (b *builder) describeHidden(files []EnvFile) []string {
	var wholly, partly []string
	for _, file := range files {
		if !file.Secret {
			continue
		}
		name := b.Project.Relative(file.Path)
		if len(file.Data) == 0 {
			wholly = append(wholly, name)
		} else {
			partly = append(partly, name)
		}
	}

	switch len(partly) {
	case 0:
		return wholly
	case 1:
		return append(wholly, "part of "+partly[0])
	default:
		return append(wholly, fmt.Sprintf("parts of %d settings files", len(partly)))
	}
}
