package treesync

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/plan/synced"
)

const (
	// maxTalk bounds what the far side says before the files go out, which is held in memory.
	maxTalk = 64 << 20
	// entryCost is what a file or folder that comes back takes on disk, at the least.
	entryCost = 4096
	maxNamed  = 20
)

// Send makes the far side's trees like these. It sends only what differs.
func (trees Trees) Send(w *Wire) error {
	ours := entries{}
	for _, t := range trees {
		if _, err := scan(t, ours, func(key string) bool { return slices.Contains(t.Keep, key[len(t.Name)+1:]) }, false); err != nil {
			return err
		}
	}
	inFolder := map[string][]string{}
	for key, e := range ours {
		if e.Token = e.Stamp; trees.isSeed(key) { // Most of those are made anew for each run.
			e.Token = binary.BigEndian.Uint64(append(hashOf(trees.pathOf(key), e.Mode), make([]byte, 8)...))
		}
		ours[key], inFolder[filepath.Dir(key)] = e, append(inFolder[filepath.Dir(key)], key)
	}
	differing := ours.digests()
	w.budget = maxTalk
	err := w.each(64, func(n note) error {
		if differing[n.Key] -= n.Token; differing[n.Key] == 0 {
			delete(differing, n.Key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(differing)) {
		w.send(note{Kind: folder, Key: dir})
		for _, key := range inFolder[dir] {
			w.send(note{Kind: listed, Key: filepath.Base(key), Mode: ours[key].Mode, Token: ours[key].Token})
		}
	}
	wants := map[string][]byte{}
	w.budget += int64(len(ours)) * 1024
	if err = w.Over(); err == nil {
		err = w.each(0, func(n note) error {
			if _, offered := ours[n.Key]; !offered { // It gets nothing that is ignored or skipped, whatever it asks for.
				return errNonsense
			}
			wants[n.Key] = n.Data
			return nil
		})
	}
	for _, key := range slices.Sorted(maps.Keys(wants)) {
		if n := (note{Kind: same, Key: key, Mode: ours[key].Mode}); err != nil {
			break
		} else if isSame(wants[key], trees.pathOf(key), n.Mode) {
			w.send(n)
		} else {
			err = w.sendFile(n, trees.pathOf(key))
		}
	}
	if err != nil {
		return err
	}
	return w.Over()
}

func (trees Trees) isSeed(key string) bool {
	tree, _, _ := trees.find(key)
	return tree.OneWay
}

// Taken is what Take has done.
type Taken struct {
	Changed bool
	Refused []string // the first few changes that were not taken
	Left    []string // and of the new files that git ignores
}

// Take makes here the changes that the far side reports, up to limit bytes. It can be done again after it was cut short.
func (trees Trees) Take(w *Wire, limit int64) (taken Taken, _ error) {
	roots := map[string]*os.Root{}
	for _, t := range trees {
		var space unix.Statfs_t
		if t.OneWay {
			continue
		} else if unix.Statfs(t.Path, &space) == nil && space.Blocks > 0 {
			limit = min(limit, int64(space.Bavail)*space.Bsize/2)
		}
		root, err := os.OpenRoot(t.Path)
		if err != nil {
			return taken, err
		}
		defer root.Close()
		roots[t.Name] = root
	}
	name := func(list *[]string, path string) {
		if len(*list) < maxNamed {
			*list = append(*list, text.Clip(path))
		}
	}
	w.budget = limit
	err := w.each(entryCost, func(n note) error {
		tree, path, ok := trees.find(n.Key)
		switch {
		case !ok || tree.OneWay || n.Kind != left && n.Kind != file && n.Kind != removed:
			return errNonsense
		case n.Kind == left:
			name(&taken.Left, path)
			return nil
		}
		body, err := &content{wire: w}, error(unix.EROFS)
		if !isControl(tree.Name == synced.GitTree, path, n) {
			taken.Changed, err = true, apply(roots[tree.Name], path, n, body)
		}
		if !errors.Is(err, unix.EROFS) && !errors.Is(err, unix.EBUSY) { // Those are what the box hides.
			return err
		}
		if name(&taken.Refused, path); n.Kind == file && !n.Mode.IsDir() {
			_, err = io.Copy(io.Discard, body)
			return err
		}
		return nil
	})
	if errors.Is(err, errTooMuch) {
		err = &LimitError{limit}
	}
	return taken, err
}

// LimitError reports a far side that has more to bring back than it may.
type LimitError struct{ Limit int64 }

func (e *LimitError) Error() string {
	return fmt.Sprintf("it has changed more than %s, with 4 KiB counted for each file", text.Size(e.Limit))
}

// apply follows no link: a folder takes the place of one on the way.
func apply(root *os.Root, path string, n note, body io.Reader) error {
	switch {
	case n.Kind == removed:
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
				return nil //nolint:nilerr // It is gone already.
			}
		}
		return root.RemoveAll(path)
	case n.Mode.IsDir():
		return store.MakeDir(root, path, 0o755)
	case n.Mode.Type() == fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(body, unix.PathMax))
		if err != nil {
			return err
		}
		body = strings.NewReader(string(target))
	}
	return store.PutIn(root, path, n.Mode&(fs.ModeSymlink|fs.ModePerm), body)
}

// isControl reports a change to what git would run or follow. A draft never applies those, and its reader need not meet them.
func isControl(inGit bool, path string, n note) bool {
	names := strings.Split(strings.ToLower(path), "/")
	if at := slices.Index(names, ".git"); at >= 0 && !inGit {
		names, inGit = names[at+1:], true
	}
	if !inGit || n.Kind == file && n.Mode.IsDir() {
		return false
	} else if len(names) == 0 || n.Mode.Type() == fs.ModeSymlink {
		return true
	}
	if at := slices.Index(names, "refs"); at > 0 && names[at-1] != "hooks" && names[at-1] != "modules" || at == 0 { // A branch may have any name.
		return false
	}
	return slices.Contains(names, "hooks") ||
		slices.Contains([]string{"config", "config.worktree", "commondir", "gitdir", "alternates", "http-alternates"}, names[len(names)-1])
}
