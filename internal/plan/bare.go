package plan

import (
	"slices"

	"boxenv/internal/network/netrule"
)

// loaders are where a program that is not static finds its libraries.
var loaders = []string{"/usr", "/lib", "/lib64", "/nix/store", "/gnu/store"}

// Empty returns the plan of a box that holds only boxenv and what it needs to load. Its network is open if the policy's is.
func (s Inputs) Empty() Plan {
	b := &builder{Inputs: s}
	b.read("the system", loaders...)
	b.add(Mount{Kind: Processes, Path: "/proc"}, "the system")
	b.add(Mount{Kind: Devices, Path: "/dev"}, "the system")
	b.add(Mount{Kind: HostReadOnly, Path: Self, Source: s.Host.Self}, "boxenv")
	return Plan{Mounts: b.finalMounts(), Net: Net{Rules: netrule.Rules{Mode: s.Policy.Net}}}
}

// InEmptyBox reports a mount that an Empty plan would have too. All the others can be mounted after those.
func (p Plan) InEmptyBox(m Mount) bool {
	loads := (m.Path == Self || slices.Contains(loaders, m.Path)) && (m.Kind == HostReadOnly || m.Kind == Link)
	return (loads || m.Kind == Processes || m.Kind == Devices) && p.Parent(m).Kind == ""
}
