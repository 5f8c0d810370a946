package bwrap

import (
	"fmt"
	"strconv"

	"boxenv/internal/base/seccomp"
)

// firstFD is the descriptor of the first of a command's Files.
const firstFD = 3

// options is a spec as bubblewrap's options. Each of data is read from its own descriptor, from next on.
type options struct {
	words []string
	data  []Mount
	next  int
}

func optionsFor(spec Spec) (options, error) {
	o := options{next: firstFD + len(spec.Files)}
	err := o.addSpec(spec)
	return o, err
}

func (o *options) addSpec(spec Spec) error {
	filter, err := seccomp.Refusals()
	if err != nil {
		return err
	}
	// No --new-session: it breaks resizing and job control, and the filter
	// refuses the terminal injection that it exists to stop.
	o.add("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup",
		"--cap-drop", "ALL", "--as-pid-1")
	if !spec.Network {
		o.add("--unshare-net")
	}
	if spec.Hostname != "" {
		o.add("--hostname", spec.Hostname)
	}
	o.addData("--seccomp", Mount{Data: filter})
	readOnly := []string{"/"}
	for _, mount := range spec.Mounts {
		if err := o.addMount(mount); err != nil {
			return err
		}
		if mount.Kind == EmptyDir {
			readOnly = append(readOnly, mount.Path)
		}
	}
	for _, path := range readOnly {
		o.add("--remount-ro", path)
	}
	return nil
}

func (o *options) addMount(m Mount) error {
	if m.Mode != 0 {
		o.add("--perms", fmt.Sprintf("%04o", m.Mode.Perm()))
	}
	switch m.Kind {
	case ReadOnly:
		o.add("--ro-bind", m.Source, m.Path)
	case Writable:
		o.add("--bind", m.Source, m.Path)
	case Device:
		o.add("--dev-bind", m.Source, m.Path)
	case Overlay:
		o.add("--overlay-src", m.Source, "--overlay", m.Upper, m.Work, m.Path)
	case Symlink:
		o.add("--symlink", m.Source, m.Path)
	case Tmpfs, EmptyDir:
		o.add("--tmpfs", m.Path)
	case Dir:
		o.add("--dir", m.Path)
	case Proc:
		o.add("--proc", m.Path)
	case Dev:
		o.add("--dev", m.Path)
	case File:
		o.addData("--file", m, m.Path)
	case Cover:
		o.addData("--ro-bind-data", m, m.Path)
	default:
		return fmt.Errorf("mount at %s has the unknown kind %q", m.Path, m.Kind)
	}
	return nil
}

func (o *options) add(args ...string) { o.words = append(o.words, args...) }

// addData adds an option whose first argument is a descriptor to read data from.
func (o *options) addData(option string, data Mount, rest ...string) {
	o.add(option, strconv.Itoa(o.next+len(o.data)))
	o.add(rest...)
	o.data = append(o.data, data)
}
