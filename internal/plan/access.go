package plan

import (
	"slices"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
)

// Access is what a box can do with a path of the host's.
type Access string

// The kinds of access.
const (
	Writable Access = "writable"
	Readable Access = "readable"
	Layered  Access = "layered" // readable, with writes kept aside
	Hidden   Access = "hidden"
	Private  Access = "private" // the box has something of its own there
	Absent   Access = "absent"
)

// Access returns what a mount gives.
func (m Mount) Access() Access {
	switch {
	case m.Kind == bwrap.Overlay || m.drafted:
		return Layered
	case m.Kind == bwrap.Device, m.Kind == bwrap.Writable && m.showsHost():
		return Writable
	case m.Kind == bwrap.ReadOnly, m.Kind == bwrap.File && m.Source != "":
		return Readable
	case m.Kind == bwrap.Cover, m.Kind == bwrap.EmptyDir:
		return Hidden
	case m.Kind == "":
		return Absent
	}
	return Private
}

// Access returns what a box can do with the host's file at a canonical path, and the rule that says so.
func (p Plan) Access(path string) (Access, string) {
	mount := enclosing(p.Mounts, path)
	access := mount.Access()
	if access != Hidden && access != Private && access != Absent && mount.Source == mount.Path {
		return access, mount.Rule
	}
	// The firmest is the one that the user would have to lift.
	for _, firm := range []bool{true, false} {
		if at := slices.IndexFunc(p.hides, func(h hide) bool { return h.firm == firm && hostfs.Within(path, h.path) }); at >= 0 {
			return Hidden, p.hides[at].rule
		}
	}
	if access == Hidden {
		return access, mount.Rule
	}
	return Absent, "no rule names it"
}

// Sensitive reports a path that is, lies in or holds something that is hidden on purpose.
func (p Plan) Sensitive(path string) bool {
	return slices.ContainsFunc(p.hides, func(h hide) bool { return hostfs.Within(path, h.path) || hostfs.Within(h.path, path) })
}
