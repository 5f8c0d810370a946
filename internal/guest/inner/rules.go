// Package inner runs a program of a box, and all that it starts, in a box of its own inside that one.
// boxenv stands in for the program, and does this when it is started in its place.
package inner

import (
	"slices"
	"strings"

	"boxenv/internal/base/plain"
)

// Paths in a box that has rules for programs.
const (
	// File holds its Rules, as JSON.
	File = "/run/boxenv/files/programs.json"
	// ByName is first on PATH, with a link to boxenv for each program.
	ByName = "/run/boxenv/programs"
	// Interpreters has a link to boxenv for each program that has an InterpreterVar.
	Interpreters = "/run/boxenv/interpreters"
	// Etc has the files that replace those of /etc.
	Etc = "/run/boxenv/files/inner"
)

// CallKind is the one call that an inner box can make to the host: to have the network of another inside it served.
const CallKind = "program"

// Rules is all that a box knows of its programs.
type Rules struct {
	Self     string
	Empty    string              // a file
	Programs map[string]*Program // by each of their names
	StandIns map[string]StandIn  // by the paths over which boxenv is mounted
	Home     string
	Make     []string          // folders in that
	Private  []string          // patterns of paths
	Set      map[string]string // variables
}

// Program is one rule.
type Program struct {
	Name, Rule     string
	Commands       []string // if there are any, the others run as they are
	Keys, Withheld []string // variables
	Hide           []string // patterns of paths
	Ports          []uint16 // of the box's loopback
	InterpreterVar string
}

// StandIn is a path at which a box finds boxenv in the place of a program.
type StandIn struct {
	Program string
	Target  string // the real file, if the path is a link
	Copy    string // where else it is, if not
}

// Covers reports whether the rule is for these arguments. Any word after a flag may be its value or the command, so it may cover too much.
func (p Program) Covers(args []string) bool {
	afterFlag := false
	for _, arg := range args {
		isFlag := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
		if !isFlag && slices.Contains(p.Commands, arg) {
			return true
		} else if !isFlag && !afterFlag {
			return len(p.Commands) == 0
		}
		afterFlag = strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=")
	}
	return len(p.Commands) == 0 || slices.Contains(p.Commands, "")
}

// minSecret is the length from which a value is looked for in other variables.
const minSecret = 8

// Environment returns the variables that the program keeps.
func (p Program) Environment(all []string) []string {
	var secrets []string
	for _, entry := range all {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(p.Withheld, name) && len(value) >= minSecret && !plain.Is(name, value) {
			secrets = append(secrets, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !slices.Contains(p.Keys, name) && (slices.Contains(p.Withheld, name) || plain.NamesASecret(name, value) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) }))
	})
}
