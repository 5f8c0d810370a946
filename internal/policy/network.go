package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

// Network is described in profiles/network.toml.
type Network struct {
	Presets map[string][]string `toml:"presets"`
	Keys    []KnownKey          `toml:"keys"`
}

// KnownKey is a kind of key whose hosts are known.
type KnownKey struct {
	Names    []string `toml:"names"`
	Hosts    []string `toml:"hosts"`
	Prefixes []string `toml:"prefixes"`
	GitHost  string   `toml:"git_host"` // git gets the key as its password there
}

// Key returns what is known of the key with a name, or the zero value.
func (n Network) Key(name string) KnownKey {
	if at := slices.IndexFunc(n.Keys, func(k KnownKey) bool { return slices.Contains(k.Names, name) }); at >= 0 {
		return n.Keys[at]
	}
	return KnownKey{}
}

// Rules reads entries of net.allow or net.deny, each of which may be a preset.
func (n Network) Rules(origin string, entries ...string) ([]netrule.Rule, error) {
	var rules []netrule.Rule
	for _, entry := range entries {
		hosts := []string{entry}
		if name, isPreset := strings.CutPrefix(strings.ToLower(strings.TrimSpace(entry)), "@"); isPreset {
			if hosts = n.Presets[name]; hosts == nil {
				return nil, fmt.Errorf("there is no preset called @%s; there are @%s", name, strings.Join(slices.Sorted(maps.Keys(n.Presets)), ", @"))
			}
		}
		for _, host := range hosts {
			rule, err := netrule.Parse(host, origin)
			if err != nil {
				return nil, err
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// SealHosts reads the hosts to which a sealed key may go. Without a port, that is 443.
func SealHosts(hosts []string) ([]netrule.Rule, error) {
	var rules []netrule.Rule
	for _, host := range hosts {
		rule, err := netrule.Parse(host, "a sealed key")
		if err != nil {
			return nil, err
		}
		if domain := rule.Domain(); !strings.Contains(strings.TrimPrefix(domain, "."), ".") {
			return nil, fmt.Errorf("a key cannot be sealed for %s; it takes a full name, such as api.example.com", rule)
		}
		rules = append(rules, rule.OnPort(443))
	}
	return rules, nil
}

func (p *Policy) applyNet(f file, origin string) error {
	allow, allowErr := p.Profiles.Network.Rules("net.allow in "+origin, f.Net.Allow...)
	deny, denyErr := p.Profiles.Network.Rules("net.deny in "+origin, f.Net.Deny...)
	p.NetAllow, p.NetDeny = slices.Concat(p.NetAllow, allow), slices.Concat(p.NetDeny, deny)
	for _, port := range f.Net.HostPorts {
		if port < 1 || port > 65535 {
			return fmt.Errorf("net.host_ports holds %d, and a port is a number from 1 to 65535", port)
		}
		p.addPort(uint16(port))
	}
	if f.Net.Ask != nil {
		p.NetAsk = *f.Net.Ask
	}
	return errors.Join(p.setNet("net.mode", f.Net.Mode), allowErr, denyErr)
}

func (p *Policy) addPort(port uint16) {
	if !slices.Contains(p.HostPorts, port) {
		p.HostPorts = append(slices.Clip(p.HostPorts), port)
	}
}

// Ports returns the ports of the host's loopback that a filtered box has. Programs send no connection
// to loopback through a proxy, so a rule that allows one of those ports means that port.
func (p Policy) Ports() []uint16 {
	for _, rule := range p.NetAllow {
		if port := rule.LoopbackPort(); port != 0 && !slices.ContainsFunc(p.NetDeny, func(deny netrule.Rule) bool { return deny.CoversLoopback(port) }) {
			p.addPort(port)
		}
	}
	return p.HostPorts
}

// checkNet refuses an open network that the rules make look closed. The user's
// own file may hold standing rules for the projects that filter. configured is the mode before any flag.
func (p *Policy) checkNet(user Policy, configured Net) error {
	idle := func(origin, setting string) error {
		return ui.WithHint(errors.New(origin+" has no effect on an open network; set net.mode to public or allowlist"),
			Command("net.mode", "public")+" does that, and "+Removal(origin, setting)+" drops the setting")
	}
	allowed := slices.DeleteFunc(slices.Clone(p.NetAllow[len(user.NetAllow):]), func(r netrule.Rule) bool { return r.LoopbackPort() != 0 })
	switch {
	case p.Net == NetNone && p.portsBy != "":
		return ui.WithHint(errors.New(p.portsBy+" has no effect in a box with no network"), "add --net allowlist")
	case p.Net != NetOpen:
	case len(p.NetDeny) > 0:
		return idle(p.NetDeny[0].Origin, "net.deny")
	case configured != NetOpen:
	case len(allowed) > 0:
		return idle(allowed[0].Origin, "net.allow")
	case p.NetAsk && !user.NetAsk:
		return idle("net.ask", "net.ask")
	}
	return nil
}
