package plan

import "boxenv/internal/base/hostfs"

// This file answers what a box can do with a path, and why.

// Access is what a box can do with a path of the host's.
type Access string

// These are the kinds of Access.
const (
	// Writable means that a box's changes reach the host.
	Writable Access = "writable"
	// Readable means that a box can read the path, and not change it.
	Readable Access = "readable"
	// Layered means that a box can read the path, and that its writes are kept aside.
	Layered Access = "layered"
	// Hidden means that a rule keeps the path out.
	Hidden Access = "hidden"
	// Private means that a box has something of its own there.
	Private Access = "private"
	// Absent means that no rule puts the path in.
	Absent Access = "absent"
)

// Access returns what a mount gives.
func (m Mount) Access() Access {
	switch {
	case m.Kind == HostLayered || m.drafted:
		return Layered
	case m.Kind == HostDevice, m.writesHost():
		return Writable
	case m.Kind == HostReadOnly, m.Kind == File && m.Source != "":
		return Readable
	case m.Kind == HiddenFile, m.Kind == HiddenFolder:
		return Hidden
	case m.Kind == "":
		return Absent
	}
	return Private
}

// Access returns what a box can do with the host's file at a canonical path, and the rule that says so.
func (p Plan) Access(path string) (Access, Rule) {
	mount := enclosing(p.Mounts, path)
	if inFilter := enclosing(p.InFilter, path); len(inFilter.Path) >= len(mount.Path) {
		mount = inFilter
	}

	access := mount.Access()
	if access == Writable && hostfs.WithinAny(path, p.Filtered) {
		return access, ByGitFilter.Rule()
	}
	givesFile := access == Writable || access == Readable || access == Layered
	if givesFile && mount.Source == mount.Path {
		return access, mount.Rule
	}

	if rule, isHidden := p.hidingRule(path); isHidden {
		return Hidden, rule
	}
	if access == Hidden {
		return access, mount.Rule
	}
	return Absent, NoRule.Rule()
}

// hidingRule returns the rule that hides a path. A firm one comes first, since it is the one that the user would have
// to lift.
func (p Plan) hidingRule(path string) (Rule, bool) {
	for _, h := range p.hides {
		if h.firm && hostfs.Within(path, h.path) {
			return h.rule, true
		}
	}
	for _, h := range p.hides {
		if hostfs.Within(path, h.path) {
			return h.rule, true
		}
	}
	return Rule{}, false
}

// sees reports whether a box sees the host's file at a canonical path, and returns the mount that decides it.
func (p Plan) sees(path string) (Mount, bool) {
	mount := enclosing(p.Mounts, path)
	isCopy := mount.Kind == File && mount.Source == path
	return mount, mount.showsHostOrDraft() || isCopy
}

// Sensitive reports a path that is, lies in or contains something that is hidden on purpose.
func (p Plan) Sensitive(path string) bool { return p.hides.overlap(path) }
