// Package bwrap turns a typed description of a sandbox into a bubblewrap command.
//
// Every sandbox has its own user, pid, ipc, uts and cgroup namespaces, no
// capabilities, an empty environment and a seccomp filter. None of that can be
// turned off. It works with bubblewrap 0.8 and later.
package bwrap

import (
	"io/fs"
	"os"
)

// Kind says what a Mount puts at its path.
type Kind string

// The kinds of Mount.
const (
	ReadOnly Kind = "read-only" // Source, which cannot be changed
	Writable Kind = "writable"  // Source, with changes reaching the host
	Symlink  Kind = "symlink"   // a link to Source
	Tmpfs    Kind = "tmpfs"     // an empty, private, writable folder
	EmptyDir Kind = "empty"     // an empty, read-only folder
	Dir      Kind = "dir"       // a new folder; costs no mount
	File     Kind = "file"      // a new file holding Data; costs no mount
	Cover    Kind = "cover"     // a read-only file holding Data, over an existing one
	Proc     Kind = "proc"      // the sandbox's own /proc
	Overlay  Kind = "overlay"   // Source, with changes going to Upper; needs bubblewrap 0.11
	Device   Kind = "device"    // Source, a device that can be opened
	Dev      Kind = "dev"       // a minimal /dev
)

// Mount is one entry of the sandbox's file system.
type Mount struct {
	Kind        Kind
	Path        string
	Source      string
	Upper, Work string      // of an Overlay: two folders on one file system
	Data        []byte      // passed by descriptor, so it may be secret
	Mode        fs.FileMode // of a Tmpfs or File; zero takes bubblewrap's default

	// With Convert, a File or Cover holds what that makes of Data. It runs while bubblewrap works.
	Convert func([]byte) []byte
}

// Spec describes a sandbox. Its root folder is read-only once Mounts are applied, in order.
type Spec struct {
	Mounts   []Mount
	Network  bool // share the host's network
	Hostname string
	Command  []string   // runs as process 1
	Files    []*os.File // become the command's descriptors 3, 4, …
}
