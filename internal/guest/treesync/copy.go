package treesync

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
)

const manifestVersion = 1

// Copy is the remote side's trees. They stay from run to run, with what git ignores in them, so that a build need
// not start anew.
type Copy struct {
	Trees

	// Manifest is the file that records what the trees were last given.
	Manifest string
	// Rename rewrites the paths inside the files of one-way trees. It is nil if the paths are the same on both sides.
	Rename *strings.Replacer

	// given is what the trees were last given.
	given entries
	// ignored lists the keys that git ignored at that time.
	ignored []string
}

// scan lists the trees that can go back, and the keys in them that git ignores. An entry that is still as it was
// given has its token, and any other has none.
func (c *Copy) scan() (entries, []string, error) {
	now := entries{}
	var ignored []string
	for _, tree := range c.Trees {
		if tree.OneWay {
			continue
		}

		wasGiven := func(path string) bool {
			_, ok := c.given[keyOf(tree, path)]
			return ok
		}
		s := scanner{tree: tree, found: now, keep: wasGiven, isCopy: true}
		if err := s.scan(); err != nil {
			return nil, nil, err
		}
		for _, path := range s.leftOut {
			ignored = append(ignored, keyOf(tree, path))
		}
	}

	for key, e := range now {
		if was := c.given[key]; was.Stamp == e.Stamp && was.Mode == e.Mode {
			now[key] = was
		}
	}
	return now, ignored, nil
}

// change makes the change of a record at a key. content is nil if the record has none.
func (c *Copy) change(key string, r record, content io.Reader) error {
	tree, path, ok := c.find(key)
	if !ok {
		return errUnexpected
	}
	if tree.OneWay && content != nil {
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		if c.Rename != nil {
			data = []byte(c.Rename.Replace(string(data)))
		}
		content = bytes.NewReader(data)
	}

	root, err := os.OpenRoot(tree.Path)
	if err != nil {
		return err
	}
	defer root.Close()

	err = apply(root, path, r, content)
	if tree.OneWay && isProtected(err) {
		return nil // This machine's own toolchain is mounted there, and is the one to use.
	}
	return err
}

func (c *Copy) remove(key string) error {
	return c.change(key, record{Kind: kindRemoved}, nil)
}

// Return reports all that has changed since the last Receive. It changes nothing, so it can be repeated if the
// connection is cut. Its other end is Trees.Take.
func (c *Copy) Return(w *Wire) error {
	if c.given == nil {
		// This process has only come to fetch the work of an earlier one.
		given, err := store.LoadExisting[entries](c.Manifest, manifestVersion)
		if err != nil {
			return err
		}
		c.given = given
	}
	now, ignored, err := c.scan()
	if err != nil {
		return err
	}

	c.sendRemovals(w, now)
	if err := c.sendChanges(w, now); err != nil {
		return err
	}
	c.sendNewlyIgnored(w, ignored)
	return w.EndTurn()
}

// sendRemovals names what is gone, or has changed its type. For a folder, it names nothing that was in it.
func (c *Copy) sendRemovals(w *Wire, now entries) {
	stays := func(key string) bool {
		if isTree := !strings.Contains(key, "/"); isTree {
			return true
		}
		e, found := now[key]
		return found && e.Mode.Type() == c.given[key].Mode.Type()
	}

	for _, key := range slices.Sorted(maps.Keys(c.given)) {
		if !c.isOneWay(key) && !stays(key) && stays(filepath.Dir(key)) {
			w.send(record{Kind: kindRemoved, Key: key})
		}
	}
}

// sendChanges sends what is new or changed, with each folder before what is in it.
func (c *Copy) sendChanges(w *Wire, now entries) error {
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if was, given := c.given[key]; given && was == now[key] {
			continue
		}
		if err := w.sendFile(key, now[key].Mode, c.pathOf(key)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) sendNewlyIgnored(w *Wire, ignored []string) {
	slices.Sort(c.ignored)
	for _, key := range ignored {
		if _, isOld := slices.BinarySearch(c.ignored, key); !isOld {
			w.send(record{Kind: kindIgnored, Key: key})
		}
	}
}
