package watch

import (
	"strings"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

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
