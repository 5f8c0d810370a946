package watch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
)

// What is kept in memory.
const (
	maxEnded  = 50
	maxEvents = 200 // of each run
	maxHosts  = 100
	maxMarks  = 200 // of each host
)

// summary is a run in the list.
type summary struct {
	Place   string            `json:"place"` // the project's path, from ~
	Start   runlog.Event      `json:"start"`
	Exit    *runlog.Event     `json:"exit"` // nil while it runs, or if it was killed
	Last    time.Time         `json:"last"`
	Running bool              `json:"running"`
	Silent  bool              `json:"silent"` // it runs, but does not answer
	Waiting []broker.Question `json:"waiting"`
	Refused int               `json:"refused"`
	CPU     float64           `json:"cpu"` // percent of one core
	Memory  int64             `json:"memory"`
}

// host is one row of a run's timeline.
type host struct {
	Last     runlog.Event `json:"last"` // its latest verdict
	Count    int          `json:"count"`
	Sent     int64        `json:"sent"`
	Received int64        `json:"received"`
	Marks    []mark       `json:"marks"`
}

// mark is a verdict on a timeline. Those of one second and kind are one.
type mark struct {
	Second int64       `json:"second"`
	Kind   runlog.Kind `json:"kind"`
}

// run is a run's log, as far as it has been read.
type run struct {
	summary

	state  string // its project's folder
	offset int64
	done   bool // it has ended, and is read to its end
	total  int
	events []runlog.Event
	hosts  []*host
	ports  map[uint16]runlog.Event
	tree   []process
	usage  usage
}

func (r *run) add(e runlog.Event) {
	r.Last, r.total = e.Time, r.total+1
	if r.events = append(r.events, e); len(r.events) == 2*maxEvents {
		r.events = slices.Clone(r.events[maxEvents:])
	}
	switch e.Kind {
	case runlog.Started:
		r.Start = e
	case runlog.Exited:
		r.Exit = &e
	case runlog.Forwarded, runlog.PortTaken:
		r.ports[e.Port] = e
	case runlog.Released:
		delete(r.ports, e.Port)
	case runlog.Asked, runlog.Allowed, runlog.Refused, runlog.Failed, runlog.Closed:
		r.addConnection(e)
	case runlog.Granted:
		if e.Checkpoint != "" {
			r.Start.Checkpoint, r.Start.Access, r.Start.Gate = e.Checkpoint, string(gate.Write), "you allowed it"
		}
	case runlog.Requested, runlog.Denied, runlog.Fetched, runlog.Pushed, runlog.Ruled, runlog.Browsed, runlog.Held, runlog.Undone, runlog.Redone:
	}
}

func (r *run) addConnection(e runlog.Event) {
	at := slices.IndexFunc(r.hosts, func(h *host) bool { return h.Last.Host == e.Host })
	if at < 0 && e.Kind == runlog.Closed {
		return
	}
	if at < 0 {
		if len(r.hosts) == maxHosts {
			quietest := slices.MinFunc(r.hosts, func(a, b *host) int { return a.Last.Time.Compare(b.Last.Time) })
			r.hosts = slices.DeleteFunc(r.hosts, func(h *host) bool { return h == quietest })
		}
		at, r.hosts = len(r.hosts), append(r.hosts, &host{})
	}
	h := r.hosts[at]
	if h.Sent, h.Received = h.Sent+e.Sent, h.Received+e.Received; e.Kind == runlog.Closed {
		return
	}
	if h.Last = e; e.Kind != runlog.Asked {
		h.Count++
	}
	if e.Kind == runlog.Refused {
		r.Refused++
	}
	if m := (mark{e.Time.Unix(), e.Kind}); len(h.Marks) == 0 || h.Marks[len(h.Marks)-1] != m {
		h.Marks = append(h.Marks[max(0, len(h.Marks)-maxMarks+1):], m)
	}
}

// runs is every project's running and recent runs.
type runs struct {
	dirs project.Dirs

	mu        sync.Mutex
	all       map[string]*run
	refreshed time.Time
}

func (rs *runs) refresh() {
	if time.Since(rs.refreshed) < 150*time.Millisecond {
		return
	}
	states, live := map[string]string{}, map[string]bool{}
	for _, state := range rs.dirs.States() {
		for _, id := range runlog.Runs(runlog.In(state)) {
			states[id] = state
		}
		for _, id := range broker.Running(broker.In(state)) {
			live[id] = true
		}
	}
	kept, ended := map[string]*run{}, 0
	var asking sync.WaitGroup
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(states))) {
		if !live[id] {
			if ended++; ended > maxEnded {
				continue
			}
		}
		r := cmp.Or(rs.all[id], &run{state: states[id], ports: map[uint16]runlog.Event{}})
		if !r.done {
			r.offset, _ = runlog.Read(runlog.In(r.state), id, r.offset, r.add) // `boxenv log` says what is wrong with it.
			if r.done, r.Place = r.Exit != nil, r.Start.Project; strings.HasPrefix(r.Place, rs.dirs.Home+"/") {
				r.Place = "~" + r.Place[len(rs.dirs.Home):]
			}
		}
		kept[id] = r
		if r.Running, r.Waiting, r.tree = live[id] && !r.done, nil, nil; r.Running {
			asking.Go(func() {
				reply, err := broker.Send(broker.In(r.state), id, broker.Request{}, 200*time.Millisecond)
				r.Silent, r.Waiting, r.tree = err != nil, reply.Questions, processTree(reply.PID)
				r.CPU, r.Memory = r.usage.update(r.tree)
			})
		}
	}
	asking.Wait()
	rs.all, rs.refreshed = kept, time.Now()
}

// list returns the runs, newest first.
func (rs *runs) list() []summary {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.refresh()
	list := []summary{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(rs.all))) {
		if r := rs.all[id]; r.Start.Run != "" {
			list = append(list, r.summary)
		}
	}
	return list
}
