package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

// The values of the setting wall.
const (
	Bubblewrap = "bubblewrap"
	GVisor     = "gvisor"
)

// Machine is another one, on which a command can run.
type Machine struct {
	Name    string
	Connect []string
	Unboxed bool  // it is the only wall
	Limit   int64 // of what comes back from one run
}

type machineFile struct {
	Connect []string `toml:"connect"`
	Box     *bool    `toml:"box"`
	Limit   *string  `toml:"limit"`
}

const (
	machinesTable = "machines."
	usualLimit    = 2 << 30
)

// applyWalls lets a project's file raise the wall, and do nothing else.
func (p *Policy) applyWalls(f file, origin string) error {
	was := p.GVisor
	if err := chooseEither(&p.GVisor, "wall", f.Wall, Bubblewrap, GVisor); err != nil {
		return err
	}
	if origin == FileName {
		if p.GVisor = p.GVisor || was; len(f.Machines) > 0 {
			return errors.New("a machine's command runs on the host, so only your own config can name one")
		}
	}
	machines := map[string]Machine{}
	maps.Copy(machines, p.Machines)
	for name, given := range f.Machines {
		m := machines[name]
		if m.Name, m.Limit = name, cmp.Or(m.Limit, usualLimit); !regexp.MustCompile(`^\w[\w-]{0,63}$`).MatchString(name) {
			return fmt.Errorf("%q cannot be a machine's name, which is made of letters, digits, dashes and _", name)
		}
		if given.Connect != nil {
			if m.Connect = given.Connect; len(m.Connect) == 0 || m.Connect[0] == "" || strings.Contains(m.Connect[0], " ") && len(m.Connect) == 1 {
				return fmt.Errorf(`machines.%s.connect takes the words of a command one by one, such as ["ssh", "lab"]`, name)
			}
		}
		if given.Box != nil {
			m.Unboxed = !*given.Box
		}
		if given.Limit != nil {
			if m.Limit = parseSize(*given.Limit); m.Limit == 0 {
				return fmt.Errorf(`machines.%s.limit takes a size, such as "512M" or "4G"`, name)
			}
		}
		machines[name] = m
	}
	p.Machines = machines
	return nil
}

// Machine returns the one with a name.
func (p Policy) Machine(name string) (Machine, error) {
	if m := p.Machines[name]; m.Connect != nil {
		return m, nil
	}
	hint := "`boxenv config set --global machines.NAME.connect -- ssh HOST` adds one"
	if len(p.Machines) > 0 {
		hint = "you have " + strings.Join(slices.Sorted(maps.Keys(p.Machines)), ", ") + "; " + hint
	}
	return Machine{}, ui.WithHint(fmt.Errorf("your config has no command that connects to a machine called %q", name), hint)
}

// CheckWall returns why a run cannot have both these rules and its wall.
func (p Policy) CheckWall() error {
	m, err := p.Machine(p.On)
	place, other := "on "+p.On, "run it here"
	if p.On == "" {
		place, other, err = "under gVisor", "set BOXENV_WALL=bubblewrap for this run", nil
	}
	refuse := func(setting string) error {
		return ui.WithHint(fmt.Errorf("%s cannot hold %s", setting, place), "drop that setting, or "+other)
	}
	switch {
	case err != nil || p.On == "" && !p.GVisor:
		return err
	case p.GVisor && p.On != "":
		return ui.WithHint(errors.New(`wall = "gvisor" cannot hold `+place), "if that machine is wall enough, set BOXENV_WALL=bubblewrap for this run")
	case len(p.Share) > 0:
		return refuse(p.Share[0].Origin)
	case p.ConfinePackages:
		return refuse("packages.confine")
	case len(p.Programs) > 0:
		return refuse(p.Programs[slices.Min(slices.Collect(maps.Keys(p.Programs)))].Origin)
	case p.Limits.Processes > 0 && (p.GVisor || m.Unboxed):
		return refuse("limits.processes")
	case p.Limits.Memory > 0 && m.Unboxed:
		return refuse("limits.memory")
	case p.Net != NetOpen && m.Unboxed:
		return ui.WithHint(fmt.Errorf("network %s cannot hold %s, which has no box and a network of its own", p.Net, place),
			"set BOXENV_NET=open for this run, or use a machine with a box")
	case p.SharedHome && p.On != "":
		return refuse(`home = "shared"`)
	}
	return nil
}

// ForMachine returns the rules of the box here through which another machine works. That never reaches this one's own networks unasked.
func (p Policy) ForMachine() Policy {
	if p.ColdCaches = true; p.Net == NetOpen {
		p.Net = netrule.Public
	}
	return p
}

// machineSetting returns the setting of a name such as machines.lab.connect.
func machineSetting(name string) (Setting, bool) {
	key := parts(name)
	if len(key) != 3 || !strings.EqualFold(key[0]+".", machinesTable) {
		return Setting{}, false
	}
	field := strings.ToLower(key[2])
	kind, known := map[string]reflect.Kind{"connect": reflect.String, "box": reflect.Bool, "limit": reflect.String}[field]
	return Setting{Name: machinesTable + key[1] + "." + field, IsList: field == "connect", IsCommand: field == "connect", kind: kind}, known
}

func (f file) machineEntries(origin string) (all []Entry) {
	for _, name := range slices.Sorted(maps.Keys(f.Machines)) {
		m := f.Machines[name]
		add := func(field string, values ...string) {
			all = append(all, Entry{Setting: machinesTable + name + "." + field, Values: values, Origin: origin})
		}
		if m.Connect != nil {
			add("connect", m.Connect...)
		}
		if m.Box != nil {
			add("box", fmt.Sprint(*m.Box))
		}
		if m.Limit != nil {
			add("limit", *m.Limit)
		}
	}
	return all
}
