package agent

import (
	"cmp"
	"fmt"
	"strings"

	"boxenv/internal/policy"
)

// This file finds the credential with which an agent pays a provider. The box must use the one that the host does:
// with any other, it would silently bill another account.

// credential returns the name of the variable or setting that pays a provider, or else what the box lacks. It returns
// neither if a file pays, or if nothing has to.
func (c *chooser) credential(provider policy.Provider) (payer string, lack *Finding) {
	// The first group of keys is the one to recommend if the user has none at all.
	var usual []string
	for _, group := range provider.Keys {
		names := strings.Fields(c.values.fill(group))
		if len(names) == 0 {
			continue
		}

		missing := c.values.missing(names)
		if len(missing) == 0 {
			return c.checkSeal(provider, names[0])
		}
		if c.isOnHost(names[0]) || len(missing) < len(names) {
			missing = append(missing, c.onlyOnHost(provider.Also)...)
			return "", c.lacking(provider, strings.Join(missing, " or "), keysFix(missing...))
		}
		if usual == nil {
			usual = names
		}
	}

	if path := c.values.credentialFile(provider); path != "" {
		return "", c.checkCredentialFile(provider, path, usual)
	}

	if provider.Optional || usual == nil {
		return "", nil
	}
	if provider.Gateway && c.loginIsKey() {
		return "", nil
	}
	return "", c.lacking(provider, strings.Join(usual, " or "), keysFix(usual...))
}

// lacking words the finding that the box has no credential for a provider.
func (c *chooser) lacking(provider policy.Provider, what, fix string) *Finding {
	name := cmp.Or(c.values.fill(provider.Name), "another provider")
	if provider.Gateway {
		name = "the gateway in " + c.values.fill(provider.URL)
	}
	return &Finding{
		Fact: fmt.Sprintf("%s is set to use %s, and the box has no %s", c.Profile.Name, name, what),
		Fix:  fix,
	}
}

// checkSeal returns key as the payer, unless it is sealed for other hosts than the provider's.
func (c *chooser) checkSeal(provider policy.Provider, key string) (payer string, lack *Finding) {
	variable, _ := c.Box.Variable(key)
	address, known := c.values.addressOf(provider)
	if !variable.IsSealed || !known || anyMatches(variable.SealedFor, address.target) {
		return key, nil
	}

	what := key + " that may go there, since it is sealed for other hosts"
	fix := fmt.Sprintf("store it again with `boxenv keys set %s --host %s`, or with --no-seal", key, address.target)
	return "", c.lacking(provider, what, fix)
}

// credentialFile returns the first of a provider's files that the host has, or "". It returns keyValue if a key names
// the file, since the path is then unknown.
func (v values) credentialFile(provider policy.Provider) string {
	host := v.setup.Host
	for _, pattern := range provider.Files {
		var path string
		if name, isVariable := strings.CutPrefix(pattern, "$"); isVariable {
			path = cmp.Or(v.get(name), host.Env[name])
		} else {
			path = v.setup.Box.Place(pattern)
		}

		if path == keyValue {
			return path
		}
		if path == "" {
			continue
		}
		path = absolute(host.Dir, path)
		if _, err := host.Tree.Resolve(path); err == nil {
			return path
		}
	}
	return ""
}

// checkCredentialFile asks for the variables that go with a provider's file if the box has that file, and otherwise
// returns the lack. usual names the keys that would do instead.
func (c *chooser) checkCredentialFile(provider policy.Provider, path string, usual []string) *Finding {
	if path == keyValue || c.Box.Visible(c.Host.Tree.Canonical(path)) {
		c.pass(provider.FileEnv)
		return nil
	}

	// Where the user's own settings lead to another file, this one has been named by a file that a box could write.
	var need Need
	if c.values.trusted().credentialFile(provider) != path {
		need.Chain = c.settings.files()
	}
	fix := c.Box.Advise(need, path)
	if usual != nil {
		fix = keysFix(usual...) + "; or " + fix
	}
	return c.lacking(provider, c.Box.PathRule(path), fix)
}
