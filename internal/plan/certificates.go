package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// This file has a box's programs trust the run's own CA. The proxy needs that to put a sealed key's value into a
// request over TLS.

const (
	javaTrustStore       = ownFiles + "/ca.jks"
	javaTrustStoreOption = "-Djavax.net.ssl.trustStore="
)

// trustRunsAuthority has each TLS library trust the run's CA, besides those that it trusts on the host.
func (b *builder) trustRunsAuthority() {
	b.checkHostsAuthorities()

	// Variables that name the same CAs on the host share one bundle. None is set until all have been read, since
	// SSL_CERT_FILE is the default of the others.
	variables := b.Policy.Profiles.System.TrustEnv
	bundleOfSource := map[string]string{}
	bundleOfVariable := map[string]string{}
	for _, name := range variables {
		source := b.authoritiesOf(name)
		if bundleOfSource[source] == "" {
			bundleOfSource[source] = fmt.Sprintf("%s/ca-%d.pem", ownFiles, len(bundleOfSource))
		}
		bundleOfVariable[name] = bundleOfSource[source]
	}

	rule := BySealedKeys.Rule()
	for _, source := range slices.Sorted(maps.Keys(bundleOfSource)) {
		b.addBundle(bundleOfSource[source], source, rule)
	}
	for name, bundle := range bundleOfVariable {
		b.set(name, bundle, rule)
	}
}

// addBundle adds a copy of the host's file of CAs at the canonical path source, with the run's CA at its end.
func (b *builder) addBundle(path, source string, rule Rule) {
	b.add(Mount{Kind: File, Path: path, Source: source, Mode: publicMode, Authority: true, Rule: rule})
}

// checkHostsAuthorities refuses the run if a box could choose the CAs that the proxy itself trusts. With a CA of its
// own, a box could pose as a key's host.
func (b *builder) checkHostsAuthorities() {
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		for path := range strings.SplitSeq(b.Host.Env[name], ":") {
			if path == "" {
				continue
			}
			if !filepath.IsAbs(path) || b.boundary().LeadsIn(path) {
				b.fail(fmt.Errorf("a box could write %s, with which boxenv would verify the hosts of sealed keys; "+
					"point %s outside the project", path, name))
			}
		}
	}
}

// authoritiesOf returns the canonical path of the file of CAs that a variable names, or else of the default one. It
// returns "" if the host has none.
func (b *builder) authoritiesOf(variable string) string {
	candidates := []string{b.value(variable), b.value("SSL_CERT_FILE")}
	for _, path := range slices.Concat(candidates, b.Policy.Profiles.System.Bundles) {
		if !filepath.IsAbs(path) {
			continue
		}
		target, ok := b.vet(path)
		if ok && target.Info.Mode().IsRegular() {
			return target.Path
		}
	}
	return ""
}

// trustInJava has the Java options in a variable trust what SSL_CERT_FILE does.
func (b *builder) trustInJava(variable string, rule Rule) {
	options := b.value(variable)
	if strings.Contains(options, javaTrustStore) {
		return
	}
	if strings.Contains(options, javaTrustStoreOption) {
		b.addGap(Gap{
			Fact: "Java cannot use sealed keys, because " + variable + " names a trust store",
			Fix:  "put its CAs into SSL_CERT_FILE instead",
		})
		return
	}

	store := b.mountAt(b.value("SSL_CERT_FILE"))
	store.Path = javaTrustStore
	store.TrustStore = true
	store.Rule = rule
	b.add(store)
	b.extend(variable, javaTrustStoreOption+javaTrustStore, rule)
}

// hasJava reports whether the host has Java. Without it, making a trust store would be wasted time.
func (b *builder) hasJava() bool {
	_, onPath := b.tools.search.Find("java")
	return onPath || b.Host.Env["JAVA_HOME"] != ""
}
