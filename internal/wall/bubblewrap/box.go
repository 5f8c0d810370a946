package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
	"boxenv/internal/wall/limit"
)

// box is a shell with a plan's mounts.
type box struct {
	*shell

	mounts   []plan.Mount // those that Ready adds
	state    string       // boxenv's folder
	limits   *limit.Group
	locks    locks
	overlaid []plan.Mount
	stamps   map[string]hostfs.Stamp // of the host's files under those
	covers   []plan.Mount
	hides    bool
	spread   bool
	layers   []string
	drafts   bool // one of those is no cache
	filtered []string
	pins     []string
	standIns []string
	locked   []string
	held     map[string]int // a descriptor for each of those
	mounting sync.Mutex
	below    *os.File // the root of the mounts that the box's own cover
}

// Make takes the shell that Prepare has started, if that fits.
func (w *Wall) Make(p plan.Plan, stderr *os.File) (_ wall.Box, err error) {
	if err := checkBus(p); err != nil {
		return nil, err
	}
	b := &box{overlaid: p.Overmounts(), stamps: map[string]hostfs.Stamp{}, filtered: p.Filtered, pins: p.Pins, locked: p.Locked, held: map[string]int{}}
	b.standIns, b.spread, b.state = p.StandIns, w.Propagate, w.Project.Dirs.State
	b.hides = slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Access() == plan.Hidden })
	for _, mount := range p.Mounts {
		if mount.IsEnvFile() {
			b.covers = append(b.covers, mount)
		} else if mount.Kind == plan.HostLayered {
			b.layers, b.drafts = append(b.layers, mount.Path), b.drafts || mount.Cache == ""
		}
	}
	for _, mount := range b.overlaid {
		b.stamps[mount.Path] = hostfs.StampOf(mount.Path)
	}
	if b.shell, err = w.shellFor(p, stderr); err != nil {
		return nil, err
	}
	if b.locks.caches, err = w.attach(&p); err == nil {
		b.limits, err = limit.New(p.Limits)
	}
	if err != nil {
		closeErr := b.Close()
		return nil, errors.Join(err, closeErr)
	}
	rest := slices.DeleteFunc(slices.Clone(p.Mounts), func(m plan.Mount) bool {
		// Enclose mounts a cover, and the home keeps its links from run to run.
		return p.InEmptyBox(m) || m.IsEnvFile() || m.Kind == plan.Link && p.Parent(m).Source == w.Project.Home()
	})
	b.mounts, b.locks.etc = stageEtc(w.Project.Dirs.Staged(), rest)
	return b, nil
}

func (b *box) Ready() (err error) {
	if b.Handles, err = b.control.ReceiveHandles(); err != nil {
		return b.notMade()
	}
	if err := furnish(b.Mounts, b.mounts, b.state); err != nil {
		return fmt.Errorf("the box could not be made: %w", err)
	}
	b.mounts = nil // Some hold keys.
	return b.limits.Admit(b.PID())
}

func (b *box) Start(job guest.Job, boxFile *os.File) error {
	report, err := b.control.Start(job, boxFile)
	if err != nil {
		return b.notMade()
	}
	if report.Status != 0 {
		return report
	}
	return nil
}

func (b *box) Close() error {
	b.end()
	switch {
	case len(b.layers) == 0:
		go b.letGo()
	case b.drafts || b.Handles == nil: // A draft is read next.
		b.letGo()
	default:
		b.letGoUnseen()
	}
	b.locks.release()
	return b.limits.Close()
}
