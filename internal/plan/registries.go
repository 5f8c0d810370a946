package plan

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
	"boxenv/internal/registry"
)

// This file has a box's package managers use the same registries as on the host. They get copies of their settings
// without the secrets, which the registry package makes.

// addRegistries runs after the user's own rules, which outrank it, and after the network is known.
func (b *builder) addRegistries(sources []toolSource, secrets hostSecrets) {
	sources = slices.DeleteFunc(sources, b.isHiddenByUser)

	authoritiesOfTool := map[string][]string{}
	box := registry.Box{
		Keys:        b.run.Keys,
		Proxied:     b.plan.Net.Proxied(),
		Placeholder: b.placeholderFor,
		Authority: func(tool, path string) string {
			authoritiesOfTool[tool] = append(authoritiesOfTool[tool], path)
			return b.addToolsAuthorities(path, ByToolSettings.For(tool))
		},
	}
	setup := secrets.rewriteToolSettings(sources, box, b.run)
	b.plan.Registries = setup.registries

	var granted []string
	for i, source := range sources {
		if b.isGranted(source) {
			b.pointAtGranted(source)
			granted = append(granted, source.name)
		} else {
			b.addCopy(source, setup.copies[i])
		}
	}
	b.keepOldLinksWritable()
	b.pointToolsAtProxy()
	if b.plan.Net.Mode == netrule.None {
		return
	}

	for _, token := range setup.tokens {
		// The box has a granted source with its token in it.
		if slices.Contains(granted, token.Source) {
			continue
		}
		b.checkToken(token, sources)
		if token.Sealed {
			b.trustRegistry(token.Token, authoritiesOfTool)
		}
	}
	for _, found := range setup.registries {
		b.checkReach(found)
	}
}

// isHiddenByUser reports a file that files.hide names, of which a box gets not even a copy.
func (b *builder) isHiddenByUser(source toolSource) bool {
	return slices.ContainsFunc(b.hides, func(h hide) bool { return h.firm && hostfs.Within(source.real.Path, h.path) })
}

// pointToolsAtProxy is for the tools that take their proxy from a variable of their own.
func (b *builder) pointToolsAtProxy() {
	proxy := b.plan.Env["HTTPS_PROXY"]
	if !proxy.Proxy {
		return
	}
	for _, tool := range b.Policy.Profiles.Registries {
		for _, name := range tool.ProxyEnv {
			b.plan.Env[name] = proxy
		}
	}
}

// addCopy gives the box the copy of a source in the place of the source itself.
func (b *builder) addCopy(source toolSource, made registry.Copy) {
	// The file itself may lie where a box can read it, such as under /opt.
	file := source.real
	isFile := file.Info != nil && file.Info.Mode().IsRegular()
	mayHaveSecret := made.Err != nil || made.Secret
	if isFile && mayHaveSecret && b.readable(file.Path) {
		b.hide(file.Path, source.rule())
	}

	if made.Err != nil {
		b.addGap(Gap{
			Fact: fmt.Sprintf("boxes lack %s, so %s may use another registry there: %v",
				source.name, source.tool, made.Err),
			Fix:    "put that right, or " + grantFix(source.name),
			Repeat: true,
		})
		return
	}

	if source.variable == "" {
		b.addFileCopy(source, made)
	} else {
		delete(b.plan.Env, source.variable)
		if made.Content != "" {
			b.set(source.variable, made.Content, source.rule())
		}
	}
	b.dropCacheWithSecret(source, made)
	b.sayWithheldSettings(source, made)
	b.sayReplacedProxy(source, made)
}

func (b *builder) addFileCopy(source toolSource, made registry.Copy) {
	mount, isNeeded := b.placeCopy(source, made)
	if !isNeeded {
		return
	}

	// On an open network, Maven would go past the proxy, and send the placeholder itself to the registry. The proxy's
	// entry goes before the tag that closes the file.
	proxyXML := b.Policy.Profiles.Registries[source.tool].ProxyXML
	if made.Sealed && proxyXML != "" && b.plan.Net.Mode == netrule.Open {
		end := strings.LastIndex(made.Content, "</")
		mount.Data = []byte(made.Content[:end] + proxyXML + made.Content[end:])
		mount.Proxy = true
	}
	b.add(mount)
}

// dropCacheWithSecret takes a tool's cache out of the box again, if it may record a URL that has a secret in it.
func (b *builder) dropCacheWithSecret(source toolSource, made registry.Copy) {
	recordsLogin := made.Login && b.Policy.Profiles.Registries[source.tool].CachesURLs
	if !made.Lost && !recordsLogin {
		return
	}
	isCache := func(m Mount) bool { return m.Cache == source.tool && m.Kind == HostLayered }
	if !slices.ContainsFunc(b.mounts, isCache) {
		return
	}

	b.mounts = slices.DeleteFunc(b.mounts, isCache)
	b.addGap(Gap{
		Fact: fmt.Sprintf("boxes lack your %s cache, which may hold the secret in the registry's URL in %s",
			source.tool, source.name),
		Fix: "give the token a setting of its own, and then empty that cache",
	})
}

// sayWithheldSettings names what a copy lacks because it could be a secret.
func (b *builder) sayWithheldSettings(source toolSource, made registry.Copy) {
	names := strings.Join(made.Withheld, ", ")
	gap := Gap{Fix: grantFix(source.name)}
	switch {
	case made.Lost:
		gap.Fact = fmt.Sprintf(
			"%s cannot reach its registry in a box: the address in %s could hold a secret (withheld: %s)",
			source.tool, source.name, names)
		gap.Fix = "write a token as the URL's password, which can be sealed; or " + gap.Fix
	case names == "":
		return
	case source.variable != "":
		gap.Fact = "boxes lack " + source.name + ", which could be a secret"
	default:
		gap.Fact = fmt.Sprintf("boxes get %s without what could be a secret: %s", source.name, names)
	}
	b.addGap(gap)
}

// sayReplacedProxy says that a tool's own proxy is not used, unless boxenv's goes through the user's anyway.
func (b *builder) sayReplacedProxy(source toolSource, made registry.Copy) {
	hostHasProxy := b.Host.Env["HTTPS_PROXY"] != "" || b.Host.Env["https_proxy"] != ""
	if !made.Proxy || hostHasProxy || b.plan.Net.Mode == netrule.None {
		return
	}
	b.addGap(Gap{
		Fact: fmt.Sprintf("boxes use boxenv's proxy, and not the one in %s", source.name),
		Fix:  "export HTTPS_PROXY, and boxenv's proxy goes through yours",
	})
}

// grantFix advises granting a file, or a variable such as $GOPROXY, as it is.
func grantFix(name string) string {
	if variable, isVariable := strings.CutPrefix(name, "$"); isVariable {
		return policy.Command("env.pass", variable) + " lets boxes read it, secrets included"
	}
	return policy.Command("files.read", name) + " lets boxes read that file, secrets included"
}

// checkReach names a registry that the network's rules refuse. The public ones are the user's to allow, with a preset.
func (b *builder) checkReach(found registry.Registry) {
	rules := b.plan.Net.Rules
	if !rules.Mode.Filtered() {
		return
	}
	if found.URL == b.Policy.Profiles.Registries[found.Tool].Direct {
		b.checkDirect(found)
		return
	}

	// The address 0.0.0.0 is how Maven blocks a repository.
	target, ok := targetOf(found.URL)
	if !ok || target.Addr.IsUnspecified() || b.isInPreset(target) {
		return
	}
	fact := fmt.Sprintf("a box cannot reach %s, which %s uses (%s)", target, found.Tool, found.Source)

	if target.Name == "localhost" || target.Addr.IsLoopback() {
		if !slices.Contains(b.plan.Net.HostPorts, target.Port) {
			b.addGap(Gap{Fact: fact, Fix: policy.Command("net.host_ports", fmt.Sprint(target.Port)) + " brings it in"})
		}
		return
	}

	verdict := rules.Judge(target)
	if verdict.Allowed && target.Name == "" {
		verdict = rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), nil)
	}
	if !verdict.Allowed && verdict.Fix != "" {
		b.addGap(Gap{Fact: fact, Fix: "`boxenv net allow --save " + shellescape.Quote(target.String()) + "` allows it"})
	}
}

// checkDirect is for a tool that is set to fetch each package from its own host, as Go is on Fedora. An allowlist
// with the usual registry is then of no use.
func (b *builder) checkDirect(found registry.Registry) {
	rules := b.plan.Net.Rules
	tool := b.Policy.Profiles.Registries[found.Tool]
	usual, ok := targetOf(tool.Default)
	if !ok || rules.Mode != netrule.Allowlist || !rules.Judge(usual).Allowed {
		return
	}
	b.addGap(Gap{
		Fact: fmt.Sprintf("%s uses no registry (%q in %s), so allowing %s is not enough",
			found.Tool, found.URL, found.Source, usual.Host()),
		Fix: tool.DirectFix,
	})
}

func (b *builder) isInPreset(target netrule.Target) bool {
	for _, hosts := range b.Policy.Profiles.Network.Presets {
		if slices.Contains(hosts, target.String()) {
			return true
		}
	}
	return false
}

// defaultPorts has what to add to the host of a URL that names no port.
var defaultPorts = map[string]string{"http": ":80", "https": ":443", "ssh": ":22"}

// targetOf returns the host and the port of a registry's URL, which for Cargo may start with "sparse+".
func targetOf(address string) (netrule.Target, bool) {
	parsed, err := url.Parse(strings.TrimPrefix(address, "sparse+"))
	if err != nil {
		return netrule.Target{}, false
	}
	host := parsed.Host
	if parsed.Port() == "" {
		host += defaultPorts[parsed.Scheme]
	}
	target, err := netrule.ParseTarget(host)
	return target, err == nil
}
