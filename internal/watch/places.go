package watch

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

// place is a work tree in which something waits for the user, whether or not its runs are still listed.
type place struct {
	ID     string         `json:"id"`
	Name   string         `json:"name"`
	Path   string         `json:"path"`
	Held   []held         `json:"held"`
	Drafts []waitingDraft `json:"drafts"`

	state, root string
}

// held is a file that waits for review.
type held struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

type waitingDraft struct {
	Name    string    `json:"name"`
	Base    string    `json:"base"` // the checkpoint in the log of each of its runs
	Branch  string    `json:"branch"`
	Created time.Time `json:"created"`
	Partly  bool      `json:"partly"`  // an apply was cut short
	Version string    `json:"version"` // changes with each run in it
}

// locate returns the project at root, unless that is gone, or another repository is there by now.
func locate(dirs project.Dirs, state, root string) (p project.Project, present bool) {
	if !filepath.IsAbs(root) || !(hostfs.Tree{}).Exists(root) {
		return p, false
	}
	p, err := project.At(dirs, root)
	return p, err == nil && p.State() == state
}

// waiting runs no git and takes no lock.
func (s *shelf) waiting(dirs project.Dirs, state string, trees func() []project.Tree) []place {
	id := filepath.Base(state)
	quarantine, drafts := journal.Quarantine(project.Tree{ID: id}.Project(dirs)), hostfs.Tree{}.Glob(draft.In(state), "*/[^.]*")
	places := s.places.get(func() (places []place) {
		items, _ := quarantine.Items(time.Time{}) // `boxenv review` says what is wrong with it.
		if len(items)+len(drafts) == 0 {
			return nil
		}
		for _, tree := range trees() {
			if p := tree.Project(dirs); tree.ID == id && tree.Root != "" && !tree.Gone {
				places = append(places, place{ID: p.TreeID(), Drafts: draftsOf(p), state: state, root: p.Root})
			}
		}
		for i := 0; i < len(items) && len(places) > 0; i++ {
			// One from a second folder can be reviewed in any of them.
			p := &places[max(0, slices.IndexFunc(places, func(p place) bool { return p.root == items[i].Top }))]
			p.Held = append(p.Held, held{items[i].ID, project.Project{Root: p.root}.Relative(items[i].Path), items[i].Reason})
		}
		return places
	}, append(drafts, quarantine.Dir)...)
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return !(hostfs.Tree{}).Exists(p.root) })
}

func draftsOf(p project.Project) (waiting []waitingDraft) {
	all, _ := draft.List(p) // `boxenv draft list` says what is wrong with the others.
	for _, d := range all {
		waiting = append(waiting, waitingDraft{d.Name, d.Base, d.Branch, d.Created, d.Applying != "", fmt.Sprint(d.Stamp().Sum())})
	}
	return waiting
}
