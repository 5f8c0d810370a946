// Package bwrap turns a typed description of a sandbox into a bubblewrap command.
//
// Every sandbox has its own user, pid, ipc, uts and cgroup namespaces, no
// capabilities, an empty environment and a seccomp filter. None of that can be
// turned off. It works with bubblewrap 0.8 and later.
package bwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"

	"boxenv/internal/seccomp"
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
}

// Spec describes a sandbox. Its root folder is read-only once Mounts are applied, in order.
type Spec struct {
	Mounts   []Mount
	Network  bool // share the host's network
	Hostname string
	Command  []string   // runs as process 1
	Files    []*os.File // become the command's descriptors 3, 4, …
}

// Cmd is a bubblewrap command that is ready to start.
//
// The sandbox ends when its command does, so the command should watch one of
// Files and end when the caller is gone. --die-with-parent is not used: killed
// early, bubblewrap leaves a child that waits for it for good.
type Cmd struct {
	*exec.Cmd

	owned []*os.File
}

// Command prepares program, the path of bubblewrap, to run spec.
// The caller closes the result once it has started.
func Command(program string, spec Spec) (*Cmd, error) {
	cmd := &Cmd{Cmd: &exec.Cmd{
		Path: program,
		// Not nil: bubblewrap's own environment is readable from inside.
		Env:        []string{},
		Dir:        "/",
		ExtraFiles: append([]*os.File(nil), spec.Files...),
	}}
	if err := cmd.build(spec); err != nil {
		return nil, errors.Join(err, cmd.Close())
	}
	return cmd, nil
}

// Close releases the descriptors that Command opened.
func (c *Cmd) Close() error {
	var err error
	for _, file := range c.owned {
		err = errors.Join(err, file.Close())
	}
	c.owned = nil
	return err
}

func (c *Cmd) build(spec Spec) error {
	filter, err := seccomp.Refusals()
	if err != nil {
		return err
	}
	// No --new-session: it breaks resizing and job control, and the filter
	// refuses the terminal injection that it exists to stop.
	c.add("bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup",
		"--cap-drop", "ALL", "--as-pid-1")
	if !spec.Network {
		c.add("--unshare-net")
	}
	if spec.Hostname != "" {
		c.add("--hostname", spec.Hostname)
	}
	if err := c.addData("--seccomp", filter); err != nil {
		return err
	}
	sealed := []string{"/"}
	for _, mount := range spec.Mounts {
		if err := c.addMount(mount); err != nil {
			return err
		}
		if mount.Kind == EmptyDir {
			sealed = append(sealed, mount.Path)
		}
	}
	for _, path := range sealed {
		c.add("--remount-ro", path)
	}
	c.add("--")
	c.add(spec.Command...)
	return nil
}

func (c *Cmd) addMount(m Mount) error {
	if m.Mode != 0 {
		c.add("--perms", fmt.Sprintf("%04o", m.Mode.Perm()))
	}
	switch m.Kind {
	case ReadOnly:
		c.add("--ro-bind", m.Source, m.Path)
	case Writable:
		c.add("--bind", m.Source, m.Path)
	case Device:
		c.add("--dev-bind", m.Source, m.Path)
	case Overlay:
		c.add("--overlay-src", m.Source, "--overlay", m.Upper, m.Work, m.Path)
	case Symlink:
		c.add("--symlink", m.Source, m.Path)
	case Tmpfs, EmptyDir:
		c.add("--tmpfs", m.Path)
	case Dir:
		c.add("--dir", m.Path)
	case Proc:
		c.add("--proc", m.Path)
	case Dev:
		c.add("--dev", m.Path)
	case File:
		return c.addData("--file", m.Data, m.Path)
	case Cover:
		return c.addData("--ro-bind-data", m.Data, m.Path)
	default:
		return fmt.Errorf("mount at %s has the unknown kind %q", m.Path, m.Kind)
	}
	return nil
}

func (c *Cmd) add(args ...string) { c.Args = append(c.Args, args...) }

// addData adds an option whose first argument is a descriptor to read data from.
func (c *Cmd) addData(option string, data []byte, rest ...string) error {
	fd, err := unix.MemfdCreate("bwrap", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "memfd")
	c.owned = append(c.owned, file)
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	c.add(option, strconv.Itoa(3+len(c.ExtraFiles)))
	c.add(rest...)
	c.ExtraFiles = append(c.ExtraFiles, file)
	return nil
}
