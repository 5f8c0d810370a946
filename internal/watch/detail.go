package watch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

// detail is all that the page shows of one run, apart from its files.
type detail struct {
	summary

	Processes []process      `json:"processes"`
	Hosts     []host         `json:"hosts"`
	Ports     []runlog.Event `json:"ports"`
	Events    []runlog.Event `json:"events"`
	Total     int            `json:"total"`
	Held      []held         `json:"held"`
	HasDraft  bool           `json:"has_draft"`

	state   string
	present bool // its project is still there
}

func (rs *runs) detail(id string) (detail, bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.refresh()
	r := rs.all[id]
	if r == nil || !filepath.IsAbs(r.Start.Root()) {
		return detail{}, false
	}
	d := detail{summary: r.summary, Processes: r.tree, Total: r.total, Events: slices.Clone(r.events[max(0, len(r.events)-maxEvents):]), state: r.state}
	for _, h := range r.hosts {
		d.Hosts = append(d.Hosts, *h)
	}
	for _, port := range slices.Sorted(maps.Keys(r.ports)) {
		if r.Running {
			d.Ports = append(d.Ports, r.ports[port])
		}
	}
	d.addFromProject(rs.dirs)
	return d, true
}

// held is a file that waits for review.
type held struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// addFromProject adds what waits for a decision in the run's project. It runs no git.
func (d *detail) addFromProject(dirs project.Dirs) {
	p, err := project.At(dirs, d.Start.Root())
	// Another repository may be at that path by now.
	if err != nil || p.State() != d.state {
		return
	}
	d.present = true
	items, _ := journal.Quarantine(p).Items(time.Time{}) // `boxenv review` says what is wrong with it.
	for _, item := range items {
		d.Held = append(d.Held, held{item.ID, strings.TrimPrefix(item.Path, p.Root+"/"), item.Reason})
	}
	// So may another draft have the name.
	own, err := draft.Find(p, d.Start.Draft)
	d.HasDraft = err == nil && own.Base == d.Start.Checkpoint
}
