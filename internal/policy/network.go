package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

// Net is a network mode.
type Net = netrule.Mode

// These are the values of net.mode that need no proxy.
const (
	NetOpen = netrule.Open
	NetNone = netrule.None
)

func setNet(p *Policy, a assignment) error {
	return choose(&p.Net, a, NetOpen, netrule.Public, netrule.Allowlist, NetNone)
}

// ParseNet reads the value of --net.
func ParseNet(value string) (Net, error) {
	var p Policy
	err := setNet(&p, assignment{key: "--net", values: []string{value}})

	return p.Net, err
}

// Network is described in profiles/network.toml.
type Network struct {
	// Presets has the hosts that an entry such as "@npm" stands for.
	Presets map[string][]string `toml:"presets"`
	Keys    []KnownKey          `toml:"keys"`
}

// KnownKey is a kind of key whose hosts are known.
type KnownKey struct {
	Names    []string `toml:"names"`
	Hosts    []string `toml:"hosts"`
	Prefixes []string `toml:"prefixes"`
	// GitHost, if there is one, is the host for which git gets the key as its password.
	GitHost string `toml:"git_host"`
}

// Key returns what is known of the key with a name, or the zero value.
func (n Network) Key(name string) KnownKey {
	for _, key := range n.Keys {
		if slices.Contains(key.Names, name) {
			return key
		}
	}

	return KnownKey{}
}

// HostRule is one rule of net.allow or net.deny.
type HostRule struct {
	netrule.Rule

	// Scope is the config that has the rule.
	Scope Scope
}

// HostRules is the whole of net.allow or of net.deny.
type HostRules []HostRule

// ForProxy returns the rules as the proxy takes them.
func (h HostRules) ForProxy() []netrule.Rule {
	var rules []netrule.Rule
	for _, rule := range h {
		rules = append(rules, rule.Rule)
	}

	return rules
}

// ScopeOf returns the config that has a rule. It is zero if none has, as for a rule that was added to a running box.
func (h HostRules) ScopeOf(rule netrule.Rule) Scope {
	for _, configured := range h {
		if configured.Rule == rule {
			return configured.Scope
		}
	}

	return 0
}

// Rules reads entries of net.allow or net.deny, each of which may be a preset.
func (n Network) Rules(origin string, entries ...string) ([]netrule.Rule, error) {
	var rules []netrule.Rule

	for _, entry := range entries {
		hosts, err := n.hostsOf(entry)
		if err != nil {
			return nil, err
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

// hostsOf returns the hosts of a preset, or else the entry itself.
func (n Network) hostsOf(entry string) ([]string, error) {
	name, isPreset := strings.CutPrefix(asWord(entry), "@")
	if !isPreset {
		return []string{entry}, nil
	}

	hosts, known := n.Presets[name]
	if !known {
		names := slices.Sorted(maps.Keys(n.Presets))
		return nil, fmt.Errorf("there is no preset called @%s; there are @%s", name, strings.Join(names, ", @"))
	}

	return hosts, nil
}

// SealHosts reads the hosts to which a sealed key may go. A host without a port means that of HTTPS.
func SealHosts(hosts []string) ([]netrule.Rule, error) {
	const httpsPort = 443

	var rules []netrule.Rule
	for _, host := range hosts {
		rule, err := netrule.Parse(host, "a sealed key")
		if err != nil {
			return nil, err
		}

		// The run's CA is constrained to these domains, so an address or a whole top-level domain will not do.
		domain := strings.TrimPrefix(rule.Domain(), ".")
		if !strings.Contains(domain, ".") {
			return nil, fmt.Errorf("a key cannot be sealed for %s; it takes a full name, such as api.example.com", rule)
		}

		rules = append(rules, rule.OnPort(httpsPort))
	}

	return rules, nil
}

// addHosts adds the rules for the hosts and presets that the assignment names.
func (a assignment) addHosts(rules *HostRules, network Network) error {
	added, err := network.Rules(a.origin(), a.values...)
	if err != nil {
		return err
	}

	// Another Policy may share the list, so it is not extended in place.
	*rules = slices.Clip(*rules)
	for _, rule := range added {
		*rules = append(*rules, HostRule{Rule: rule, Scope: a.scope})
	}

	return nil
}

func addPorts(p *Policy, a assignment) error {
	for _, value := range a.values {
		port, err := strconv.ParseUint(value, 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("net.host_ports holds %s, and a port is a number from 1 to 65535", value)
		}
		p.HostPorts = withPort(p.HostPorts, uint16(port))
	}

	return nil
}

// withPort returns a list that has the port once. It does not change the one that it is given.
func withPort(ports []uint16, port uint16) []uint16 {
	if slices.Contains(ports, port) {
		return ports
	}

	return append(slices.Clip(ports), port)
}

// Ports returns the ports of the host's loopback that a filtered box has. Programs send no connection to loopback
// through a proxy, so a rule that allows one of those ports has to bring that port in.
func (p Policy) Ports() []uint16 {
	ports := p.HostPorts

	for _, rule := range p.NetAllow {
		if port := rule.LoopbackPort(); port != 0 && !p.deniesLoopback(port) {
			ports = withPort(ports, port)
		}
	}

	return ports
}

func (p Policy) deniesLoopback(port uint16) bool {
	for _, rule := range p.NetDeny {
		if rule.MatchesLoopback(port) {
			return true
		}
	}

	return false
}

// checkNet refuses the settings that have no effect in the network's mode, above all those that make an open network
// seem closed. user is the policy before the project had its say, and configured is the mode before any flag.
func (p Policy) checkNet(user Policy, configured Net) error {
	if p.Net == NetNone && p.portFlag != "" {
		return ui.WithHint(errors.New(p.portFlag+" has no effect in a box with no network"), "add --net allowlist")
	}
	if p.Net != NetOpen {
		return nil
	}

	// A denial that is not enforced is a broken promise, wherever it is written.
	if len(p.NetDeny) > 0 {
		return noEffectError(p.NetDeny[0].Origin, p.NetDeny[0].Scope, "net.deny")
	}

	// A flag may open the network of a project that filters, for one run.
	if configured != NetOpen {
		return nil
	}

	// The user's global config may have standing rules for the projects that filter, so only later ones count.
	for _, rule := range p.NetAllow[len(user.NetAllow):] {
		if rule.LoopbackPort() == 0 {
			return noEffectError(rule.Origin, rule.Scope, "net.allow")
		}
	}
	if p.NetAsk && !user.NetAsk {
		return noEffectError("net.ask", Local, "net.ask")
	}

	return nil
}

func noEffectError(origin string, scope Scope, setting string) error {
	err := errors.New(origin + " has no effect on an open network; set net.mode to public or allowlist")
	hint := Command("net.mode", "public") + " does that, and " + Removal(scope, setting) + " drops the setting"

	return ui.WithHint(err, hint)
}
