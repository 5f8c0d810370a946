// Package plan decides what is in a box: which paths are visible, writable or hidden, which variables are set, and
// which hosts can be reached. Each decision carries the Rule that asked for it, so that `boxenv explain` can name it.
//
// It defends the boundary between the user's files and variables and a box: whatever it does not list stays out. A
// wall enforces the plan, and adds nothing of the host's to it.
//
// Build, in build.go, is the place to start. It changes nothing and starts nothing, and sees the host only through its
// Inputs, whose file system a test can make up. A Plan only names the keys and the variables that it passes. Of the
// host's values it has those that locate a path, and those that it adds to, such as NODE_OPTIONS (see secrets.go).
package plan

import (
	"slices"

	"boxenv/internal/policy"
	"boxenv/internal/registry"
	"boxenv/internal/workspace/git/gitconfig"
)

// Plan is everything that is in a box.
type Plan struct {
	// Mounts lists the box's paths, parents first.
	Mounts []Mount
	// Pins lists the writable folders that a box cannot rename or remove.
	Pins []string
	// Filtered lists the folders that a box sees through git's filter.
	Filtered []string
	// InFilter has the read-only and hidden paths inside those. The filter enforces them, since no mount can.
	InFilter []Mount
	// Locked lists the read-only mounts that Unlock makes writable, or replaces with the filter.
	Locked []string

	// Env has the box's variables by name.
	Env map[string]Var
	// Net is how the box reaches the network.
	Net Net
	// Routes lists the git remotes that the box reaches through the host.
	Routes []gitconfig.Route
	// Limits bounds the box's time and resources.
	Limits policy.Limits

	// Program is the file to run. It is empty if the box's PATH is to find the command.
	Program string
	// Args is the command, with its name first.
	Args []string
	// Dir is the folder in which the command starts.
	Dir string

	// Inners lists the programs that run in an inner box.
	Inners []Inner
	// StandIns lists the files and links in whose place the box finds boxenv, which then starts the inner box.
	StandIns []string

	// Agents says what the box's home gets for each agent.
	Agents []Agent
	// BilledKey names the key that pays for the command, if that is an agent.
	BilledKey string

	// EnvFiles lists the project's env files of which the box sees only the plain lines.
	EnvFiles []EnvFile
	// EnvFilter decides about the env files that change or appear during the run.
	EnvFilter EnvFilter
	// Hidden says, in words for the launch line, of which env files something is withheld.
	Hidden []string

	// Gaps lists the ways in which the box differs from the host.
	Gaps []Gap
	// Registries lists the registries that the package managers' settings name.
	Registries []registry.Registry
	// LostDrivers names the filters and drivers of the user's git config that are left out.
	LostDrivers []string

	// hides lists what is kept out on purpose, whether or not that took a mount.
	hides hideList
	// unlocked is what a locked plan becomes. It is nil for any other.
	unlocked *Plan
}

// Var is one of a box's variables. At most one of Value, FromHost, Proxy and Key is set.
type Var struct {
	// Value is the variable's value, if the plan has chosen it.
	Value string
	// FromHost says that the variable has the same value as on the host.
	FromHost bool
	// Proxy says that the value is the URL of the run's proxy.
	Proxy bool
	// Key names the key whose value, or placeholder, the variable has.
	Key string

	// Rule is what asked for the variable.
	Rule Rule
}

// Gap is a way in which a box differs from the host, or protects less than it should. It never contains a secret.
// A launch says it the first time, and `status` and `doctor` always do.
type Gap struct {
	// Fact says what differs.
	Fact string
	// Fix says what the user can do about it.
	Fix string
	// Repeat asks that every launch says it.
	Repeat bool
	// Agent names the agent whose own set-up the gap is in, if there is one.
	Agent string
}

// addGap adds a gap, unless the plan has it already.
func (b *builder) addGap(gap Gap) {
	if !slices.Contains(b.plan.Gaps, gap) {
		b.plan.Gaps = append(b.plan.Gaps, gap)
	}
}
