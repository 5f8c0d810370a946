package guard

import (
	"bytes"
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

	"boxenv/internal/base/store"
)

const (
	itemVersion = 1
	// An item has two files in the quarantine, both named by its ID: its record and its content.
	itemSuffix    = ".item"
	contentSuffix = ".content"
	// idLayout is the time with which an ID starts, so that the files sort by age.
	idLayout = "20060102-150405"

	reasonReplaced = "`boxenv review` replaced it"
)

// Quarantine keeps what the guard has taken out of a project. Nothing in it is ever deleted.
type Quarantine struct {
	Dir string
}

// Item is one file or folder in the quarantine. It is stored, so its fields keep their names.
type Item struct {
	ID string
	// Top is the writable tree that the item was taken from.
	Top string
	// Path is where it was in that tree, as an absolute path.
	Path string
	// Reason tells the user why it is held.
	Reason string
	Time   time.Time
	// Stops is set if the item ends the runs that are under way.
	Stops bool
	// AtSite is set for a file at a site or a program. A run may lose any number of those and go on.
	AtSite bool
	// Decided is set once the item no longer waits for a review.
	Decided bool
}

// Content returns the path at which an item's content is kept.
func (q Quarantine) Content(item Item) string { return filepath.Join(q.Dir, item.ID+contentSuffix) }

func loadItem(path string) (Item, error) { return store.LoadExisting[Item](path, itemVersion) }

// isLost reports whether an error of loadItem means that the record is damaged or gone.
func isLost(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

func (q Quarantine) save(item Item) error {
	return store.SaveUnsynced(filepath.Join(q.Dir, item.ID+itemSuffix), itemVersion, item)
}

// record gives a new item its ID and saves it. It comes before the content is moved, so that no kill leaves content of
// which it is unknown where it belongs. The item is returned with its ID even if it could not be saved.
func (q Quarantine) record(top string, item Item) (Item, error) {
	item.Top = top
	item.Time = time.Now()
	item.ID = fmt.Sprintf("%s-%d", item.Time.UTC().Format(idLayout+".000000000"), os.Getpid())
	return item, q.save(item)
}

// Items returns the items that have come in since a moment and wait for a review, oldest first.
func (q Quarantine) Items(since time.Time) ([]Item, error) {
	earliest := since.UTC().Format(idLayout)
	var items []Item
	for _, entry := range disk.List(q.Dir) {
		if !strings.HasSuffix(entry.Name(), itemSuffix) || entry.Name() < earliest {
			continue
		}
		item, err := loadItem(filepath.Join(q.Dir, entry.Name()))
		if isLost(err) {
			// Strays tells the user of these.
			continue
		}
		if err != nil {
			return nil, err
		}

		if !item.Decided && !item.Time.Before(since) && disk.Exists(q.Content(item)) {
			items = append(items, item)
		}
	}
	return items, nil
}

// Strays returns a note for the user about each held file whose record is damaged or gone.
func (q Quarantine) Strays() []string {
	var notes []string
	for _, content := range disk.Glob(q.Dir, "*"+contentSuffix) {
		record := strings.TrimSuffix(content, contentSuffix) + itemSuffix
		if _, err := loadItem(record); isLost(err) {
			notes = append(notes, record+" is damaged or gone, so it is unknown where a held file belongs; "+
				"read "+content+", then move it into the project or delete it")
		}
	}
	return notes
}

// Add holds content that was meant for a path in the tree top, and never reached it.
func (q Quarantine) Add(top string, item Item, mode fs.FileMode, content io.Reader) error {
	item, err := q.record(top, item)
	if err != nil {
		return err
	}
	return store.Put(disk.Canonical(q.Dir), item.ID+contentSuffix, mode, content)
}

// Adopt is like Add for a file or folder that lies in boxenv's own folders. It moves that from the path content.
func (q Quarantine) Adopt(top string, item Item, content string) error {
	item, err := q.record(top, item)
	if err != nil {
		return err
	}
	return os.Rename(content, q.Content(item))
}

// Leave marks an item as decided. Its content stays in the quarantine.
func (q Quarantine) Leave(item Item) error {
	item.Decided = true
	return q.save(item)
}

// dropRepeats spares the user from reviewing the same thing twice. Of the waiting items that have the same content for
// one of paths, it leaves only the newest waiting.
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
		// The copies of two folders are equal whatever is in them.
		isRepeat := !content.Mode.IsDir() && slices.ContainsFunc(newer[item.Path], content.equal)
		if !isRepeat {
			newer[item.Path] = append(newer[item.Path], content)
			continue
		}
		if err := q.Leave(item); err != nil {
			return err
		}
	}
	return nil
}

// Release puts an item back where it was. Whatever is there now goes into the quarantine first.
func (q Quarantine) Release(item Item) error {
	// The marker comes first, so that a run under way does not hold the content again.
	marker := q.releaseMarker(item.Path, read(q.Content(item)))
	if err := store.Write(marker, nil, 0o600); err != nil {
		return err
	}

	quarantine, err := os.OpenRoot(q.Dir)
	if err != nil {
		return err
	}
	defer quarantine.Close()

	if err := q.keepDisplaced(item); err != nil {
		return err
	}
	if err := copyTree(quarantine, item.ID+contentSuffix, item.Top, item.Path); err != nil {
		return err
	}
	return q.Leave(item)
}

// keepDisplaced keeps whatever an item is about to replace, as an item that needs no review.
func (q Quarantine) keepDisplaced(item Item) error {
	current := read(item.Path)
	if current.isAbsent() {
		return nil
	}
	displaced := Item{Path: item.Path, Reason: reasonReplaced, Decided: true}
	if current.isText() {
		// A file is copied, so that there is no moment at which it is missing.
		return q.Add(item.Top, displaced, current.Mode, bytes.NewReader(current.Data))
	}
	return q.take(item.Top, displaced)
}

// releaseMarker returns the path of the empty file whose time says when the user last put this content back at path.
func (q Quarantine) releaseMarker(path string, content Copy) string {
	// Of an opaque file only the size counts, since the rest of its stamp changes when it is copied back.
	description := fmt.Sprintf("%q %v %d %q", path, content.Mode.Type(), content.Opaque.Size, content.Data)
	return filepath.Join(q.Dir, "released", fmt.Sprintf("%x", sha256.Sum256([]byte(description))))
}

// wasReleased reports whether the user has put this content back at path since a moment.
func (q Quarantine) wasReleased(path string, content Copy, since time.Time) bool {
	info, err := os.Stat(q.releaseMarker(path, content))
	return err == nil && info.ModTime().After(since)
}
