// Package gvisor is the wall that gives the command a kernel of its own. gVisor runs inside an ordinary box, and so
// sees only what that box does. The box's command is the local end of a link, which starts gVisor with the remote end
// in it.
package gvisor

import (
	"errors"
	"os"
	"slices"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/link"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// runscInBox is the path at which a box has gVisor's program.
const runscInBox = "/run/boxenv/runsc"

// Wall puts gVisor into the boxes of another wall. gVisor makes a mount namespace of its own, so that wall has to
// propagate the mounts that it makes while a box runs.
type Wall struct {
	wall.Wall

	// Runsc is the canonical path of gVisor's program on the host.
	Runsc string
}

// Make implements wall.Wall.
func (w Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	if os.Getuid() == 0 {
		err := errors.New("Linux lets no box of root's start gVisor") //nolint:staticcheck // Linux is a name.
		return nil, ui.WithHint(err, "run boxenv as another user")
	}

	outer, err := w.Wall.Make(w.outerPlan(p), stderr)
	if err != nil {
		return nil, err
	}
	return box{outer}, nil
}

// Describe implements wall.Wall.
func (w Wall) Describe(p plan.Plan) ([]string, []plan.Mount, error) {
	return w.Wall.Describe(w.outerPlan(p))
}

// outerPlan adds what gVisor needs to a plan.
func (w Wall) outerPlan(p plan.Plan) plan.Plan {
	program := plan.Mount{Kind: plan.HostReadOnly, Path: runscInBox, Source: w.Runsc, Rule: plan.ByWall.For("gVisor")}
	inTemp := plan.Mount{
		Kind: plan.Folder,
		Path: plan.Temp + "/.boxenv",
		Rule: plan.ByWall.For("gVisor, which would cover an empty /tmp with its own"),
	}
	p.Mounts = append(slices.Clone(p.Mounts), program, inTemp)

	// Without privileges, gVisor can run a command only as its user 0.
	return p.AsRoot()
}

// box is an ordinary box that runs its command under gVisor.
type box struct {
	wall.Box
}

func (b box) Start(job guest.Job, boxFile *os.File) error {
	local := link.LocalEnd{Place: "gVisor", Carrier: carrier()}
	return b.Box.Start(local.Job(plan.Self, job), boxFile)
}

func (box) Admit(*os.File) error {
	return errors.New("that shell would be outside gVisor")
}

// carrier returns the command that starts the link's remote end under gVisor.
func carrier() []string {
	runsc := []string{
		runscInBox,
		"--rootless",
		// The network is the outer box's, with its rules, and so are the limits.
		"--network=host",
		"--ignore-cgroups",
		// Each use of a file is checked anew, since the host may change or hide it.
		"--file-access=shared",
		// Writes reach the outer box's mounts, and are not kept in gVisor's memory.
		"--overlay2=none",
		"--root=/dev/shm/runsc",
		"do",
		"-force-overlay=false",
	}
	return slices.Concat(runsc, link.RemoteEnd{}.Command(plan.Self))
}
