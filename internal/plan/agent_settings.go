package plan

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/dotenv"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

// This file reads an agent's settings as the agent would. Nothing of their content stays in a plan but paths and names.

const maxSettings = 64 << 20

// origin is a file, or an argument that the user has typed.
type origin struct {
	path  string // as the box spells it
	value string // of a flag
	flag  string
}

// layer is one source of settings.
type layer struct {
	origin

	table policy.Table
	own   bool // no box can have written it
}

// layers are in order, the weakest first.
type layers []layer

func (l layers) own() layers {
	return slices.DeleteFunc(slices.Clone(l), func(one layer) bool { return !one.own })
}

// get returns the strongest layer's value at a dotted path.
func (l layers) get(path string) (string, bool) {
	for _, one := range slices.Backward(l) {
		if value := policy.Lookup(one.table, path); value != nil {
			return fmt.Sprint(value), true
		}
	}
	return "", false
}

// origins finds what a list like policy.Agent.Settings names.
func (a agentPlanner) origins(sources []string) (found []origin) {
	for _, source := range sources {
		pattern, inProject := strings.CutPrefix(source, "./")
		switch at := slices.IndexFunc(a.Profile.Documents, func(d policy.Document) bool { return d.File == source }); {
		case strings.HasPrefix(source, "-"):
			found = append(found, a.flagged(strings.Fields(source))...)
		case inProject:
			for _, dir := range slices.Compact([]string{a.Project.Root, a.Host.Dir}) {
				for _, path := range a.expand(dir, pattern) {
					found = append(found, origin{path: path})
				}
			}
		case at >= 0 && a.Profile.Documents[at].BesideDir:
			from, _ := a.documentPaths(a.Profile.Documents[at])
			found = append(found, origin{path: a.boxPath(from)})
		default:
			for _, path := range a.expand(a.hostDir, source) {
				found = append(found, origin{path: a.boxPath(path)})
			}
		}
	}
	return found
}

func (a agentPlanner) flagged(spec []string) (found []origin) {
	if !a.Running {
		return nil
	}
	last := spec[len(spec)-1]
	for _, value := range flagValues(a.Command[1:], spec) {
		one := origin{path: absolute(a.Host.Dir, value), value: value, flag: spec[0]}
		if strings.Contains(last, "{}") {
			one.path = a.boxPath(filepath.Join(a.hostDir, strings.Replace(last, "{}", value, 1)))
		}
		found = append(found, one)
	}
	return found
}

// flagValues returns what args give to the flags in spec. After "..." a flag takes all up to the next, and after "," a list.
func flagValues(args, spec []string) (values []string) {
	taking := false
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return values
		case !strings.HasPrefix(arg, "-"):
			if !taking {
				continue
			}
			value, taking = arg, slices.Contains(spec, "...")
		case slices.Contains(spec, name):
			if taking = !joined; taking {
				continue
			}
		case len(arg) > 2 && slices.Contains(spec, arg[:2]):
			value, taking = arg[2:], false
		default:
			taking = false
			continue
		}
		if slices.Contains(spec, ",") {
			values = append(values, strings.Split(value, ",")...)
		} else {
			values = append(values, value)
		}
	}
	return values
}

// boxPath spells a path in the agent's folder as the box does.
func (a agentPlanner) boxPath(path string) string {
	if !a.Policy.SharedHome && hostfs.Within(path, a.hostDir) {
		return a.inBox(path[len(a.hostDir):])
	}
	return path
}

// hostPath undoes boxPath.
func (a agentPlanner) hostPath(path string) string {
	if dir := a.inBox(""); !a.Policy.SharedHome && hostfs.Within(path, dir) {
		return a.hostDir + path[len(dir):]
	}
	return path
}

// load passes over what cannot be read: the agent will say so itself.
func (a agentPlanner) load(sources []string) (all layers) {
	for _, from := range a.origins(sources) {
		one := layer{origin: from, own: true}
		if path := a.hostPath(from.path); a.source(path) != "" {
			target, _ := a.Host.Tree.Resolve(path)
			one.table, _ = policy.DecodeTable(path, a.head(target.Path, maxSettings))
			one.own = !target.Touches(a.Untrusted())
		} else {
			one.path, one.table = "", inlineTable(from.value)
		}
		if projects, ok := one.table["projects"].(policy.Table); ok {
			maps.DeleteFunc(projects, func(path string, _ any) bool { return !slices.Contains(a.Projects, path) })
		}
		all = append(all, one)
	}
	return all
}

// inlineTable reads JSON, or KEY=VALUE with a value that is TOML or else text.
func inlineTable(argument string) policy.Table {
	if table, err := policy.DecodeTable(".json", []byte(argument)); err == nil {
		return table
	}
	table, err := policy.DecodeTable(".toml", []byte(argument))
	if key, value, ok := strings.Cut(argument, "="); ok && err != nil {
		table, _ = policy.DecodeTable(".toml", []byte(key+"="+strconv.Quote(strings.TrimSpace(value))))
	}
	return table
}

// head returns the start of a regular file at a canonical path, or nothing.
func (s Inputs) head(path string, size int64) []byte {
	file, err := s.Host.Tree.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return data
}

// loadEnvFile gives the box the plain settings of the agent's own .env file, and returns the names that it still lacks.
func (a agentPlanner) loadEnvFile() (withheld []string) {
	path := filepath.Join(a.hostDir, a.Profile.EnvFile)
	from := a.source(path)
	if from == "" || a.Policy.SharedHome {
		return nil
	}
	name := a.PathRule(path)
	values, _, err := dotenv.Parse(bytes.NewReader(a.head(from, text.MaxFile+1)))
	if err != nil {
		a.gap(Gap{Fact: fmt.Sprintf("%s gets nothing from %s: %v", a.Profile.Name, name, err), Fix: "repair that file"})
	}
	for _, variable := range slices.Sorted(maps.Keys(values)) {
		switch before, set := a.plan.Env[variable]; {
		case set && !before.FromHost, text.Matches(neverPassed, variable):
		case plain.Is(variable, values[variable]):
			a.set(variable, values[variable], name)
		case !set:
			withheld = append(withheld, variable)
		}
	}
	if len(withheld) > 0 {
		a.gap(Gap{
			Fact: fmt.Sprintf("%s does not get %s from %s", a.Profile.Name, strings.Join(withheld, ", "), name),
			Fix:  keysFix(withheld),
		})
	}
	return withheld
}

func keysFix(names []string) string {
	return "give the project its own with `boxenv keys set " + strings.Join(names, "` and `boxenv keys set ") + "`"
}

// nameIgnoredPolicy names each administrator's file that the agent follows on the host, and not in a box.
func (a agentPlanner) nameIgnoredPolicy() {
	for _, path := range a.expand("/", a.Profile.RootOnly...) {
		a.gap(Gap{
			Fact: fmt.Sprintf("%s does not follow the administrator's %s in a box, where root owns no file",
				a.Profile.Name, path),
			Fix:    "put what you need of it into your own settings in " + a.PathRule(a.hostDir),
			Repeat: true,
		})
	}
}
