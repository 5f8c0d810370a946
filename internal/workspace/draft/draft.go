// Package draft keeps a run's writes aside until the user applies them.
//
// A draft has a layer for each of the project's trees. That is the upper folder of an overlay where one can be mounted,
// and a whole copy otherwise. A box writes the layers, so the host trusts nothing in them: it follows no link there,
// and leaves reading a draft's .git to a git that runs in a box.
package draft

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
)

const formatVersion = 1

// record is what is stored about a draft. Its fields are stored by name.
type record struct {
	Created time.Time

	// Branch is the branch that was checked out when the draft began.
	Branch string

	// Base is the ID of the checkpoint from which it began.
	Base string

	// Overlay is set if the layers are those of overlays, and not whole copies.
	Overlay bool

	// Frozen is set if an overlay has its own refs and index, so that the host's later ones do not show through.
	Frozen bool

	// Copied is when a copy was complete. Whatever has changed in it since then is the draft's own work.
	Copied time.Time

	// Stamps has the stamps of a copy's files at that time. See checkpoint.Layer.
	Stamps map[string]uint64

	// Applying is the ID of the checkpoint before an apply that has begun to write, and is not known to have ended.
	Applying string
}

// upgrade completes a record that has just been read. The first stored format lacks Copied. A time that never comes
// takes its place, so that only the times of modification tell such a copy's own work.
func (r *record) upgrade() {
	if !r.Overlay && r.Copied.IsZero() {
		r.Copied = time.Unix(0, math.MaxInt64).UTC()
	}
}

// Draft is one draft of a work tree.
type Draft struct {
	record

	Name string

	project project.Project

	// lock is nil unless the draft comes from Open.
	lock *flock.Flock
}

// These errors say why a name does not give a draft.
var (
	ErrBusy     = errors.New("it is in use by another run")
	ErrNotFound = errors.New("there is no such draft")
	ErrBadName  = errors.New(
		"a draft's name is made of up to 64 letters, digits, dots, dashes and _, and starts with a letter or digit")
)

// In returns the folder that has a folder of drafts for each work tree, given a project's state folder.
func In(state string) string { return filepath.Join(state, "drafts") }

func draftsDir(p project.Project) string { return filepath.Join(In(p.State()), p.TreeID()) }

func (d *Draft) dir() string { return filepath.Join(draftsDir(d.project), d.Name) }

func (d *Draft) recordFile() string { return filepath.Join(d.dir(), "draft") }

// wholeMark returns the path of an empty file that exists from when a draft is complete until it is discarded. It tells
// a draft whose record is lost, and whose files must be kept, from the remains of one that was never finished.
func (d *Draft) wholeMark() string { return filepath.Join(d.dir(), "whole") }

func (d *Draft) save() error {
	if err := store.Save(d.recordFile(), formatVersion, d.record); err != nil {
		return err
	}
	return os.WriteFile(d.wholeMark(), nil, 0o600)
}

// load reads the draft's record. It returns ErrNotFound only if there is nothing to lose by creating the draft anew.
func (d *Draft) load() error {
	stored, err := store.LoadExisting[record](d.recordFile(), formatVersion)

	isMissing := errors.Is(err, fs.ErrNotExist)
	if isMissing && !(hostfs.Tree{}).Exists(d.wholeMark()) {
		return fmt.Errorf("%s: %w", d.Name, ErrNotFound)
	}
	if isMissing || errors.Is(err, store.ErrDamaged) {
		return fmt.Errorf(
			"the record of draft %s is gone or %w; copy what you need from %s, then run `boxenv draft discard %s`",
			d.Name, store.ErrDamaged, d.Files(), d.Name)
	}
	if err != nil {
		return err
	}

	stored.upgrade()
	d.record = stored
	return nil
}

func isValidName(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString(name)
}

// Find returns a draft without locking it. With any error but ErrBadName, it returns a draft that has only its name.
func Find(p project.Project, name string) (*Draft, error) {
	if !isValidName(name) {
		return nil, ErrBadName
	}

	d := &Draft{Name: name, project: p}
	return d, d.load()
}

// List returns a work tree's drafts, oldest first, and why it cannot read the others.
func List(p project.Project) ([]*Draft, error) {
	var drafts []*Draft
	var errs []error

	for _, entry := range (hostfs.Tree{}).List(draftsDir(p)) {
		d, err := Find(p, entry.Name())
		if err == nil {
			drafts = append(drafts, d)
			continue
		}

		// The entries that are no folders are the drafts' locks.
		if entry.IsDir() && !errors.Is(err, ErrNotFound) {
			errs = append(errs, err)
		}
	}

	slices.SortFunc(drafts, func(a, b *Draft) int { return a.Created.Compare(b.Created) })
	return drafts, errors.Join(errs...)
}

// Open locks a draft, which the caller has to close. An empty name picks the first free number.
//
// A draft whose record cannot be read is returned with the error, and locked all the same. After ErrNotFound it is
// ready for Create, and after store.ErrDamaged for Discard.
func Open(p project.Project, name string) (*Draft, error) {
	if name == "" {
		return openFreeNumber(p)
	}

	d, err := tryOpen(p, name)
	if !errors.Is(err, ErrBusy) {
		return d, err
	}

	// The lock may only be that of Inspect, which has it while it has the checkpoints locked too. So waiting for those
	// waits for Inspect. If they cannot be locked, the draft stays busy.
	_ = checkpoint.Of(p, git.Program{}).Locked(func() error {
		d, err = tryOpen(p, name)
		return nil
	})
	return d, err
}

func openFreeNumber(p project.Project) (*Draft, error) {
	for number := 1; ; number++ {
		d, err := Open(p, strconv.Itoa(number))
		if errors.Is(err, ErrBusy) {
			continue
		}
		if err == nil || errors.Is(err, store.ErrDamaged) {
			d.Close()
			continue
		}
		return d, err
	}
}

// tryOpen is Open without any waiting.
func tryOpen(p project.Project, name string) (*Draft, error) {
	if !isValidName(name) {
		return nil, ErrBadName
	}
	if err := os.MkdirAll(draftsDir(p), 0o700); err != nil {
		return nil, err
	}

	lock := flock.New(filepath.Join(draftsDir(p), "."+name+".lock"))
	isLocked, err := lock.TryLock()
	if !isLocked {
		return nil, errors.Join(fmt.Errorf("draft %s: %w", name, ErrBusy), err)
	}

	d := &Draft{Name: name, project: p, lock: lock}
	return d, d.load()
}

// Close releases the lock of a draft that comes from Open.
func (d *Draft) Close() { _ = d.lock.Close() }

// Discard deletes the draft. Its mark and its record go first, so that half a draft is never taken for a whole one.
func (d *Draft) Discard(checkpoints checkpoint.Store) error {
	if err := store.Remove(d.wholeMark()); err != nil {
		return err
	}
	if err := store.Remove(d.recordFile()); err != nil {
		return err
	}

	// With the record gone, nothing else would free the files, so they go even if the checkpoint stays.
	retireErr := checkpoints.Locked(func() error { return checkpoints.Retire(d.Base) })
	removeErr := store.RemoveAll(d.dir())
	return errors.Join(retireErr, removeErr)
}
