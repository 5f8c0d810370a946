package bubblewrap

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// emptyBox is what bubblewrap makes: the namespaces, the seccomp filter and the guest, with nothing of the user's.
// It stays in this process's group, so resizing, Ctrl-C, Ctrl-Z and pipelines work as they do on the host.
type emptyBox struct {
	// Handles is nil until the box is Ready.
	*guest.Handles

	spec   bwrap.Spec
	stderr *os.File

	cmd     *bwrap.Cmd
	control *guest.Control
	// complaints takes bubblewrap's standard error.
	complaints bytes.Buffer
	// status is the command's exit status, once the guest has said that nothing else is left in the box.
	status *int
}

// bwrapKinds has the kinds of mount that an empty box can have.
var bwrapKinds = map[plan.Kind]bwrap.Kind{
	plan.HostReadOnly: bwrap.ReadOnly,
	plan.Link:         bwrap.Symlink,
	plan.Processes:    bwrap.Proc,
	plan.Devices:      bwrap.Dev,
}

// specOf returns bubblewrap's part of a plan.
func specOf(p plan.Plan) bwrap.Spec {
	spec := bwrap.Spec{
		Network:      p.Net.Mode == netrule.Open,
		Hostname:     plan.Hostname,
		Capabilities: slices.Sorted(maps.Keys(guest.Capabilities)),
		Command:      []string{plan.Self, guest.Argument},
	}
	for _, m := range p.Mounts {
		if p.InEmptyBox(m) {
			spec.Mounts = append(spec.Mounts, bwrap.Mount{Kind: bwrapKinds[m.Kind], Path: m.Path, Source: m.Source})
		}
	}
	return spec
}

// command prepares bubblewrap, with the two descriptors that the guest expects.
func (w *Wall) command(spec bwrap.Spec, control, stderr *os.File) (*bwrap.Cmd, error) {
	spec.Files = []*os.File{control, stderr}
	return bwrap.Command(w.Program, spec)
}

func (w *Wall) startEmptyBox(spec bwrap.Spec, stderr *os.File) (*emptyBox, error) {
	if err := keepDescriptorsOut(); err != nil {
		return nil, err
	}
	control, guestsEnd, err := guest.NewControl()
	if err != nil {
		return nil, err
	}
	defer guestsEnd.Close()

	cmd, err := w.command(spec, guestsEnd, stderr)
	if err != nil {
		control.Close()
		return nil, err
	}
	defer cmd.Close()

	e := &emptyBox{spec: spec, stderr: stderr, cmd: cmd, control: control}
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = &e.complaints

	// Ctrl-C must not kill bubblewrap, and the box with it, nor must Ctrl-Z stop it.
	if err := wall.StartWithBlocked(cmd.Cmd, slices.Concat(guest.Relayed, guest.Stops)); err != nil {
		control.Close()
		return nil, fmt.Errorf("cannot start bubblewrap: %w", err)
	}
	return e, nil
}

// keepDescriptorsOut keeps what the user's shell has left open from reaching the box, since an open folder is a way
// out of it. The three standard streams have to go in, so it refuses if one of those is a folder.
func keepDescriptorsOut() error {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}

	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		switch {
		case fd > unix.Stderr:
			syscall.CloseOnExec(fd)
		case guest.FileType(fd) == unix.S_IFDIR:
			return fmt.Errorf("descriptor %d is a folder, which would lead out of the box", fd)
		}
	}
	return nil
}

// Socket makes a socket in the box's network. If that is the host's network, it makes none that could change the
// host's routes or firewall, as one of root's could.
func (e *emptyBox) Socket(domain, kind, protocol int) (*os.File, error) {
	canChangeNetwork := domain == unix.AF_NETLINK && protocol != unix.NETLINK_SOCK_DIAG
	if e.spec.Network && canChangeNetwork {
		return nil, errors.New("this box has the host's network")
	}
	return e.Handles.Socket(domain, kind, protocol)
}

func (e *emptyBox) Signal(sig os.Signal) {
	e.control.Signal(sig)
}

func (e *emptyBox) Kill() {
	e.control.Kill()
}

func (e *emptyBox) Frozen() syscall.Signal {
	by, status := e.control.Frozen()
	e.status = status
	return by
}

func (e *emptyBox) Suspend(by syscall.Signal) {
	e.control.Suspend(by)
}

func (e *emptyBox) Wait() int {
	if e.status != nil {
		return *e.status
	}
	return e.waitForBubblewrap()
}

// waitForBubblewrap returns bubblewrap's exit status, which is the guest's. It may be called more than once.
func (e *emptyBox) waitForBubblewrap() int {
	// The error only repeats the status, or says that the process has been waited for already.
	_ = e.cmd.Wait()
	if e.cmd.ProcessState == nil {
		return guest.StatusRefused
	}

	status, _ := e.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return guest.ExitStatus(status)
}

// explainFailure ends a box whose guest has not answered, and returns what bubblewrap has said about that.
func (e *emptyBox) explainFailure() error {
	e.Kill()
	e.waitForBubblewrap()

	err := &bwrap.SetupError{Output: e.complaints.String()}
	return ui.WithHint(err, setupHint(err.Cause()))
}

// end ends the box, and returns once its processes are gone.
func (e *emptyBox) end() {
	e.Kill()
	e.waitForBubblewrap()
	e.control.Close()
}
