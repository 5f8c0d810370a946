package watch

import (
	"slices"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/runlog"
)

// maxEvents is how many of a run's are kept.
const maxEvents = 200

// summary is a run in the list.
type summary struct {
	Name    string            `json:"name"` // enough of its project's path to tell that from the others
	Path    string            `json:"path"` // all of it, from ~
	Start   runlog.Event      `json:"start"`
	Exit    *runlog.Event     `json:"exit"` // nil while it runs, or if it was killed
	Last    time.Time         `json:"last"` // when it was last known to run
	Phase   phase             `json:"phase"`
	Waiting []broker.Question `json:"waiting"`
	Refused int               `json:"refused"`
	Held    int               `json:"held"`
	Undone  bool              `json:"undone"`
	Applied bool              `json:"applied"` // its draft has been
	CPU     float64           `json:"cpu"`     // percent of one core
	Memory  int64             `json:"memory"`
}

// run is a run's log, as far as it has been read, and what its boxenv has last said.
type run struct {
	summary

	id     string
	state  string // its project's folder
	offset int64
	total  int
	events []runlog.Event
	hosts  timeline
	ports  map[uint16]runlog.Event
	wanted time.Time // when the page last asked for it

	owner owner // zero unless it was seen running
	box   int   // the first process there
	tree  []process
	usage usage
}

// read goes on from where it left off. Even a run that has ended can be marked as undone.
func (r *run) read() {
	r.offset, _ = runlog.Read(runlog.In(r.state), r.id, r.offset, r.add) // `boxenv log` says what is wrong with it.
}

func (r *run) add(e runlog.Event) {
	if r.total++; e.Kind != runlog.Undone && e.Kind != runlog.Redone {
		r.Last = e.Time
	}
	if r.events = append(r.events, e); len(r.events) == 2*maxEvents {
		r.events = slices.Clone(r.events[maxEvents:])
	}
	r.hosts.add(e)
	switch e.Kind { //nolint:exhaustive // The rest are only listed.
	case runlog.Started:
		r.Start = e
	case runlog.Exited:
		r.Exit = &e
	case runlog.Forwarded, runlog.PortTaken:
		r.ports[e.Port] = e
	case runlog.Released:
		delete(r.ports, e.Port)
	case runlog.Refused:
		r.Refused++
	case runlog.Held:
		r.Held++
	case runlog.Undone, runlog.Redone:
		r.Undone = e.Kind == runlog.Undone
	case runlog.Granted:
		if e.Checkpoint != "" {
			r.Start.Checkpoint, r.Start.Access, r.Start.Gate = e.Checkpoint, string(gate.Write), "you allowed it"
		}
	}
}
