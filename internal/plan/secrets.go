package plan

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/policy"
	"boxenv/internal/registry"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file keeps the secrets that no box may get away from the builder, and so out of a Plan, its gaps and its errors.
// The builder gets the names of all the host's variables, and only the values that a rule may pass or that locate a
// tool. So it does see a secret that env.pass names. The few decisions that depend on other values are questions to
// hostSecrets, whose answers contain none.

// withheldValue stands for a value that the builder does not get. No real variable can contain a zero byte.
const withheldValue = "\x00withheld"

// locators are the variables that the builder's own code reads, to find a folder, a program or a socket.
var locators = []string{
	"HOME", "PWD", "PATH", "SHELL", "DIRENV_DIR", "DISPLAY", "DOCKER_HOST", "DBUS_SESSION_BUS_ADDRESS",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
}

// withoutSecrets returns the inputs with only the values that the builder has to read.
func (in Inputs) withoutSecrets() Inputs {
	return in.withValuesOf(slices.Concat(locators, passableVariables(in.Policy), variablesInPaths(in.Policy)))
}

// withOnlyLocators returns the inputs with only the values that are needed to find the paths of the rules.
func (in Inputs) withOnlyLocators() Inputs {
	return in.withValuesOf(slices.Concat(locators, variablesInPaths(in.Policy)))
}

// withValuesOf returns the inputs with withheldValue in each variable that none of patterns matches. An empty variable
// stays empty.
func (in Inputs) withValuesOf(patterns []string) Inputs {
	all := in.Host.Env
	known := make(map[string]string, len(all))
	for name, value := range all {
		if value != "" {
			value = withheldValue
		}
		known[name] = value
	}

	for _, pattern := range patterns {
		for _, name := range matchingVariables(all, pattern) {
			known[name] = all[name]
		}
	}
	in.Host.Env = known
	return in
}

// passableVariables returns the patterns for the variables that a rule may pass into a box, or names as a locator.
func passableVariables(rules policy.Policy) []string {
	profiles := rules.Profiles
	patterns := slices.Concat(profiles.System.Env, profiles.System.PathEnv, ruleValues(rules.Pass))
	for _, toolchain := range profiles.Toolchains {
		patterns = append(patterns, toolchain.Env...)
	}
	for _, tool := range profiles.Registries {
		patterns = append(patterns, tool.AuthorityEnv...)
	}
	for _, share := range profiles.Shares {
		patterns = append(patterns, share.PortVar)
		patterns = append(patterns, share.Env...)
	}
	for _, profile := range profiles.Agents {
		patterns = append(patterns, profile.DirVar)
		patterns = append(patterns, profile.Env...)
		patterns = append(patterns, providerVariables(profile)...)
	}
	return patterns
}

// variablesInPaths returns the names of the variables to which the paths of the rules refer, as in $GOPATH/pkg/mod.
func variablesInPaths(rules policy.Policy) []string {
	var names []string
	note := func(name string) string {
		names = append(names, name)
		return ""
	}
	for _, list := range pathPatterns(rules) {
		for _, pattern := range list {
			os.Expand(pattern, note)
		}
	}
	return names
}

// pathPatterns returns each list of paths in the policy in which a variable may stand.
func pathPatterns(rules policy.Policy) [][]string {
	profiles := rules.Profiles
	lists := [][]string{
		ruleValues(rules.Read), ruleValues(rules.Write), ruleValues(rules.Hide), ruleValues(rules.Show),
		profiles.System.Read, profiles.System.Secrets, profiles.System.HostSettings,
		profiles.Programs.Private, rules.Packages.Hide,
	}
	for _, program := range rules.Programs {
		lists = append(lists, program.Hide)
	}
	for _, toolchain := range profiles.Toolchains {
		lists = append(lists, toolchain.Read, toolchain.Hide, toolchain.Local, toolchain.Interpreters)
	}
	for _, cache := range profiles.Caches {
		lists = append(lists, cache.From, cache.Without, []string{cache.To})
	}
	for _, tool := range profiles.Registries {
		for _, file := range tool.Files {
			lists = append(lists, file.From, []string{file.To})
		}
	}
	for _, share := range profiles.Shares {
		lists = append(lists, share.Read, share.Devices)
		for _, bind := range share.Binds {
			lists = append(lists, bind.From, []string{bind.To})
		}
	}
	for _, profile := range profiles.Agents {
		lists = append(lists, profile.System, profile.Copy, profile.Read, profile.RootOnly, profile.Settings)
		for _, use := range profile.Uses {
			lists = append(lists, use.In)
		}
		for _, provider := range profile.Providers {
			lists = append(lists, provider.Files)
		}
	}
	return lists
}

func ruleValues(rules []policy.Rule) []string {
	var values []string
	for _, rule := range rules {
		values = append(values, rule.Value)
	}
	return values
}

// hostSecrets answers the builder's questions about the values that it does not get.
type hostSecrets struct {
	// in has the host's whole environment.
	in Inputs
}

// plainValue returns the value of a variable of the host's, if that is evidently no secret.
func (s hostSecrets) plainValue(name string) (string, bool) {
	value := s.in.Host.Env[name]
	if !s.in.IsPlain(name, value) {
		return "", false
	}
	return value, true
}

// isSpelledOut reports whether a script assigns a variable, and contains the value that it has on the host.
func (s hostSecrets) isSpelledOut(script []byte, name string) bool {
	return bytes.Contains(script, []byte(name+"=")) && bytes.Contains(script, []byte(s.in.Host.Env[name]))
}

// writableSetting is Inputs.WritableSetting. A setting of git's may name a program by way of any variable.
func (s hostSecrets) writableSetting(route gitconfig.Route, folders []string) string {
	return s.in.WritableSetting(route, folders)
}

// toolSetup is the package managers' settings as a box may have them.
type toolSetup struct {
	// copies has one entry for each source. A source that could not be read has that error in its copy.
	copies     []registry.Copy
	registries []registry.Registry
	tokens     []toolToken
}

// toolToken is a token in a package manager's settings. Its Value is empty.
type toolToken struct {
	registry.Token
	// differs reports that the sealed key which stands for the token has another value.
	differs bool
}

// rewriteToolSettings reads the package managers' settings, and returns them without their secrets.
func (s hostSecrets) rewriteToolSettings(sources []toolSource, box registry.Box, run Run) toolSetup {
	setup := s.readToolSettings(sources, box)
	clean := toolSetup{copies: setup.Copies, registries: setup.Registries}
	for _, token := range setup.Tokens {
		isComparable := token.Sealed && !token.Given && token.Value != ""
		differs := isComparable && !run.KeyEquals(token.Key, token.Value)
		token.Value = ""
		clean.tokens = append(clean.tokens, toolToken{Token: token, differs: differs})
	}
	return clean
}

// readToolSettings reads and rewrites the package managers' settings. The result has the tokens' values.
func (s hostSecrets) readToolSettings(sources []toolSource, box registry.Box) registry.Setup {
	contents := make([]registry.Source, len(sources))
	errs := make([]error, len(sources))
	for i, source := range sources {
		contents[i] = registry.Source{Tool: source.tool, Name: source.name, Format: source.file.Format}
		contents[i].Content, errs[i] = s.readToolSource(source)
	}

	box.Env = s.in.Host.Env
	setup := registry.Bring(s.in.Policy.Profiles.Registries, contents, box)
	for i, err := range errs {
		if err != nil {
			setup.Copies[i].Err = err
		}
	}
	return setup
}

// readToolSource returns the value of a package manager's variable, or the content of its file.
func (s hostSecrets) readToolSource(source toolSource) (string, error) {
	if source.variable != "" {
		return s.in.Host.Env[source.variable], nil
	}
	if source.err != nil || source.real.Path == os.DevNull {
		return "", source.err
	}

	file, err := s.in.Host.Tree.Open(source.real.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return text.Read(file)
}

// Tokens returns the secrets in the package managers' settings on the host, for the command that stores them as keys.
// keys names the project's keys.
func (in Inputs) Tokens(keys []string) []registry.Token {
	b, secrets := newBuilder(in, Run{})
	b.addHostBasics()

	box := registry.Box{
		Keys:        keys,
		Placeholder: func(_, _ string) string { return "" },
		Authority:   func(_, path string) string { return path },
	}
	return secrets.readToolSettings(b.findToolSources(), box).Tokens
}

// matchingVariables returns the names in env that are a pattern, or match it.
func matchingVariables(env map[string]string, pattern string) []string {
	if _, ok := env[pattern]; ok {
		return []string{pattern}
	}
	if !strings.ContainsAny(pattern, wildcards) {
		return nil
	}

	var names []string
	for name := range env {
		if text.Matches([]string{pattern}, name) {
			names = append(names, name)
		}
	}
	return names
}
