package plan

import (
	"io/fs"
	"path/filepath"

	"boxenv/internal/base/hostfs"
)

// Kind says what a box finds at a path.
type Kind string

// These are the kinds of Mount.
const (
	// HostReadOnly is the host's file or folder at Source.
	HostReadOnly Kind = "read-only"
	// HostWritable is the same, with changes reaching the host.
	HostWritable Kind = "writable"
	// HostLayered is the same, with changes going to Upper.
	HostLayered Kind = "layered"
	// HostDevice is the host's device at Source.
	HostDevice Kind = "device"
	// HiddenFile is a read-only file that contains Data, and is mounted over the host's.
	HiddenFile Kind = "hidden file"
	// HiddenFolder is an empty, read-only folder that is mounted over the host's.
	HiddenFolder Kind = "hidden folder"
	// Link is a symbolic link to Source.
	Link Kind = "link"
	// File is a file of the box's own, which contains Data.
	File Kind = "file"
	// Folder is a read-only folder of the box's own.
	Folder Kind = "folder"
	// Scratch is a writable folder of the box's own, in memory.
	Scratch Kind = "scratch"
	// Processes is the box's own /proc.
	Processes Kind = "processes"
	// Devices is the box's own /dev.
	Devices Kind = "devices"
)

// The modes of the files that a plan makes.
const (
	publicMode  fs.FileMode = 0o644
	privateMode fs.FileMode = 0o600
)

// Mount is one path of a box.
type Mount struct {
	Kind Kind
	// Path is where the box finds it.
	Path string
	// Source is the host's canonical path, or a link's target. A File with a Source starts with that file's content.
	Source string
	// Upper and Work are the two folders of a HostLayered mount. They are on one file system.
	Upper, Work string
	// Data is the content of a File or a HiddenFile.
	Data []byte
	// Mode has the permissions of a File or a HiddenFile.
	Mode fs.FileMode
	// Rule is what asked for the mount.
	Rule Rule

	// The fields from here to Cookies describe content that a plan does not have. It is filled in at the launch.

	// Key, if it is set, makes the file a JSON object with that key's value in the field KeyField.
	Key, KeyField string
	// Authority says that the File ends with the certificate of the run's CA.
	Authority bool
	// TrustStore says that the File's certificates are in Java's format.
	TrustStore bool
	// Proxy says that @PORT@, @USER@ and @PASSWORD@ in Data stand for those of the run's proxy.
	Proxy bool
	// Cookies, if it is set, makes the File an X authority file that is cut down to this display.
	Cookies string

	// Cache names the host's cache that the mount shows. The wall gives such a mount its layer.
	Cache string
	// Omit lists patterns for the names in that cache which a box does not get.
	Omit []string
	// Vital says that the cache is read-only if it can have no layer, and is not left out.
	Vital bool

	// explicit reports that the user's config names the path, so that only a firm hide can take it out.
	explicit bool
	// gated reports that the gate decides whether the mount is writable.
	gated bool
	// drafted reports that a draft stands in for the host's tree.
	drafted bool
}

// hostMount returns a mount of the host's canonical path at the same path in the box.
func hostMount(kind Kind, path string, rule Rule) Mount {
	return Mount{Kind: kind, Path: path, Source: path, Rule: rule}
}

// hidingMount returns the mount that hides a file or a folder.
func hidingMount(path string, isDir bool, rule Rule) Mount {
	if isDir {
		return Mount{Kind: HiddenFolder, Path: path, Rule: rule}
	}
	return Mount{Kind: HiddenFile, Path: path, Rule: rule}
}

// showsHost reports whether the mount shows the host's own files at its path.
func (m Mount) showsHost() bool {
	return (m.Kind == HostReadOnly || m.Kind == HostWritable) && m.Source == m.Path
}

// readsHost reports a mount that shows the host's own files, and lets no box change them.
func (m Mount) readsHost() bool { return m.Kind == HostReadOnly && m.showsHost() }

// writesHost reports a mount through which a box can change the host's own files.
func (m Mount) writesHost() bool { return m.Kind == HostWritable && m.showsHost() }

// showsHostOrDraft reports whether the mount shows the host's own files, or a draft of them.
func (m Mount) showsHostOrDraft() bool { return m.showsHost() || m.drafted }

// IsEnvFile reports the mount of one of the plan's EnvFiles.
func (m Mount) IsEnvFile() bool { return m.Rule.Kind == ByEnvFile }

// Copyable reports a mount for which a copy, made at the launch, would do. The user's own grants have to follow the
// host's changes, and a file with a secret of the run's must not reach the disk.
func (m Mount) Copyable() bool {
	if m.explicit || m.Key != "" || m.Proxy {
		return false
	}
	if m.readsHost() {
		return m.Path != "/etc"
	}
	return m.Kind == File || m.Kind == Link
}

// enclosing returns the deepest of mounts that is at or above path, or the zero Mount. Among equals, the last wins.
func enclosing(mounts []Mount, path string) Mount {
	found := &Mount{}
	for i := range mounts {
		mount := &mounts[i]
		if len(mount.Path) >= len(found.Path) && hostfs.Within(path, mount.Path) {
			found = mount
		}
	}
	return *found
}

// Parent returns the mount in which m's mount point is made.
func (p Plan) Parent(m Mount) Mount { return enclosing(p.Mounts, filepath.Dir(m.Path)) }

// Overmounts returns the mounts that protect or hide a path inside a folder of the host's. The kernel drops such a
// mount when the host replaces that path, so they have to be watched.
func (p Plan) Overmounts() []Mount {
	var mounts []Mount
	for _, m := range p.Mounts {
		hides := m.Kind == HiddenFolder || m.Kind == HiddenFile && m.Key == ""
		if (hides || m.readsHost()) && p.Parent(m).showsHost() {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// OvermountPaths returns the paths of the Overmounts.
func (p Plan) OvermountPaths() []string {
	var paths []string
	for _, mount := range p.Overmounts() {
		paths = append(paths, mount.Path)
	}
	return paths
}

// Exposed returns the host's folders that a box with this plan can write.
func (p Plan) Exposed() []string {
	var folders []string
	for _, mount := range p.Mounts {
		if mount.writesHost() {
			folders = append(folders, mount.Path)
		}
	}
	return folders
}
