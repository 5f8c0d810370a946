package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

const itemVersion = 1

// Quarantine is the folder that keeps what the guard has taken out of a project. Nothing in it is deleted.
type Quarantine struct{ Dir string }

// Item is one file or folder in quarantine.
type Item struct {
	ID      string
	Top     string // the writable tree that held it
	Path    string
	Reason  string
	Time    time.Time
	Stops   bool // it ends the runs under way
	AtSite  bool // it is a file at a site or a program, of which a run may lose any number and go on
	Decided bool // the user has seen it, and left it here
}

const (
	itemSuffix     = ".item"
	reasonReplaced = "`boxenv review` replaced it"
)

// Content is where an item is kept.
func (q Quarantine) Content(item Item) string { return filepath.Join(q.Dir, item.ID+".content") }

func (q Quarantine) save(item Item) error {
	return store.SaveUnsynced(filepath.Join(q.Dir, item.ID+itemSuffix), itemVersion, item)
}

func (q Quarantine) record(top string, item Item) (Item, error) {
	item.Top, item.Time = top, time.Now()
	item.ID = fmt.Sprintf("%s-%d", item.Time.UTC().Format("20060102-150405.000000000"), os.Getpid())
	return item, q.save(item)
}

// Items returns what has come in since a moment and is not decided, oldest first.
func (q Quarantine) Items(since time.Time) ([]Item, error) {
	var items []Item
	earliest := since.UTC().Format("20060102-150405")
	for _, entry := range (hostfs.Tree{}).List(q.Dir) {
		if !strings.HasSuffix(entry.Name(), itemSuffix) || entry.Name() < earliest {
			continue
		}
		item, err := store.LoadExisting[Item](filepath.Join(q.Dir, entry.Name()), itemVersion)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, store.ErrDamaged) {
			return nil, err
		}
		if err == nil && !item.Decided && !item.Time.Before(since) && (hostfs.Tree{}).Exists(q.Content(item)) {
			items = append(items, item)
		}
	}
	return items, nil
}

// take moves a path out of the tree top. If the quarantine cannot have it, as
// on a full disk, it stays in its folder under a name that nothing runs.
func (q Quarantine) take(top string, item Item) error {
	root, err := hostfs.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	folder, name := filepath.Dir(strings.TrimPrefix(item.Path, top+"/")), filepath.Base(item.Path)
	if info, err := root.Stat(folder); err == nil && info.Mode()&0o700 != 0o700 {
		_ = root.Chmod(folder, info.Mode()|0o700) // A box may have locked it; the move reports if that still stands.
	}
	dir, err := root.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	item, err = q.record(top, item)
	if err == nil {
		err = unix.Renameat(int(dir.Fd()), name, unix.AT_FDCWD, q.Content(item))
		if err == nil {
			return q.detach(item)
		}
		if errors.Is(err, unix.ENOENT) {
			return nil
		}
	}
	aside := fmt.Sprintf("%s.held-%d", name, time.Now().UnixNano())
	if err := unix.Renameat(int(dir.Fd()), name, int(dir.Fd()), aside); err != nil {
		return fmt.Errorf("cannot move %s to quarantine: %w", item.Path, err)
	}
	quarantine := hostfs.Tree{}.Canonical(q.Dir)
	if err := copyTree(root, filepath.Join(folder, aside), quarantine, filepath.Base(q.Content(item))); err != nil {
		return fmt.Errorf("cannot move %s to quarantine, so it is now called %s: %w", item.Path, aside, err)
	}
	return root.RemoveAll(filepath.Join(folder, aside))
}

// detach replaces a held file with a copy. A box that still has the file open, or under a second name, could
// otherwise change it after the user has read it.
func (q Quarantine) detach(item Item) error {
	content := read(q.Content(item))
	if !content.isText() {
		return nil
	}
	return content.write(q.Dir, q.Content(item))
}

// dropRepeats leaves only the newest of the waiting items that have the same content for one of paths.
func (q Quarantine) dropRepeats(paths []string) error {
	items, err := q.Items(time.Time{})
	if err != nil {
		return err
	}
	newer := map[string][]Copy{}
	for _, item := range slices.Backward(items) {
		if !slices.Contains(paths, item.Path) {
			continue
		}
		content := read(q.Content(item))
		if content.Mode.IsDir() || !slices.ContainsFunc(newer[item.Path], content.equal) {
			newer[item.Path] = append(newer[item.Path], content)
		} else if err := q.Leave(item); err != nil {
			return err
		}
	}
	return nil
}

// copyTree copies files, links and folders to the path to under the folder top.
func copyTree(from *os.Root, path, top, to string) error {
	info, err := from.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := from.Readlink(path)
		if err != nil {
			return err
		}
		return store.Put(top, to, info.Mode(), strings.NewReader(target))
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	file, err := hostfs.OpenIn(from, path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !info.IsDir() {
		return store.Put(top, to, info.Mode(), file)
	}
	names, err := file.Readdirnames(-1)
	if err != nil {
		return err
	}
	if err := store.MakeDirs(top, to, info.Mode().Perm()); err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, copyTree(from, filepath.Join(path, name), top, filepath.Join(to, name)))
	}
	return errors.Join(errs...)
}

// Add holds a file that never reached the project.
func (q Quarantine) Add(top string, item Item, mode fs.FileMode, content io.Reader) error {
	item, err := q.record(top, item)
	if err != nil {
		return err
	}
	return store.Put(hostfs.Tree{}.Canonical(q.Dir), filepath.Base(q.Content(item)), mode, content)
}

// Leave marks an item as decided. It stays in the quarantine's folder.
func (q Quarantine) Leave(item Item) error {
	item.Decided = true
	return q.save(item)
}

// Release puts an item back where it was. What is there now is kept in its place.
func (q Quarantine) Release(item Item) error {
	// A run under way must not take it again.
	if err := store.Write(q.releaseMarker(item.Path, read(q.Content(item))), nil, 0o600); err != nil {
		return err
	}
	quarantine, err := os.OpenRoot(q.Dir)
	if err != nil {
		return err
	}
	defer quarantine.Close()
	if current := read(item.Path); current.Mode != absent {
		displaced := Item{Path: item.Path, Reason: reasonReplaced, Decided: true}
		if current.isText() { // A copy, so that the file is never missing.
			err = q.Add(item.Top, displaced, current.Mode, strings.NewReader(string(current.Data)))
		} else {
			err = q.take(item.Top, displaced)
		}
		if err != nil {
			return err
		}
	}
	if err := copyTree(quarantine, filepath.Base(q.Content(item)), item.Top, item.Path); err != nil {
		return err
	}
	return q.Leave(item)
}

func (q Quarantine) releaseMarker(path string, content Copy) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %v %d %q", path, content.Mode.Type(), content.Opaque.Size, content.Data))
	return filepath.Join(q.Dir, "released", fmt.Sprintf("%x", sum))
}

// released reports content that the user has put back at path since a moment.
func (q Quarantine) released(path string, content Copy, since time.Time) bool {
	info, err := os.Stat(q.releaseMarker(path, content))
	return err == nil && info.ModTime().After(since)
}

// Adopt holds what a box wrote for a path, and never reached it. content lies in boxenv's own folders.
func (q Quarantine) Adopt(top string, item Item, content string) error {
	item, err := q.record(top, item)
	if err != nil {
		return err
	}
	return os.Rename(content, q.Content(item))
}
