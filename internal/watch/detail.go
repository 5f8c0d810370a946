package watch

import (
	"maps"
	"slices"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/runlog"
)

// detail is all that the page shows of one run, apart from its files.
type detail struct {
	summary

	// Place is the ID that the run's work tree has among the places, while something waits there.
	Place string `json:"place"`
	// Work is the ID of the checkpoint by which the run can be shown and undone, if one is kept.
	Work string `json:"work"`
	// Recorded is set once the run's changes are in that checkpoint, so that they can no longer change.
	Recorded  bool      `json:"recorded"`
	Processes []process `json:"processes"`
	Hosts     timeline  `json:"hosts"`
	// Ports has the last event about each port that is forwarded or taken.
	Ports []runlog.Event `json:"ports"`
	// Events has the last of the run's events, and Total counts all of them.
	Events []runlog.Event `json:"events"`
	Total  int            `json:"total"`

	// state is the state folder of the run's project.
	state string
}

// detail finds any run in the log, listed or not. The result is a copy, which can be used without the lock.
func (b *board) detail(id string) (detail, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()

	r := b.findRun(id)
	if r == nil || !r.hasStart() {
		return detail{}, false
	}
	r.wanted = time.Now()

	d := detail{
		summary:   r.summary,
		Place:     project.Project{Root: r.Start.Root()}.TreeID(),
		Processes: r.processes,
		Hosts:     slices.Clone(r.hosts),
		Events:    slices.Clone(r.events[max(0, len(r.events)-maxEvents):]),
		Total:     r.total,
		state:     r.state,
	}
	if work := b.workOf(r); work != nil {
		d.Work = work.ID
		d.Recorded = work.After != nil
	}
	for _, port := range slices.Sorted(maps.Keys(r.ports)) {
		d.Ports = append(d.Ports, r.ports[port])
	}
	return d, true
}

// findRun returns a run, or nil if no log has it. It starts to follow one that is too old to be listed.
func (b *board) findRun(id string) *run {
	if r := b.runs[id]; r != nil {
		return r
	}
	for state, view := range b.projects {
		if view.hasRun(id) {
			r := b.follow(state, id, nil)
			r.probe(false)
			b.describe()
			return r
		}
	}
	return nil
}
