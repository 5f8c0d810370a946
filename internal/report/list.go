package report

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

const (
	// gateTimeout keeps one huge or unreachable project from delaying the list.
	gateTimeout = 3 * time.Second
	// runTimeout is how long a run may take to answer, unless it is known to be suspended.
	runTimeout = time.Second
)

// Listed is one work tree in `list --json`.
type Listed struct {
	// Project is the tree's root. It is empty if that is not known.
	Project  string `json:"project"`
	Enrolled bool   `json:"enrolled"`
	Gone     bool   `json:"gone"`
	// Gate is nil if the verdict is not known. Error then says why, unless the tree is gone.
	Gate     *gate.Verdict     `json:"gate"`
	Error    string            `json:"error,omitempty"`
	Runs     []Run             `json:"runs"`
	Requests []broker.Question `json:"requests"`
	Held     []string          `json:"held"`
	// Drafts names the drafts that have not been applied.
	Drafts []string `json:"drafts"`

	Tree project.Tree `json:"-"`
}

// Run is a run under way.
type Run struct {
	ID        string    `json:"id"`
	Command   string    `json:"command"`
	Started   time.Time `json:"started"`
	Access    string    `json:"access"`
	Draft     string    `json:"draft,omitempty"`
	Network   string    `json:"network"`
	Suspended bool      `json:"suspended"`
	Machine   string    `json:"machine,omitempty"`
	Wall      string    `json:"wall,omitempty"`

	// How says the run's access, draft and machine in words.
	How string `json:"-"`
}

// Waits reports whether something waits for the user.
func (l Listed) Waits() bool { return len(l.Requests) > 0 || len(l.Held) > 0 || len(l.Drafts) > 0 }

// rank is lower for a tree that needs the user more urgently.
func (l Listed) rank() int {
	switch {
	case len(l.Requests) > 0:
		return 0
	case l.Waits():
		return 1
	case len(l.Runs) > 0:
		return 2
	}
	return 3
}

// List returns the enrolled work trees, and any other in which something runs or waits. Those that need the user come
// first.
func List(ctx context.Context, s *session.Session) []Listed {
	states := s.Runs().States()
	all := treesWithRuns(s.Project.Dirs, states)

	// Each tree's two jobs fill in different fields. Only the one that runs git is worth limiting.
	var working sync.WaitGroup
	slots := make(chan struct{}, 2*runtime.NumCPU())
	for _, l := range all {
		working.Go(func() { l.askRuns(states) })
		working.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			l.inspect(ctx, s.At(l.Project))
		})
	}
	working.Wait()

	list := []Listed{}
	for _, l := range all {
		if l.Enrolled || l.Waits() || len(l.Runs) > 0 {
			list = append(list, *l)
		}
	}
	slices.SortStableFunc(list, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Project, b.Project))
	})
	return list
}

// treesWithRuns returns every known work tree with its runs, given the state folder of each run by its ID.
func treesWithRuns(dirs project.Dirs, states map[string]string) []*Listed {
	var all treeList
	for _, tree := range dirs.Trees() {
		all.entryFor(tree)
	}
	for _, id := range slices.Sorted(maps.Keys(states)) {
		start := runlog.Summarise(runlog.In(states[id]), id).Start
		entry := all.entryFor(project.Tree{Root: start.Root(), ID: filepath.Base(states[id])})
		entry.Runs = append(entry.Runs, Run{
			ID:      id,
			Command: start.Command,
			Started: start.Time,
			Access:  start.Access,
			Draft:   start.Draft,
			Network: start.Network,
			Machine: start.Machine,
			Wall:    start.Wall,
			How:     start.How(),
		})
	}
	return all
}

type treeList []*Listed

// entryFor adds an entry if the tree has none yet.
func (list *treeList) entryFor(tree project.Tree) *Listed {
	for _, entry := range *list {
		if entry.Tree.ID == tree.ID && entry.Project == tree.Root {
			return entry
		}
	}
	entry := &Listed{
		Project:  tree.Root,
		Enrolled: tree.Enrolled,
		Gone:     tree.Gone,
		Tree:     tree,
		Runs:     []Run{},
		Requests: []broker.Question{},
	}
	*list = append(*list, entry)
	return entry
}

// askRuns fills in the requests, and which runs are suspended.
func (l *Listed) askRuns(states map[string]string) {
	for i, run := range l.Runs {
		reply, err := broker.Ask(broker.In(states[run.ID]), run.ID, runTimeout)
		l.Runs[i].Suspended = errors.Is(err, broker.ErrSilent)
		l.Requests = append(l.Requests, reply.Questions...)
	}
}

// inspect fills in the held files, the drafts and the gate.
func (l *Listed) inspect(ctx context.Context, s *session.Session) {
	l.Held, l.Drafts = Pending(s.Project.Dirs, l.Tree)
	isInUse := l.Enrolled || len(l.Runs) > 0 || len(l.Held) > 0 || len(l.Drafts) > 0
	if l.Gone || l.Project == "" || !isInUse {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	verdict, err := s.GateVerdict(ctx)
	switch {
	case ctx.Err() != nil:
		l.Error = "git takes too long for this list; `boxenv status` there waits for it"
	case err != nil:
		l.Error = err.Error()
	default:
		l.Gate = &verdict
	}
	// Asking the gate may have finished the checks of a run that was killed, and so have held more.
	l.Held, _ = Pending(s.Project.Dirs, l.Tree)
}

// Pending returns the names of a work tree's held files and drafts. It runs no git. It leaves out what cannot be read,
// of which `review` and `draft list` say what is wrong.
func Pending(dirs project.Dirs, tree project.Tree) (held, drafts []string) {
	p := tree.Project(dirs)

	// A project's work trees share one quarantine. An item that lies in none of them is from a second folder.
	held = []string{}
	items, _ := journal.Quarantine(p).Items(time.Time{})
	allRoots := project.Roots(p.State())
	for _, item := range items {
		if hostfs.Within(item.Path, tree.Root) || !hostfs.WithinAny(item.Path, allRoots) {
			held = append(held, p.Relative(item.Path))
		}
	}

	drafts = []string{}
	all, _ := draft.List(p)
	for _, d := range all {
		drafts = append(drafts, d.Name)
	}
	return held, drafts
}
