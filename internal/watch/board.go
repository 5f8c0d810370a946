package watch

import (
	"cmp"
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
	// maxEnded is how many runs that are over are listed.
	maxEnded = 50
	// freshFor is how long requests share one refresh.
	freshFor = 150 * time.Millisecond
	// wantedFor is how long a run that was open on the page is kept, however old it is.
	wantedFor = time.Minute
)

// board is what the page shows: every project's runs, and what waits for the user there. It only reads, runs no git,
// and takes no lock on the disk, so an open page cannot get in the way of a run.
type board struct {
	dirs project.Dirs

	// mu guards the fields below.
	mu        sync.Mutex
	refreshed time.Time
	states    cached[[]string]
	// projects maps each state folder to what is known of it.
	projects map[string]*projectView
	// runs maps the ID of each run that is followed to what is known of it.
	runs map[string]*run
	// listed has the runs that are under way, and then the last to have ended.
	listed []*run
	// places includes the drafts that are in use, which the overview leaves out.
	places []place
}

// projectView is what is known of one project's state folder.
type projectView struct {
	state string
	// logged has the IDs of the runs in the log, sorted.
	logged cached[[]string]
	// listening has the IDs of the runs that have a socket.
	listening cached[[]string]
	places    cached[[]place]
	// histories maps the root of a work tree to its checkpoints.
	histories map[string]*cached[checkpoint.History]
}

func (v *projectView) loggedRuns() []string {
	dir := runlog.In(v.state)
	return v.logged.get(func() []string { return runlog.Runs(dir) }, dir)
}

func (v *projectView) listeningRuns() []string {
	dir := broker.In(v.state)
	return v.listening.get(func() []string { return broker.Listed(dir) }, dir)
}

// hasRun reports whether a run was in the log at the last refresh.
func (v *projectView) hasRun(id string) bool {
	_, found := slices.BinarySearch(v.logged.value, id)
	return found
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

	// The lists are not nil, because the page expects arrays.
	o := overview{Runs: []summary{}, Places: []place{}}
	// A draft is known by the checkpoint from which it began.
	inUse := map[string]bool{}
	for _, r := range b.listed {
		o.Runs = append(o.Runs, r.summary)
		if r.Start.Draft != "" && !r.Phase.isOver() {
			inUse[r.Start.Checkpoint] = true
		}
	}

	for _, p := range b.places {
		p.Drafts = slices.DeleteFunc(slices.Clone(p.Drafts), func(d waitingDraft) bool { return inUse[d.Base] })
		if len(p.Held) > 0 || len(p.Drafts) > 0 {
			o.Places = append(o.Places, p)
		}
	}
	return o
}

// expire makes the next request refresh the board.
func (b *board) expire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refreshed = time.Time{}
}

// refresh brings the board up to date, unless it has just been. The caller has locked mu.
func (b *board) refresh() {
	if time.Since(b.refreshed) < freshFor {
		return
	}

	views := b.refreshProjects()
	listening := b.chooseRuns(views)
	b.refreshPlaces(views)
	b.probeRuns(listening)
	b.listed = toList(b.runs)
	b.describe()
	b.refreshed = time.Now()
}

// refreshProjects returns a view of each state folder, and forgets those that are gone.
func (b *board) refreshProjects() []*projectView {
	known := b.projects
	b.projects = map[string]*projectView{}

	var views []*projectView
	for _, state := range b.states.get(b.dirs.States, filepath.Join(b.dirs.State, "projects")) {
		view := known[state]
		if view == nil {
			view = &projectView{state: state, histories: map[string]*cached[checkpoint.History]{}}
		}
		b.projects[state] = view
		views = append(views, view)
	}
	return views
}

// chooseRuns decides which runs are followed, and returns the IDs of those that have a socket.
func (b *board) chooseRuns(views []*projectView) (listening map[string]bool) {
	known := b.runs
	b.runs = map[string]*run{}

	listening = map[string]bool{}
	logs := make([][]string, len(views))
	for i, view := range views {
		logs[i] = view.loggedRuns()
		for _, id := range view.listeningRuns() {
			listening[id] = true
			b.follow(view.state, id, known[id])
		}
	}
	for id, i := range newest(logs, maxEnded+len(listening)) {
		b.follow(views[i].state, id, known[id])
	}

	// A run that is not among the newest may only just have ended, or be open on the page.
	for id, r := range known {
		isOfInterest := slices.Contains(b.listed, r) || time.Since(r.wanted) < wantedFor
		view := b.projects[r.state]
		if isOfInterest && view != nil && view.hasRun(id) {
			b.follow(r.state, id, r)
		}
	}
	return listening
}

// follow adds a run to the board. It goes on with what is known of the run, unless its project has moved.
func (b *board) follow(state, id string, known *run) *run {
	r := known
	if r == nil || r.state != state {
		r = &run{id: id, state: state, ports: map[uint16]runlog.Event{}}
	}
	b.runs[id] = r
	return r
}

// newest returns the last n IDs of all the sorted lists, each with the index of its list.
func newest(lists [][]string, n int) map[string]int {
	found := map[string]int{}
	rest := slices.Clone(lists)
	for range n {
		latest := ""
		latestList := -1
		for i, ids := range rest {
			if len(ids) > 0 && ids[len(ids)-1] > latest {
				latest = ids[len(ids)-1]
				latestList = i
			}
		}
		if latestList < 0 {
			break
		}
		found[latest] = latestList
		rest[latestList] = rest[latestList][:len(rest[latestList])-1]
	}
	return found
}

func (b *board) refreshPlaces(views []*projectView) {
	// Listing the work trees reads every project's record, so it is done only if a project needs it, and then once.
	allTrees := sync.OnceValue(func() []project.Tree { return b.dirs.Trees() })
	b.places = []place{}
	for _, view := range views {
		b.places = append(b.places, view.currentPlaces(b.dirs, allTrees)...)
	}
}

// probeRuns brings each run up to date. Those with a socket are asked side by side, since each may be slow to reply.
func (b *board) probeRuns(listening map[string]bool) {
	var probing sync.WaitGroup
	for id, r := range b.runs {
		if listening[id] {
			probing.Go(func() { r.probe(true) })
		} else {
			r.probe(false)
		}
	}
	probing.Wait()
}

// toList returns all runs that are under way, newest first, and then the last to have ended.
func toList(runs map[string]*run) []*run {
	var open, over []*run
	for _, r := range runs {
		if !r.hasStart() {
			continue
		}
		if r.Phase.isOver() {
			over = append(over, r)
		} else {
			open = append(open, r)
		}
	}

	slices.SortFunc(open, func(a, b *run) int { return cmp.Compare(b.id, a.id) })
	slices.SortFunc(over, func(a, b *run) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(b.id, a.id)) })
	return append(open, over[:min(len(over), maxEnded)]...)
}

// describe adds what no one log can tell: the projects' names, and what has become of drafts.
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
		r.Name = names[r.Start.Root()]
		r.Path = b.dirs.FromHome(r.Start.Root())
		if r.Start.Draft != "" {
			r.Applied = b.workOf(r) != nil
		}
	}
	for i := range b.places {
		p := &b.places[i]
		p.Name = names[p.root]
		p.Path = b.dirs.FromHome(p.root)
	}
	slices.SortFunc(b.places, func(a, b place) int { return cmp.Compare(a.Name, b.Name) })
}

// workOf returns the checkpoint by which a run, or the apply of its draft, can be shown and undone, or nil.
func (b *board) workOf(r *run) *checkpoint.Checkpoint {
	p, present := locate(b.dirs, r.state, r.Start.Root())
	if !present {
		return nil
	}
	return b.projects[r.state].historyOf(p).WorkFrom(r.Start.Checkpoint)
}

// historyOf returns the checkpoints of one of the project's work trees.
func (v *projectView) historyOf(p project.Project) checkpoint.History {
	if v.histories[p.Root] == nil {
		v.histories[p.Root] = &cached[checkpoint.History]{}
	}

	// Listing the checkpoints runs no git.
	checkpoints := checkpoint.Of(p, git.Program{})
	list := func() checkpoint.History {
		// The page shows what can be read. `boxenv undo --list` says what is wrong with the rest.
		history, _, _ := checkpoints.List()
		return history
	}
	return v.histories[p.Root].get(list, checkpoints.Dir)
}
