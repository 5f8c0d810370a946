package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/registry"
)

// This file lets a package manager use a registry's token that is a sealed key, and names the tokens that are not.

const (
	// placeholderPrefix starts every placeholder.
	placeholderPrefix = "boxenv_sealed_"
	httpsPort         = 443
)

// Placeholder stands for a sealed key in a box. It is the same in every run of a project.
func (in Inputs) Placeholder(key string) string {
	return fmt.Sprintf("%s%.16x", placeholderPrefix, sha256.Sum256([]byte(in.Project.ID()+key)))
}

// placeholderFor returns a key's placeholder if the proxy would replace that in a request to host, and otherwise "".
// An empty host stands for any.
func (b *builder) placeholderFor(key, host string) string {
	rule, err := netrule.Parse(host, "")
	for _, seal := range b.plan.Net.Seals[key] {
		if host == "" || err == nil && seal.Overlaps(rule.OnPort(httpsPort)) {
			return b.Placeholder(key)
		}
	}
	return ""
}

// checkToken names a token that a box cannot use, or has another value for.
func (b *builder) checkToken(token toolToken, sources []toolSource) {
	switch {
	case token.Idle && !token.Sealed:
		// No registry is known to need it.
	case token.Given:
		b.checkGivenKey(token.Token)
	case !token.Sealed:
		b.addGap(unsealedTokenGap(token.Token))
	case token.differs:
		b.addGap(staleKeyGap(token.Token, sources))
	}
}

// checkGivenKey is for settings that name one of the project's keys themselves, which may be sealed for another host.
func (b *builder) checkGivenKey(token registry.Token) {
	isSealed := len(b.run.Sealed[token.Key]) > 0
	if token.Sealed || !isSealed || token.Host == "" {
		return
	}
	b.addGap(Gap{
		Fact: fmt.Sprintf("%s sends %s to %s, but that key is sealed for other hosts",
			token.Source, token.Key, token.Host),
		Fix: fmt.Sprintf("`boxenv keys get %s | boxenv keys set %[1]s --host %s` seals it for that one",
			token.Key, shellescape.Quote(token.Host)),
	})
}

// unsealedTokenGap tells of a token for which the project has no sealed key.
func unsealedTokenGap(token registry.Token) Gap {
	fact := fmt.Sprintf("your token for %s in %s stays out of the box", token.Place(), token.Source)
	if token.Problem != "" {
		return Gap{Fact: fact + ", and cannot be sealed: " + token.Problem, Fix: grantFix(token.Source)}
	}
	if token.Encrypted {
		host := shellescape.Quote(cmp.Or(token.Host, "HOST"))
		fix := fmt.Sprintf("it is encrypted; `boxenv keys set %s --host %s` asks for it, and seals it", token.Key, host)
		return Gap{Fact: fact, Fix: fix}
	}

	command := "boxenv keys registry " + shellescape.Quote(token.Place())
	if token.Host == "" {
		command += " --host HOST"
	}
	return Gap{Fact: fact, Fix: "`" + command + "` seals it, so that boxes can use it without seeing it"}
}

// staleKeyGap tells of a sealed key that differs from the token on the host.
func staleKeyGap(token registry.Token, sources []toolSource) Gap {
	fact := fmt.Sprintf("the key %s differs from your token for %s in %s", token.Key, token.Place(), token.Source)

	// With the file's time in it, the gap is said again each time that the token is renewed.
	at := slices.IndexFunc(sources, func(source toolSource) bool { return source.name == token.Source })
	if source := sources[at]; source.variable == "" {
		fact += ", saved " + source.real.Info.ModTime().Format("2006-01-02 15:04")
	}

	command := "boxenv keys registry " + shellescape.Quote(token.Place())
	return Gap{Fact: fact, Fix: "if the key is out of date, `" + command + "` renews it"}
}

// vetToolPath is vet for a path in a tool's settings. It takes no relative path, since the tool may run anywhere.
func (b *builder) vetToolPath(path string) (hostfs.Resolved, bool) {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		return hostfs.Resolved{}, false
	}
	return b.vet(b.place(path))
}

// addToolsAuthorities shows the file of CAs that a tool's settings name, and returns its path in the box. For the tool
// such a file replaces the system's, so with sealed keys it needs the run's CA too.
func (b *builder) addToolsAuthorities(path string, rule Rule) string {
	target, ok := b.vetToolPath(path)
	if !ok || !target.Info.Mode().IsRegular() {
		return path
	}
	if len(b.plan.Net.Seals) == 0 || b.plan.Net.Mode == netrule.None {
		b.read(rule, b.place(path))
		return path
	}

	bundle := fmt.Sprintf("%s/ca-%.4x.pem", ownFiles, sha256.Sum256([]byte(target.Path)))
	b.addBundle(bundle, target.Path, rule)
	return bundle
}

// trustRegistry has the proxy trust, for a sealed token's host, the CAs that the tools which use that host do. No file
// counts that a box could have written. It also has a tool on Java trust the proxy.
func (b *builder) trustRegistry(token registry.Token, authoritiesOfTool map[string][]string) {
	tools := b.Policy.Profiles.Registries
	roots := b.plan.Net.Roots
	for _, tool := range b.toolsUsing(token) {
		paths := slices.Clone(authoritiesOfTool[tool])
		for _, variable := range tools[tool].AuthorityEnv {
			paths = append(paths, b.Host.Env[variable])
		}
		for _, path := range paths {
			target, ok := b.vetToolPath(path)
			if ok && !target.Touches(b.untrusted) {
				roots[token.Key] = append(roots[token.Key], target.Path)
			}
		}
	}

	if variable := tools[token.Tool].JavaOptions; variable != "" {
		b.trustInJava(variable, ByToolSettings.For(token.Tool))
	}
}

// toolsUsing names the tool whose settings have a token, and each tool that has a registry on the token's host.
func (b *builder) toolsUsing(token registry.Token) []string {
	tools := []string{token.Tool}
	for _, found := range b.plan.Registries {
		address, err := url.Parse(found.URL)
		if err == nil && strings.TrimSuffix(address.Host, ":443") == token.Host {
			tools = append(tools, found.Tool)
		}
	}
	return tools
}
