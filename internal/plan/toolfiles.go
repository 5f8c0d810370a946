package plan

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/registry"
)

// This file finds the package managers' settings on the host, and chooses where a box gets their copies.

// These are the reasons for not reading a package manager's file.
var (
	errBoxWrites  = errors.New("a box could write it, or a link that leads to it")
	errNotRegular = errors.New("it is not a regular file")
)

// toolSource is a file or a variable with settings of a package manager. It has no content, since that may be secret.
type toolSource struct {
	// tool is the name of the package manager's profile.
	tool string
	// name is for the user, as in ~/.npmrc or $GOPROXY.
	name string
	// variable is the variable's name. It is empty for a file, which the other fields describe.
	variable string

	// file is the profile's entry for the file.
	file registry.File
	// path is where the tool finds the file, and real is where that leads.
	path string
	real hostfs.Resolved
	// err is why the file is not to be read.
	err error
}

func (s toolSource) rule() Rule { return ByToolSettings.For(s.tool) }

// findToolSources returns each tool's files and then its variables. Of a tool's sources, a later one outranks an
// earlier one.
func (b *builder) findToolSources() []toolSource {
	tools := b.Policy.Profiles.Registries
	variables := slices.Sorted(maps.Keys(b.Host.Env))

	var sources []toolSource
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		for _, file := range tools[tool].Files {
			for _, path := range b.toolPaths(file) {
				source := b.inspectToolFile(tool, file, path)
				if !slices.ContainsFunc(sources, source.isSameFile) {
					sources = append(sources, source)
				}
			}
		}
		for _, variable := range variables {
			if tools[tool].Takes(variable) {
				sources = append(sources, toolSource{tool: tool, name: "$" + variable, variable: variable})
			}
		}
	}
	return sources
}

// isSameFile reports two sources that are one file on the host, and have one place in a box.
func (s toolSource) isSameFile(other toolSource) bool {
	return s.real.Path == other.real.Path && s.file.To == other.file.To && s.file.Var == other.file.Var
}

// toolPaths returns the host's files for one entry of a profile. Of the places that the entry lists, the first that
// exists counts.
func (b *builder) toolPaths(file registry.File) []string {
	var paths []string
	base := "/"

	// Such a file lies in a program's own install. Behind a version manager's shims there are several installs, and
	// their files are those that the manager's profile has hidden.
	if file.Beside != "" {
		for _, h := range b.hides {
			if !h.firm && strings.HasSuffix(h.path, "/"+file.From[0]) {
				paths = append(paths, h.path)
			}
		}
		program, ok := b.tools.search.Find(file.Beside)
		if !ok {
			return paths
		}
		base = filepath.Dir(filepath.Dir(b.Host.Tree.Canonical(program)))
	}

	for _, from := range file.From {
		found := b.expand(base, from)
		if len(found) == 0 {
			continue
		}
		if file.Each != "" {
			return b.Host.Tree.Glob(found[0], file.Each)
		}
		return append(paths, found[0])
	}
	return paths
}

// inspectToolFile decides whether a tool's file may be read.
func (b *builder) inspectToolFile(tool string, file registry.File, path string) toolSource {
	source := toolSource{tool: tool, name: path, file: file, path: path}
	if relative, inHome := strings.CutPrefix(path, b.Host.Env["HOME"]+"/"); inHome {
		source.name = "~/" + relative
	}

	source.real, source.err = b.Host.Tree.Resolve(path)
	switch {
	case source.err != nil, source.real.Path == os.DevNull:
		// People point a tool at /dev/null to give it no settings.
	case source.real.Touches(b.untrusted):
		// Through such a file, a box could have any file of the host's read, and any variable filled in.
		source.err = errBoxWrites
	case !source.real.Info.Mode().IsRegular():
		source.err = errNotRegular
	}
	return source
}

// isGranted reports a source that the user's own rules give to a box as it is, so that it needs no copy.
func (b *builder) isGranted(source toolSource) bool {
	if name := source.variable; name != "" {
		_, isSet := b.Policy.Set[name]
		return isSet || slices.Contains(b.run.Keys, name) || text.Matches(ruleValues(b.Policy.Pass), name)
	}

	// A credential file is granted only by its own name, and not with a folder around it.
	path := source.real.Path
	around := b.mountAt(path)
	if hostfs.WithinAny(path, b.secretPaths) {
		return around.explicit && around.Path == path
	}
	if !around.showsHostOrDraft() {
		return false
	}
	return around.explicit || hostfs.WithinAny(path, b.writable) || slices.Contains(b.shown(), path)
}

// pointAtGranted has a tool find a granted file, to which a variable or a link leads on the host.
func (b *builder) pointAtGranted(source toolSource) {
	file := source.file
	if file.Var != "" {
		b.set(file.Var, source.real.Path, source.rule())
		return
	}
	if file.To == "" || file.Each != "" {
		return
	}
	if place := b.placeInHome(file.To); b.inOwnHome(place) {
		b.addLink(place, source.real.Path, source.rule())
	}
}

// placeCopy returns the mount for a file's copy, and adds what leads the tool there. It reports false if a box needs
// no copy.
func (b *builder) placeCopy(source toolSource, made registry.Copy) (Mount, bool) {
	file := source.file
	rule := source.rule()
	mount := Mount{Kind: File, Path: source.real.Path, Data: []byte(made.Content), Mode: privateMode, Rule: rule}

	if file.Var != "" {
		mount.Path = filepath.Join(toolFiles, source.tool, file.Var)
		b.set(file.Var, mount.Path, rule)
		b.addToolFilesFolder(rule)
		return mount, true
	}

	// A file that has no place in the home, such as /etc/pip.conf, keeps its own path.
	place := source.real.Path
	if file.To == "" {
		b.addLinks(source.real.Links, rule)
	} else {
		place = b.placeInHome(file.To)
	}

	// Where the box sees the host's own file, the copy is mounted over it, unless the two are the same.
	if b.readable(place) {
		mount.Kind = HiddenFile
		return mount, made.Edited || b.hides.contain(source.real.Path)
	}
	if made.Content == "" {
		return Mount{}, false
	}

	// The project's home outlasts the run, so it gets only a link, which leads each box to a copy of its own.
	if b.inOwnHome(place) {
		b.addToolFilesFolder(rule)
		b.addLink(place, toolFiles+place, rule)
		mount.Path = toolFiles + place
		if file.To != "" && file.Each != "" {
			mount.Path = filepath.Join(mount.Path, filepath.Base(source.path))
		}
	}
	return mount, true
}

func (b *builder) addToolFilesFolder(rule Rule) {
	b.add(Mount{Kind: Scratch, Path: toolFiles, Rule: rule})
}

// keepOldLinksWritable gives each link that an earlier run has left in the home a folder to lead into. A tool can then
// still save its settings when the host no longer has the file.
func (b *builder) keepOldLinksWritable() {
	rule := ByToolSettingsFolder.Rule()
	for _, tool := range b.Policy.Profiles.Registries {
		for _, file := range tool.Files {
			if file.To == "" {
				continue
			}
			place := b.placeInHome(file.To)
			stored := b.Project.Home() + strings.TrimPrefix(place, b.Project.Dirs.Home)
			if b.Host.Tree.Target(stored) == toolFiles+place {
				b.addToolFilesFolder(rule)
				b.add(Mount{Kind: Folder, Path: filepath.Dir(toolFiles + place), Rule: rule})
			}
		}
	}
}
