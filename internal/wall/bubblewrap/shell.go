package bubblewrap

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

// shell is what bubblewrap makes: the namespaces, the seccomp filter and the guest, with nothing of the user's.
// It stays in this process's group, so resizing, Ctrl-C, Ctrl-Z and pipelines work as on the host.
type shell struct {
	*guest.Handles // nil until it is Ready

	spec       bwrap.Spec
	stderr     *os.File
	cmd        *bwrap.Cmd
	control    *guest.Control
	complaints bytes.Buffer
	status     *int // the command's, if the guest has said that it is alone
}

var kinds = map[plan.Kind]bwrap.Kind{
	plan.HostReadOnly: bwrap.ReadOnly, plan.Link: bwrap.Symlink, plan.Processes: bwrap.Proc, plan.Devices: bwrap.Dev,
}

func specOf(p plan.Plan) bwrap.Spec {
	spec := bwrap.Spec{Network: p.Net.Mode == netrule.Open, Hostname: plan.Hostname, Command: []string{plan.Self, guest.Argument}}
	for _, m := range p.Mounts {
		if p.InEmptyBox(m) {
			spec.Mounts = append(spec.Mounts, bwrap.Mount{Kind: kinds[m.Kind], Path: m.Path, Source: m.Source})
		}
	}
	return spec
}

// Socket gives none that could change the host's routes or firewall, as root's would.
func (s *shell) Socket(domain, kind, protocol int) (*os.File, error) {
	if s.spec.Network && domain == unix.AF_NETLINK && protocol != unix.NETLINK_SOCK_DIAG {
		return nil, errors.New("this box has the host's network")
	}
	return s.Handles.Socket(domain, kind, protocol)
}

// Prepare leaves a failure for Make to meet again.
func (w *Wall) Prepare(empty plan.Plan, stderr *os.File) (drop func()) {
	w.spare, _ = w.startShell(specOf(empty), stderr)
	return w.dropSpare
}

func (w *Wall) dropSpare() {
	if w.spare != nil {
		w.spare.end()
		w.spare = nil
	}
}

func (w *Wall) shellFor(p plan.Plan, stderr *os.File) (*shell, error) {
	spec, spare := specOf(p), w.spare
	if spare != nil && spare.stderr == stderr && reflect.DeepEqual(spare.spec, spec) {
		w.spare = nil
		return spare, nil
	}
	w.dropSpare()
	return w.startShell(spec, stderr)
}

func (w *Wall) command(spec bwrap.Spec, files []*os.File) (*bwrap.Cmd, error) {
	spec.Files = files
	cmd, err := bwrap.Command(w.Program, spec)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(guest.Capabilities)) {
		cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-len(spec.Command)-1, "--cap-add", name)
	}
	return cmd, nil
}

func (w *Wall) startShell(spec bwrap.Spec, stderr *os.File) (*shell, error) {
	if err := keepDescriptorsOut(); err != nil {
		return nil, err
	}
	control, theirs, err := guest.NewControl()
	if err != nil {
		return nil, err
	}
	s := &shell{spec: spec, stderr: stderr, control: control}
	defer theirs.Close()
	if s.cmd, err = w.command(spec, []*os.File{theirs, stderr}); err == nil {
		defer s.cmd.Close()
		err = s.spawn()
	}
	if err != nil {
		s.control.Close()
		return nil, err
	}
	return s, nil
}

// keepDescriptorsOut stops what the user's shell left open from reaching the box: an open folder is a way out of it.
func keepDescriptorsOut() error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		var stat unix.Stat_t
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		} else if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			return fmt.Errorf("descriptor %d is a folder, which would lead out of the box", fd)
		}
	}
	return nil
}

// notMade explains a box that ended before its command could start.
func (s *shell) notMade() error {
	s.Kill()
	s.reap()
	err := &bwrap.SetupError{Output: s.complaints.String()}
	return ui.WithHint(err, setupHint(err.Cause()))
}

func (s *shell) end() {
	s.Kill()
	s.reap()
	s.control.Close()
}
