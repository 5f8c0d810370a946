// Package policy works out the rules for a project's boxes. They come from the built-in profiles, the user's config,
// the project's config, the user's own config for that project, variables and flags, in that order.
//
// A box can write the project's config, and so can anyone who commits to the project. This package defends the host
// against that file: it counts only once the user has approved its exact text, and some settings are beyond it.
//
// Start with settings.go, which has one entry for each setting, and load.go. Package configedit changes the files.
package policy

import (
	"maps"
)

// Rule is one value of a setting.
type Rule struct {
	Value string
	// Origin says where the value comes from, such as "files.read in .boxenv.toml" or "--read".
	Origin string
	// Scope is the config that has the value. It is zero if the value is in none.
	Scope Scope
	// Once reports a value from a flag or a variable, which counts for one run and is in no config file.
	Once bool
}

// Policy is every rule in effect. The entries in settings.go say which setting fills which field.
type Policy struct {
	Profiles Profiles

	// Agents lists the commands that get a wrapper.
	Agents []string
	// SharedHome makes the agents' own folders on the host writable in a box.
	SharedHome bool
	// ColdCaches keeps the host's package caches out of a box.
	ColdCaches bool
	// Share lists the words for further things of the host's that a box gets, each a key of Profiles.Shares.
	Share []Rule
	// Limits bound each run.
	Limits Limits

	// OnDirty is what a run does when the gate is closed.
	OnDirty OnDirty
	// AskRemote has the gate ask the remote at every launch, and not trust the remote-tracking branches.
	AskRemote bool
	// GitReadOnly keeps all of .git read-only.
	GitReadOnly bool
	// fetch is git.fetch, or nil if no config sets it. See Fetches.
	fetch *bool
	// push is git.push, or "" if no config sets it. See Pushes.
	push Push

	// Read, Write, Hide and Show list the patterns of the settings under files.
	Read, Write, Hide, Show []Rule
	// GuardAllow lists the guarded files that a box may edit.
	GuardAllow []Rule
	// Include and Exclude list the ignored paths that checkpoints cover, and those that they leave out.
	Include, Exclude []Rule

	// Pass lists patterns for the user's variables that a box gets.
	Pass []Rule
	// Set has the variables that the configs set, by name.
	Set map[string]Rule
	// NoEnvFiles keeps from a box everything that .envrc and the env files set.
	NoEnvFiles bool
	// SealKeys has new keys with well-known names sealed.
	SealKeys bool

	Net               Net
	NetAllow, NetDeny HostRules
	// NetAsk has a connection to an unknown host wait for the user's answer.
	NetAsk bool
	// HostPorts lists the ports of the host's loopback that were asked for by number. See Ports.
	HostPorts []uint16
	// portFlag is the flag or variable that has asked for a port, if one has.
	portFlag string

	// GVisor makes gVisor the wall, in place of bubblewrap.
	GVisor bool
	// On names the machine that this run is for. It is empty for a run here.
	On       string
	Machines map[string]Machine

	// Programs has the programs that run in an inner box, by name.
	Programs map[string]Program
	// ConfinePackages has package managers install in an inner box.
	ConfinePackages bool
	// Packages is what those inner boxes get, besides their registries.
	Packages Program

	// Once says in words what flags and variables grant to this run alone.
	Once []string
	// Missing reports that the project's config was approved once and is now gone.
	Missing bool
}

// Default returns the policy of a user with no config.
func Default() Policy { return defaultsWith(builtInProfiles()) }

// defaultsWith returns a policy in which each setting has its default.
func defaultsWith(profiles Profiles) Policy {
	p := Policy{
		Profiles: profiles,
		Set:      map[string]Rule{},
		Machines: map[string]Machine{},
		Programs: map[string]Program{},
	}

	for _, setting := range settings {
		// A default that depends on the network cannot be known yet, so such a setting stays unset.
		if setting.Default == nil || setting.offlineDefault != nil {
			continue
		}

		byDefault := assignment{setting: setting, key: setting.Name, values: setting.Default}
		if err := setting.apply(&p, byDefault); err != nil {
			panic("the table of settings has a wrong default: " + err.Error())
		}
	}

	return p
}

// clone returns a copy to which settings can be applied without changing p.
// The lists are not copied, since applying a setting never appends to one in place.
func (p Policy) clone() Policy {
	p.Set = maps.Clone(p.Set)
	p.Machines = maps.Clone(p.Machines)
	p.Programs = maps.Clone(p.Programs)

	return p
}

// OnDirty is what a run does when the gate is closed.
type OnDirty string

// These are the values of gate.on_dirty.
const (
	Ask      OnDirty = "ask"
	ReadOnly OnDirty = "read-only"
	Write    OnDirty = "write"
	Draft    OnDirty = "draft"
	Refuse   OnDirty = "refuse"
)

// Push says when the host pushes for a box.
type Push string

// These are the values of git.push.
const (
	PushAsk Push = "ask"
	// PushBranches pushes any branch but the remote's default one without asking.
	PushBranches Push = "branches"
	PushNo       Push = "no"
)

// Fetches reports whether the host fetches for a box. Unless a config says, it does for a box that has a network.
func (p Policy) Fetches() bool {
	if p.fetch != nil {
		return *p.fetch
	}

	return p.Net != NetNone
}

// Pushes returns git.push as it is in effect. Unless a config says, nothing is pushed for a box that has no network.
func (p Policy) Pushes() Push {
	switch {
	case p.push != "":
		return p.push
	case p.Net == NetNone:
		return PushNo
	default:
		return PushAsk
	}
}
