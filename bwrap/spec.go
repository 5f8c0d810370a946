// Package bwrap turns a typed description of a sandbox into a bubblewrap command. It works with bubblewrap 0.8 and
// later.
//
// Every sandbox has its own user, pid, ipc, uts and cgroup namespaces, a read-only root, an empty environment and a
// seccomp filter. None of that can be turned off. It has no network and no capability unless its Spec asks for them.
//
// # What boxenv uses it for
//
// A real box starts out nearly empty. boxenv uses this package to make the namespaces and the seccomp filter, with
// only /proc, /dev, the system's libraries and its own program. It then enters the sandbox's mount namespace and
// mounts everything else itself: the project, the home, the caches and the files that contain keys. So no Kind here
// makes a path of the host's writable, and a Spec does not say what a box can see. `boxenv explain` does.
//
// boxenv also uses this package to check the installed bubblewrap, and to run `boxenv doctor`'s probes on a read-only
// view of the host. It starts bubblewrap in no other way.
package bwrap

import "os"

// Kind says what a Mount puts at its path.
type Kind string

// These are the kinds of Mount.
const (
	// ReadOnly shows the host's Source, which cannot be changed.
	ReadOnly Kind = "read-only"
	// Symlink makes a link to Source.
	Symlink Kind = "symlink"
	// EmptyDir mounts an empty, read-only folder.
	EmptyDir Kind = "empty"
	// Cover is an overmount: it lays an empty, read-only file over an existing one.
	Cover Kind = "cover"
	// Proc mounts the sandbox's own /proc.
	Proc Kind = "proc"
	// Dev mounts a minimal /dev, in which the sandbox can also create files.
	Dev Kind = "dev"
)

// Mount is one entry of the sandbox's file system.
type Mount struct {
	Kind Kind
	// Path is where it is in the sandbox.
	Path string
	// Source is the host's path for ReadOnly, and the link's target for Symlink.
	Source string
}

// Spec describes a sandbox.
type Spec struct {
	// Mounts are applied in order. The sandbox has nothing else.
	Mounts []Mount
	// Network shares the host's network. Without it, the sandbox has only a loopback of its own.
	Network bool
	// Hostname replaces the host's name, unless it is empty.
	Hostname string
	// Capabilities names those that the command has in the sandbox's user namespace, such as "CAP_SYS_CHROOT".
	Capabilities []string
	// Command runs as process 1.
	Command []string
	// Files become the command's descriptors 3, 4 and so on.
	Files []*os.File
}
