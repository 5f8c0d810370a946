package watch

import (
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/runlog"
)

// maxEvents is how many of a run's last events are shown.
const maxEvents = 200

// summary is a run in the page's list.
type summary struct {
	// Name is as much of the end of the project's path as tells it from the others.
	Name string `json:"name"`
	// Path is the whole path, from ~.
	Path string `json:"path"`
	// Start is the first event. If the run was later granted writing, it has that grant's checkpoint and access.
	Start runlog.Event `json:"start"`
	// Exit is nil while the run goes on, or if it was killed.
	Exit *runlog.Event `json:"exit"`
	// Last is when the run was last known to go on.
	Last  time.Time `json:"last"`
	Phase phase     `json:"phase"`
	// Waiting lists the box's requests that the user has not answered.
	Waiting []broker.Question `json:"waiting"`
	// Refused counts refused connections, and Held the files that the guard has taken.
	Refused int  `json:"refused"`
	Held    int  `json:"held"`
	Undone  bool `json:"undone"`
	// Applied is set if the run was in a draft that has been applied.
	Applied bool `json:"applied"`
	// CPU is in percent of one core, and Memory in bytes.
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

// run is a run's log, as far as it has been read, and what its boxenv has last said.
type run struct {
	summary

	id string
	// state is the state folder of its project.
	state string
	// wanted is when the page last asked for its detail.
	wanted time.Time

	// offset is how far the log has been read, and total is how many events that had.
	offset int64
	total  int
	// events has at least the last maxEvents of them.
	events []runlog.Event
	hosts  timeline
	ports  map[uint16]runlog.Event

	// owner is zero unless the run was seen going on.
	owner owner
	// boxPID is the first process of its box.
	boxPID    int
	processes []process
	usage     usage
}

// hasStart reports whether the run's first event has been read. If not, its log is damaged or not written yet.
func (r *run) hasStart() bool { return filepath.IsAbs(r.Start.Root()) }

// readLog goes on from where it left off.
func (r *run) readLog() {
	// The page shows what can be read. `boxenv log` says what is wrong with the rest.
	r.offset, _ = runlog.Read(runlog.In(r.state), r.id, r.offset, r.add)
}

func (r *run) add(e runlog.Event) {
	r.total++
	// An undo is logged after the run is over.
	if e.Kind != runlog.Undone && e.Kind != runlog.Redone {
		r.Last = e.Time
	}

	// The older half is dropped at once, so that not every event costs a copy.
	r.events = append(r.events, e)
	if len(r.events) == 2*maxEvents {
		r.events = slices.Clone(r.events[maxEvents:])
	}
	r.hosts.add(e)

	switch e.Kind { //nolint:exhaustive // The other kinds are only listed.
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
	case runlog.Undone:
		r.Undone = true
	case runlog.Redone:
		r.Undone = false
	case runlog.Granted:
		// Only a grant of writing has a checkpoint.
		if e.Checkpoint != "" {
			r.Start.Checkpoint = e.Checkpoint
			r.Start.Access = string(gate.Write)
			r.Start.Gate = "you allowed it"
		}
	}
}
