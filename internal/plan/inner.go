package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan/innerbox"
	"boxenv/internal/policy"
)

// Inner is the inner box of one program: what the box makes of it, and what the host does.
type Inner struct {
	innerbox.Program

	Net netrule.Narrowing
}

const innerRule = "the rules for programs"

// addInners comes after the keys, the agents and the registries, all of which it narrows.
func (t toolchains) addInners() {
	given, managers := t.Policy.Programs, t.Policy.Profiles.Programs.Managers
	if len(given) == 0 && !t.Policy.ConfinePackages {
		return
	} else if t.Host.UID == 0 {
		t.fail(ui.WithHint(errors.New("Linux lets no box of root's make an inner box, which [programs] and packages.confine need"), //nolint:staticcheck // It is a name.
			"run boxenv as another user"))
	}
	rules := innerbox.Rules{
		Self: Self, Empty: Empty(false), Programs: map[string]*innerbox.Program{}, StandIns: map[string]innerbox.StandIn{},
		Home: t.Project.Dirs.Home, Make: t.Policy.Profiles.Programs.Home, Private: t.private(), Set: t.innerProxy(),
	}
	names := slices.Sorted(maps.Keys(given))
	for _, name := range slices.Sorted(maps.Keys(managers)) {
		if t.Policy.ConfinePackages && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		one := t.innerFor(name)
		found := false
		for _, alias := range append([]string{name}, managers[name].Aliases...) {
			if _, taken := rules.Programs[alias]; !taken || alias == name {
				rules.Programs[alias] = &one.Program
				found = t.standIn(rules, alias, name, len(one.Commands) == 0) || found
			}
		}
		if _, set := t.plan.Env[one.InterpreterVar]; one.InterpreterVar != "" && !set {
			t.add(Mount{Kind: Link, Path: innerbox.Interpreters + "/" + name, Source: Self}, innerRule)
			t.set(one.InterpreterVar, innerbox.Interpreters+"/"+name, innerRule)
		} else if !found {
			continue
		}
		t.plan.Inners = append(t.plan.Inners, one)
	}
	t.plan.StandIns = slices.Sorted(maps.Keys(rules.StandIns))
	t.set("PATH", innerbox.ByName+":"+t.value("PATH"), t.plan.Env["PATH"].Rule)
	t.useOwnDNS(innerbox.Etc, innerRule)
	data, _ := json.Marshal(rules) // Text always encodes.
	t.addFile(innerbox.File, "", string(data), innerRule)
}

// innerFor returns the user's own rule for a program, or else the package manager's.
func (b *builder) innerFor(name string) Inner {
	manager := b.Policy.Profiles.Programs.Managers[name]
	given, own := b.Policy.Programs[name]
	one := Inner{
		innerbox.Program{Name: name, Rule: given.Origin, InterpreterVar: manager.InterpreterVar},
		netrule.Narrowing{Program: name, Setting: "programs." + name + ".net"},
	}
	if !own {
		given, one.Rule, one.Commands, one.Net.Setting = b.Policy.Packages, "packages.confine", manager.Commands, "packages.net"
		one.Net.Allow, one.Net.ReadKeys = b.registriesOf(manager)
	}
	one.Net.Allow, one.Net.Keys, one.Keys = append(one.Net.Allow, given.Net...), given.Keys, slices.Clone(given.Keys)
	for _, variable := range slices.Sorted(maps.Keys(b.plan.Env)) {
		v := b.plan.Env[variable]
		passed := strings.HasPrefix(v.Rule, "env.") || strings.HasSuffix(v.Rule, " profile")
		if slices.Contains(one.Net.ReadKeys, variable) || v.Key == "" && strings.Contains(v.Value, placeholderMark) {
			one.Keys = append(one.Keys, variable)
		} else if !slices.Contains(given.Keys, variable) && (v.Key != "" || b.isShare(v.Rule) || passed && v.FromHost && !plain.Is(variable, b.value(variable))) {
			one.Withheld = append(one.Withheld, variable)
		}
	}
	for _, rule := range one.Net.Allow {
		if port := rule.LoopbackPort(); port != 0 && !slices.Contains(one.Ports, port) {
			one.Ports = append(one.Ports, port)
		}
	}
	one.Hide = b.patterns(given.Hide...)
	return one
}

// registriesOf returns the hosts from which a package manager installs, and the sealed keys for those.
func (b *builder) registriesOf(manager policy.Manager) (hosts []netrule.Rule, keys []string) {
	hosts, err := b.Policy.Profiles.Network.Rules("packages.confine", manager.Net...)
	b.fail(err)
	for _, found := range b.plan.Registries {
		if target, ok := targetOf(found.URL); ok && slices.Contains(manager.Registries, found.Tool) {
			if rule, err := netrule.Parse(target.String(), toolRule(found.Tool)); err == nil && !slices.ContainsFunc(hosts, rule.Overlaps) {
				hosts = append(hosts, rule)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.plan.Net.Seals)) {
		if slices.ContainsFunc(b.plan.Net.Seals[name], func(seal netrule.Rule) bool { return slices.ContainsFunc(hosts, seal.Overlaps) }) {
			keys = append(keys, name)
		}
	}
	return hosts, keys
}

func (b *builder) isShare(rule string) bool {
	return slices.ContainsFunc(b.Policy.Share, func(word policy.Rule) bool { return rule == word.Value+" in "+word.Origin })
}

// patterns spells the paths of rules in full, to be matched in the box.
func (b *builder) patterns(rules ...string) (patterns []string) {
	for _, rule := range rules {
		if dir, rest := b.split(rule, b.Project.Root); dir != "" {
			patterns = append(patterns, filepath.Join(policy.Literal(b.Host.Tree.Canonical(dir)), rest))
		}
	}
	return patterns
}

// private returns the patterns of what no inner box sees. An agent that is not set up today may have left its login.
func (b *builder) private() []string {
	private := b.patterns(b.Policy.Profiles.Programs.Private...)
	for _, agent := range b.Policy.Profiles.Agents {
		private = append(private, b.patterns(agent.Dir+"*", ownFiles+"/"+agent.Name)...)
		private = append(private, policy.Literal(b.Host.Tree.Canonical(b.agentDir(agent))))
		for _, provider := range agent.Providers {
			private = append(private, b.patterns(provider.Files...)...)
		}
	}
	for _, agent := range b.plan.Agents {
		private = append(private, policy.Literal(filepath.Join(b.Project.Dirs.Home, agent.Dir)))
	}
	for _, mount := range b.mounts {
		if b.isShare(mount.Rule) && mount.Kind != HostDevice {
			private = append(private, policy.Literal(mount.Path))
		}
	}
	slices.Sort(private)
	return slices.Compact(private)
}

// innerProxy returns the variables that lead an inner box to its own proxy, whatever the box's network is.
func (b *builder) innerProxy() map[string]string {
	address := fmt.Sprint("http://127.0.0.1:", ProxyPort)
	set := map[string]string{"NO_PROXY": noProxy, "no_proxy": noProxy, "HTTP_PROXY": address, "http_proxy": address, "HTTPS_PROXY": address, "https_proxy": address}
	for name, v := range b.plan.Env {
		if v.Proxy || strings.EqualFold(name, "ALL_PROXY") {
			set[name] = address
		}
	}
	return set
}

// standIn puts boxenv in the place of a program: first on PATH, and over each copy on PATH that no box can write.
// It reports whether there is one. With always, a copy that is installed later is expected.
func (t toolchains) standIn(rules innerbox.Rules, name, program string, always bool) bool {
	for _, dir := range t.search.Dirs {
		path := filepath.Join(t.Host.Tree.Canonical(dir), name)
		target, ok := t.vet(path)
		hidden := slices.ContainsFunc(t.hides, func(h hide) bool { return hostfs.Within(path, h.path) || hostfs.Within(target.Path, h.path) })
		if _, done := rules.StandIns[path]; done || !ok || hidden || target.Info.IsDir() || target.Info.Mode()&0o111 == 0 || !t.readable(filepath.Dir(path)) {
			continue
		}
		standIn := innerbox.StandIn{Program: program, Target: target.Path}
		if target.Path == path {
			standIn = innerbox.StandIn{Program: program, Copy: fmt.Sprintf("%s/real/%d/%s", runDir, len(rules.StandIns), name)}
			t.add(Mount{Kind: HostReadOnly, Path: standIn.Copy, Source: path}, innerRule)
		}
		rules.StandIns[path] = standIn
	}
	found := always || slices.ContainsFunc(filepath.SplitList(t.value("PATH")), func(dir string) bool {
		return t.Host.Tree.Exists(filepath.Join(absolute(t.Host.Dir, dir), name))
	})
	if found {
		t.add(Mount{Kind: Link, Path: innerbox.ByName + "/" + name, Source: Self}, innerRule)
	}
	return found
}

// Describe says what the inner box has.
func (i Inner) Describe() string {
	var hosts []string
	for _, rule := range i.Net.Allow {
		hosts = append(hosts, rule.String())
	}
	keys := slices.Clone(i.Net.Keys)
	for _, name := range i.Net.ReadKeys {
		keys = append(keys, name+" (sealed, to read only)")
	}
	list := func(kind string, items []string) string {
		if len(items) == 0 {
			return text.Count(0, kind)
		}
		return strings.Join(items, ", ")
	}
	about := list("key", keys) + "; " + list("host", hosts)
	if len(i.Hide) > 0 {
		about += "; without " + strings.Join(i.Hide, ", ")
	}
	return about
}
