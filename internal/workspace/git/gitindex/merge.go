package gitindex

import (
	"cmp"
	"maps"
	"slices"
)

func (index Index) ByPath() map[string]Index {
	entries := make(map[string]Index, len(index))
	for _, e := range index {
		entries[e.Path] = append(entries[e.Path], e)
	}
	return entries
}

func SortedIndex(entries map[string]Index) Index {
	index := slices.Concat(slices.Collect(maps.Values(entries))...)
	slices.SortFunc(index, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage)) })
	return index
}
