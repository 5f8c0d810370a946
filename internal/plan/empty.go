package plan

import (
	"slices"

	"boxenv/internal/network/netrule"
)

// This file plans the empty box, which a wall can start before the gate has decided. The rest of the plan is mounted
// into it later.

// libraryFolders are where a program that is not static finds its libraries.
var libraryFolders = []string{"/usr", "/lib", "/lib64", "/nix/store", "/gnu/store"}

// Empty returns the plan of a box that has only boxenv and what that needs to load. Its network is open if the
// policy's is.
func (in Inputs) Empty() Plan {
	// No variable has a say in this plan.
	in.Host.Env = nil
	b := &builder{Inputs: in}

	rule := BySystem.Rule()
	b.read(rule, libraryFolders...)
	b.add(Mount{Kind: Processes, Path: "/proc", Rule: rule})
	b.add(Mount{Kind: Devices, Path: "/dev", Rule: rule})
	b.addSelf()
	return Plan{Mounts: b.finalMounts(), Net: Net{Rules: netrule.Rules{Mode: in.Policy.Net}}}
}

// InEmptyBox reports a mount that the Empty plan has too. All the others can be mounted after those.
func (p Plan) InEmptyBox(m Mount) bool {
	isForLoading := m.Path == Self || slices.Contains(libraryFolders, m.Path)
	belongs := m.Kind == Processes || m.Kind == Devices
	if m.Kind == HostReadOnly || m.Kind == Link {
		belongs = isForLoading
	}
	return belongs && p.Parent(m).Kind == ""
}
