// Package draft keeps a run's writes aside until the user applies them.
package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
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

// record is what is stored about a draft.
type record struct {
	Created time.Time
	Branch  string
	Base    string // the checkpoint that it started from
	Overlay bool   // or else it is a copy
	Stamps  map[string]uint64
	// Applying is the checkpoint before an apply that has begun to write.
	Applying string
}

// Draft is one draft of a work tree.
type Draft struct {
	record

	Name string

	project project.Project
	lock    *flock.Flock
}

// Errors about a draft's name.
var (
	ErrBusy     = errors.New("it is in use by another run")
	ErrNotFound = errors.New("there is no such draft")
	ErrBadName  = errors.New("a draft's name is made of up to 64 letters, digits, dots, dashes and _, and starts with a letter or digit")
)

func draftsDir(p project.Project) string { return filepath.Join(p.State(), "drafts", p.TreeID()) }

func (d *Draft) dir() string { return filepath.Join(draftsDir(d.project), d.Name) }

func (d *Draft) save() error {
	data, err := store.Pack(formatVersion, d.record)
	if err != nil {
		return err
	}
	return store.Write(filepath.Join(d.dir(), "draft"), data, 0o600)
}

// Find returns a draft without locking it.
func Find(p project.Project, name string) (*Draft, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString(name) {
		return nil, ErrBadName
	}
	d := &Draft{Name: name, project: p}
	var err error
	if d.record, err = store.LoadPacked[record](filepath.Join(d.dir(), "draft"), formatVersion); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return d, err
}

// List returns a work tree's drafts, oldest first.
func List(p project.Project) ([]*Draft, error) {
	var all []*Draft
	for _, entry := range (hostfs.Tree{}).List(draftsDir(p)) {
		d, err := Find(p, entry.Name())
		if err == nil {
			all = append(all, d)
		} else if entry.IsDir() && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b *Draft) int { return a.Created.Compare(b.Created) })
	return all, nil
}

// Open locks a draft. One that does not exist yet is returned with ErrNotFound,
// locked, ready for Create. An empty name picks the first free number.
func Open(p project.Project, name string) (*Draft, error) {
	if name == "" {
		for number := 1; ; number++ {
			d, err := Open(p, strconv.Itoa(number))
			if err == nil {
				d.Close()
			} else if !errors.Is(err, ErrBusy) {
				return d, err
			}
		}
	}
	d, err := Find(p, name)
	if d == nil {
		return nil, err
	}
	if err := os.MkdirAll(draftsDir(p), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(draftsDir(p), "."+name+".lock"))
	if ok, err := lock.TryLock(); !ok {
		return nil, errors.Join(fmt.Errorf("draft %s: %w", name, ErrBusy), err)
	}
	d, err = Find(p, name) // It may have changed before the lock was ours.
	d.lock = lock
	return d, err
}

// Close releases the lock.
func (d *Draft) Close() { _ = d.lock.Close() }

// Create starts the draft from the work tree as it is now.
func (d *Draft) Create(ctx context.Context, checkpoints checkpoint.Store, facts git.Facts, include []string, overlay bool) error {
	if err := store.RemoveAll(d.dir()); err != nil {
		return err
	}
	var base *checkpoint.Checkpoint
	err := checkpoints.Locked(func() (err error) {
		base, err = checkpoints.Take(ctx, facts, include, checkpoint.DraftBase, "draft "+d.Name)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot take a checkpoint: %w", err)
	}
	d.record = record{Created: time.Now(), Branch: facts.Branch, Base: base.ID, Overlay: overlay}
	for _, tree := range d.project.Trees() {
		err = errors.Join(err, d.makeLayer(ctx, tree))
	}
	if !overlay {
		d.Stamps = base.Stamps(d.project.Root, d.layer(d.project.Root))
	}
	if err == nil {
		err = d.save()
	}
	if err != nil {
		return errors.Join(err, d.Discard(checkpoints))
	}
	return nil
}

func (d *Draft) makeLayer(ctx context.Context, tree string) error {
	info, err := os.Stat(tree)
	if err := errors.Join(err, os.MkdirAll(d.layer(tree)+"-work", 0o700)); err != nil {
		return err
	}
	if d.Overlay {
		return errors.Join(os.Mkdir(d.layer(tree), 0o700), os.Chmod(d.layer(tree), info.Mode().Perm()))
	}
	// Where the file system can, cp shares the blocks. Its name is not looked up on a PATH that a box may reach.
	cp := exec.CommandContext(ctx, "/usr/bin/env", "cp", "-a", "--reflink=auto", "--no-preserve=ownership", "-T", "--", tree, d.layer(tree))
	cp.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	if out, err := cp.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot copy the project: %w: %.300s", err, out)
	}
	return nil
}

// Discard deletes the draft. Its record goes first, so that half a draft is never taken for a whole one.
func (d *Draft) Discard(checkpoints checkpoint.Store) error {
	if err := store.Remove(filepath.Join(d.dir(), "draft")); err != nil {
		return err
	}
	return errors.Join(checkpoints.Locked(func() error { return checkpoints.Retire(d.Base) }), store.RemoveAll(d.dir()))
}
