package watch

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/runlog"
)

// detail is all that the page shows of one run, apart from its files.
type detail struct {
	summary

	Place     string         `json:"place"`    // the ID that its work tree has while something waits there
	Work      string         `json:"work"`     // the checkpoint by which it can be shown and undone, if one is kept
	Recorded  bool           `json:"recorded"` // its changes are, so they will not move
	Processes []process      `json:"processes"`
	Hosts     timeline       `json:"hosts"`
	Ports     []runlog.Event `json:"ports"`
	Events    []runlog.Event `json:"events"`
	Total     int            `json:"total"`

	state string
}

// detail finds any run in the log, listed or not.
func (b *board) detail(id string) (detail, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	for state, s := range b.shelves {
		if b.runs[id] == nil && s.has(id) {
			b.keep(state, id, nil).probe(false)
			b.describe()
		}
	}
	r := b.runs[id]
	if r == nil || !filepath.IsAbs(r.Start.Root()) {
		return detail{}, false
	}
	r.wanted = time.Now()
	d := detail{
		summary: r.summary, Place: project.Project{Root: r.Start.Root()}.TreeID(), Processes: r.tree, Hosts: slices.Clone(r.hosts),
		Total: r.total, Events: slices.Clone(r.events[max(0, len(r.events)-maxEvents):]), state: r.state,
	}
	if work := b.workOf(r); work != nil {
		d.Work, d.Recorded = work.ID, work.After != nil
	}
	for _, port := range slices.Sorted(maps.Keys(r.ports)) {
		d.Ports = append(d.Ports, r.ports[port])
	}
	return d, true
}

func (b *board) place(id string) (place, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	if at := slices.IndexFunc(b.places, func(p place) bool { return p.ID == id }); at >= 0 {
		return b.places[at], true
	}
	return place{}, false
}
