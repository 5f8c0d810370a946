// Package bubblewrap is the wall that shares the user's kernel. Every box is made here, including those that the
// other walls build on. It defends the boundary between a box and the host's files, processes and network.
//
// A box is made in three steps:
//
//  1. bubblewrap makes an empty box: the namespaces, the seccomp filter, and only the mounts that the guest needs to
//     load (empty.go).
//  2. boxenv enters the box's mount namespace from outside, and adds the rest of the plan's mounts (mounts.go).
//  3. It mounts git's filter, and lays a copy of all the mounts on top of them, which keeps a box from shedding any
//     (protect.go).
//
// Only then does the guest start the command. protect.go and grant.go also change the mounts of a box that runs.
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
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/wall/cache"
)

// The answers of CanLayer are kept in a file in boxenv's state folder.
const (
	overlaysFile    = "overlays.json"
	overlaysVersion = 1
	// maxOverlayAnswers is the number of answers above which the file starts anew.
	maxOverlayAnswers = 20
)

// Wall makes one project's boxes.
type Wall struct {
	// Program is the path of bubblewrap.
	Program string
	Project project.Project
	// Propagate makes what is mounted while a box runs also reach the mount namespaces that the box has made.
	Propagate bool

	// standby is the empty box that Prepare has started, or nil.
	standby *emptyBox
}

// Describe returns bubblewrap's command line for the empty box, and the mounts that the whole box would have.
func (w *Wall) Describe(p plan.Plan) ([]string, []plan.Mount, error) {
	mounts, claim, err := cache.Attach(w.Project.State(), p.Mounts, w.CanLayer)
	if err != nil {
		return nil, nil, err
	}
	claim.Release()
	p.Mounts = mounts

	cmd, err := w.command(specOf(p), nil, nil)
	if err != nil {
		return nil, nil, err
	}
	commandLine := append([]string{w.Program}, cmd.Args[1:]...)
	return commandLine, mounts, cmd.Close()
}

// CanLayer tries the overlays, but only once for each bubblewrap, kernel and list of sources.
func (w *Wall) CanLayer(overlays []plan.Mount) bool {
	// The file only saves time, so it is no error if it cannot be read or written.
	path := filepath.Join(w.Project.Dirs.State, overlaysFile)
	answers, _ := store.Load[map[string]bool](path, overlaysVersion)

	key := w.overlaysKey(overlays)
	if works, known := answers[key]; known {
		return works
	}

	var layers []bwrap.Layers
	for _, m := range overlays {
		layers = append(layers, bwrap.Layers{Lower: m.Source, Upper: m.Upper, Work: m.Work})
	}
	works := bwrap.CanOverlay(context.Background(), w.Program, layers)

	if answers == nil || len(answers) > maxOverlayAnswers {
		answers = map[string]bool{}
	}
	answers[key] = works
	_ = store.Save(path, overlaysVersion, answers)
	return works
}

// overlaysKey names all that the answer of CanLayer depends on. The paths are quoted, since JSON needs UTF-8.
func (w *Wall) overlaysKey(overlays []plan.Mount) string {
	var system unix.Utsname
	_ = unix.Uname(&system) // It fails only for an address that is not valid.

	key := fmt.Sprint(hostfs.StampOfTarget(w.Program).Sum(), unix.ByteSliceToString(system.Release[:]))
	for _, m := range overlays {
		key += " " + strconv.QuoteToASCII(m.Source)
	}
	return key
}

// checkBus refuses a box that could reach the session bus, which serves every secret in the keyring to whoever asks.
// A bus with a path is safe, since no box has that path.
func checkBus(p plan.Plan) error {
	if p.Net.Mode != netrule.Open {
		return nil
	}

	address := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	overTCP := strings.Contains(address, "tcp:")
	overAbstractSocket := strings.Contains(address, "abstract=") && !guest.ScopesAbstractSockets()
	if overTCP || overAbstractSocket {
		return errors.New("a box with an open network could reach your session bus, and every secret in the keyring; " +
			"use --net public, or give the bus a unix:path= address")
	}
	return nil
}
