package bwrap

import (
	"fmt"
	"strconv"

	"boxenv/internal/base/seccomp"
)

// firstFD is the descriptor of the first of a command's Files.
const firstFD = 3

// options is a Spec as bubblewrap's options.
type options struct {
	words []string
	// inputs lists the data that bubblewrap reads from descriptors, one descriptor for each.
	inputs [][]byte
	// firstInputFD is the descriptor of the first of those.
	firstInputFD int
}

func optionsFor(spec Spec) (*options, error) {
	filter, err := seccomp.Refusals()
	if err != nil {
		return nil, err
	}
	o := &options{firstInputFD: firstFD + len(spec.Files)}

	// There is no --new-session. It would break resizing and job control, and the seccomp filter already refuses the
	// injection of keystrokes that it exists to stop.
	o.add("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup")
	// When root starts bubblewrap, the command keeps every capability unless it is told otherwise.
	o.add("--cap-drop", "ALL")
	o.add("--as-pid-1")
	if !spec.Network {
		o.add("--unshare-net")
	}
	if spec.Hostname != "" {
		o.add("--hostname", spec.Hostname)
	}
	o.add("--seccomp", o.input(filter))

	if err := o.addMounts(spec.Mounts); err != nil {
		return nil, err
	}
	for _, name := range spec.Capabilities {
		o.add("--cap-add", name)
	}
	return o, nil
}

func (o *options) addMounts(mounts []Mount) error {
	// These become read-only last, since later mounts may need to make their mount points in them.
	readOnly := []string{"/"}

	for _, m := range mounts {
		switch m.Kind {
		case ReadOnly:
			o.add("--ro-bind", m.Source, m.Path)
		case Symlink:
			o.add("--symlink", m.Source, m.Path)
		case EmptyDir:
			o.add("--tmpfs", m.Path)
			readOnly = append(readOnly, m.Path)
		case Cover:
			o.add("--ro-bind-data", o.input(nil), m.Path)
		case Proc:
			o.add("--proc", m.Path)
		case Dev:
			o.add("--dev", m.Path)
		default:
			return fmt.Errorf("mount at %s has the unknown kind %q", m.Path, m.Kind)
		}
	}

	for _, path := range readOnly {
		o.add("--remount-ro", path)
	}
	return nil
}

func (o *options) add(words ...string) {
	o.words = append(o.words, words...)
}

// input returns the number of the descriptor from which bubblewrap will read data.
func (o *options) input(data []byte) string {
	fd := o.firstInputFD + len(o.inputs)
	o.inputs = append(o.inputs, data)
	return strconv.Itoa(fd)
}
