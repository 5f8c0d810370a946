// Package draft keeps a run's writes aside until the user applies them.
package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	"boxenv/internal/workspace/git/gitfacts"
)

const formatVersion = 1

// record is what is stored about a draft.
type record struct {
	Created time.Time
	Branch  string
	Base    string    // the checkpoint that it started from
	Overlay bool      // or else it is a copy
	Frozen  bool      // the overlay has its own refs and index, so the host's do not show through
	Copied  time.Time // when the copy was whole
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

// In returns the folder that holds a folder of drafts for each work tree, given a project's state folder.
func In(state string) string { return filepath.Join(state, "drafts") }

func draftsDir(p project.Project) string { return filepath.Join(In(p.State()), p.TreeID()) }

func (d *Draft) dir() string { return filepath.Join(draftsDir(d.project), d.Name) }

func (d *Draft) wholeMark() string { return filepath.Join(d.dir(), "whole") }

func (d *Draft) save() error {
	if err := store.Save(filepath.Join(d.dir(), "draft"), formatVersion, d.record); err != nil {
		return err
	}
	return os.WriteFile(d.wholeMark(), nil, 0o600)
}

// Find returns a draft without locking it.
func Find(p project.Project, name string) (*Draft, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString(name) {
		return nil, ErrBadName
	}
	d := &Draft{Name: name, project: p}
	var err error
	if d.record, err = store.LoadExisting[record](filepath.Join(d.dir(), "draft"), formatVersion); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	// The mark says that it was whole, so its record was not yet to be written, nor deleted on purpose.
	if errors.Is(err, store.ErrDamaged) || err != nil && (hostfs.Tree{}).Exists(d.wholeMark()) && errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("the record of draft %[1]s is gone or %[2]w; copy what you need from %[3]s, then run `boxenv draft discard %[1]s`",
			name, store.ErrDamaged, d.layer(p.Root))
	}
	return d, err
}

// List returns a work tree's drafts, oldest first, and why it cannot read the others.
func List(p project.Project) (all []*Draft, failures error) {
	for _, entry := range (hostfs.Tree{}).List(draftsDir(p)) {
		d, err := Find(p, entry.Name())
		if err == nil {
			all = append(all, d)
		} else if entry.IsDir() && !errors.Is(err, ErrNotFound) {
			failures = errors.Join(failures, err)
		}
	}
	slices.SortFunc(all, func(a, b *Draft) int { return a.Created.Compare(b.Created) })
	return all, failures
}

// Open locks a draft. One that does not exist yet is returned with ErrNotFound,
// locked, ready for Create. An empty name picks the first free number.
func Open(p project.Project, name string) (*Draft, error) {
	if name == "" {
		for number := 1; ; number++ {
			d, err := Open(p, strconv.Itoa(number))
			if err == nil || errors.Is(err, store.ErrDamaged) {
				d.Close()
			} else if !errors.Is(err, ErrBusy) {
				return d, err
			}
		}
	}
	d, err := tryOpen(p, name)
	if errors.Is(err, ErrBusy) { // Inspect has a draft only while it has the checkpoints too.
		_ = checkpoint.Of(p, git.Program{}).Locked(func() error {
			d, err = tryOpen(p, name)
			return nil
		})
	}
	return d, err
}

func tryOpen(p project.Project, name string) (*Draft, error) {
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
func (d *Draft) Create(ctx context.Context, checkpoints checkpoint.Store, facts gitfacts.Facts, coverage checkpoint.Coverage,
	canLayer func(tree, upper, work string) bool,
) error {
	if err := store.RemoveAll(d.dir()); err != nil {
		return err
	}
	var base *checkpoint.Checkpoint
	err := checkpoints.Locked(func() (err error) {
		base, err = checkpoints.Take(ctx, facts, coverage, checkpoint.Checkpoint{Kind: checkpoint.DraftBase, Label: "draft " + d.Name})
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot take a checkpoint: %w", err)
	}
	d.record = record{Created: time.Now(), Branch: facts.Branch, Base: base.ID, Overlay: true}
	if err := d.fill(ctx, base, facts, canLayer); err != nil {
		discardErr := d.Discard(checkpoints)
		return errors.Join(err, discardErr)
	}
	return nil
}

// fill makes a new draft's layers, and then saves its record.
func (d *Draft) fill(ctx context.Context, base *checkpoint.Checkpoint, facts gitfacts.Facts,
	canLayer func(tree, upper, work string) bool,
) error {
	for _, tree := range d.project.Trees() {
		upper, work := d.layer(tree), d.layer(tree)+"-work"
		info, err := os.Stat(tree)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(work, 0o700); err != nil {
			return err
		}
		if err := os.Mkdir(upper, 0o700); err != nil {
			return err
		}
		if err := os.Chmod(upper, info.Mode().Perm()); err != nil {
			return err
		}
		d.Overlay = d.Overlay && canLayer(tree, upper, work)
	}
	if d.Overlay {
		if err := d.freeze(ctx, facts); err != nil {
			return err
		}
		return d.save()
	}
	for _, tree := range d.project.Trees() {
		if err := copyTree(ctx, tree, d.layer(tree)); err != nil {
			return err
		}
	}
	d.Stamps, d.Copied = base.Stamps(d.project.Root, d.layer(d.project.Root)), time.Now()
	return d.save()
}

// freeze gives an overlay its own refs and indexes. Otherwise a commit on the host would become the parent of the
// draft's next one, which would silently revert it.
func (d *Draft) freeze(ctx context.Context, facts gitfacts.Facts) error {
	d.Frozen = true
	for _, f := range facts.All() {
		for _, dir := range slices.Compact([]string{f.Layout.Common, f.Layout.Dir}) {
			at := slices.IndexFunc(d.project.Trees(), func(tree string) bool { return hostfs.Within(dir, tree) })
			if at < 0 || (hostfs.Tree{}).Exists(d.layer(filepath.Join(dir, "HEAD"))) {
				continue
			}
			tree := d.project.Trees()[at]
			var paths []string
			for _, name := range []string{"HEAD", "index", "packed-refs", "refs", "logs", "reftable"} {
				if relative, _ := filepath.Rel(tree, filepath.Join(dir, name)); (hostfs.Tree{}).Exists(filepath.Join(dir, name)) {
					paths = append(paths, relative)
				}
			}
			if err := copyPaths(ctx, tree, d.layer(tree), paths); err != nil {
				return err
			}
			for _, name := range []string{"refs", "logs", "reftable"} {
				err := unix.Lsetxattr(d.layer(filepath.Join(dir, name)), opaqueMark, []byte("y"), 0)
				d.Frozen = d.Frozen && (err == nil || errors.Is(err, fs.ErrNotExist))
			}
			// The layer is asked and not the project, where a box could take away a link that has just been copied.
			packed := d.layer(filepath.Join(dir, "packed-refs"))
			if dir == f.Layout.Common && !(hostfs.Tree{}).Exists(packed) {
				if err := os.WriteFile(packed, nil, 0o644); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

const opaqueMark = "user.overlay.opaque"

// wrote reports whether the draft has made or changed anything at or under a path in its layer.
func (d *Draft) wrote(path string) (wrote bool) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if wrote = err != nil || d.Overlay; !wrote {
			info, err := entry.Info()
			wrote = err != nil || info.ModTime().After(d.Created) || !d.Copied.IsZero() && hostfs.StampFromInfo(info).Changed > d.Copied.UnixNano()
		}
		if wrote {
			return fs.SkipAll
		}
		return nil
	})
	return wrote
}

// Discard deletes the draft. Its record goes first, so that half a draft is never taken for a whole one.
func (d *Draft) Discard(checkpoints checkpoint.Store) error {
	if err := store.Remove(d.wholeMark()); err != nil {
		return err
	}
	if err := store.Remove(filepath.Join(d.dir(), "draft")); err != nil {
		return err
	}
	retireErr := checkpoints.Locked(func() error { return checkpoints.Retire(d.Base) })
	// With the record gone, nothing else would free the files, so they go even if the checkpoint stays.
	removeErr := store.RemoveAll(d.dir())
	return errors.Join(retireErr, removeErr)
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
	_, err := unix.Lgetxattr(dir, opaqueMark, value)
	return err == nil && value[0] == 'y'
}

// workTree describes the draft's version of the work tree. Folders in skipped are not entered.
func (d *Draft) workTree(skipped []string) (checkpoint.Layer, error) {
	layer := checkpoint.Layer{Dir: d.layer(d.project.Root), Stamps: d.Stamps, Wrote: d.wrote}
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
