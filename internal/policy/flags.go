package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Flags are the settings given on the command line. An empty one was not given.
type Flags struct {
	OnDirty, Net string
	// Read and Write list paths as they were typed.
	Read, Write []string
	Ports       []string
	Wall        string
	// On names the machine to run on. No config can set that.
	On string
}

// flag is how the command line sets a setting for one run. A variable does the same for a wrapper, which passes all its
// arguments on to the agent.
type flag struct {
	// name is without the dashes. The variable for "on-dirty" is BOXENV_ON_DIRTY.
	name string
	// given returns the flag's field of Flags.
	given func(f Flags) []string
	// apply, if there is one, takes the place of the setting's own.
	apply func(p *Policy, a assignment) error
}

func (f flag) option() string { return "--" + f.name }

func (f flag) variable() string {
	return "BOXENV_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
}

// flagsInVariables returns the Flags that the variables stand in for.
func flagsInVariables() Flags {
	return Flags{
		OnDirty: os.Getenv("BOXENV_ON_DIRTY"),
		Net:     os.Getenv("BOXENV_NET"),
		Read:    listIn("BOXENV_READ", ":"),
		Write:   listIn("BOXENV_WRITE", ":"),
		Ports:   listIn("BOXENV_PORT", ",: "),
		Wall:    os.Getenv("BOXENV_WALL"),
		On:      os.Getenv("BOXENV_ON"),
	}
}

// listIn splits a variable at each of the separators, and drops the empty pieces.
func listIn(variable, separators string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(separators, r) }

	return strings.FieldsFunc(os.Getenv(variable), isSeparator)
}

// valuesIn returns the values that flags give to the setting, if any.
func (s Setting) valuesIn(flags Flags) []string {
	if s.flag == nil {
		return nil
	}

	values := s.flag.given(flags)
	if !s.IsList() && values[0] == "" {
		return nil
	}

	return values
}

// applyFlags lays flags over p, and reports all that are wrong. nameOf says what the user has written for a flag.
func (p *Policy) applyFlags(flags Flags, nameOf func(flag) string) error {
	if machine := strings.TrimSpace(flags.On); machine != "" {
		p.On = machine
	}

	var problems []error
	for _, setting := range settings {
		values := setting.valuesIn(flags)
		if len(values) == 0 {
			continue
		}

		apply := setting.apply
		if setting.flag.apply != nil {
			apply = setting.flag.apply
		}

		given := assignment{setting: setting, key: nameOf(*setting.flag), values: values}
		if err := apply(p, given); err != nil {
			problems = append(problems, err)
		}
	}

	return errors.Join(problems...)
}

// grantOnce adds a rule for each path that a flag names. Unlike a config's, such a path starts at the working folder,
// and has no wildcards. verb says what the box can do there.
func (p *Policy) grantOnce(rules *[]Rule, a assignment, verb string) error {
	for _, typed := range a.values {
		if typed == "" {
			return errors.New(a.key + " takes a path")
		}

		path, err := fromWorkingFolder(typed)
		if err != nil {
			return err
		}

		*rules = append(slices.Clip(*rules), Rule{Value: Literal(path), Origin: a.key, Once: true})
		p.Once = append(slices.Clip(p.Once), verb+" "+typed)
	}

	return nil
}

// fromWorkingFolder makes a path absolute, unless it starts at ~. A shell leaves that after = and in quotes.
func fromWorkingFolder(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return path, nil
	}

	return filepath.Abs(path)
}

// addPortsOnce adds the ports that a flag names.
func addPortsOnce(p *Policy, a assignment) error {
	for _, typed := range a.values {
		port, err := strconv.ParseUint(strings.TrimSpace(typed), 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("%s takes a number from 1 to 65535, and not %q", a.key, typed)
		}

		p.portFlag = a.key
		p.HostPorts = withPort(p.HostPorts, uint16(port))
	}

	return nil
}
