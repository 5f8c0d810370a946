// Package gvisor is the wall that gives the command a kernel of its own. That runs inside an ordinary box, and sees only what the box does.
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

// Wall puts gVisor into the boxes of another, whose later mounts have to reach the namespaces that a box makes.
type Wall struct {
	wall.Wall

	Runsc string // canonical
}

const runsc = "/run/boxenv/runsc"

// carrier starts the far end. Each use of a file is checked anew, since the host may change or hide it.
func carrier() []string {
	return slices.Concat(
		[]string{runsc, "--rootless", "--network=host", "--ignore-cgroups", "--file-access=shared", "--overlay2=none", "--root=/dev/shm/runsc", "do", "-force-overlay=false"},
		link.Site{}.Command(plan.Self))
}

func (w Wall) adapt(p plan.Plan) plan.Plan {
	p.Mounts = append(slices.Clone(p.Mounts),
		plan.Mount{Kind: plan.HostReadOnly, Path: runsc, Source: w.Runsc, Rule: "gVisor"},
		plan.Mount{Kind: plan.Folder, Path: plan.Temp + "/.boxenv", Rule: "gVisor, which would cover an empty /tmp with its own"})
	return p.AsRoot()
}

// Make implements wall.Wall.
func (w Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	if os.Getuid() == 0 {
		return nil, ui.WithHint(errors.New("Linux lets no box of root's start gVisor"), "run boxenv as another user") //nolint:staticcheck // It is a name.
	}
	outer, err := w.Wall.Make(w.adapt(p), stderr)
	if err != nil {
		return nil, err
	}
	return box{outer}, nil
}

// Describe implements wall.Wall.
func (w Wall) Describe(p plan.Plan) ([]string, []plan.Mount, error) {
	return w.Wall.Describe(w.adapt(p))
}

type box struct{ wall.Box }

func (b box) Start(job guest.Job, boxFile *os.File) error {
	return b.Box.Start(link.Order{Place: "gVisor", Carrier: carrier()}.Job(plan.Self, job), boxFile)
}

func (box) Admit(*os.File) error { return errors.New("that shell would be outside gVisor") }
