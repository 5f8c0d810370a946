// Package bubblewrap is the wall that shares the user's kernel: namespaces, mounts and a seccomp filter.
package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/host"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/wall/cache"
)

// Wall makes one project's boxes.
type Wall struct {
	Program   string
	Project   project.Project
	Propagate bool // what is mounted while a box runs also reaches the namespaces that it has made

	spare *shell // nil unless Prepare has started one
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

// attach gives a plan's caches their layers, and takes out those that cannot be had. The caller releases
// the claim once the box is gone, also after an error.
func (w *Wall) attach(p *plan.Plan) (claim cache.Claim, err error) {
	p.Mounts, claim, err = cache.Attach(w.Project.State(), p.Mounts, w.CanLayer)
	return claim, err
}

// Describe returns bubblewrap's command line, and the mounts that a box would really have.
func (w *Wall) Describe(p plan.Plan) ([]string, []plan.Mount, error) {
	claim, err := w.attach(&p)
	if claim.Release(); err != nil {
		return nil, nil, err
	}
	cmd, err := w.command(specOf(p), make([]*os.File, 2))
	if err != nil {
		return nil, nil, err
	}
	return append([]string{w.Program}, cmd.Args[1:]...), p.Mounts, cmd.Close()
}

// CanLayer tries the overlays, once for each bubblewrap, kernel and set of caches.
func (w *Wall) CanLayer(overlays []plan.Mount) bool {
	var system unix.Utsname
	_ = unix.Uname(&system)
	key := fmt.Sprint(hostfs.StampOfTarget(w.Program).Sum(), unix.ByteSliceToString(system.Release[:]))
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
		trial := host.Spec{Program: w.Program, Args: append(args, "/bin/sh", "-c", ""), Access: host.NoVariables}
		works = host.Command(context.Background(), trial).Run() == nil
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
