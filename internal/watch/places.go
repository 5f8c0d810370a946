package watch

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// place is a work tree in which something waits for the user, whether or not its runs are still listed.
type place struct {
	// ID is the work tree's TreeID.
	ID string `json:"id"`
	// Name and Path are as in a summary.
	Name   string         `json:"name"`
	Path   string         `json:"path"`
	Held   []held         `json:"held"`
	Drafts []waitingDraft `json:"drafts"`

	// state is the state folder of its project.
	state string
	root  string
}

// held is a file that waits for review.
type held struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// waitingDraft is a draft that has been neither applied nor discarded.
type waitingDraft struct {
	Name string `json:"name"`
	// Base is the checkpoint from which the draft began. The log of each of its runs names it too.
	Base    string    `json:"base"`
	Branch  string    `json:"branch"`
	Created time.Time `json:"created"`
	// Partly is set if an apply was cut short.
	Partly bool `json:"partly"`
	// Version changes with each run in the draft, and so tells the page to fetch its files again.
	Version string `json:"version"`
}

// place returns the place with an ID, if it is still there.
func (b *board) place(id string) (place, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()

	for _, p := range b.places {
		if p.ID == id {
			return p, true
		}
	}
	return place{}, false
}

// locate returns the project at root, if that is still the one with the given state folder.
// By now the work tree may be gone, or another repository may be there.
func locate(dirs project.Dirs, state, root string) (p project.Project, present bool) {
	if !filepath.IsAbs(root) || !exists(root) {
		return project.Project{}, false
	}
	p, err := project.At(dirs, root)
	return p, err == nil && p.State() == state
}

func exists(path string) bool { return hostfs.Tree{}.Exists(path) }

// currentPlaces returns the project's work trees, if any has a draft or a held file.
// allTrees lists the work trees of every project.
func (v *projectView) currentPlaces(dirs project.Dirs, allTrees func() []project.Tree) []place {
	id := filepath.Base(v.state)
	quarantine := journal.Quarantine(project.Tree{ID: id}.Project(dirs))
	// The entries that start with a dot are the drafts' locks.
	drafts := hostfs.Tree{}.Glob(draft.In(v.state), "*/[^.]*")

	read := func() []place {
		// The page shows what can be read. `boxenv review` says what is wrong with the rest.
		items, _ := quarantine.Items(time.Time{})
		if len(items) == 0 && len(drafts) == 0 {
			return nil
		}
		places := placesOf(dirs, id, allTrees())
		addHeld(places, items)
		return places
	}
	places := v.places.get(read, append(drafts, quarantine.Dir)...)

	// Removing a work tree changes none of those folders.
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return !exists(p.root) })
}

// placesOf returns a place, with its drafts, for each of trees that belongs to the project with an ID.
func placesOf(dirs project.Dirs, id string, trees []project.Tree) []place {
	var places []place
	for _, tree := range trees {
		if tree.ID != id || tree.Root == "" || tree.Gone {
			continue
		}
		p := tree.Project(dirs)
		places = append(places, place{ID: p.TreeID(), Drafts: draftsOf(p), state: p.State(), root: p.Root})
	}
	return places
}

// addHeld adds each held file to the place from which it was taken. One from a second folder can be reviewed in any
// of them, and goes to the first.
func addHeld(places []place, items []guard.Item) {
	if len(places) == 0 {
		return
	}
	for _, item := range items {
		at := slices.IndexFunc(places, func(p place) bool { return p.root == item.Top })
		p := &places[max(at, 0)]
		path := project.Project{Root: p.root}.Relative(item.Path)
		p.Held = append(p.Held, held{ID: item.ID, Path: path, Reason: item.Reason})
	}
}

func draftsOf(p project.Project) []waitingDraft {
	// The page shows those that can be read. `boxenv draft list` says what is wrong with the others.
	all, _ := draft.List(p)

	var waiting []waitingDraft
	for _, d := range all {
		waiting = append(waiting, waitingDraft{
			Name:    d.Name,
			Base:    d.Base,
			Branch:  d.Branch,
			Created: d.Created,
			Partly:  d.Applying != "",
			Version: strconv.FormatUint(d.Stamp().Sum(), 10),
		})
	}
	return waiting
}
