package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/policy"
)

// This file finds the hooks, servers and files that an agent's settings and arguments name. The profile's Uses say
// where in the settings those are.

// follower follows one Need to the paths that it names. It is passed by value, so that each file on the way can add
// itself to the Need. Its paths are spelled as in the box.
type follower struct {
	*Setup
	values values

	need Need
	// isServer reports that the need is an MCP server, which may load an env file by itself.
	isServer bool
	// seen has the paths that have been followed for this need, since files may name each other.
	seen map[string]bool
}

// ProposeUses proposes to the plan all that the agent's hooks, servers, plugins and instructions need.
func (s *Setup) ProposeUses() {
	for _, use := range s.Profile.Uses {
		if len(use.At) == 0 {
			s.followSources(use)
		} else {
			s.followSettings(use)
		}
	}
}

// newFollower starts on one entry of a use. name is the entry's name in the settings, if it has one.
func (s *Setup) newFollower(use policy.Use, name string) follower {
	return follower{
		Setup:  s,
		values: values{setup: s, settings: s.settings},
		need: Need{
			What:   strings.TrimSpace(fmt.Sprintf("%s's %s %s", s.Profile.Name, use.What, name)),
			Guards: slices.Contains(use.Guards, name),
		},
		seen: map[string]bool{},
	}
}

// followSources is for a use whose files, or the values of whose flags, are themselves what the agent needs.
func (s *Setup) followSources(use policy.Use) {
	for _, from := range s.sources(use.In) {
		f := s.newFollower(use, "")
		f.need.NamedIn = from.path
		f.need.Typed = from.typed
		f.follow(use.As, from.path)
	}
}

// followSettings is for a use that is named at certain places in settings.
func (s *Setup) followSettings(use policy.Use) {
	settings := s.settings
	if use.In != nil {
		settings = s.readLayers(use.In)
	}

	field, wanted, isConditional := strings.Cut(use.If, "=")
	for _, one := range settings {
		if isConditional && one.table[field] != wanted {
			continue
		}
		for _, at := range use.At {
			for _, found := range entriesAt(one.table, strings.Split(at, "."), "") {
				f := s.newFollower(use, found.name)
				f.need.NamedIn = one.path
				f.need.Chain = one.files
				f.follow(use.As, found.value)
			}
		}
	}
}

// entry is a value in an agent's settings. Its shape is the agent's business.
type entry struct {
	// name is the last key that a * has stood for on the way to the value.
	name  string
	value any
}

// entriesAt returns the values at a path, in which * stands for each item of a list or a table. It passes over what is
// turned off. name is the last key that a * has stood for so far.
func entriesAt(value any, path []string, name string) []entry {
	table, _ := value.(policy.Table)
	if value == nil || table["enabled"] == false || table["disabled"] == true {
		return nil
	}
	if len(path) == 0 {
		return []entry{{name: name, value: value}}
	}
	if path[0] != "*" {
		return entriesAt(table[path[0]], path[1:], name)
	}

	var found []entry
	list, _ := value.([]any)
	for _, item := range list {
		found = append(found, entriesAt(item, path[1:], name)...)
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		found = append(found, entriesAt(table[key], path[1:], key)...)
	}
	return found
}

// texts returns a value that is a string, or else all the strings in a list or a table.
func texts(value any) []string {
	if one, ok := value.(string); ok {
		return []string{one}
	}
	var all []string
	for _, item := range entriesAt(value, []string{"*"}, "") {
		all = append(all, texts(item.value)...)
	}
	return all
}

// follow deals with one value according to what the profile says it is.
func (f follower) follow(kind policy.UseKind, value any) {
	word, _ := value.(string)

	// A relative path in a file starts at that file.
	base := f.Host.Dir
	if f.need.NamedIn != "" && !f.need.Typed {
		base = filepath.Dir(f.need.NamedIn)
	}

	switch kind {
	case policy.UseCommand:
		f.command(value)
	case policy.UseServer:
		f.isServer = true
		f.command(value)
	case policy.UseText:
		f.instructions(f.locate(base, word))
	case policy.UsePath:
		f.propose(ShowTree, f.locate(base, word))
	case policy.UseOutside:
		f.leaveOut(f.locate(f.Host.Dir, word), "a setting alone opens no folder to a box")
	case policy.UseVariable:
		f.variable(word)
	case policy.UseLogin:
		f.Box.Say(Finding{
			Fact: fmt.Sprintf("%s's login to the MCP server %s stays outside the box", f.Profile.Name, word),
			Fix:  "log in to that server once in this project's box",
		})
	}
}

// propose asks the plan for a path, and returns its answer.
func (f follower) propose(kind ProposalKind, path string) bool {
	return f.Box.Propose(Proposal{Need: f.need, Kind: kind, Path: path})
}

// leaveOut has the user told why a path does not come, unless the box has it anyway.
func (f follower) leaveOut(path, why string) {
	f.Box.Propose(Proposal{Need: f.need, Kind: LeaveOut, Path: path, Why: why})
}

// inspect finds the host's file for a path.
func (f follower) inspect(path string) (File, bool) {
	return f.Box.Inspect(f.need, path)
}

// isTrusted reports that no box can have chosen the paths that are being followed.
func (f follower) isTrusted() bool {
	return f.Box.IsTrusted(f.need.Chain)
}

// firstVisit reports whether a path is new to this need, and notes it.
func (f follower) firstVisit(path string) bool {
	seen := f.seen[path]
	f.seen[path] = true
	return !seen
}

// inside returns the follower for the paths that a file names.
func (f follower) inside(path string, file File) follower {
	f.need.NamedIn = path
	f.need.Typed = false
	f.need.Chain = append(slices.Clip(f.need.Chain), file.Resolved)
	return f
}

// locate turns a word, which may be relative to dir or to the home, into a path of the box's.
func (f follower) locate(dir, word string) string {
	if word == "~" || strings.HasPrefix(word, "~/") {
		word = f.Host.SpelledHome + word[1:]
	}
	if rest, inHome := strings.CutPrefix(word, filepath.Clean(f.Host.SpelledHome)+"/"); inHome {
		word = f.Host.Home + "/" + rest
	}
	return absolute(dir, word)
}

// variable returns a variable's value in the box, and tells the user if only the host has one.
func (f follower) variable(name string) string {
	_, inBox := f.Box.Variable(name)
	_, inSettings := f.values.fromSettings(name)
	if f.Host.Env[name] == "" || inBox || inSettings {
		return f.values.get(name)
	}

	// Passing the variable is not advised if a box could have named it, since it could name any of the user's.
	fix := keysFix(name)
	if f.isTrusted() {
		fix += "; or if it is no secret, " + policy.Command("env.pass", name) + " passes it"
	}
	f.Box.Say(Finding{
		Fact:   fmt.Sprintf("%s uses $%s, which stays outside the box", f.need.What, name),
		Fix:    fix,
		Repeat: f.need.Guards,
	})
	return f.values.get(name)
}

// substitute replaces $NAME, ${NAME} and ${NAME:-DEFAULT}, as agents do in the settings of a server.
func (f follower) substitute(word string) string {
	return os.Expand(word, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		return cmp.Or(f.variable(name), fallback)
	})
}

// KeylessServers returns a finding for each document whose MCP servers do not get the project's keys. It is for a
// shared home, where boxenv does not add the keys to the servers' settings.
func (s *Setup) KeylessServers() []Finding {
	var findings []Finding
	for _, document := range s.Profile.Documents {
		if _, hasServers := s.settings.get(document.Servers.At); !hasServers {
			continue
		}
		field := cmp.Or(document.Servers.List, "env")
		file := s.Box.PathRule(filepath.Join(s.Folder.OnHost, document.File))
		findings = append(findings, Finding{
			Fact: fmt.Sprintf(`with home = "shared", %s's MCP servers get only the keys that your settings pass on`,
				s.Profile.Name),
			Fix: fmt.Sprintf("name the keys that a server needs in its %s, in %s", field, file),
		})
	}
	return findings
}
