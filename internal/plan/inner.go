package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan/innerbox"
	"boxenv/internal/policy"
)

// This file plans the inner boxes, in which programs such as package managers run with fewer keys, files and hosts
// than the rest of the box. boxenv stands in the place of each such program, and starts it in its inner box.

// packagesRule is the setting that gives the package managers their inner boxes.
const packagesRule = "packages.confine"

// Inner is the inner box of one program.
type Inner struct {
	// Program is the part that the box enforces.
	innerbox.Program
	// Net is the part that the host's proxy enforces.
	Net netrule.Narrowing
}

// Describe says what the inner box has.
func (i Inner) Describe() string {
	keys := slices.Clone(i.Net.Keys)
	for _, name := range i.Net.ReadKeys {
		keys = append(keys, name+" (sealed, to read only)")
	}
	var hosts []string
	for _, rule := range i.Net.Allow {
		hosts = append(hosts, rule.String())
	}

	about := listOrNone(keys, "key") + "; " + listOrNone(hosts, "host")
	if len(i.Hide) > 0 {
		about += "; without " + strings.Join(i.Hide, ", ")
	}
	return about
}

func listOrNone(items []string, noun string) string {
	if len(items) == 0 {
		return text.Count(0, noun)
	}
	return strings.Join(items, ", ")
}

// addInners comes after the keys, the agents and the registries, all of which it narrows.
func (b *builder) addInners() {
	if len(b.Policy.Programs) == 0 && !b.Policy.ConfinePackages {
		return
	}
	if b.Host.UID == 0 {
		//nolint:staticcheck // The message starts with a name.
		err := errors.New("Linux lets no box of root's make an inner box, which [programs] and packages.confine need")
		b.fail(ui.WithHint(err, "run boxenv as another user"))
	}

	rules := innerbox.Rules{
		Self:     Self,
		Empty:    Empty(false),
		Programs: map[string]*innerbox.Program{},
		StandIns: map[string]innerbox.StandIn{},
		Home:     b.Project.Dirs.Home,
		Make:     b.Policy.Profiles.Programs.Home,
		Private:  b.privatePatterns(),
		Set:      b.innerProxyVariables(),
	}
	for _, name := range b.confinedPrograms() {
		b.addInner(rules, name)
	}
	b.plan.StandIns = slices.Sorted(maps.Keys(rules.StandIns))

	b.set("PATH", innerbox.ByName+":"+b.value("PATH"), b.plan.Env["PATH"].Rule)
	b.useOwnDNS(innerbox.Etc, ByProgramRules.Rule())
	// Encoding cannot fail, since the rules are plain data.
	data, _ := json.Marshal(rules)
	b.addFile(innerbox.File, string(data), ByProgramRules.Rule())
}

// confinedPrograms names the programs that have a rule of the user's, and then the other package managers.
func (b *builder) confinedPrograms() []string {
	names := slices.Sorted(maps.Keys(b.Policy.Programs))
	if !b.Policy.ConfinePackages {
		return names
	}
	managers := slices.Sorted(maps.Keys(b.Policy.Profiles.Programs.Managers))
	return append(names, without(managers, names)...)
}

// addInner adds one program to rules, under each of its names. The plan lists it only if the box can run it.
func (b *builder) addInner(rules innerbox.Rules, name string) {
	one := b.innerFor(name)

	// An alias such as npx gives way to a rule of its own.
	isRunnable := false
	for _, alias := range append([]string{name}, b.Policy.Profiles.Programs.Managers[name].Aliases...) {
		if _, taken := rules.Programs[alias]; taken && alias != name {
			continue
		}
		rules.Programs[alias] = &one.Program
		b.addStandIns(rules, alias, name)

		// A program of which every call is confined may be installed during the run.
		if len(one.Commands) == 0 || b.isOnBoxsPath(alias) {
			b.addLink(innerbox.ByName+"/"+alias, Self, ByProgramRules.Rule())
			isRunnable = true
		}
	}

	// `python -m pip` starts no program called pip, but a variable can have it start boxenv as its interpreter.
	if one.InterpreterVar != "" && !b.isSet(one.InterpreterVar) {
		interpreter := innerbox.Interpreters + "/" + name
		b.addLink(interpreter, Self, ByProgramRules.Rule())
		b.set(one.InterpreterVar, interpreter, ByProgramRules.Rule())
		isRunnable = true
	}
	if isRunnable {
		b.plan.Inners = append(b.plan.Inners, one)
	}
}

// innerFor returns the inner box of a program, by the user's own rule for it or else by that for package managers.
func (b *builder) innerFor(name string) Inner {
	manager := b.Policy.Profiles.Programs.Managers[name]
	one := Inner{
		Program: innerbox.Program{Name: name, InterpreterVar: manager.InterpreterVar},
		Net:     netrule.Narrowing{Program: name},
	}

	given, isUsersOwn := b.Policy.Programs[name]
	if isUsersOwn {
		one.Rule = given.Origin
		one.Net.Setting = "programs." + name + ".net"
	} else {
		given = b.Policy.Packages
		one.Rule = packagesRule
		one.Commands = manager.Commands
		one.Net.Setting = "packages.net"
		one.Net.Allow = b.registryHosts(manager)
		one.Net.ReadKeys = b.keysSealedFor(one.Net.Allow)
	}
	one.Net.Allow = append(one.Net.Allow, given.Net...)
	one.Net.Keys = given.Keys
	one.Hide = b.boxPatterns(given.Hide...)

	for _, rule := range one.Net.Allow {
		port := rule.LoopbackPort()
		if port != 0 && !slices.Contains(one.Ports, port) {
			one.Ports = append(one.Ports, port)
		}
	}

	one.Keys = slices.Clone(given.Keys)
	for _, variable := range slices.Sorted(maps.Keys(b.plan.Env)) {
		switch {
		case slices.Contains(one.Net.ReadKeys, variable), containsPlaceholder(b.plan.Env[variable]):
			one.Keys = append(one.Keys, variable)
		case !slices.Contains(given.Keys, variable) && b.mayGiveAccess(variable):
			one.Withheld = append(one.Withheld, variable)
		}
	}
	return one
}

// containsPlaceholder reports a package manager's variable in which a placeholder has replaced a token.
func containsPlaceholder(variable Var) bool {
	return variable.Key == "" && strings.Contains(variable.Value, placeholderPrefix)
}

// mayGiveAccess reports a variable of the box's that no inner box gets unless its rule names it: a key, the way to a
// shared socket, or what the user or an agent's profile passes and could be a secret.
func (b *builder) mayGiveAccess(name string) bool {
	variable := b.plan.Env[name]
	kind := variable.Rule.Kind
	if variable.Key != "" || kind == ByShare {
		return true
	}
	isPassed := variable.FromHost && (kind == ByPass || kind == ByAgentProfile)
	return isPassed && !plain.Is(name, b.value(name))
}

// registryHosts returns the hosts from which a package manager installs.
func (b *builder) registryHosts(manager policy.Manager) []netrule.Rule {
	hosts, err := b.Policy.Profiles.Network.Rules(packagesRule, manager.Net...)
	if err != nil {
		b.fail(err)
	}
	for _, found := range b.plan.Registries {
		target, ok := targetOf(found.URL)
		if !ok || !slices.Contains(manager.Registries, found.Tool) {
			continue
		}
		rule, err := netrule.Parse(target.String(), ByToolSettings.For(found.Tool).String())
		if err == nil && !slices.ContainsFunc(hosts, rule.Overlaps) {
			hosts = append(hosts, rule)
		}
	}
	return hosts
}

// keysSealedFor names the keys that are sealed for one of hosts.
func (b *builder) keysSealedFor(hosts []netrule.Rule) []string {
	isAmongHosts := func(seal netrule.Rule) bool { return slices.ContainsFunc(hosts, seal.Overlaps) }

	var keys []string
	for _, name := range slices.Sorted(maps.Keys(b.plan.Net.Seals)) {
		if slices.ContainsFunc(b.plan.Net.Seals[name], isAmongHosts) {
			keys = append(keys, name)
		}
	}
	return keys
}

// boxPatterns spells the patterns of rules in full, since they are matched in the box when the program starts.
func (b *builder) boxPatterns(rules ...string) []string {
	var patterns []string
	for _, rule := range rules {
		dir, rest := b.split(rule, b.Project.Root)
		if dir != "" {
			patterns = append(patterns, filepath.Join(policy.Literal(b.Host.Tree.Canonical(dir)), rest))
		}
	}
	return patterns
}

// privatePatterns returns the patterns for what no inner box sees: logins, credentials and shared sockets.
func (b *builder) privatePatterns() []string {
	private := b.boxPatterns(b.Policy.Profiles.Programs.Private...)

	// Every profile counts, since an agent that is not set up today may have left its login.
	for _, profile := range b.Policy.Profiles.Agents {
		private = append(private, b.boxPatterns(profile.Dir+"*", ownFiles+"/"+profile.Name)...)
		private = append(private, policy.Literal(b.Host.Tree.Canonical(b.agentDir(profile))))
		for _, provider := range profile.Providers {
			private = append(private, b.boxPatterns(provider.Files...)...)
		}
	}
	for _, a := range b.agents {
		private = append(private, policy.Literal(a.setup.Folder.InBox))
	}
	for _, mount := range b.mounts {
		if mount.Rule.Kind == ByShare && mount.Kind != HostDevice {
			private = append(private, policy.Literal(mount.Path))
		}
	}

	slices.Sort(private)
	return slices.Compact(private)
}

// innerProxyVariables returns the variables that lead an inner box to its own proxy, whatever the box's network is.
func (b *builder) innerProxyVariables() map[string]string {
	address := fmt.Sprint("http://127.0.0.1:", ProxyPort)
	variables := map[string]string{
		"HTTP_PROXY": address, "http_proxy": address,
		"HTTPS_PROXY": address, "https_proxy": address,
		"NO_PROXY": noProxy, "no_proxy": noProxy,
	}
	for name, variable := range b.plan.Env {
		if variable.Proxy || strings.EqualFold(name, "ALL_PROXY") {
			variables[name] = address
		}
	}
	return variables
}

// addStandIns puts boxenv over each file called name on PATH that no box can write, so that a call by its full path is
// confined too. program is the name of its rule.
func (b *builder) addStandIns(rules innerbox.Rules, name, program string) {
	for _, dir := range b.tools.search.Dirs {
		path := filepath.Join(b.Host.Tree.Canonical(dir), name)
		if _, done := rules.StandIns[path]; done {
			continue
		}
		target, ok := b.vet(path)
		if !ok || !isExecutable(target.Info) || !b.readable(filepath.Dir(path)) {
			continue
		}
		if b.hides.contain(path) || b.hides.contain(target.Path) {
			continue
		}

		// A link still leaves its target to be run. A real file needs a second mount for that.
		if target.Path != path {
			rules.StandIns[path] = innerbox.StandIn{Program: program, Target: target.Path}
			continue
		}
		second := fmt.Sprintf("%s/real/%d/%s", runDir, len(rules.StandIns), name)
		b.add(Mount{Kind: HostReadOnly, Path: second, Source: path, Rule: ByProgramRules.Rule()})
		rules.StandIns[path] = innerbox.StandIn{Program: program, Copy: second}
	}
}

// isOnBoxsPath reports whether any folder on the box's PATH, even one in the project, has a file called name.
func (b *builder) isOnBoxsPath(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(b.value("PATH")), func(dir string) bool {
		return b.Host.Tree.Exists(filepath.Join(absolute(b.Host.Dir, dir), name))
	})
}
