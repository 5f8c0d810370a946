package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"boxenv/internal/base/keyrule"
	"boxenv/internal/network/netrule"
)

// Programs is described in profiles/programs.toml.
type Programs struct {
	Private  []string           `toml:"private"`
	Home     []string           `toml:"home"`
	Managers map[string]Manager `toml:"managers"`
}

// Manager is a package manager.
type Manager struct {
	Aliases        []string `toml:"aliases"`
	Commands       []string `toml:"commands"`
	Net            []string `toml:"net"`
	Registries     []string `toml:"registries"`
	InterpreterVar string   `toml:"interpreter_var"`
}

// Program is what an inner box is given.
type Program struct {
	Keys, Hide []string
	Net        []netrule.Rule
	Origin     string
}

// programFile is [programs.NAME], and most of [packages].
type programFile struct {
	Keys []string `toml:"keys"`
	Net  []string `toml:"net"`
	Hide []string `toml:"hide"`
}

const (
	programsTable = "programs."
	maxPrograms   = 64
)

func (p *Policy) applyPrograms(f file, origin string) (err error) {
	if f.Packages.Confine != nil {
		p.ConfinePackages = *f.Packages.Confine
	}
	p.Packages, err = p.Packages.with(programFile{f.Packages.Keys, f.Packages.Net, f.Packages.Hide}, "packages", origin, p.Profiles.Network)
	programs := map[string]Program{}
	maps.Copy(programs, p.Programs)
	for _, name := range slices.Sorted(maps.Keys(f.Programs)) {
		var problem error
		programs[name], problem = programs[name].with(f.Programs[name], programsTable+name, origin, p.Profiles.Network)
		if _, isAgent := p.Profiles.Agents[name]; isAgent || strings.HasPrefix(name, "boxenv") {
			problem = fmt.Errorf("%s cannot have an inner box, which has no login and no way to boxenv", name)
		} else if !isCommand(name) {
			problem = fmt.Errorf("programs holds %q, which is not the name of a command", name)
		}
		if err == nil {
			err = problem
		}
	}
	if p.Programs = programs; len(programs) > maxPrograms {
		return fmt.Errorf("there can be rules for at most %d programs", maxPrograms)
	}
	return err
}

func isCommand(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], ".-") && !strings.ContainsAny(name, "/ \t\n\x00")
}

func (p Program) with(f programFile, table, origin string, network Network) (Program, error) {
	rules, err := network.Rules(table+".net in "+origin, f.Net...)
	if slices.ContainsFunc(f.Keys, func(name string) bool { return !keyrule.IsVariableName(name) }) {
		err = errors.New(table + ".keys takes the names of keys, and no values")
	}
	for _, value := range f.Hide {
		if _, broken := path.Match(value, ""); broken != nil || value == "" || value != strings.TrimSpace(value) {
			err = fmt.Errorf("%s.hide holds %q, which is empty, padded with spaces or a broken pattern", table, value)
		}
	}
	return Program{slices.Concat(p.Keys, f.Keys), slices.Concat(p.Hide, f.Hide), slices.Concat(p.Net, rules), table + " in " + origin}, err
}

// programSetting returns the setting of a name such as programs.python3.12.net.
func programSetting(name string) (Setting, bool) {
	if key := parts(name); len(key) == 3 && strings.EqualFold(key[0]+".", programsTable) {
		field := strings.ToLower(key[2])
		return Setting{Name: programsTable + key[1] + "." + field, IsList: true, kind: reflect.String}, slices.Contains([]string{"keys", "net", "hide"}, field)
	}
	return Setting{}, false
}

// IsOfProgram reports a setting whose table means something even when it is empty.
func (s Setting) IsOfProgram() bool { return strings.HasPrefix(s.Name, programsTable) }

func (f file) programEntries(origin string) (all []Entry) {
	for _, name := range slices.Sorted(maps.Keys(f.Programs)) {
		for i, values := range [][]string{f.Programs[name].Keys, f.Programs[name].Net, f.Programs[name].Hide} {
			all = append(all, Entry{Setting: programsTable + name + []string{".keys", ".net", ".hide"}[i], Values: values, Origin: origin})
		}
	}
	return all
}

// describe says what a file gives to it.
func (p Program) describe() string {
	var given []string
	for _, name := range p.Keys {
		given = append(given, "the key "+name)
	}
	for _, rule := range p.Net {
		given = append(given, rule.String())
	}
	return cmp.Or(strings.Join(given, ", "), "nothing more")
}
