package gitstate

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
)

// Difference says what restoring an earlier state would change.
type Difference struct {
	// Refs names the refs that would change, sorted.
	Refs     []string
	Settings []SettingName

	Head, Stash, Index bool
	// Rest says that one of the state's Files would change.
	Rest bool
}

// Empty reports that there is no difference.
func (d Difference) Empty() bool {
	if len(d.Refs) > 0 || len(d.Settings) > 0 {
		return false
	}
	return !d.Head && !d.Stash && !d.Index && !d.Rest
}

// Since compares s with an earlier state of the same work tree.
func (s State) Since(was State) Difference {
	return Difference{
		Refs:     s.refsSince(was),
		Settings: s.settingsSince(was),
		Head:     s.Head != was.Head,
		Stash:    !slices.Equal(s.Stash, s.stashFor(was)),
		Index:    !slices.Equal(s.Index, was.Index),
		Rest:     !maps.EqualFunc(s.Files, was.Files, func(a, b File) bool { return bytes.Equal(a.Data, b.Data) }),
	}
}

// refsSince names the refs that restoring was would change, sorted.
func (s State) refsSince(was State) []string {
	var names []string
	for name, value := range was.Refs {
		now, exists := s.Refs[name]
		// A branch that is gone comes back even if another work tree has it checked out, since only damage removes one.
		isLostBranch := !exists && strings.HasPrefix(name, "refs/heads/")
		if now != value && (s.Movable(name) || isLostBranch) {
			names = append(names, name)
		}
	}

	for name := range s.Refs {
		_, existed := was.Refs[name]
		if !existed && s.Movable(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// stashFor returns the stash that restoring was would leave. All work trees share one stash, so that is the stash of
// was, under the entries that other work trees may have added since.
func (s State) stashFor(was State) []Stash {
	if len(s.Elsewhere) == 0 {
		return was.Stash
	}

	var foreign []Stash
	for _, entry := range without(s.Stash, was.Stash) {
		head := entry.head()
		isOurs := (head == s.Head || head == was.Head) && !slices.Contains(s.Elsewhere, head)
		if !isOurs {
			foreign = append(foreign, entry)
		}
	}
	return slices.Concat(foreign, was.Stash)
}

// head returns the HEAD on which an entry was made. Git starts its message with "WIP on BRANCH: " or "On BRANCH: ".
func (entry Stash) head() string {
	start, _, _ := strings.Cut(entry.Message, ": ")
	branch := start[strings.LastIndexByte(start, ' ')+1:]
	return gitfacts.Symbolic + "refs/heads/" + branch
}

// without returns the entries of stash that are not in others.
func without(stash, others []Stash) []Stash {
	return slices.DeleteFunc(slices.Clone(stash), func(entry Stash) bool {
		return slices.ContainsFunc(others, func(other Stash) bool { return other.Hash == entry.Hash })
	})
}
