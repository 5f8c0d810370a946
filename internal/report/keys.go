package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/keys"
)

// Key is one stored key, without its value.
type Key struct {
	Name                             string
	Shared, Sealed, Command, Missing bool
	Projects                         []string
}

// Kind says how it is kept.
func (k Key) Kind() string {
	words := []string{map[bool]string{true: "shared", false: "own"}[k.Shared]}
	for i, applies := range []bool{k.Command, k.Sealed, k.Missing} {
		if applies {
			words = append(words, []string{"command", "sealed", "missing"}[i])
		}
	}
	return strings.Join(words, ", ")
}

// AllKeys returns the shared keys and every project's, by name, and why it cannot read the rest.
func AllKeys(s *session.Session) (all []Key, failures error) {
	add := func(name string, key keys.Key, shared bool) *Key {
		all = append(all, Key{Name: name, Shared: shared, Sealed: len(key.Hosts) > 0, Command: key.Command != "", Missing: key.Shared})
		return &all[len(all)-1]
	}
	shared, failures := s.Vault().Shared().Stored()
	for name, key := range shared {
		add(name, key, true)
	}
	dirs := s.Project.Dirs
	trees := dirs.Trees(s.Vault().Projects()...)
	for _, id := range s.Vault().Projects() {
		tree := trees[slices.IndexFunc(trees, func(t project.Tree) bool { return t.ID == id })]
		stored, err := session.VaultOf(tree.Project(dirs)).Stored()
		if err != nil {
			if failures = errors.Join(failures, fmt.Errorf("in %s: %w", tree.Name(dirs), err)); errors.Is(err, keys.ErrKeyringHung) {
				break
			}
		}
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			var key *Key
			if at := slices.IndexFunc(all, func(k Key) bool { return k.Name == name && k.Shared }); at >= 0 && stored[name].Shared {
				key = &all[at]
			} else {
				key = add(name, stored[name], stored[name].Shared)
			}
			key.Projects = append(key.Projects, tree.Name(dirs))
			slices.Sort(key.Projects)
		}
	}
	slices.SortFunc(all, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Projects, b.Projects)) })
	return all, failures
}
