// Package innerbox has the rules by which a box runs certain programs, such as package managers, in a box of their
// own inside it. The plan writes the rules into the box as JSON, and the packages guest/standin and guest/inner
// follow them there. This package is only data.
package innerbox

import (
	"slices"
	"strings"
)

// These paths exist in a box that has rules for programs.
const (
	// File contains the box's Rules, as JSON.
	File = "/run/boxenv/files/programs.json"
	// ByName is a folder that comes first on PATH. It has a link to boxenv under the name of each program.
	ByName = "/run/boxenv/programs"
	// Interpreters is a folder with a link to boxenv for each program that has an InterpreterVar.
	Interpreters = "/run/boxenv/interpreters"
	// Etc is a folder with the files that replace those of /etc in an inner box.
	Etc = "/run/boxenv/files/inner"
)

// Rules is all that a box knows about its inner boxes.
type Rules struct {
	// Self is the path of boxenv's program in the box.
	Self string
	// Empty is the path of an empty file, which is mounted over the files that are hidden.
	Empty string
	// Programs has each program's rule under each of the program's names.
	Programs map[string]*Program
	// StandIns has an entry for each path over which boxenv is mounted.
	StandIns map[string]StandIn
	// Home is the box's home folder.
	Home string
	// Make lists the folders to create in Home before an inner box starts, so that what it writes there is kept.
	Make []string
	// Private lists patterns of the paths that no inner box sees.
	Private []string
	// Set has the variables that every inner box gets.
	Set map[string]string
}

// Program is the rule for one program.
type Program struct {
	// Name is the program's main name.
	Name string
	// Rule says where the rule comes from, in words for the user.
	Rule string
	// Commands lists the subcommands that get an inner box, with "" for a call that names none. If the list is empty,
	// every call gets one.
	Commands []string
	// Keys names the secret variables that the program keeps.
	Keys []string
	// Withheld names the variables that the program loses.
	Withheld []string
	// Hide lists patterns of the paths that the program does not see, besides Rules.Private.
	Hide []string
	// Ports lists the ports of the box's loopback that the program can reach.
	Ports []uint16
	// InterpreterVar names the variable, if there is one, that makes the program's launcher start boxenv in the place
	// of its interpreter.
	InterpreterVar string
}

// StandIn is a path at which a box finds boxenv in the place of a program.
type StandIn struct {
	// Program is the name under which Rules.Programs has the rule.
	Program string
	// Target is the real file, if the path is a link to it.
	Target string
	// Copy is a second path of the real file, if boxenv is mounted over the file itself.
	Copy string
}

// AppliesTo reports whether a call with these arguments gets an inner box. A word after a flag may be the flag's value
// or the subcommand, so both are tried. The rule may therefore apply to more calls than it names.
func (p Program) AppliesTo(args []string) bool {
	if len(p.Commands) == 0 {
		return true
	}

	mayBeValue := false
	for _, arg := range args {
		// A word such as cargo's +nightly also comes before the subcommand.
		isFlag := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
		if !isFlag {
			if slices.Contains(p.Commands, arg) {
				return true
			}
			if !mayBeValue {
				return false
			}
		}
		mayBeValue = strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=")
	}
	return slices.Contains(p.Commands, "")
}
