package git

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// threeWay returns ours with what theirs has changed since base, and the keys that both have changed.
func threeWay[V any](base, ours, theirs map[string]V, equal func(a, b V) bool) (merged map[string]V, conflicts []string) {
	merged = maps.Clone(ours)
	keys := slices.Concat(slices.Collect(maps.Keys(base)), slices.Collect(maps.Keys(theirs)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		value, exists := theirs[key]
		switch {
		case equal(value, base[key]), equal(value, ours[key]):
		case !equal(ours[key], base[key]):
			conflicts = append(conflicts, key)
		case exists:
			merged[key] = value
		default:
			delete(merged, key)
		}
	}
	return merged, conflicts
}

// Merge returns s with the branches, tags, HEAD, index and new stashes of a draft
// that started from base, and names whatever both have changed. The draft's word is not trusted.
func (s State) Merge(base, draft State, movable func(ref string) bool) (State, []string) {
	own := func(state State) map[string]string {
		refs := state.Refs.Under("refs/heads/")
		maps.Copy(refs, state.Refs.Under("refs/tags/"))
		maps.DeleteFunc(refs, func(_, hash string) bool { return !isHash(hash) })
		if isHash(state.Head) || strings.HasPrefix(state.Head, symbolic+"refs/heads/") {
			refs["HEAD"] = state.Head
		} else {
			refs["HEAD"] = base.Head
		}
		return refs
	}
	ours := own(s)
	refs, conflicts := threeWay(own(base), ours, own(draft), func(a, b string) bool { return a == b })
	for name, hash := range ours {
		if refs[name] != hash && !movable(name) {
			conflicts = append(conflicts, name+", which another worktree has checked out")
		}
	}
	// The draft's files belong on the branch that it started from.
	if s.Head != base.Head && s.Head != draft.Head && !slices.Contains(conflicts, "HEAD") {
		conflicts = append(conflicts, "HEAD")
	}
	merged := s
	merged.Head, merged.Refs, merged.Staged = refs["HEAD"], maps.Clone(s.Refs), true
	maps.DeleteFunc(merged.Refs, func(name, _ string) bool { return ours[name] != "" })
	delete(refs, "HEAD")
	maps.Copy(merged.Refs, refs)

	entries, staged := threeWay(base.Index.byPath(), s.Index.byPath(), draft.Index.byPath(), slices.Equal[Index])
	merged.Index = slices.Concat(slices.Collect(maps.Values(entries))...)
	slices.SortFunc(merged.Index, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage)) })

	merged.Stash = slices.Concat(slices.DeleteFunc(slices.Clone(draft.Stash), func(entry Stash) bool {
		same := func(other Stash) bool { return other.Hash == entry.Hash }
		return !isHash(entry.Hash) || slices.ContainsFunc(base.Stash, same) || slices.ContainsFunc(s.Stash, same)
	}), s.Stash)
	return merged, append(conflicts, staged...)
}

func (index Index) byPath() map[string]Index {
	entries := make(map[string]Index, len(index))
	for _, e := range index {
		entries[e.Path] = append(entries[e.Path], e)
	}
	return entries
}

// Objects returns the tips and the staged blobs of s.
func (s State) Objects() []string {
	objects := s.Tips()
	for _, e := range s.Index {
		if e.Mode != modeSubmodule && !e.Intent {
			objects = append(objects, e.Hash)
		}
	}
	return objects
}
