// Package host is the only way to start a program on the host, and the linter forbids the others. It defends the
// boundary between the host and whatever a box can write, as package boundary draws it: nothing that a box has written
// may be run, or be loaded by a program that boxenv starts.
package host

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	"boxenv/internal/host/boundary"
)

// Self names the boxenv that is running. Nobody can change a program while it runs, so it is trusted wherever it lies.
const Self = "/proc/self/exe"

// Access says how much of the user's environment a program gets, and where it starts.
type Access int

const (
	// EntersProjects is for a program that may go on to work in a folder that a box can write, as git does.
	// It starts in /, and gets no variable that would load something from its working folder.
	EntersProjects Access = iota
	// StaysHome is for a command of the user's own that has no business in a project. It starts in the user's home.
	StaysHome
	// NoVariables starts in /, and gets only what is in Spec.Set.
	NoVariables
)

// Spec describes a program to start on the host.
type Spec struct {
	// Program is an absolute path, or a name to search for on PATH.
	Program string
	Args    []string
	Access  Access

	// Distrust names folders to treat like those that boxes have written, such as a project before its first run.
	Distrust []string
	// Unset names variables of the user's to leave out.
	Unset []string
	// Set lists NAME=value entries of boxenv's own making, which come last and are not checked.
	Set []string
}

// Command prepares a program. Neither the program, nor its variables, nor its working folder lead to anything that a
// box can write. If the program does, the command fails to start, with the reason.
func Command(ctx context.Context, spec Spec) *exec.Cmd {
	current, err := boundary.Current(spec.Distrust)
	if err != nil {
		return &exec.Cmd{Path: spec.Program, Err: err}
	}
	program, err := findProgram(current, spec.Program)
	if err != nil {
		return &exec.Cmd{Path: spec.Program, Err: err}
	}

	cmd := exec.CommandContext(ctx, program, spec.Args...)
	cmd.Dir = "/"
	if spec.Access == StaysHome {
		cmd.Dir = current.Home
	}
	cmd.Env = environment(current, spec)
	return cmd
}

func findProgram(current boundary.Boundary, name string) (string, error) {
	if name == Self {
		return name, nil
	}
	path, err := current.Program(name)
	if errors.Is(err, boundary.ErrNoProgram) {
		return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
	}
	return path, err
}

// environment returns a program's variables. The result is never nil, which would stand for this process's own.
func environment(current boundary.Boundary, spec Spec) []string {
	var variables map[string]string
	switch spec.Access {
	case EntersProjects:
		variables = current.Environment(boundary.Anywhere)
	case StaysHome:
		variables = current.Environment(current.Home)
	case NoVariables:
	}

	entries := []string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !slices.Contains(spec.Unset, name) {
			entries = append(entries, name+"="+variables[name])
		}
	}
	return append(entries, spec.Set...)
}
