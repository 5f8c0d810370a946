package bubblewrap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
	"boxenv/internal/wall/limit"
)

// box stays in this process's group, so resizing, Ctrl-C, Ctrl-Z and pipelines work as on the host.
type box struct {
	*guest.Handles // nil until it is Ready

	cmd        *bwrap.Cmd
	control    *os.File
	complaints bytes.Buffer
	limits     *limit.Group
	locks      locks
	overlaid   []plan.Mount
	stamps     map[string]hostfs.Stamp // of the host's files under those
	covers     []plan.Mount
	hides      bool
	spread     bool
	layers     []string
	drafts     bool // one of those is no cache
	filtered   []string
	pins       []string
	standIns   []string
	locked     []string
	held       map[string]int // a descriptor for each of those
	mounting   sync.Mutex
	below      *os.File // the root of the mounts that the box's own cover
}

// Make starts bubblewrap, and checks the copy of /etc while that works. A box with a stale one is dropped before anything runs in it.
func (w Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	if err := cmp.Or(checkBus(p), keepDescriptorsOut()); err != nil {
		return nil, err
	}
	b, err := w.start(p, stderr, true)
	if err == nil && b.locks.etc != nil && !isFresh(b.locks.etc) {
		_, _ = b.Ready(), b.Close() // Only once it is ready does closing it free its layers.
		b, err = w.start(p, stderr, false)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (w Wall) start(p plan.Plan, stderr *os.File, onTrust bool) (_ *box, err error) {
	p.Mounts = slices.Clone(p.Mounts)
	b := &box{overlaid: p.Overlaid(), stamps: map[string]hostfs.Stamp{}, filtered: p.Filtered, pins: p.Pins, locked: p.Locked, held: map[string]int{}}
	b.standIns, b.spread = p.StandIns, w.Spread
	b.hides = slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Access() == plan.Hidden })
	b.covers = slices.DeleteFunc(slices.Clone(p.Mounts), func(m plan.Mount) bool { return !m.IsCover() })
	for _, mount := range p.Mounts {
		if mount.Kind == plan.HostLayered {
			b.layers, b.drafts = append(b.layers, mount.Path), b.drafts || mount.Cache == ""
		}
	}
	for _, mount := range b.overlaid {
		b.stamps[mount.Path] = hostfs.StampOf(mount.Path)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	b.control = os.NewFile(uintptr(pair[0]), "control")
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	if b.cmd, b.locks, err = w.command(&p, []*os.File{theirs, stderr}, onTrust); err == nil {
		defer b.cmd.Close()
		if b.limits, err = limit.New(p.Limits); err == nil {
			err = b.spawn()
		}
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// keepDescriptorsOut stops what the shell left open from reaching the box: an open folder is a way out of it.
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

func (b *box) Ready() (err error) {
	if b.Handles, err = guest.ReceiveHandles(b.control); err != nil {
		return b.notMade()
	}
	return b.limits.Admit(b.PID())
}

// notMade explains a box that ended before its command could start.
func (b *box) notMade() error {
	b.Kill()
	b.Wait()
	err := &bwrap.SetupError{Output: b.complaints.String()}
	return ui.WithHint(err, setupHint(err.Cause()))
}

func (b *box) Start(job guest.Job, boxFile *os.File) error {
	report, err := guest.Start(b.control, boxFile, job)
	if err != nil {
		return b.notMade()
	}
	if report.Status != 0 {
		return report
	}
	return nil
}

func (b *box) Close() error {
	if b.Kill(); b.cmd != nil {
		b.Wait()
	}
	b.control.Close()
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
