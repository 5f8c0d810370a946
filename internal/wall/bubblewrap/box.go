package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/child"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
	"boxenv/internal/wall/cache"
	"boxenv/internal/wall/limit"
)

// box is an empty box with a plan's mounts.
type box struct {
	*emptyBox

	// stateDir is boxenv's state folder.
	stateDir string
	// propagate is that of the Wall.
	propagate bool
	limits    *limit.Group

	// pending lists the mounts that Ready is to add.
	pending []plan.Mount
	// enclosure is what Enclose is to add.
	enclosure enclosure
	// overlays lists the paths at which the plan has an overlay.
	overlays []string
	// hasDraft says that one of those is a draft, and not a cache.
	hasDraft bool

	// cacheClaim and etcLock keep what the box has mounted from being reused or removed. etcLock is nil unless the
	// box's /etc is a copy.
	cacheClaim cache.Claim
	etcLock    *os.File

	// lowerRoot is the root of the mounts that lie under the box's copy of them. It is nil if there is no such copy.
	lowerRoot *os.File
	// lockedMounts has a descriptor of each read-only mount that Unlock may make writable, by its path.
	lockedMounts map[string]int

	// mounting is locked while the mounts of a running box are changed, and guards the next two fields.
	mounting sync.Mutex
	// overmounts lists the mounts that protect or hide a path in a folder of the host's.
	overmounts []plan.Mount
	// stamps has the stamp of the host's file under each of those, by its path.
	stamps map[string]hostfs.Stamp
}

// Make implements wall.Wall. It takes the empty box that Prepare has started, if that fits.
func (w *Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	if err := checkBus(p); err != nil {
		return nil, err
	}

	b := w.newBox(p)
	empty, err := w.emptyBoxFor(p, stderr)
	if err != nil {
		return nil, err
	}
	b.emptyBox = empty

	if err := w.claimResources(b, p); err != nil {
		closeErr := b.Close()
		return nil, errors.Join(err, closeErr)
	}
	return b, nil
}

// newBox takes from a plan what a box needs to know later on.
func (w *Wall) newBox(p plan.Plan) *box {
	b := &box{
		stateDir:     w.Project.Dirs.State,
		propagate:    w.Propagate,
		enclosure:    enclosureOf(p),
		lockedMounts: map[string]int{},
		overmounts:   p.Overmounts(),
		stamps:       map[string]hostfs.Stamp{},
	}

	for _, m := range p.Mounts {
		if m.Kind != plan.HostLayered {
			continue
		}
		b.overlays = append(b.overlays, m.Path)
		if m.Cache == "" {
			b.hasDraft = true
		}
	}

	// The stamps are taken before the mounts are made, so that Protect also sees a file that is replaced in between.
	for _, m := range b.overmounts {
		b.stamps[m.Path] = hostfs.StampOf(m.Path)
	}
	return b
}

// claimResources gives a box its cache layers, its limits and its /etc, and so settles the mounts that are pending.
// The caller closes the box after an error.
func (w *Wall) claimResources(b *box, p plan.Plan) error {
	var err error
	p.Mounts, b.cacheClaim, err = cache.Attach(w.Project.State(), p.Mounts, w.CanLayer)
	if err != nil {
		return err
	}
	b.limits, err = limit.New(p.Limits)
	if err != nil {
		return err
	}

	var rest []plan.Mount
	for _, m := range p.Mounts {
		// The box's home keeps its links from run to run, and Enclose mounts the env files.
		isLinkInHome := m.Kind == plan.Link && p.Parent(m).Source == w.Project.Home()
		if !p.InEmptyBox(m) && !m.IsEnvFile() && !isLinkInHome {
			rest = append(rest, m)
		}
	}
	b.pending, b.etcLock = stageEtc(w.Project.Dirs.Staged(), rest)
	return nil
}

func (b *box) Ready() error {
	handles, err := b.control.ReceiveHandles()
	if err != nil {
		return b.explainFailure()
	}
	b.Handles = handles

	if err := addMounts(b.Mounts, b.pending, b.stateDir); err != nil {
		return fmt.Errorf("the box could not be made: %w", err)
	}
	// Some of the mounts contain keys, which are no longer needed here.
	b.pending = nil

	return b.limits.Admit(b.PID())
}

func (b *box) Start(job guest.Job, boxFile *os.File) error {
	report, err := b.control.Start(job, boxFile)
	if err != nil {
		return b.explainFailure()
	}
	if report.Status != 0 {
		return report
	}
	return nil
}

func (b *box) Close() error {
	b.end()
	b.takeMountsDown()

	if b.etcLock != nil {
		b.etcLock.Close()
	}
	b.cacheClaim.Release()
	return b.limits.Close()
}

// takeMountsDown frees the mounts of a box that has ended. It waits for that only where it has to.
func (b *box) takeMountsDown() {
	switch {
	case len(b.overlays) == 0:
		go b.closeMounts()

	case b.hasDraft, b.Handles == nil:
		// A draft's layer is read next, so it has to be unmounted first. A box that was never ready has no mounts.
		b.closeMounts()

	default:
		// Taking an overlay down waits until its disk has written all that is pending, from any program. So a child
		// does it, which may outlive boxenv. The child gives up the namespace first, and then the lock on the layers.
		child.CloseLast(b.closeMounts, b.Mounts.Fd(), b.cacheClaim.Mounted.Fd())
	}
}

// closeMounts closes each descriptor that keeps the box's mounts alive. Whoever closes the last one takes them down.
func (b *box) closeMounts() {
	for _, fd := range b.lockedMounts {
		unix.Close(fd)
	}
	if b.lowerRoot != nil {
		b.lowerRoot.Close()
	}
	if b.Handles != nil {
		b.Handles.Close()
	}
}
