// Package bubblewrap is the wall that shares the user's kernel: namespaces, mounts and a seccomp filter.
package bubblewrap

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/wall"
	"boxenv/internal/wall/cache"
)

// Wall makes one project's boxes.
type Wall struct {
	Program string
	Project project.Project
	Spread  bool // what is mounted while a box runs also reaches the namespaces that it has made
}

var kinds = map[plan.Kind]bwrap.Kind{
	plan.HostReadOnly: bwrap.ReadOnly, plan.HostWritable: bwrap.Writable, plan.HostLayered: bwrap.Overlay,
	plan.HostDevice: bwrap.Device, plan.HiddenFile: bwrap.Cover, plan.HiddenFolder: bwrap.EmptyDir,
	plan.Link: bwrap.Symlink, plan.File: bwrap.File, plan.Folder: bwrap.Dir, plan.Scratch: bwrap.Tmpfs,
	plan.Processes: bwrap.Proc, plan.Devices: bwrap.Dev,
}

// locks keep what a box has mounted from being removed.
type locks struct {
	etc    *os.File // nil unless /etc is a copy
	caches cache.Claim
}

func (l locks) release() {
	l.etc.Close()
	l.caches.Release()
}

// command prepares bubblewrap for a plan, and takes out of that plan the caches that cannot be had.
// The caller releases its locks once the box is gone, also after an error. onTrust is stageEtc's.
func (w Wall) command(p *plan.Plan, files []*os.File, onTrust bool) (_ *bwrap.Cmd, held locks, err error) {
	if p.Mounts, held.caches, err = cache.Attach(w.Project.State(), p.Mounts, w.CanLayer); err != nil {
		return nil, held, err
	}
	var mounts []plan.Mount
	mounts, held.etc = stageEtc(w.Project.Dirs.Staged(), p.Mounts, onTrust)
	spec := bwrap.Spec{
		Network: p.Net.Mode == netrule.Open, Hostname: plan.Hostname, Command: []string{plan.Self, guest.Argument}, Files: files,
	}
	home, contents := w.Project.Home(), wall.Contents{}
	for _, m := range mounts {
		data, err := contents.Of(m)
		switch {
		case errors.Is(err, fs.ErrPermission): // It is no more readable on the host.
		case m.IsCover(): // Enclose mounts it.
		case err != nil:
			return nil, held, err
		case m.Kind != plan.Link || p.Parent(m).Source != home: // The home keeps its links from run to run.
			spec.Mounts = append(spec.Mounts, bwrap.Mount{
				Kind: kinds[m.Kind], Path: m.Path, Source: m.Source, Upper: m.Upper, Work: m.Work, Data: data, Mode: m.Mode,
			})
			if m.TrustStore {
				spec.Mounts[len(spec.Mounts)-1].Convert = wall.TrustStore
			}
		}
	}
	cmd, err := bwrap.Command(w.Program, spec)
	if err != nil {
		return nil, held, err
	}
	for _, name := range slices.Sorted(maps.Keys(guest.Capabilities)) {
		cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-len(spec.Command)-1, "--cap-add", name)
	}
	return cmd, held, nil
}

// Describe returns bubblewrap's command line, and the mounts that a box would really have.
func (w Wall) Describe(p plan.Plan) ([]string, []plan.Mount, error) {
	cmd, held, err := w.command(&p, make([]*os.File, 2), false)
	if held.release(); err != nil {
		return nil, nil, err
	}
	return append([]string{w.Program}, cmd.Args[1:]...), p.Mounts, cmd.Close()
}

// CanLayer tries the overlays, once for each bubblewrap, kernel and set of caches.
func (w Wall) CanLayer(overlays []plan.Mount) bool {
	var system unix.Utsname
	_ = unix.Uname(&system)
	key := fmt.Sprint(hostfs.StampBehind(w.Program).Sum(), unix.ByteSliceToString(system.Release[:]))
	args := []string{"--unshare-user", "--ro-bind", "/", "/"}
	for _, m := range overlays {
		key, args = key+" "+strconv.QuoteToASCII(m.Source), append(args, "--overlay-src", m.Source, "--overlay", m.Upper, m.Work, m.Source)
	}
	path := filepath.Join(w.Project.Dirs.State, "overlays.json")
	known, _ := store.Load[map[string]bool](path, 1) // It only saves time.
	works, ok := known[key]
	if !ok {
		if known == nil || len(known) > 20 {
			known = map[string]bool{}
		}
		works = exec.Command(w.Program, append(args, "/bin/sh", "-c", "")...).Run() == nil
		known[key] = works
		_ = store.Save(path, 1, known)
	}
	return works
}

// checkBus refuses a box that could reach the bus, which serves every secret to whoever asks.
func checkBus(p plan.Plan) error {
	bus := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	if p.Net.Mode == netrule.Open &&
		(strings.Contains(bus, "tcp:") || strings.Contains(bus, "abstract=") && !guest.ScopesAbstractSockets()) {
		return errors.New("a box with an open network could reach your session bus, and every secret in the keyring; " +
			"use --net public, or give the bus a unix:path= address")
	}
	return nil
}

func setupHint(cause bwrap.Cause) string {
	switch cause {
	case bwrap.AppArmor:
		return "AppArmor denies bubblewrap user namespaces, as on Ubuntu 24.04; as root, put " +
			"`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` " +
			"in /etc/apparmor.d/bwrap and run `apparmor_parser -r /etc/apparmor.d/bwrap`"
	case bwrap.Container:
		return "this looks like Docker; " + dockerFix
	case bwrap.NoUserNamespaces:
		return "user namespaces are off; set the sysctls user.max_user_namespaces=15000 and, where it exists, " +
			"kernel.unprivileged_userns_clone=1; in Docker, " + dockerFix
	case bwrap.UnknownCause:
	}
	return "`boxenv doctor` checks what a box needs"
}

const dockerFix = "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
	"--security-opt systempaths=unconfined`"
