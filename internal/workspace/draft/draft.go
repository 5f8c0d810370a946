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
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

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
	return store.WritePacked(filepath.Join(d.dir(), "draft"), formatVersion, d.record)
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

// Create starts the draft from the work tree as it is now. It is an overlay if one really mounts here, and a copy otherwise.
func (d *Draft) Create(ctx context.Context, checkpoints checkpoint.Store, facts git.Facts, include []string,
	canLayer func(tree, upper, work string) bool,
) error {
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
	d.record = record{Created: time.Now(), Branch: facts.Branch, Base: base.ID, Overlay: true}
	for _, tree := range d.project.Trees() {
		upper, work := d.layer(tree), d.layer(tree)+"-work"
		info, statErr := os.Stat(tree)
		if err = errors.Join(err, statErr, os.MkdirAll(work, 0o700), os.Mkdir(upper, 0o700)); err == nil {
			err, d.Overlay = os.Chmod(upper, info.Mode().Perm()), d.Overlay && canLayer(tree, upper, work)
		}
	}
	if err == nil && !d.Overlay {
		for _, tree := range d.project.Trees() {
			err = errors.Join(err, d.copy(ctx, tree))
		}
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

func (d *Draft) copy(ctx context.Context, tree string) error {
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

// layer returns where the draft keeps a path of one of the project's trees.
func (d *Draft) layer(path string) string {
	trees := d.project.Trees()
	at := max(0, slices.IndexFunc(trees, func(tree string) bool { return hostfs.Within(path, tree) }))
	return filepath.Join(d.dir(), strconv.Itoa(at), strings.TrimPrefix(path, trees[at]))
}

// Layer returns the folder that takes the writes to a tree. Unless that is a whole copy, it has a work folder.
func (d *Draft) Layer(tree string) (dir, work string) {
	if d.Overlay {
		work = d.layer(tree) + "-work"
	}
	return d.layer(tree), work
}

// Shadows reports whether the box finds something other than the host's file, or a copy of it, at path.
func (d *Draft) Shadows(path string) bool {
	for ; !slices.Contains(d.project.Trees(), path) && path != "/"; path = filepath.Dir(path) {
		host, hostErr := os.Lstat(path)
		own, err := os.Lstat(d.layer(path))
		if hostErr != nil || err != nil && !d.Overlay || err == nil &&
			(own.Mode().Type() != host.Mode().Type() || isOpaque(d.layer(path))) {
			return true
		}
	}
	return false
}

// isOpaque reports a folder of an overlay that hides the one below it.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && value[0] == 'y'
}

// workTree describes the draft's version of the work tree. Folders in skipped are not entered.
func (d *Draft) workTree(skipped []string) (checkpoint.Layer, error) {
	layer := checkpoint.Layer{Dir: d.layer(d.project.Root), Stamps: d.Stamps}
	if !d.Overlay {
		layer.Removed = []string{"."}
		return layer, nil
	}
	err := filepath.WalkDir(layer.Dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(layer.Dir, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (relative == ".git" || slices.Contains(skipped, relative)):
			return fs.SkipDir
		// An overlay marks a deleted file with a device.
		case entry.Type()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0, entry.IsDir() && relative != "." && isOpaque(path):
			layer.Removed = append(layer.Removed, relative)
		}
		if info, err := entry.Info(); err == nil && entry.IsDir() && info.Mode()&0o500 != 0o500 {
			return os.Chmod(path, info.Mode()|0o700)
		}
		return nil
	})
	return layer, err
}
