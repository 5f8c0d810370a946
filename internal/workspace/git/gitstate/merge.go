package gitstate

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// This file merges states as far as that needs no git. Package gitmerge resolves what is left.

// Contested names what Merge could not take from the other side. The merged state has ours of each.
type Contested struct {
	// Refs names the refs that both sides have changed. HEAD may be among them.
	Refs []string
	// Staged lists the paths whose entries in the index both sides have changed.
	Staged []string
	// Files lists those of git's own files, such as the ones of a rebase, that both sides have changed.
	Files []string
	// Settings names the settings that both sides have changed.
	Settings []SettingName
	// Busy names the branches that their side has changed, and that another work tree has checked out.
	Busy []string
}

// Merge returns s with what theirs has changed since base.
func (s State) Merge(base, theirs State) (State, Contested) {
	merged := s
	var contested Contested

	refs, contestedRefs := threeWay(base.RefsWithHead(), s.RefsWithHead(), theirs.RefsWithHead(), sameValue)
	merged.Head = refs["HEAD"]
	delete(refs, "HEAD")
	merged.Refs = refs
	contested.Refs = slices.DeleteFunc(contestedRefs, isTracking)
	contested.Busy = s.keepUnmovable(merged.Refs, contested.Refs)

	entries, contestedPaths := threeWay(base.Index.ByPath(), s.Index.ByPath(), theirs.Index.ByPath(), slices.Equal)
	merged.Index = gitindex.FromGroups(entries)
	contested.Staged = contestedPaths
	// Only git could tell whether the merged index differs from the merged HEAD, so it is taken to.
	merged.Staged = true

	merged.Files, contested.Files = threeWay(base.Files, s.Files, theirs.Files, sameFile)
	merged.Settings, contested.Settings = s.mergeSettings(base, theirs)
	merged.Stash = mergeStash(base.Stash, s.Stash, theirs.Stash)
	return merged, contested
}

func sameValue(a, b string) bool { return a == b }

func sameFile(a, b File) bool { return a.Mode == b.Mode && bytes.Equal(a.Data, b.Data) }

// threeWay returns ours with what theirs has changed since base, and the keys that both have changed, sorted.
func threeWay[V any](base, ours, theirs map[string]V, equal func(a, b V) bool) (map[string]V, []string) {
	merged := map[string]V{}
	maps.Copy(merged, ours)

	keys := slices.Collect(maps.Keys(base))
	keys = slices.AppendSeq(keys, maps.Keys(theirs))

	var contested []string
	for _, key := range sortedSet(keys) {
		value, exists := theirs[key]
		switch {
		case equal(value, base[key]), equal(value, ours[key]):
			// Their side has changed nothing, or has made the same change as ours.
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

// keepUnmovable gives each ref in merged that boxenv may not move the value that it has in s. It names the branches
// among those which the other side had changed, sorted.
func (s State) keepUnmovable(merged gitfacts.Refs, contested []string) []string {
	var busy []string
	for name := range s.Refs.With(merged) {
		if s.Movable(name) {
			continue
		}
		if merged[name] == s.Refs[name] && !slices.Contains(contested, name) {
			continue
		}

		merged.Set(name, s.Refs[name])
		if !isTracking(name) {
			busy = append(busy, name)
		}
	}
	slices.Sort(busy)
	return busy
}

// mergeStash returns the entries that their side has added, and then ours less those that their side has dropped.
func mergeStash(base, ours, theirs []Stash) []Stash {
	if slices.Equal(ours, base) {
		return theirs
	}

	added := without(theirs, slices.Concat(base, ours))
	dropped := without(base, theirs)
	return slices.Concat(added, without(ours, dropped))
}

// Taking returns s with the branches, tags, notes, HEAD, index and new stashes of a draft. A box has written that
// state, so nothing else is taken, and the other refs that it has changed are only named.
// If finished is set, the draft has no merge or the like under way, and the files of one are dropped from s.
func (s State) Taking(draft State, finished bool) (taken State, others []string) {
	taken = s
	taken.Index = draft.Index

	taken.Refs = s.Refs.With(nil)
	for name := range s.Refs.With(draft.Refs) {
		value := draft.Refs[name]
		if value == s.Refs[name] || isTracking(name) {
			continue
		}
		if isOrdinaryRef(name, value) {
			taken.Refs.Set(name, value)
		} else {
			others = append(others, name)
		}
	}
	slices.Sort(others)

	if gitfacts.IsHash(draft.Head) || strings.HasPrefix(draft.Branch(), "refs/heads/") {
		taken.Head = draft.Head
	}

	added := slices.DeleteFunc(without(draft.Stash, s.Stash), func(e Stash) bool { return !gitfacts.IsHash(e.Hash) })
	taken.Stash = slices.Concat(added, s.Stash)

	taken.Files = maps.Clone(s.Files)
	if finished {
		// All the files that do not belong to an operation lie in the folder info.
		maps.DeleteFunc(taken.Files, func(path string, _ File) bool {
			return filepath.Base(filepath.Dir(path)) != "info"
		})
	}
	return taken, others
}

// isOrdinaryRef reports a branch, a tag or notes whose value is a hash, or is empty because the ref is deleted.
func isOrdinaryRef(name, value string) bool {
	kind, _, _ := strings.Cut(strings.TrimPrefix(name, "refs/"), "/")
	if kind != "heads" && kind != "tags" && kind != "notes" {
		return false
	}
	return value == "" || gitfacts.IsHash(value)
}
