package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

const (
	memoryVersion = 1
	recordSuffix  = ".file"
	linkPrefix    = "link-"
)

// Memory is the folder in which the guard keeps, from run to run, what it knows of each version of a guarded file.
// All work trees of a project share one.
type Memory struct{ Dir string }

// verdict is what is known of a version.
type verdict int

const (
	unheardOf  verdict = iota
	unreviewed         // it was held, or came into git during a run, and the user has not accepted it
	accepted           // the user has put it back
)

// version is one content of a guarded file.
type version struct {
	name    string // the file's path in its work tree
	content Copy
	blob    string // its name in git, if the content is not known
	reading sites.Reading
}

// runsKey stands for what the version would run, so that a change which runs nothing new does not change the verdict.
// It is empty if the version runs nothing, or if that is not known.
func (v version) runsKey() string {
	if v.blob != "" || v.content.Opaque != (hostfs.Stamp{}) {
		return ""
	}
	runs := whatRuns(v.reading, v.content)
	if runs == "" {
		return ""
	}
	return fmt.Sprintf("runs-%x", sha256.Sum256([]byte(runs)))
}

// keys returns all that the version is recognised by. A folder, or a file that cannot be read, has none.
func (v version) keys() []string {
	if v.blob != "" {
		return []string{v.blob}
	}
	if !v.content.isText() && !v.content.isLink() {
		return nil
	}
	keys := git.BlobNames(v.content.Data)
	if v.content.isLink() { // A link is not the same as a file that holds its target's name.
		keys = []string{linkPrefix + keys[0], linkPrefix + keys[1]}
	}
	if key := v.runsKey(); key != "" {
		keys = append(keys, key)
	}
	return keys
}

// record is what is stored for one file.
type record struct {
	Name       string
	Unreviewed []string // the keys of versions
	Accepted   []string
	Fallback   Copy // what takes the place of an unreviewed version that comes back while no run is open
	Damaged    bool // an earlier record was lost, so any version in git may be an unreviewed one
}

func (r record) verdictOn(v version) verdict {
	keys := v.keys()
	switch {
	case overlap(keys, r.Accepted):
		return accepted
	case overlap(keys, r.Unreviewed):
		return unreviewed
	}
	return unheardOf
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(key string) bool { return slices.Contains(b, key) })
}

func (m Memory) recordPath(name string) string {
	return filepath.Join(m.Dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))+recordSuffix)
}

// load returns a file's record. One that cannot be read comes back as damaged, with the reason.
func (m Memory) load(name string) (record, error) {
	r, err := store.LoadPacked[record](m.recordPath(name), memoryVersion)
	if err == nil {
		return r, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return record{Name: name, Fallback: Copy{Mode: absent}}, nil
	}
	return record{Name: name, Fallback: Copy{Mode: absent}, Damaged: true}, err
}

func (m Memory) verdictOn(v version) verdict {
	r, _ := m.load(v.name) // A damaged record accepts nothing.
	return r.verdictOn(v)
}

// records returns all that can be read.
func (m Memory) records() []record {
	var all []record
	for _, entry := range (hostfs.Tree{}).List(m.Dir) {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		if r, err := store.LoadPacked[record](filepath.Join(m.Dir, entry.Name()), memoryVersion); err == nil {
			all = append(all, r)
		}
	}
	return all
}

// edit changes a file's record, if change reports that it has.
func (m Memory) edit(name string, change func(*record) bool) error {
	return store.Locked(filepath.Join(m.Dir, "lock"), func() error {
		r, err := m.load(name)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if !change(&r) {
			return nil
		}
		return store.WritePacked(m.recordPath(name), memoryVersion, r)
	})
}

// distrust notes a version as unreviewed, unless the user has accepted it.
func (m Memory) distrust(v version, fallback Copy) error {
	// The two may differ only in their mode, and the good one must not be taken for the other.
	good := version{content: fallback, reading: v.reading}.keys()
	keys := slices.DeleteFunc(v.keys(), func(key string) bool { return slices.Contains(good, key) })
	if len(keys) == 0 {
		return nil
	}
	return m.edit(v.name, func(r *record) bool {
		missing := slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(r.Unreviewed, key) })
		if r.verdictOn(v) == accepted || len(missing) == 0 && r.Fallback.equal(fallback) {
			return false
		}
		r.Unreviewed = append(r.Unreviewed, missing...)
		r.Fallback = fallback
		return true
	})
}

// accept notes that the user has reviewed a version.
func (m Memory) accept(v version) error {
	keys := v.keys()
	if len(keys) == 0 {
		return nil
	}
	return m.edit(v.name, func(r *record) bool {
		r.Unreviewed = slices.DeleteFunc(r.Unreviewed, func(key string) bool { return slices.Contains(keys, key) })
		r.Accepted = append(r.Accepted, keys...)
		r.Fallback = v.content
		return true
	})
}

func (m Memory) unreadDir() string { return filepath.Join(m.Dir, "unread") }

// markUnread notes commits that came during a run and could not be looked into.
func (m Memory) markUnread(commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	if err := os.MkdirAll(m.unreadDir(), 0o700); err != nil {
		return err
	}
	for _, commit := range commits {
		if err := os.WriteFile(filepath.Join(m.unreadDir(), commit), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (m Memory) unread() map[string]bool {
	commits := map[string]bool{}
	for _, entry := range (hostfs.Tree{}).List(m.unreadDir()) {
		commits[entry.Name()] = true
	}
	return commits
}

// workTrees is a work tree's root, and then the roots of the linked worktrees that lie inside it.
type workTrees []string

func workTreesIn(root string, layout gitdir.Layout) workTrees {
	roots := workTrees{root}
	if layout.Common == "" {
		return roots
	}
	for _, tree := range layout.Worktrees() {
		if tree.Root != root && hostfs.Within(tree.Root, root) {
			roots = append(roots, tree.Root)
		}
	}
	return roots
}

// name returns a path as the innermost work tree that holds it spells it.
func (roots workTrees) name(path string) string {
	name := path
	for _, root := range roots {
		if inside, ok := strings.CutPrefix(path, root+"/"); ok && len(inside) < len(name) {
			name = inside
		}
	}
	return name
}
