package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/base/keyrule"
	"boxenv/internal/network/netrule"
)

// Program is what a program's inner box is given.
type Program struct {
	// Keys lists the names of the keys that it gets.
	Keys []string
	// Hide lists patterns for the paths that it does not see.
	Hide []string
	// Net lists the hosts that it reaches.
	Net []netrule.Rule
	// Origin names the last config that has a table for the program.
	Origin string
}

// maxPrograms is the most programs that can have rules.
const maxPrograms = 64

// declareProgram gives a program an inner box.
func declareProgram(p *Policy, a assignment) error {
	_, isAgent := p.Profiles.Agents[a.name]
	if isAgent || strings.HasPrefix(a.name, "boxenv") {
		return fmt.Errorf("%s cannot have an inner box, which has no login and no way to boxenv", a.name)
	}
	if !isCommandName(a.name) {
		return fmt.Errorf("programs holds %q, which is not the name of a command", a.name)
	}

	program := p.Programs[a.name]
	program.Origin = a.origin()
	p.Programs[a.name] = program

	if len(p.Programs) > maxPrograms {
		return fmt.Errorf("there can be rules for at most %d programs", maxPrograms)
	}

	return nil
}

// programSetter applies one of the settings that [packages] and [programs.NAME] have in common.
type programSetter func(program *Program, a assignment, network Network) error

// forPackages makes the apply function of a setting under [packages].
func forPackages(set programSetter) func(*Policy, assignment) error {
	return func(p *Policy, a assignment) error { return set(&p.Packages, a, p.Profiles.Network) }
}

// forProgram makes the apply function of a setting under [programs.NAME].
func forProgram(set programSetter) func(*Policy, assignment) error {
	return func(p *Policy, a assignment) error {
		program := p.Programs[a.name]
		if err := set(&program, a, p.Profiles.Network); err != nil {
			return err
		}
		p.Programs[a.name] = program

		return nil
	}
}

func addProgramKeys(program *Program, a assignment, _ Network) error {
	for _, name := range a.values {
		// The error does not quote it, since it may be a key's value.
		if !keyrule.IsVariableName(name) {
			return errors.New(a.key + " takes the names of keys, and no values")
		}
	}
	program.Keys = slices.Concat(program.Keys, a.values)

	return nil
}

func addProgramHosts(program *Program, a assignment, network Network) error {
	added, err := network.Rules(a.origin(), a.values...)
	if err != nil {
		return err
	}
	program.Net = slices.Concat(program.Net, added)

	return nil
}

func addProgramHides(program *Program, a assignment, _ Network) error {
	for _, pattern := range a.values {
		if err := checkPatternIn(a.key, pattern); err != nil {
			return err
		}
	}
	program.Hide = slices.Concat(program.Hide, a.values)

	return nil
}
