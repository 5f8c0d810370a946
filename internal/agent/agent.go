// Package agent knows how coding agents are set up: where their settings are, which provider those choose, and which
// hooks, servers and instructions they name. From that it works out, partly by guessing, what an agent needs in a box.
//
// It grants nothing. It hands its conclusions to the plan as a Payment and as Proposals, and the plan checks each one
// before it mounts a path or passes a variable. A wrong guess about a script therefore costs a missing file or a
// needless warning, and cannot bring in a file that the plan keeps from boxes.
package agent

import (
	"io"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// Setup is one agent as the user has set it up, seen from one run.
type Setup struct {
	// Profile is what boxenv knows of this agent.
	Profile policy.Agent
	// Folder is where the agent keeps its settings and its login.
	Folder Folder
	// Running reports that the agent is the run's command.
	Running bool
	// Args are the command's arguments, which count only if the agent is Running.
	Args []string
	// Expected reports that the agent is the command, or may be typed into the shell that is.
	Expected bool
	// Projects lists the paths under which the agent may file this project.
	Projects []string

	// Host is the machine on which the agent is set up.
	Host Host
	// Policy has the rules of the run.
	Policy *policy.Policy
	// Box is the plan that is being made.
	Box Box

	// settings is empty until ReadSettings has been called.
	settings layers
}

// Host is what this package is told of the host.
type Host struct {
	// Tree is the host's file system.
	Tree hostfs.Tree
	// Env has the user's variables, apart from those that no box may get. Only the values that a rule may pass, or
	// that locate a tool, are real. Any other value tells only whether it is empty.
	Env map[string]string
	// Home is the canonical path of the user's home folder.
	Home string
	// SpelledHome is the value of $HOME, which may lead through a link.
	SpelledHome string
	// Root is the project's folder.
	Root string
	// Dir is the working directory.
	Dir string
	// Wrappers lists the folders in which a program's name leads to boxenv, and not to the program.
	Wrappers []string
}

// Box is the plan that is being made, as far as this package can see it. Only Propose can put anything into a box.
type Box interface {
	// Expand returns the existing paths that the patterns of a profile match. A relative one starts at base.
	Expand(base string, patterns ...string) []string
	// Place returns the path that a pattern without wildcards names, whether or not it exists.
	Place(pattern string) string
	// PathRule spells a path as the user would write it in a config file.
	PathRule(path string) string
	// TooWide reports a folder, such as the home or /tmp, in whose place a box has its own.
	TooWide(path string) bool
	// InWritableTree reports whether a canonical path lies in a tree that this project's boxes can write.
	InWritableTree(path string) bool
	// IsTrusted reports that no box can have written any of the files, or chosen where their paths lead.
	IsTrusted(files []hostfs.Resolved) bool
	// Copyable returns the canonical path of the host's regular file at path, or "" if a box may not get a copy.
	Copyable(path string) string
	// Visible reports whether the box sees the host's file at a canonical path.
	Visible(path string) bool
	// Inspect finds the host's file for a path that is spelled as in the box. It reports false if there is none.
	Inspect(need Need, path string) (File, bool)
	// Variable returns one of the box's variables, if that is set.
	Variable(name string) (Variable, bool)
	// VariableNames lists the box's variables.
	VariableNames() []string

	// Advise returns what the user can do to let a path into the box.
	Advise(need Need, path string) string
	// Say tells the user of a difference between the host and the box.
	Say(finding Finding)
	// Propose asks for a path to be put into the box. For ShowFile and ShowTree, it reports whether the box has it.
	Propose(proposal Proposal) bool
}

// Variable is one of a box's variables.
type Variable struct {
	// Value is empty if the variable is a key, since a plan does not have the values of keys.
	Value string
	// IsKey reports that the variable is one of the project's keys.
	IsKey bool
	// IsSealed reports a key whose value goes only to the hosts in SealedFor.
	IsSealed  bool
	SealedFor []netrule.Rule
}

// Finding is a way in which the agent will behave differently in a box. It never contains a secret.
type Finding struct {
	// Fact says what differs.
	Fact string
	// Fix says what the user can do about it.
	Fix string
	// Repeat asks that every launch says it, and not only the first.
	Repeat bool
}

// keysFix advises storing variables as keys of the project.
func keysFix(names ...string) string {
	return "give the project its own with `boxenv keys set " + strings.Join(names, "` and `boxenv keys set ") + "`"
}

// head returns up to size bytes from the start of the regular file at a canonical path. What cannot be read counts as
// empty, since the agent will report that itself.
func (h Host) head(path string, size int64) []byte {
	file, err := h.Tree.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()

	data, _ := io.ReadAll(io.LimitReader(file, size))
	return data
}
