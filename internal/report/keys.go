package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/keys"
)

// Key is one stored key, without its value.
type Key struct {
	Name   string
	Shared bool
	Sealed bool
	// Command is set if the value comes from a command.
	Command bool
	// Missing is set for a shared key that projects use, and that no longer exists.
	Missing bool
	// Projects names the projects that have the key, in order.
	Projects []string
}

// Kind says in a few words how the key is kept.
func (k Key) Kind() string {
	words := []string{"own"}
	if k.Shared {
		words = []string{"shared"}
	}
	if k.Command {
		words = append(words, "command")
	}
	if k.Sealed {
		words = append(words, "sealed")
	}
	if k.Missing {
		words = append(words, "missing")
	}
	return strings.Join(words, ", ")
}

// AllKeys returns the shared keys and every project's, in order of their names. If some cannot be read, it returns the
// others beside the error.
func AllKeys(s *session.Session) ([]Key, error) {
	var all keyList
	var failures []error
	shared, err := s.Vault().Shared().Stored()
	if err != nil {
		failures = append(failures, err)
	}
	for name, key := range shared {
		listed := describeKey(name, key)
		listed.Shared = true
		all = append(all, listed)
	}

	dirs := s.Project.Dirs
	ids := s.Vault().Projects()
	trees := dirs.Trees(ids...)
	for _, id := range ids {
		// Trees returns at least one for each ID that it is given.
		tree := trees[slices.IndexFunc(trees, func(t project.Tree) bool { return t.ID == id })]
		stored, err := session.VaultOf(tree.Project(dirs)).Stored()
		if err != nil {
			failures = append(failures, fmt.Errorf("in %s: %w", tree.Name(dirs), err))
		}
		if errors.Is(err, keys.ErrKeyringHung) {
			// Each further project would wait as long.
			break
		}
		for name, key := range stored {
			all.add(tree.Name(dirs), name, key)
		}
	}

	for _, key := range all {
		slices.Sort(key.Projects)
	}
	slices.SortFunc(all, func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Projects, b.Projects))
	})
	return all, errors.Join(failures...)
}

type keyList []Key

// add lists a project's key. One that refers to a shared key joins that key's entry.
func (l *keyList) add(project, name string, key keys.Key) {
	at := slices.IndexFunc(*l, func(k Key) bool { return k.Name == name && k.Shared })
	if key.Shared && at >= 0 {
		(*l)[at].Projects = append((*l)[at].Projects, project)
		return
	}
	listed := describeKey(name, key)
	// A reference gets here only if the shared key is not in the list.
	listed.Shared = key.Shared
	listed.Missing = key.Shared
	listed.Projects = []string{project}
	*l = append(*l, listed)
}

func describeKey(name string, key keys.Key) Key {
	return Key{Name: name, Sealed: len(key.Hosts) > 0, Command: key.Command != ""}
}
