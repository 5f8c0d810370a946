package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

// These are the values of the setting wall.
const (
	Bubblewrap = "bubblewrap"
	GVisor     = "gvisor"
)

// Machine is another machine, on which a command can run.
type Machine struct {
	Name string
	// Connect is the command that runs a command there, such as ssh and a host's name.
	Connect []string
	// Unboxed reports that the command gets no box there, so that the machine itself is the only wall.
	Unboxed bool
	// Limit is the most bytes that come back from one run.
	Limit int64
}

// defaultMachineLimit is the Limit of a machine for which no config sets one.
const defaultMachineLimit = 2 * gibibyte

// declareMachine adds a machine, unless an earlier config has.
func declareMachine(p *Policy, a assignment) error {
	if !regexp.MustCompile(`^\w[\w-]{0,63}$`).MatchString(a.name) {
		return fmt.Errorf("%q cannot be a machine's name, which is made of letters, digits, dashes and _", a.name)
	}

	if _, known := p.Machines[a.name]; !known {
		p.Machines[a.name] = Machine{Name: a.name, Limit: defaultMachineLimit}
	}

	return nil
}

func setMachineCommand(p *Policy, a assignment) error {
	words := a.values
	hasProgram := len(words) > 0 && words[0] != ""
	isWholeLine := len(words) == 1 && strings.Contains(words[0], " ")

	if !hasProgram || isWholeLine {
		return fmt.Errorf(`%s takes the words of a command one by one, such as ["ssh", "lab"]`, a.key)
	}

	machine := p.Machines[a.name]
	machine.Connect = words
	p.Machines[a.name] = machine

	return nil
}

func setMachineBox(p *Policy, a assignment) error {
	var boxed bool
	if err := a.setBool(&boxed); err != nil {
		return err
	}

	machine := p.Machines[a.name]
	machine.Unboxed = !boxed
	p.Machines[a.name] = machine

	return nil
}

func setMachineLimit(p *Policy, a assignment) error {
	size := parseSize(a.value())
	if size == 0 {
		return fmt.Errorf(`%s takes a size, such as "512M" or "4G"`, a.key)
	}

	machine := p.Machines[a.name]
	machine.Limit = size
	p.Machines[a.name] = machine

	return nil
}

// Machine returns the machine with a name, if a config says how to connect to it.
func (p Policy) Machine(name string) (Machine, error) {
	if machine := p.Machines[name]; machine.Connect != nil {
		return machine, nil
	}

	hint := "`boxenv config set --global machines.NAME.connect -- ssh HOST` adds one"
	if len(p.Machines) > 0 {
		hint = "you have " + strings.Join(slices.Sorted(maps.Keys(p.Machines)), ", ") + "; " + hint
	}
	err := fmt.Errorf("your config has no command that connects to a machine called %q", name)

	return Machine{}, ui.WithHint(err, hint)
}

// CheckWall returns an error if the run's wall cannot enforce one of its rules. bubblewrap here enforces them all.
func (p Policy) CheckWall() error {
	switch {
	case p.On != "":
		return p.checkMachine()
	case p.GVisor:
		return p.checkGVisor()
	default:
		return nil
	}
}

func (p Policy) checkGVisor() error {
	setting := p.needingBubblewrap()
	if setting == "" && p.Limits.Processes > 0 {
		setting = "limits.processes"
	}
	if setting == "" {
		return nil
	}

	return cannotEnforce(setting, "under gVisor", "set BOXENV_WALL=bubblewrap for this run")
}

func (p Policy) checkMachine() error {
	machine, err := p.Machine(p.On)
	if err != nil {
		return err
	}

	const instead = "run it here"
	place := "on " + p.On
	needingBubblewrap := p.needingBubblewrap()

	switch {
	case p.GVisor:
		return ui.WithHint(errors.New(`wall = "gvisor" cannot hold `+place),
			"if that machine is wall enough, set BOXENV_WALL=bubblewrap for this run")
	case needingBubblewrap != "":
		return cannotEnforce(needingBubblewrap, place, instead)
	case machine.Unboxed && p.Limits.Processes > 0:
		return cannotEnforce("limits.processes", place, instead)
	case machine.Unboxed && p.Limits.Memory > 0:
		return cannotEnforce("limits.memory", place, instead)
	case machine.Unboxed && p.Net != NetOpen:
		err := fmt.Errorf("network %s cannot hold %s, which has no box and a network of its own", p.Net, place)
		return ui.WithHint(err, "set BOXENV_NET=open for this run, or use a machine with a box")
	case p.SharedHome:
		return cannotEnforce(`home = "shared"`, place, instead)
	default:
		return nil
	}
}

// needingBubblewrap names the first setting that works only with bubblewrap on this machine, or returns "".
func (p Policy) needingBubblewrap() string {
	switch {
	case len(p.Share) > 0:
		return p.Share[0].Origin
	case p.ConfinePackages:
		return "packages.confine"
	case len(p.Programs) > 0:
		names := slices.Sorted(maps.Keys(p.Programs))
		return p.Programs[names[0]].Origin
	default:
		return ""
	}
}

func cannotEnforce(setting, place, instead string) error {
	return ui.WithHint(fmt.Errorf("%s cannot hold %s", setting, place), "drop that setting, or "+instead)
}

// ForMachine returns the rules for the box here through which another machine works. That box has none of the host's
// caches, and does not reach this machine's private networks unless a rule allows it.
func (p Policy) ForMachine() Policy {
	p.ColdCaches = true
	if p.Net == NetOpen {
		p.Net = netrule.Public
	}

	return p
}
