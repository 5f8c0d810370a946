package gitfacts

import (
	"maps"
	"slices"
	"strings"
)

// Refs maps the full name of each ref to its hash, or for a symbolic one to "ref: " and its target.
type Refs map[string]string

const Symbolic = "ref: "

// Under returns the refs whose names start with prefix, without the symbolic ones.
func (refs Refs) Under(prefix string) Refs {
	found := Refs{}
	for name, value := range refs {
		if strings.HasPrefix(name, prefix) && !strings.HasPrefix(value, Symbolic) {
			found[name] = value
		}
	}
	return found
}

// Hashes returns what the refs point to, sorted.
func (refs Refs) Hashes() []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(refs))), func(value string) bool { return strings.HasPrefix(value, Symbolic) })
}

// Commit is a commit that no remote has.
type Commit struct {
	Hash, Author, Subject string
}
