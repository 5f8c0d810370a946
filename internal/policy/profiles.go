package policy

import (
	"errors"
	"maps"
	"slices"

	"boxenv/internal/policy/sites"
	"boxenv/internal/registry"
)

// Profiles is what boxenv knows of systems, toolchains and agents. It is data: the files in profiles/, and what the
// user adds in agents.toml and sites.toml.
type Profiles struct {
	System     System
	Toolchains map[string]Toolchain
	// Agents has the agents by the names of their commands.
	Agents  map[string]Agent
	Network Network
	// Shares has what each word of the setting share stands for.
	Shares map[string]Share
	Caches map[string]Cache
	// Registries has the package managers whose settings are brought into a box without their tokens.
	Registries map[string]registry.Tool
	Programs   Programs
	// Sites has the guarded sites that the user has added to the built-in ones.
	Sites sites.Sites
}

// addAgents reads the user's own profiles of agents. One with a built-in name takes that one's place.
func (p *Profiles) addAgents(file string) error {
	content, _, err := readText(file)
	if err != nil {
		return err
	}

	var agents map[string]Agent
	if err := decodeTOML(content, &agents); err != nil {
		return inFile(file, err)
	}

	var problems []error
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		agent := agents[name]
		agent.Name = name

		if err := agent.check(p.Network); err != nil {
			problems = append(problems, err)
			continue
		}
		p.Agents[name] = agent
	}
	if len(problems) > 0 {
		return inFile(file, errors.Join(problems...))
	}

	return nil
}

// addSites reads what the user has added to the guard's sites.
func (p *Profiles) addSites(file string) error {
	content, _, err := readText(file)
	if err != nil {
		return err
	}

	var added sites.Sites
	if err := decodeTOML(content, &added); err != nil {
		return inFile(file, clipped(err))
	}
	if err := added.Check(); err != nil {
		return inFile(file, clipped(err))
	}
	p.Sites = added

	return nil
}

// System is what every box gets from the host, or is kept from. profiles/system.toml says what each list is for.
type System struct {
	Read         []string `toml:"read"`
	Etc          []string `toml:"etc"`
	Env          []string `toml:"env"`
	PathEnv      []string `toml:"path_env"`
	TrustEnv     []string `toml:"trust_env"`
	Bundles      []string `toml:"bundles"`
	Secrets      []string `toml:"secrets"`
	SkipPath     []string `toml:"skip_path"`
	Git          []string `toml:"git"`
	GitDriver    []string `toml:"git_driver"`
	PidFiles     []string `toml:"pid_files"`
	Temporary    []string `toml:"temporary"`
	HostSettings []string `toml:"host_settings"`
	Probes       []string `toml:"probes"`
	Crowded      []string `toml:"crowded"`
	SecretNames  []string `toml:"secret_names"`
	Rebuilt      []string `toml:"rebuilt"`
}

// Toolchain is an install of a language or a version manager. profiles/toolchains.toml describes the fields.
type Toolchain struct {
	Marker       string   `toml:"marker"`
	Programs     []string `toml:"programs"`
	Read         []string `toml:"read"`
	Hide         []string `toml:"hide"`
	Env          []string `toml:"env"`
	Local        []string `toml:"local"`
	Interpreters []string `toml:"interpreters"`
}

// Cache is a package manager's cache on the host. profiles/caches.toml describes the fields.
type Cache struct {
	From     []string          `toml:"from"`
	To       string            `toml:"to"`
	Omit     []string          `toml:"omit"`
	When     []string          `toml:"when"`
	ReadOnly bool              `toml:"else_read_only"`
	Linked   string            `toml:"linked"`
	Unlink   string            `toml:"unlink"`
	Set      map[string]string `toml:"set"`
	Without  []string          `toml:"without"`
}

// Programs is what inner boxes have in common. profiles/programs.toml describes the fields.
type Programs struct {
	Private  []string           `toml:"private"`
	Home     []string           `toml:"home"`
	Managers map[string]Manager `toml:"managers"`
}

// Manager is a package manager that packages.confine puts into an inner box. profiles/programs.toml describes the
// fields.
type Manager struct {
	Aliases        []string `toml:"aliases"`
	Commands       []string `toml:"commands"`
	Net            []string `toml:"net"`
	Registries     []string `toml:"registries"`
	InterpreterVar string   `toml:"interpreter_var"`
}

// Share is one thing of the host's that a word of the setting share puts into a box.
type Share struct {
	// Cost says what a box can then do.
	Cost string `toml:"cost"`
	// Missing is the error for a host that has none of Devices, and nothing for a Bind that is marked Proves.
	Missing string `toml:"missing"`

	Binds   []Bind   `toml:"binds"`
	Devices []string `toml:"devices"`
	// Read lists paths that the box can read, even if they are among the credential files that no box sees.
	Read []string `toml:"read"`
	// Env lists the user's variables that the box gets.
	Env []string `toml:"env"`
	// Set has variables to set in the box.
	Set map[string]string `toml:"set"`
	// PortVar is a variable that names a port of the host's, which the box gets.
	PortVar string `toml:"port_var"`
}

// Bind puts a socket or a file of the host's at another path in the box.
type Bind struct {
	// From lists places on the host, of which the first that exists counts. One with an unset variable is passed over.
	From []string `toml:"from"`
	To   string   `toml:"to"`
	// Var, if there is one, is set in the box to Value, or to To if there is no Value.
	Var   string `toml:"var"`
	Value string `toml:"value"`
	// Proves marks a bind whose source shows that the host has the share.
	Proves bool `toml:"proves"`
	// Cookies marks an X authority file, whose entries name the host.
	Cookies bool `toml:"cookies"`
}
