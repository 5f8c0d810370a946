package policy

import (
	"embed"
	"fmt"
	"maps"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed profiles/*.toml
var profileFiles embed.FS

// builtInProfiles returns the profiles that come with boxenv. The caller may add to Agents. All else is shared, and
// must not be changed.
func builtInProfiles() Profiles {
	profiles := decodedProfiles()
	profiles.Agents = maps.Clone(profiles.Agents)

	return profiles
}

var decodedProfiles = sync.OnceValue(func() Profiles {
	var p Profiles

	decodeBuiltIn("system.toml", &p.System)
	decodeBuiltIn("toolchains.toml", &p.Toolchains)
	decodeBuiltIn("agents.toml", &p.Agents)
	decodeBuiltIn("network.toml", &p.Network)
	decodeBuiltIn("shares.toml", &p.Shares)
	decodeBuiltIn("caches.toml", &p.Caches)
	decodeBuiltIn("registries.toml", &p.Registries)
	decodeBuiltIn("programs.toml", &p.Programs)

	for name, agent := range p.Agents {
		agent.Name = name
		p.Agents[name] = agent
	}

	return p
})

// decodeBuiltIn decodes one file of profiles/. The files are part of the program, so a mistake in one is a bug, which
// every test of this package shows.
func decodeBuiltIn[T any](name string, into *T) {
	file, err := profileFiles.Open("profiles/" + name)
	if err != nil {
		panic(err)
	}
	defer file.Close()

	if err := toml.NewDecoder(file).DisallowUnknownFields().Decode(into); err != nil {
		panic(fmt.Errorf("profiles/%s: %w", name, err))
	}
}
