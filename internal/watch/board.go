package watch

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
)

const (
	maxEnded  = 50
	freshFor  = 150 * time.Millisecond
	wantedFor = time.Minute // a run that is open on the page is kept, however old
)

// board is every project's runs, and what waits there. A folder that has not changed costs it one look at its stamp.
type board struct {
	dirs project.Dirs

	mu        sync.Mutex
	refreshed time.Time
	states    memo[[]string]
	shelves   map[string]*shelf
	runs      map[string]*run
	listed    []*run  // those under way, and then the last to have ended
	places    []place // with the drafts that are in use, which the list leaves out
}

// shelf is what is known of one project's state folder.
type shelf struct {
	logged, live memo[[]string]
	places       memo[[]place]
	histories    map[string]*memo[checkpoint.History] // by work tree
}

// overview is the page's list.
type overview struct {
	Runs   []summary `json:"runs"`
	Places []place   `json:"places"`
}

func (b *board) overview() overview {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	o := overview{Runs: []summary{}, Places: []place{}}
	busy := map[string]bool{} // by checkpoint
	for _, r := range b.listed {
		if o.Runs = append(o.Runs, r.summary); r.Start.Draft != "" && !r.Phase.isOver() {
			busy[r.Start.Checkpoint] = true
		}
	}
	for _, p := range b.places {
		p.Drafts = slices.DeleteFunc(slices.Clone(p.Drafts), func(d waitingDraft) bool { return busy[d.Base] })
		if len(p.Held)+len(p.Drafts) > 0 {
			o.Places = append(o.Places, p)
		}
	}
	return o
}

// expire has the next request look afresh.
func (b *board) expire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refreshed = time.Time{}
}

func (b *board) refresh() {
	if time.Since(b.refreshed) < freshFor {
		return
	}
	states, shelves := b.states.get(b.dirs.States, filepath.Join(b.dirs.State, "projects")), map[string]*shelf{}
	logs, live := make([][]string, len(states)), map[string]bool{}
	before, trees := b.runs, sync.OnceValue(func() []project.Tree { return b.dirs.Trees() })
	b.runs, b.places = map[string]*run{}, []place{}
	for i, state := range states {
		s := b.shelves[state]
		if s == nil {
			s = &shelf{histories: map[string]*memo[checkpoint.History]{}}
		}
		shelves[state] = s
		logs[i] = s.logged.get(func() []string { return runlog.Runs(runlog.In(state)) }, runlog.In(state))
		for _, id := range s.live.get(func() []string { return broker.Listed(broker.In(state)) }, broker.In(state)) {
			live[id] = true
			b.keep(state, id, before[id])
		}
		b.places = append(b.places, s.waiting(b.dirs, state, trees)...)
	}
	b.shelves = shelves
	for id, at := range newest(logs, maxEnded+len(live)) {
		b.keep(states[at], id, before[id])
	}
	for id, r := range before { // One that began long ago may only just have ended.
		if (slices.Contains(b.listed, r) || time.Since(r.wanted) < wantedFor) && b.shelves[r.state].has(id) {
			b.keep(r.state, id, r)
		}
	}
	var probing sync.WaitGroup
	for id, r := range b.runs {
		if live[id] {
			probing.Go(func() { r.probe(true) })
		} else {
			r.probe(false)
		}
	}
	probing.Wait()
	b.listed = toList(slices.Collect(maps.Values(b.runs)))
	b.describe()
	b.refreshed = time.Now()
}

func (s *shelf) has(id string) (found bool) {
	if s != nil {
		_, found = slices.BinarySearch(s.logged.value, id)
	}
	return found
}

// keep goes on with what is known of a run, unless its project has moved.
func (b *board) keep(state, id string, known *run) *run {
	if known == nil || known.state != state {
		known = &run{id: id, state: state, ports: map[uint16]runlog.Event{}}
	}
	b.runs[id] = known
	return known
}

// newest returns the last n IDs of all the sorted lists, each with the number of its list.
func newest(lists [][]string, n int) map[string]int {
	found, rest := map[string]int{}, slices.Clone(lists)
	for range n {
		best, at := "", -1
		for i, ids := range rest {
			if len(ids) > 0 && ids[len(ids)-1] > best {
				best, at = ids[len(ids)-1], i
			}
		}
		if at < 0 {
			break
		}
		found[best], rest[at] = at, rest[at][:len(rest[at])-1]
	}
	return found
}

// toList returns all runs that are under way, newest first, and then the last to have ended.
func toList(runs []*run) []*run {
	var open, over []*run
	for _, r := range runs {
		switch {
		case !filepath.IsAbs(r.Start.Root()): // Its log is damaged, or not written yet.
		case r.Phase.isOver():
			over = append(over, r)
		default:
			open = append(open, r)
		}
	}
	slices.SortFunc(open, func(a, b *run) int { return cmp.Compare(b.id, a.id) })
	slices.SortFunc(over, func(a, b *run) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(b.id, a.id)) })
	return append(open, over[:min(len(over), maxEnded)]...)
}

// describe adds what takes more than one log to tell: the projects' names, and what has become of drafts.
func (b *board) describe() {
	var roots []string
	for _, r := range b.runs {
		roots = append(roots, r.Start.Root())
	}
	for _, p := range b.places {
		roots = append(roots, p.root)
	}
	names := distinctNames(roots)
	for _, r := range b.runs {
		if r.Name, r.Path = names[r.Start.Root()], b.dirs.FromHome(r.Start.Root()); r.Start.Draft != "" {
			r.Applied = b.workOf(r) != nil
		}
	}
	for i := range b.places {
		p := &b.places[i]
		p.Name, p.Path = names[p.root], b.dirs.FromHome(p.root)
	}
	slices.SortFunc(b.places, func(a, b place) int { return cmp.Compare(a.Name, b.Name) })
}

// workOf returns the checkpoint by which a run, or the apply of its draft, can be shown and undone, or nil.
func (b *board) workOf(r *run) *checkpoint.Checkpoint {
	p, present := locate(b.dirs, r.state, r.Start.Root())
	if !present {
		return nil
	}
	checkpoints, histories := checkpoint.Of(p, git.Program{}), b.shelves[r.state].histories
	if histories[p.Root] == nil {
		histories[p.Root] = &memo[checkpoint.History]{}
	}
	return histories[p.Root].get(func() checkpoint.History {
		history, _, _ := checkpoints.List() // `boxenv undo --list` says what is wrong with it.
		return history
	}, checkpoints.Dir).WorkFrom(r.Start.Checkpoint)
}
