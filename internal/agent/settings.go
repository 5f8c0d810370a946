package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

// This file reads an agent's settings as the agent would. They may contain secrets, so only paths, names and addresses
// from them leave this package.

// maxSettings bounds the size of a settings file. Claude Code's grows with each project that it has seen.
const maxSettings = 64 << 20

// source is a place from which an agent takes settings or instructions: a file, or the value of a flag.
type source struct {
	// path is the file, as a box spells it. For a flag, it is the value taken as a path.
	path string
	// typed reports the value of a flag, which the user has typed.
	typed bool
	// value is that value as it was typed.
	value string
}

// layer is the settings from one source.
type layer struct {
	// path is the file, as a box spells it. It is empty if the settings are the text of an argument.
	path string
	// files has the host's file for path, if there is one.
	files []hostfs.Resolved
	// trusted reports that no box can have written these settings.
	trusted bool
	// table has the settings themselves.
	table policy.Table
}

// layers are in order, the weakest first.
type layers []layer

// trusted returns the layers that no box can have written.
func (l layers) trusted() layers {
	return slices.DeleteFunc(slices.Clone(l), func(one layer) bool { return !one.trusted })
}

// files returns the files that the layers have come from.
func (l layers) files() []hostfs.Resolved {
	var files []hostfs.Resolved
	for _, one := range l {
		files = append(files, one.files...)
	}
	return files
}

// get returns the strongest layer's value at a dotted path.
func (l layers) get(path string) (string, bool) {
	for _, one := range slices.Backward(l) {
		if value := policy.Lookup(one.table, path); value != nil {
			return fmt.Sprint(value), true
		}
	}
	return "", false
}

// ReadSettings reads the agent's main settings, from its files and its arguments. Until then, it has none.
func (s *Setup) ReadSettings() {
	s.settings = s.readLayers(s.Profile.Settings)
}

// readLayers reads the sources that a list like policy.Agent.Settings names. It takes what it can from one that is
// malformed, and leaves the complaint to the agent.
func (s *Setup) readLayers(specs []string) layers {
	var all layers
	for _, from := range s.sources(specs) {
		one := s.readLayer(from)
		s.dropOtherProjects(one.table)
		all = append(all, one)
	}
	return all
}

// readLayer reads a source's file. If there is no such file, a flag's value may be the settings themselves.
func (s *Setup) readLayer(from source) layer {
	hostPath := s.Folder.HostPath(from.path)
	if s.Box.Copyable(hostPath) == "" {
		return layer{trusted: true, table: inlineTable(from.value)}
	}

	// Copyable has just resolved the path. The error of decoding may quote a secret.
	file, _ := s.Host.Tree.Resolve(hostPath)
	table, _ := policy.DecodeTable(hostPath, s.Host.head(file.Path, maxSettings))
	files := []hostfs.Resolved{file}
	return layer{path: from.path, files: files, trusted: s.Box.IsTrusted(files), table: table}
}

// dropOtherProjects deletes the settings that a file has for other projects, such as their servers.
func (s *Setup) dropOtherProjects(table policy.Table) {
	projects, _ := table["projects"].(policy.Table)
	for path := range projects {
		if !slices.Contains(s.Projects, path) {
			delete(projects, path)
		}
	}
}

// inlineTable reads an argument that is JSON, or KEY=VALUE with a value that is TOML or else plain text.
func inlineTable(argument string) policy.Table {
	if table, err := policy.DecodeTable(".json", []byte(argument)); err == nil {
		return table
	}

	table, err := policy.DecodeTable(".toml", []byte(argument))
	key, value, isPair := strings.Cut(argument, "=")
	if err == nil || !isPair {
		return table
	}

	// An argument that is none of these gives no settings.
	quoted := key + "=" + strconv.Quote(strings.TrimSpace(value))
	table, _ = policy.DecodeTable(".toml", []byte(quoted))
	return table
}

// sources finds what a list like policy.Agent.Settings names.
func (s *Setup) sources(specs []string) []source {
	var found []source
	for _, spec := range specs {
		if strings.HasPrefix(spec, "-") {
			found = append(found, s.flagSources(strings.Fields(spec))...)
			continue
		}
		for _, path := range s.filesFor(spec) {
			found = append(found, source{path: path})
		}
	}
	return found
}

// filesFor returns the files that a pattern names, as a box spells them. The pattern starts at the project if it
// begins with "./", and otherwise at the agent's folder.
func (s *Setup) filesFor(spec string) []string {
	var paths []string
	if pattern, inProject := strings.CutPrefix(spec, "./"); inProject {
		for _, dir := range slices.Compact([]string{s.Host.Root, s.Host.Dir}) {
			paths = append(paths, s.Box.Expand(dir, pattern)...)
		}
		return paths
	}

	at := slices.IndexFunc(s.Profile.Documents, func(d policy.Document) bool { return d.File == spec })
	if at >= 0 && s.Profile.Documents[at].BesideDir {
		return []string{s.Folder.BoxPath(s.DocumentPath(s.Profile.Documents[at]))}
	}

	for _, path := range s.Box.Expand(s.Folder.OnHost, spec) {
		paths = append(paths, s.Folder.BoxPath(path))
	}
	return paths
}

// DocumentPath returns where one of the agent's documents is on the host.
func (s *Setup) DocumentPath(document policy.Document) string {
	if s.Folder.IsBeside(document) {
		return filepath.Join(s.Host.Home, document.File)
	}
	return filepath.Join(s.Folder.OnHost, document.File)
}

// flagSources returns what the command line gives to the flags in spec. If the last word of spec contains {}, a value
// is a name, and that word is the name of its file in the agent's folder.
func (s *Setup) flagSources(spec []string) []source {
	if !s.Running {
		return nil
	}

	var found []source
	template := spec[len(spec)-1]
	for _, value := range flagValues(s.Args, spec) {
		path := absolute(s.Host.Dir, value)
		if strings.Contains(template, "{}") {
			file := strings.Replace(template, "{}", value, 1)
			path = s.Folder.BoxPath(filepath.Join(s.Folder.OnHost, file))
		}
		found = append(found, source{path: path, typed: true, value: value})
	}
	return found
}

// flagValues returns what args give to the flags in spec. If spec has the word "...", a flag takes every argument up
// to the next flag. If it has the word ",", each value is a list.
func flagValues(args, spec []string) []string {
	var values []string
	takesSeveral := slices.Contains(spec, "...")
	expectsValue := false
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if !strings.HasPrefix(arg, "-") {
			if expectsValue {
				values = append(values, arg)
				expectsValue = takesSeveral
			}
			continue
		}

		expectsValue = false
		name, value, isJoined := strings.Cut(arg, "=")
		switch {
		case slices.Contains(spec, name) && isJoined:
			values = append(values, value)
		case slices.Contains(spec, name):
			expectsValue = true
		case len(arg) > 2 && slices.Contains(spec, arg[:2]):
			// A short flag may have its value right behind it, as in -cKEY=VALUE.
			values = append(values, arg[2:])
		}
	}

	if !slices.Contains(spec, ",") {
		return values
	}
	var items []string
	for _, list := range values {
		items = append(items, strings.Split(list, ",")...)
	}
	return items
}

// SayIgnoredPolicy names each administrator's file that the agent follows on the host, and not in a box.
func (s *Setup) SayIgnoredPolicy() {
	for _, path := range s.Box.Expand("/", s.Profile.RootOnly...) {
		s.Box.Say(Finding{
			Fact: fmt.Sprintf("%s does not follow the administrator's %s in a box, where root owns no file",
				s.Profile.Name, path),
			Fix:    "put what you need of it into your own settings in " + s.Box.PathRule(s.Folder.OnHost),
			Repeat: true,
		})
	}
}
