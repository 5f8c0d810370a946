package gitinspect

import (
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Move is a change of a remote-tracking ref during a run. A box may have made it up. Moves are stored.
type Move struct {
	// Repository is the common git folder that has the ref.
	Repository string
	Ref        string
	// From is empty if the ref is new.
	From, To string
}

// Doubts are the remote-tracking refs that count only once the remote confirms them, and what it takes to ask one.
type Doubts struct {
	// Moves lists the moves during runs that are over, oldest first.
	Moves []Move
	// Running has, for each run under way, every repository's tracking refs as they were at its start.
	Running []map[string]gitfacts.Refs
	// Objection says why the host must not use a route without asking the user. For a submodule's only route, it is
	// also given the project's routes. Only an Offline inspection can do without it.
	Objection func(route gitconfig.Route, project []gitconfig.Route) error
	// Notes is a folder out of every box's reach, in which Git LFS is asked and its answers are kept.
	Notes string
}

// trackedTips returns the commits of the tracking refs of remotes, with each doubted ref at its earlier value.
// It also reports whether any was doubted.
func (d Doubts) trackedTips(facts gitfacts.Facts, remotes []string) (tips []string, doubted bool) {
	for _, remote := range remotes {
		prefix := "refs/remotes/" + remote + "/"
		for name, hash := range facts.Refs {
			if !strings.HasPrefix(name, prefix) || gitfacts.IsSymbolic(hash) {
				continue
			}

			believed := d.believedValue(facts.Layout.Common, name, hash)
			if believed != hash {
				doubted = true
			}
			if believed != "" {
				tips = append(tips, believed)
			}
		}
	}
	return tips, doubted
}

// believedValue returns the value that a ref which is now at hash had before a box could have moved it.
// That is empty if the ref did not exist then.
func (d Doubts) believedValue(repository, ref, hash string) string {
	believed := hash
	for _, run := range d.Running {
		atStart := run[repository][ref]
		if atStart != hash {
			believed = atStart
		}
	}

	for _, move := range slices.Backward(d.Moves) {
		if move.Repository == repository && move.Ref == ref && move.To == believed {
			believed = move.From
		}
	}
	return believed
}
