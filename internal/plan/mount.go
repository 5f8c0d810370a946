package plan

import (
	"io/fs"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// Kind says what a box finds at a path.
type Kind string

// The kinds of Mount.
const (
	HostReadOnly Kind = "read-only" // the host's Source
	HostWritable Kind = "writable"  // the same, with changes reaching the host
	HostLayered  Kind = "layered"   // the same, with changes going to Upper
	HostDevice   Kind = "device"
	HiddenFile   Kind = "hidden file" // a read-only file holding Data, over the host's
	HiddenFolder Kind = "hidden folder"
	Link         Kind = "link"    // to Source
	File         Kind = "file"    // the box's own, holding Data
	Folder       Kind = "folder"  // the box's own, and read-only
	Scratch      Kind = "scratch" // the box's own, and writable
	Processes    Kind = "processes"
	Devices      Kind = "devices"
)

// Mount is one path of a box, and the rule that asked for it.
type Mount struct {
	Kind         Kind
	Path, Source string
	Upper, Work  string // two folders on one file system
	Data         []byte // a File with a Source starts with that file's content
	Mode         fs.FileMode
	Rule         string

	// With Key set, a file is a JSON object with that key's value in KeyField.
	Key, KeyField string
	Authority     bool   // the File ends with the certificate of the run's CA
	TrustStore    bool   // its certificates are in Java's format
	Proxy         bool   // Data has @PORT@, @USER@ and @PASSWORD@ for those of the run's proxy
	Cookies       string // the File is an X authority file, cut down to this display

	// A HostLayered mount of one of the host's caches has that one's name, and no layer yet.
	Cache string
	Omit  []string
	Vital bool // without a layer it is read-only, and not left out

	explicit bool // the user's config names it
	gated    bool // the gate decides whether it is writable
	drafted  bool // it stands in for the host's tree
}

// showsHost reports whether the mount shows the host's own files at its path.
func (m Mount) showsHost() bool {
	return (m.Kind == HostReadOnly || m.Kind == HostWritable) && m.Source == m.Path
}

// Copyable reports a mount for which a copy, made at the launch, would do.
func (m Mount) Copyable() bool {
	return !m.explicit && m.Key == "" && !m.Proxy && (m.Kind == File || m.Kind == Link || m.Kind == HostReadOnly && m.showsHost() && m.Path != "/etc")
}

// enclosing returns the deepest of mounts at or above path. Among equals, the last wins.
func enclosing(mounts []Mount, path string) Mount {
	found := &Mount{}
	for i := range mounts {
		if mount := &mounts[i]; len(mount.Path) >= len(found.Path) && hostfs.Within(path, mount.Path) {
			found = mount
		}
	}
	return *found
}

// Overmounts returns the mounts that protect or hide a path inside a folder of the host's.
func (p Plan) Overmounts() (mounts []Mount) {
	for _, m := range p.Mounts {
		hides := m.Kind == HiddenFolder || m.Kind == HiddenFile && m.Key == ""
		if (hides || m.Kind == HostReadOnly && m.showsHost()) && p.Parent(m).showsHost() {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// OvermountPaths returns where those are.
func (p Plan) OvermountPaths() (paths []string) {
	for _, mount := range p.Overmounts() {
		paths = append(paths, mount.Path)
	}
	return paths
}

// Parent returns the mount in which m's mount point is made.
func (p Plan) Parent(m Mount) Mount { return enclosing(p.Mounts, filepath.Dir(m.Path)) }

// Sees returns the mount through which a box sees the host's file at a canonical path.
func (p Plan) Sees(path string) (Mount, bool) {
	mount := enclosing(p.Mounts, path)
	return mount, mount.showsHost() || mount.drafted || mount.Kind == File && mount.Source == path
}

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
	case m.Kind == HostLayered || m.drafted:
		return Layered
	case m.Kind == HostDevice, m.Kind == HostWritable && m.showsHost():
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

// FilterRule is why a path in one of a plan's Filtered folders is writable.
const FilterRule = "git's filter, which keeps what could run a program for `boxenv review`"

// Access returns what a box can do with the host's file at a canonical path, and the rule that says so.
func (p Plan) Access(path string) (Access, string) {
	mount := enclosing(p.Mounts, path)
	if inner := enclosing(p.InFilter, path); len(inner.Path) >= len(mount.Path) {
		mount = inner
	}
	access := mount.Access()
	if access == Writable && hostfs.WithinAny(path, p.Filtered) {
		return access, FilterRule
	}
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

// Exposed returns the host's folders that a box with this plan can write.
func (p Plan) Exposed() (folders []string) {
	for _, mount := range p.Mounts {
		if mount.Kind == HostWritable && mount.showsHost() {
			folders = append(folders, mount.Path)
		}
	}
	return folders
}
