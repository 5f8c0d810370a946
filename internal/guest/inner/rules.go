// Package inner runs a program of a box, and all that it starts, in a box of its own inside that one.
// This is that box's first process, and its rules. It imports little, so that it starts early.
package inner

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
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

// ErrNoRules reports the host, or a box that has none.
var ErrNoRules = errors.New("there are no rules for programs")

// Load reads File.
func Load() (r Rules, _ error) {
	data, err := os.ReadFile(File)
	if err != nil {
		return r, ErrNoRules
	}
	err = json.Unmarshal(data, &r)
	return r, err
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
