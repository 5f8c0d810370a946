package policy

import (
	"bytes"
	"embed"
	"errors"

	"github.com/pelletier/go-toml/v2"
)

//go:embed profiles/*.toml
var profileFiles embed.FS

// Profiles is what boxenv knows of systems, toolchains and agents.
type Profiles struct {
	System     System
	Toolchains map[string]Toolchain
	Agents     map[string]Agent
	Network    Network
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
}

// Toolchain is described in profiles/toolchains.toml.
type Toolchain struct {
	Marker   string   `toml:"marker"`
	Programs []string `toml:"programs"`
	Read     []string `toml:"read"`
	Hide     []string `toml:"hide"`
	Env      []string `toml:"env"`
}

func loadProfiles() (Profiles, error) {
	var p Profiles
	err := errors.Join(
		loadProfile("system", &p.System), loadProfile("toolchains", &p.Toolchains), loadProfile("agents", &p.Agents),
		loadProfile("network", &p.Network))
	for name, agent := range p.Agents {
		agent.Name = name
		p.Agents[name] = agent
	}
	return p, err
}

func loadProfile[T any](name string, into *T) error {
	data, err := profileFiles.ReadFile("profiles/" + name + ".toml")
	if err != nil {
		return err
	}
	return toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(into)
}
