package policy

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/policy/sites"
	"boxenv/internal/registry"
)

// The files in profiles/ are compiled into builtin.go, since decoding them would be a twentieth of a launch.
//go:generate go test -run TestTheBuiltInProfilesAreTheFiles -generate

// Profiles is what boxenv knows of systems, toolchains and agents.
type Profiles struct {
	System     System
	Toolchains map[string]Toolchain
	Agents     map[string]Agent
	Network    Network
	Shares     map[string]Share
	Caches     map[string]Cache
	Registries map[string]registry.Tool
	Programs   Programs
	Sites      sites.Sites // the user's own
}

// System is described in profiles/system.toml.
type System struct {
	Read     []string `toml:"read"`
	Env      []string `toml:"env"`
	PathEnv  []string `toml:"path_env"`
	TrustEnv []string `toml:"trust_env"`
	Bundles  []string `toml:"bundles"`
	Secrets  []string `toml:"secrets"`
	SkipPath []string `toml:"skip_path"`
	Git      []string `toml:"git"`
	Rebuilt  []string `toml:"rebuilt"`

	Etc       []string `toml:"etc"`
	GitDriver []string `toml:"git_driver"`
	PidFiles  []string `toml:"pid_files"`
	Temporary []string `toml:"temporary"`

	HostSettings []string `toml:"host_settings"`

	Probes      []string `toml:"probes"`
	Crowded     []string `toml:"crowded"`
	SecretNames []string `toml:"secret_names"`
}

// Toolchain is described in profiles/toolchains.toml.
type Toolchain struct {
	Marker   string   `toml:"marker"`
	Programs []string `toml:"programs"`
	Read     []string `toml:"read"`
	Hide     []string `toml:"hide"`
	Env      []string `toml:"env"`

	Local        []string `toml:"local"`
	Interpreters []string `toml:"interpreters"`
}

// addAgents reads the user's own profiles. One with a built-in name takes its place.
func (p *Profiles) addAgents(file string) error {
	content, _, err := readConfig(file)
	if err != nil {
		return err
	}
	agents, err := parse[map[string]Agent](content)
	for name, agent := range agents {
		agent.Name = name
		checkErr := p.checkAgent(agent)
		err = errors.Join(err, checkErr)
		if err == nil {
			p.Agents[name] = agent
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// addSites reads what the user has added to the guard's sites.
func (p *Profiles) addSites(file string) error {
	content, _, err := readConfig(file)
	if err != nil {
		return err
	}
	if p.Sites, err = parse[sites.Sites](content); err == nil {
		err = p.Sites.Check()
	}
	if err != nil {
		p.Sites = sites.Sites{}
		return fmt.Errorf("%s: %s", file, text.Clip(err.Error()))
	}
	return nil
}

func (p *Profiles) checkAgent(a Agent) error {
	dir, inHome := strings.CutPrefix(a.Dir, "~/")
	files := append(slices.Clone(a.Copy), dir)
	for _, document := range a.Documents {
		files = append(files, document.File)
	}
	for _, file := range []string{a.Login.File, a.Sessions.Folders, a.Sessions.Logs, a.Sessions.Marks, a.EnvFile} {
		if file != "" {
			files = append(files, file)
		}
	}
	switch {
	case !inHome || slices.ContainsFunc(files, func(file string) bool { return !filepath.IsLocal(file) || path.Clean(file) == "." }):
		return fmt.Errorf("%s needs a dir that starts with ~/, and the files that it names have to lie in that", a.Name)
	case a.Login.File != "" && (len(a.Login.Tokens) == 0 || a.Login.Newest == ""), a.Login.File == "" && a.Login.KeyField != "":
		return fmt.Errorf("%s.login needs file, tokens and newest", a.Name)
	}
	if _, err := p.Network.Rules("", a.Hosts...); err != nil {
		return err
	}
	return a.check()
}

// Cache is described in profiles/caches.toml.
type Cache struct {
	From []string `toml:"from"`
	To   string   `toml:"to"`
	Omit []string `toml:"omit"`
	When []string `toml:"when"`

	ReadOnly bool   `toml:"else_read_only"`
	Linked   string `toml:"linked"`
	Unlink   string `toml:"unlink"`

	Set     map[string]string `toml:"set"`
	Without []string          `toml:"without"`
}

// Share is one thing of the host's that a word in `share` puts into a box.
type Share struct {
	Cost    string `toml:"cost"`    // what a box can then do
	Missing string `toml:"missing"` // the error if the host has no device, and nothing of a bind that proves

	Binds   []Bind            `toml:"binds"`
	Devices []string          `toml:"devices"`
	Read    []string          `toml:"read"` // even among the credential files
	Env     []string          `toml:"env"`
	Set     map[string]string `toml:"set"`
	PortVar string            `toml:"port_var"` // names a port of the host's to bring in
}

// Bind puts a socket or a file at another path. A path with an unset variable is passed over.
type Bind struct {
	From    []string `toml:"from"` // the first that exists
	To      string   `toml:"to"`
	Var     string   `toml:"var"` // is set to Value, or else to To
	Value   string   `toml:"value"`
	Proves  bool     `toml:"proves"`
	Cookies bool     `toml:"cookies"` // it is an X authority file, whose entries name the host
}
