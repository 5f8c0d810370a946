package plan

import (
	_ "embed" // The shim for Node's fetch is embedded.
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/policy"
)

// This file decides which hosts a box may reach, and points its programs at boxenv's proxy.

// ProxyPort is where a box with its own network finds the proxy.
const ProxyPort = redirect.ProxyPort

const (
	// noProxy lists the names of the box's own loopback.
	noProxy = "localhost,127.0.0.1,::1,0.0.0.0," + Hostname
	// loopbackLine names that loopback in /etc/hosts.
	loopbackLine = "127.0.0.1 localhost " + Hostname + "\n"
	// fetchShimFile is where a box has fetchShim.
	fetchShimFile = ownFiles + "/fetch.cjs"
)

// fetchShim makes fetch use the proxy, in the versions of Node that ignore NODE_USE_ENV_PROXY.
//
//go:embed fetch.cjs
var fetchShim string

// Net is how a box reaches the network.
type Net struct {
	netrule.Rules

	// Ask says that the user is asked about a host that no rule allows.
	Ask bool
	// HostPorts lists the ports of the host's loopback that the box can reach.
	HostPorts []uint16
	// Seals has, for each sealed key, the hosts that get its value.
	Seals map[string][]netrule.Rule
	// Roots has, for each sealed key, the files of CAs that may certify its hosts besides the system's.
	Roots map[string][]string
}

// Proxied reports whether the run needs the proxy.
func (n Net) Proxied() bool {
	hasSealedKeys := n.Mode == netrule.Open && len(n.Seals) > 0
	return n.Mode.Filtered() || hasSealedKeys
}

func (b *builder) addNetwork() {
	b.plan.Net = Net{
		Rules: netrule.Rules{Mode: b.Policy.Net, Deny: b.Policy.NetDeny.ForProxy()},
		Seals: b.seals(),
		Roots: map[string][]string{},
	}
	net := b.plan.Net
	if net.Mode == netrule.None {
		return
	}

	b.addLink(Browser, Self, ByBoxenv.Rule())
	if !b.isSet("BROWSER") {
		b.set("BROWSER", Browser, ByBoxenv.Rule())
	}
	if len(net.Seals) > 0 {
		b.trustRunsAuthority()
	}

	if net.Mode.Filtered() {
		b.addFilteredNetwork()
	} else if net.Proxied() {
		b.useProxy(BySealedKeys.Rule(), "HTTPS_PROXY")
	}
}

// seals returns the hosts of each sealed key.
func (b *builder) seals() map[string][]netrule.Rule {
	seals := map[string][]netrule.Rule{}
	for name, hosts := range b.run.Sealed {
		rules, err := policy.SealHosts(hosts)
		if err != nil {
			b.fail(fmt.Errorf("%s is sealed: %w", name, err))
		}
		seals[name] = rules
	}
	return seals
}

// addFilteredNetwork is for a box whose only way out is the proxy.
func (b *builder) addFilteredNetwork() {
	net := &b.plan.Net
	net.Allow = slices.Concat(b.runningAgentsHosts(), b.Policy.NetAllow.ForProxy())
	net.Ask = b.Policy.NetAsk
	net.HostPorts = b.Policy.Ports()

	rule := ByNetMode.For(string(net.Mode))
	b.useProxy(rule, "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
	b.pointJavaAndSSHAtProxy(rule)
	b.useOwnDNS("/etc", rule)
	if len(net.Seals) > 0 && b.hasJava() {
		b.trustInJava("JAVA_TOOL_OPTIONS", BySealedKeys.Rule())
	}
}

// runningAgentsHosts returns the hosts of the agent that is the command, if one is.
func (b *builder) runningAgentsHosts() []netrule.Rule {
	at := slices.IndexFunc(b.agents, func(a *agentPlanner) bool { return a.Running })
	if at < 0 {
		return nil
	}
	running := b.agents[at]
	rules, err := b.Policy.Profiles.Network.Rules(running.rule.String(), running.Profile.Hosts...)
	if err != nil {
		b.fail(err)
	}

	// A variable may name another provider. Only a name counts, which opens no private address.
	variable := running.Profile.BaseURLVar
	base, err := url.Parse(b.value(variable))
	if err != nil || base.Host == "" {
		return rules
	}
	rule, err := netrule.Parse(base.Host, variable)
	if err != nil || rule.Domain() == "" {
		return rules
	}
	return append(rules, rule)
}

// useProxy has the named variables, in both spellings, lead to the proxy.
func (b *builder) useProxy(rule Rule, names ...string) {
	for _, name := range names {
		b.setProxyVariable(name, Var{Proxy: true, Rule: rule})
	}
	b.setProxyVariable("NO_PROXY", Var{Value: noProxy, Rule: rule})

	b.set("NODE_USE_ENV_PROXY", "1", rule)
	b.addFile(fetchShimFile, fetchShim, rule)
	b.extend("NODE_OPTIONS", "--require "+fetchShimFile, rule)
}

// setProxyVariable sets a variable in capitals and in small letters. It does not replace the user's env.set unsaid.
func (b *builder) setProxyVariable(upper string, variable Var) {
	for _, name := range []string{upper, strings.ToLower(upper)} {
		if set, ok := b.Policy.Set[name]; ok {
			b.fail(fmt.Errorf("%s names %s, which has to lead to boxenv's proxy; export it on the host instead",
				set.Origin, name))
		}
		b.plan.Env[name] = variable
	}
}

// pointJavaAndSSHAtProxy is for the two clients that ignore the proxy variables. Their direct connections would be
// redirected too, but the proxy can tell them why it refuses, and needs less of the kernel.
func (b *builder) pointJavaAndSSHAtProxy(rule Rule) {
	options := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d "+
		"-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d "+
		"-Daether.connector.http.useSystemProperties=true", ProxyPort)
	b.extend("JAVA_TOOL_OPTIONS", options, rule)

	b.addLink(Tunnel, Self, rule)
	b.addFile("/etc/ssh/ssh_config", "Host * !localhost !127.0.0.1 !::1\n\tProxyCommand "+Tunnel+" '%h' %p\n", rule)
}

// useOwnDNS writes a hosts and a resolv.conf into dir, by which boxenv resolves every name but those of the loopback.
// It would otherwise see only the bare address of a direct connection.
func (b *builder) useOwnDNS(dir string, rule Rule) {
	b.addFile(dir+"/hosts", b.hostsLoopbackLines()+loopbackLine, rule)
	b.addFile(dir+"/resolv.conf", "nameserver 127.0.0.1\noptions edns0\n", rule)
}

// hostsLoopbackLines returns the lines of the host's /etc/hosts that name the loopback. A name that is lost to an
// error is resolved like any other.
func (b *builder) hostsLoopbackLines() string {
	target, ok := b.vet("/etc/hosts")
	if !ok {
		return ""
	}
	file, err := b.Host.Tree.Open(target.Path)
	if err != nil {
		return ""
	}
	defer file.Close()

	content, _ := io.ReadAll(file)
	return netrule.LoopbackLines(string(content))
}
