package treesync

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

const manifestVersion = 1

// Copy is the far side's trees.
type Copy struct {
	Trees

	Manifest string            // the file that says what they were given
	Rename   *strings.Replacer // of the paths in the seeds, if those differ here

	given   entries
	ignored []string // when they were given
}

// scan lists the work, with the tokens of what is as it was given.
func (c *Copy) scan() (now entries, ignored []string, _ error) {
	now = entries{}
	for _, t := range c.Trees {
		if t.OneWay {
			continue
		}
		paths, err := scan(t, now, func(key string) bool { _, known := c.given[key]; return known }, true)
		if err != nil {
			return nil, nil, err
		}
		for _, path := range paths {
			ignored = append(ignored, t.Name+"/"+path)
		}
	}
	for key, e := range now {
		if was := c.given[key]; was.Stamp == e.Stamp && was.Mode == e.Mode {
			now[key] = was
		}
	}
	return now, ignored, nil
}

// Receive is the other end of Send. What git ignores stays from run to run, so that a build need not start anew.
func (c *Copy) Receive(w *Wire) (err error) {
	c.given, _ = store.LoadExisting[entries](c.Manifest, manifestVersion) // Then all is compared by its content.
	have, ignored, err := c.scan()
	if err != nil {
		return err
	}
	for key, e := range c.given {
		if c.isSeed(key) && (hostfs.Tree{}).Exists(c.pathOf(key)) {
			have[key] = e
		}
	}
	for dir, digest := range have.digests() {
		w.send(note{Kind: folder, Key: dir, Token: digest})
	}
	folders, theirs, dir := map[string]bool{}, entries{}, ""
	if err = w.Over(); err == nil {
		err = w.each(0, func(n note) error {
			if n.Kind == folder {
				dir, folders[n.Key] = n.Key, true
			} else if _, _, ok := c.find(dir + "/" + n.Key); ok {
				theirs[dir+"/"+n.Key] = entry{Mode: n.Mode, Token: n.Token}
			}
			return nil
		})
	}
	rulesChanged := false
	changing := func(key string) {
		rulesChanged = rulesChanged || c.isSeed(key) || slices.Contains([]string{".gitignore", "exclude", "config"}, filepath.Base(key))
	}
	for _, key := range slices.Sorted(maps.Keys(have)) {
		if wish, stays := theirs[key]; err == nil && folders[filepath.Dir(key)] && (!stays || wish.Mode.Type() != have[key].Mode.Type()) {
			changing(key)
			delete(have, key)
			err = c.change(key, note{Kind: removed}, nil)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(theirs)) {
		was, known := have[key]
		if !known && !c.isSeed(key) && err == nil { // Git may have ignored something in its place.
			err = c.change(key, note{Kind: removed}, nil)
		}
		if wish := theirs[key]; wish.Mode.IsDir() && err == nil {
			have[key], err = wish, c.change(key, note{Kind: file, Mode: wish.Mode}, nil)
		} else if was.Token != wish.Token || was.Mode != wish.Mode {
			w.send(note{Kind: wanted, Key: key, Data: c.hashIf(was.Mode == wish.Mode, key, wish)})
		}
	}
	if err != nil {
		return err
	}
	if err = w.Over(); err == nil {
		err = w.each(0, func(n note) (err error) {
			if n.Kind == file {
				changing(n.Key)
				err = c.change(n.Key, n, &content{wire: w})
			}
			e := theirs[n.Key]
			if info, err := os.Lstat(c.pathOf(n.Key)); err == nil {
				e.Stamp = hostfs.StampFromInfo(info).Sum()
			}
			have[n.Key] = e
			return err
		})
	}
	if err != nil {
		return err
	}
	c.given, c.ignored = have, ignored
	if rulesChanged && len(ignored) > 0 {
		if err := c.sweep(); err != nil {
			return err
		}
	}
	if len(folders) == 0 {
		return nil
	}
	time.Sleep(12 * time.Millisecond) // From here on, a change gives a file another stamp.
	return store.Save(c.Manifest, manifestVersion, have)
}

func (c *Copy) hashIf(alike bool, key string, e entry) []byte {
	if !alike {
		return nil
	}
	return hashOf(c.pathOf(key), e.Mode)
}

// sweep removes what an earlier run has left, and git no longer ignores. It would pass for this run's work.
func (c *Copy) sweep() error {
	now, ignored, err := c.scan()
	if err != nil {
		return err
	}
	c.ignored = ignored
	var errs []error
	for key := range now {
		if _, given := c.given[key]; !given {
			errs = append(errs, c.change(key, note{Kind: removed}, nil))
		}
	}
	return errors.Join(errs...)
}

func (c *Copy) change(key string, n note, body io.Reader) error {
	tree, path, ok := c.find(key)
	if !ok {
		return errNonsense
	}
	if tree.OneWay && body != nil {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		} else if c.Rename != nil {
			data = []byte(c.Rename.Replace(string(data)))
		}
		body = bytes.NewReader(data)
	}
	root, err := os.OpenRoot(tree.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	if err = apply(root, path, n, body); tree.OneWay && (errors.Is(err, unix.EROFS) || errors.Is(err, unix.EBUSY)) {
		return nil // This machine's own toolchain is there.
	}
	return err
}

// Return is the other end of Take. It says the same until the next Receive.
func (c *Copy) Return(w *Wire) (err error) {
	if c.given == nil {
		if c.given, err = store.LoadExisting[entries](c.Manifest, manifestVersion); err != nil {
			return err
		}
	}
	now, ignored, err := c.scan()
	if err != nil {
		return err
	}
	stays := func(key string) bool {
		e, found := now[key]
		return !strings.Contains(key, "/") || found && e.Mode.Type() == c.given[key].Mode.Type()
	}
	for _, key := range slices.Sorted(maps.Keys(c.given)) {
		if !c.isSeed(key) && !stays(key) && stays(filepath.Dir(key)) {
			w.send(note{Kind: removed, Key: key})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if was, given := c.given[key]; !given || was != now[key] {
			if err := w.sendFile(note{Key: key, Mode: now[key].Mode}, c.pathOf(key)); err != nil {
				return err
			}
		}
	}
	slices.Sort(c.ignored)
	for _, key := range ignored {
		if _, old := slices.BinarySearch(c.ignored, key); !old {
			w.send(note{Kind: left, Key: key})
		}
	}
	return w.Over()
}
