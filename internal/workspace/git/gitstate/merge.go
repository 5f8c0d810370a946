package gitstate

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// threeWay returns ours with what theirs has changed since base, and the keys that both have changed.
func threeWay[V any](base, ours, theirs map[string]V, equal func(a, b V) bool) (merged map[string]V, contested []string) {
	merged = map[string]V{}
	maps.Copy(merged, ours)
	keys := slices.Concat(slices.Collect(maps.Keys(base)), slices.Collect(maps.Keys(theirs)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		value, exists := theirs[key]
		switch {
		case equal(value, base[key]), equal(value, ours[key]):
		case !equal(ours[key], base[key]):
			contested = append(contested, key)
		case exists:
			merged[key] = value
		default:
			delete(merged, key)
		}
	}
	return merged, contested
}

// Contested is what both sides of a merge have changed. The merged state has ours of each.
type Contested struct {
	Refs   []string // HEAD among them
	Staged []string
	Files  []string // of git's own, such as those of a rebase
	Busy   []string // refs that only theirs has changed, but another work tree has checked out

	Settings []SettingName
}

// Merge returns s with what theirs has changed since base.
func (s State) Merge(base, theirs State) (merged State, c Contested) {
	merged = s
	merged.Refs, c.Refs = threeWay(base.WithHead(), s.WithHead(), theirs.WithHead(), func(a, b string) bool { return a == b })
	merged.Head, merged.Staged = merged.Refs["HEAD"], true
	delete(merged.Refs, "HEAD")
	c.Refs = slices.DeleteFunc(c.Refs, isTracking)
	for name := range gitfacts.Joined(s.Refs, merged.Refs) {
		if !s.Movable(name) && (merged.Refs[name] != s.Refs[name] || slices.Contains(c.Refs, name)) {
			if merged.Refs.Set(name, s.Refs[name]); !isTracking(name) {
				c.Busy = append(c.Busy, name)
			}
		}
	}
	slices.Sort(c.Busy)

	entries, staged := threeWay(base.Index.ByPath(), s.Index.ByPath(), theirs.Index.ByPath(), slices.Equal[gitindex.Index])
	merged.Index, c.Staged = gitindex.SortedIndex(entries), staged
	merged.Files, c.Files = threeWay(base.Files, s.Files, theirs.Files, func(a, b git.File) bool { return a.Mode == b.Mode && bytes.Equal(a.Data, b.Data) })
	merged.Settings, c.Settings = s.mergeSettings(base, theirs)
	if merged.Stash = theirs.Stash; !slices.Equal(s.Stash, base.Stash) {
		merged.Stash = slices.Concat(without(theirs.Stash, slices.Concat(base.Stash, s.Stash)), without(s.Stash, without(base.Stash, theirs.Stash)))
	}
	return merged, c
}

func (s State) WithHead() gitfacts.Refs {
	return gitfacts.Joined(s.Refs, gitfacts.Refs{"HEAD": s.Head})
}

func without(stash, others []Stash) []Stash {
	return slices.DeleteFunc(slices.Clone(stash), func(entry Stash) bool {
		return slices.ContainsFunc(others, func(other Stash) bool { return other.Hash == entry.Hash })
	})
}

// Taking returns s with the branches, tags, notes, HEAD, index and new stashes of a draft, whose word is not trusted.
// It also names the draft's other refs. finished says that the draft has no merge or the like under way.
func (s State) Taking(draft State, finished bool) (taken State, others []string) {
	taken = s
	taken.Refs, taken.Index = gitfacts.Joined(s.Refs, nil), draft.Index
	for name := range gitfacts.Joined(s.Refs, draft.Refs) {
		switch kind, _, _ := strings.Cut(strings.TrimPrefix(name, "refs/"), "/"); {
		case draft.Refs[name] == s.Refs[name] || isTracking(name):
		case slices.Contains([]string{"heads", "tags", "notes"}, kind) && (draft.Refs[name] == "" || gitfacts.IsHash(draft.Refs[name])):
			taken.Refs.Set(name, draft.Refs[name])
		default:
			others = append(others, name)
		}
	}
	if gitfacts.IsHash(draft.Head) || strings.HasPrefix(draft.Head, gitfacts.Symbolic+"refs/heads/") {
		taken.Head = draft.Head
	}
	made := slices.DeleteFunc(without(draft.Stash, s.Stash), func(entry Stash) bool { return !gitfacts.IsHash(entry.Hash) })
	taken.Stash, taken.Files = slices.Concat(made, s.Stash), maps.Clone(s.Files)
	maps.DeleteFunc(taken.Files, func(path string, _ git.File) bool { return finished && filepath.Base(filepath.Dir(path)) != "info" })
	slices.Sort(others)
	return taken, others
}

// Objects returns the tips and the staged blobs of s.
func (s State) Objects() []string {
	objects := s.Tips()
	for _, e := range s.Index {
		if e.Mode != gitindex.ModeSubmodule && !e.Intent {
			objects = append(objects, e.Hash)
		}
	}
	return objects
}
