package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
	"boxenv/internal/registry"
)

const placeholderMark = "boxenv_sealed_"

// Placeholder stands for a sealed key in a box. It is the same in every run.
func (s Inputs) Placeholder(key string) string {
	return fmt.Sprintf("%s%.16x", placeholderMark, sha256.Sum256([]byte(s.Project.ID()+key)))
}

// Tokens returns the secrets in the package managers' settings on the host, for the command that stores them.
func (s Inputs) Tokens(keys []string) []registry.Token {
	t := Begin(s).tools
	return t.bring(t.sources, registry.Box{
		Keys: keys, Placeholder: func(_, _ string) string { return "" }, Authority: func(_, path string) string { return path },
	}).Tokens
}

func (b *builder) bring(sources []toolSource, box registry.Box) registry.Setup {
	var all []registry.Source
	for _, source := range sources {
		all = append(all, source.Source)
	}
	box.Env = b.Host.Env
	return registry.Bring(b.Policy.Profiles.Registries, all, box)
}

// addRegistries runs after the user's own rules, which outrank it, and after the network is known.
func (t toolchains) addRegistries() {
	tools := t.Policy.Profiles.Registries
	sources := slices.DeleteFunc(t.sources, func(s toolSource) bool { // What files.hide names is left out.
		return slices.ContainsFunc(t.hides, func(h hide) bool { return h.firm && hostfs.Within(s.real.Path, h.path) })
	})
	authorities := map[string][]string{} // by tool
	setup := t.bring(sources, registry.Box{
		Keys: t.Keys, Proxied: t.plan.Net.Proxied(), Placeholder: t.sealedFor,
		Authority: func(tool, path string) string {
			authorities[tool] = append(authorities[tool], path)
			return t.addAuthority(path, toolRule(tool))
		},
	})
	t.plan.Registries = setup.Registries
	for i, source := range sources {
		if t.granted(source) {
			t.pointAt(source)
			setup.Tokens = slices.DeleteFunc(setup.Tokens, func(token registry.Token) bool { return token.Source == source.Name })
		} else {
			t.addCopy(source, setup.Copies[i])
		}
	}
	t.keepLinksWritable("the package managers' settings")
	for _, tool := range tools {
		for _, name := range tool.ProxyEnv {
			if proxy := t.plan.Env["HTTPS_PROXY"]; proxy.Proxy {
				t.plan.Env[name] = proxy
			}
		}
	}
	if t.plan.Net.Mode == netrule.None {
		return
	}
	for _, token := range setup.Tokens {
		if t.checkToken(token, sources); token.Sealed {
			t.trustRegistry(token, authorities)
		}
	}
	for _, found := range setup.Registries {
		t.checkReach(found)
	}
}

func toolRule(tool string) string { return "your " + tool + " settings" }

// sealedFor returns a key's placeholder, if the proxy would swap that in a request to host.
func (b *builder) sealedFor(key, host string) string {
	rule, err := netrule.Parse(host, "")
	if slices.ContainsFunc(b.plan.Net.Seals[key], func(seal netrule.Rule) bool { return host == "" || err == nil && seal.Overlaps(rule.OnPort(443)) }) {
		return b.Placeholder(key)
	}
	return ""
}

func (b *builder) addCopy(s toolSource, made registry.Copy) {
	rule, tool := toolRule(s.Tool), b.Policy.Profiles.Registries[s.Tool]
	err := s.err
	if err == nil {
		err = made.Err
	}
	// The file itself may lie where a box can read it, such as under /opt.
	if (err != nil || made.Secret) && s.real.Info != nil && s.real.Info.Mode().IsRegular() && b.readable(s.real.Path) {
		b.hides = append(b.hides, hide{s.real.Path, rule, false})
	}
	if err != nil {
		b.gap(Gap{
			Fact: fmt.Sprintf("boxes lack %s, so %s may use another registry there: %v", s.Name, s.Tool, err),
			Fix:  "put that right, or " + b.grantFix(s.Name), Repeat: true,
		})
		return
	}
	if s.path == "" {
		if delete(b.plan.Env, s.Name[1:]); made.Content != "" {
			b.set(s.Name[1:], made.Content, rule)
		}
	} else if mount := b.placeCopy(s, made, rule); mount != nil && made.Sealed && tool.ProxyXML != "" && b.plan.Net.Mode == netrule.Open {
		end := strings.LastIndex(made.Content, "</")
		mount.Data, mount.Proxy = []byte(made.Content[:end]+tool.ProxyXML+made.Content[end:]), true
	}
	holdsIt := func(m Mount) bool { return m.Cache == s.Tool && m.Kind == HostLayered }
	if (made.Lost || made.Login && tool.CachesURLs) && slices.ContainsFunc(b.mounts, holdsIt) {
		b.mounts = slices.DeleteFunc(b.mounts, holdsIt)
		b.gap(Gap{
			Fact: fmt.Sprintf("boxes lack your %s cache, which may hold the secret in the registry's URL in %s", s.Tool, s.Name),
			Fix:  "give the token a setting of its own, and then empty that cache",
		})
	}
	switch names := strings.Join(made.Withheld, ", "); {
	case made.Lost:
		b.gap(Gap{
			Fact: fmt.Sprintf("%s cannot reach its registry in a box: the address in %s could hold a secret (withheld: %s)", s.Tool, s.Name, names),
			Fix:  "write a token as the URL's password, which can be sealed; or " + b.grantFix(s.Name),
		})
	case names != "" && s.path == "":
		b.gap(Gap{Fact: "boxes lack " + s.Name + ", which could be a secret", Fix: b.grantFix(s.Name)})
	case names != "":
		b.gap(Gap{Fact: fmt.Sprintf("boxes get %s without what could be a secret: %s", s.Name, names), Fix: b.grantFix(s.Name)})
	}
	if made.Proxy && b.plan.Net.Mode != netrule.None && cmp.Or(b.Host.Env["HTTPS_PROXY"], b.Host.Env["https_proxy"]) == "" {
		b.gap(Gap{
			Fact: fmt.Sprintf("boxes use boxenv's proxy, and not the one in %s", s.Name),
			Fix:  "export HTTPS_PROXY, and boxenv's proxy goes through yours",
		})
	}
}

func (b *builder) grantFix(source string) string {
	if variable, ok := strings.CutPrefix(source, "$"); ok {
		return policy.Command("env.pass", variable) + " lets boxes read it, secrets included"
	}
	return policy.Command("files.read", source) + " lets boxes read that file, secrets included"
}

// checkToken names a token that a box cannot use, or has another value for.
func (b *builder) checkToken(token registry.Token, sources []toolSource) {
	host := shellescape.Quote(cmp.Or(token.Host, "HOST"))
	gap := Gap{
		Fact: fmt.Sprintf("your token for %s in %s stays out of the box", token.Place(), token.Source),
		Fix:  "`boxenv keys registry " + shellescape.Quote(token.Place()),
	}
	if token.Host == "" {
		gap.Fix += " --host HOST"
	}
	switch {
	case token.Given && (token.Sealed || len(b.Sealed[token.Key]) == 0 || token.Host == ""), token.Idle && !token.Sealed:
		return
	case token.Given:
		gap.Fact = fmt.Sprintf("%s sends %s to %s, but that key is sealed for other hosts", token.Source, token.Key, token.Host)
		gap.Fix = fmt.Sprintf("`boxenv keys get %s | boxenv keys set %[1]s --host %s` seals it for that one", token.Key, host)
	case token.Sealed && (token.Value == "" || b.KeyEquals(token.Key, token.Value)):
		return
	case token.Sealed:
		gap.Fact = fmt.Sprintf("the key %s differs from your token for %s in %s", token.Key, token.Place(), token.Source)
		// With the time, it is said again each time that the token is renewed.
		if at := slices.IndexFunc(sources, func(s toolSource) bool { return s.Name == token.Source }); sources[at].path != "" {
			gap.Fact += ", saved " + sources[at].real.Info.ModTime().Format("2006-01-02 15:04")
		}
		gap.Fix = "if the key is out of date, `boxenv keys registry " + shellescape.Quote(token.Place()) + "` renews it"
	case token.Problem != "":
		gap.Fact, gap.Fix = gap.Fact+", and cannot be sealed: "+token.Problem, b.grantFix(token.Source)
	case token.Encrypted:
		gap.Fix = fmt.Sprintf("it is encrypted; `boxenv keys set %s --host %s` asks for it, and seals it", token.Key, host)
	default:
		gap.Fix += "` seals it, so that boxes can use it without seeing it"
	}
	b.gap(gap)
}

// addAuthority shows a tool's own file of CAs. Such a file replaces the system's, so it needs the run's CA too.
func (b *builder) addAuthority(path, rule string) string {
	target, ok := b.vet(b.place(path))
	if !ok || !target.Info.Mode().IsRegular() || !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		return path
	}
	if len(b.plan.Net.Seals) == 0 || b.plan.Net.Mode == netrule.None {
		b.read(rule, b.place(path))
		return path
	}
	at := fmt.Sprintf("%s/ca-%.4x.pem", ownFiles, sha256.Sum256([]byte(target.Path)))
	b.add(Mount{Kind: File, Path: at, Source: target.Path, Mode: 0o644, Authority: true}, rule)
	return at
}

// trustRegistry has the proxy trust for a token's host what its tools do, and a tool on Java trust the proxy.
func (b *builder) trustRegistry(token registry.Token, authorities map[string][]string) {
	tools := b.Policy.Profiles.Registries
	users := []string{token.Tool}
	for _, found := range b.plan.Registries {
		if u, err := url.Parse(found.URL); err == nil && strings.TrimSuffix(u.Host, ":443") == token.Host {
			users = append(users, found.Tool)
		}
	}
	for _, name := range users {
		paths := slices.Clone(authorities[name])
		for _, variable := range tools[name].AuthorityEnv {
			paths = append(paths, b.Host.Env[variable])
		}
		for _, path := range paths {
			if target, ok := b.vet(b.place(path)); ok && (filepath.IsAbs(path) || strings.HasPrefix(path, "~/")) && !target.Touches(b.Untrusted()) {
				b.plan.Net.Roots[token.Key] = append(b.plan.Net.Roots[token.Key], target.Path)
			}
		}
	}
	if variable := tools[token.Tool].JavaOptions; variable != "" {
		b.trustInJava(variable, toolRule(token.Tool))
	}
}

// checkReach names a registry that the network's rules refuse. The public ones are the user's to allow, with a preset.
func (b *builder) checkReach(found registry.Registry) {
	rules, tool := b.plan.Net.Rules, b.Policy.Profiles.Registries[found.Tool]
	if !rules.Mode.Filtered() {
		return
	}
	if found.URL == tool.Direct {
		if usual, ok := targetOf(tool.Default); ok && rules.Mode == netrule.Allowlist && rules.Judge(usual).Allowed {
			b.gap(Gap{
				Fact: fmt.Sprintf("%s uses no registry (%q in %s), so allowing %s is not enough", found.Tool, found.URL, found.Source, usual.Host()),
				Fix:  tool.DirectFix,
			})
		}
		return
	}
	target, ok := targetOf(found.URL)
	if !ok || target.Addr.IsUnspecified() { // That is how Maven blocks a repository.
		return
	}
	for _, hosts := range b.Policy.Profiles.Network.Presets {
		if slices.Contains(hosts, target.String()) {
			return
		}
	}
	fact := fmt.Sprintf("a box cannot reach %s, which %s uses (%s)", target, found.Tool, found.Source)
	verdict := rules.Judge(target)
	if verdict.Allowed && target.Name == "" {
		verdict = rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), nil)
	}
	if target.Name == "localhost" || target.Addr.IsLoopback() {
		if !slices.Contains(b.plan.Net.HostPorts, target.Port) {
			b.gap(Gap{Fact: fact, Fix: policy.Command("net.host_ports", fmt.Sprint(target.Port)) + " brings it in"})
		}
	} else if !verdict.Allowed && verdict.Fix != "" {
		b.gap(Gap{Fact: fact, Fix: "`boxenv net allow --save " + shellescape.Quote(target.String()) + "` allows it"})
	}
}

func targetOf(address string) (netrule.Target, bool) {
	u, err := url.Parse(strings.TrimPrefix(address, "sparse+"))
	if err != nil {
		return netrule.Target{}, false
	}
	if u.Port() == "" {
		u.Host += map[string]string{"http": ":80", "https": ":443", "ssh": ":22"}[u.Scheme]
	}
	target, err := netrule.ParseTarget(u.Host)
	return target, err == nil
}
