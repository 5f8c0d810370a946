package agent

import "boxenv/internal/base/hostfs"

// Need is one hook, server or other thing that an agent uses, and how a path has come to be named for it.
type Need struct {
	// What names the thing in messages, as in "claude's hook Stop".
	What string
	// Guards reports that its job is to stop the agent, so that the user must know if it cannot run.
	Guards bool
	// Typed reports that the path is an argument which the user has typed.
	Typed bool
	// NamedIn is the file that names the path, as a box spells it.
	NamedIn string
	// Chain lists the files that have been read on the way to the path, such as the settings and then a hook's script.
	// If a box can have written any of them, then it can have chosen the path.
	Chain []hostfs.Resolved
}

// File is the host's file for a path that an agent's set-up names.
type File struct {
	hostfs.Resolved

	// InBox reports that the box has it already.
	InBox bool
	// IsSecret reports that it is kept from boxes as a secret.
	IsSecret bool
}

// Proposal asks the plan for one path.
type Proposal struct {
	Need
	Kind ProposalKind
	// Path is spelled as in the box.
	Path string
	// Why is the reason that the user is given for LeaveOut.
	Why string
	// To is where Redirect leads.
	To string
}

// ProposalKind says what is asked for.
type ProposalKind int

// These are the kinds of Proposal. The plan passes over a path that the host lacks too.
const (
	// ShowFile asks for a path to be readable, with all that is in it.
	ShowFile ProposalKind = iota + 1
	// ShowTree asks for a file, or for a folder without the files in it that are named like secrets.
	ShowTree
	// ShowLinks asks only for the links on the way to a path.
	ShowLinks
	// ShowToolchain asks for the toolchain, if a profile knows one, whose programs are in the folder at Path.
	ShowToolchain
	// ShowLibraries asks for the rest of the install to which a compiled program belongs.
	ShowLibraries
	// Redirect asks for a link at Path, which is in the box's home, to a file that the box has.
	Redirect
	// LeaveOut asks that the user is told of a path, unless the box has it anyway.
	LeaveOut
)
