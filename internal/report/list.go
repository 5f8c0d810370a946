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
	// gatePatience keeps one huge or unreachable project from holding up the list.
	gatePatience = 3 * time.Second
	// runPatience is how long a run may take to answer, if it is not stopped outright.
	runPatience = time.Second
)

// Listed is one work tree in `list --json`.
type Listed struct {
	Project  string            `json:"project"` // empty if its path is not known
	Enrolled bool              `json:"enrolled"`
	Gone     bool              `json:"gone"`
	Gate     *gate.Verdict     `json:"gate"`            // nil if it is not known
	Error    string            `json:"error,omitempty"` // why, if it is not gone
	Runs     []Run             `json:"runs"`
	Requests []broker.Question `json:"requests"`
	Held     []string          `json:"held"`
	Drafts   []string          `json:"drafts"` // that are not applied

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

	How string `json:"-"`
}

// Waits reports whether something waits for the user.
func (l Listed) Waits() bool { return len(l.Requests)+len(l.Held)+len(l.Drafts) > 0 }

// List returns the enrolled work trees, and any other in which something runs or waits. Those that need the user come first.
func List(ctx context.Context, s *session.Session) []Listed {
	dirs, all := s.Project.Dirs, []*Listed{}
	entry := func(tree project.Tree) *Listed {
		at := slices.IndexFunc(all, func(l *Listed) bool { return l.Tree.ID == tree.ID && l.Project == tree.Root })
		if at < 0 {
			at, all = len(all), append(all, &Listed{
				Project: tree.Root, Enrolled: tree.Enrolled, Gone: tree.Gone, Tree: tree, Runs: []Run{}, Requests: []broker.Question{},
			})
		}
		return all[at]
	}
	for _, tree := range dirs.Trees() {
		entry(tree)
	}
	running := s.Runs().States()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		start := runlog.Summarise(runlog.In(running[id]), id).Start
		l := entry(project.Tree{Root: start.Root(), ID: filepath.Base(running[id])})
		l.Runs = append(l.Runs, Run{id, start.Command, start.Time, start.Access, start.Draft, start.Network, false, start.Machine, start.Wall, start.How()})
	}
	var working sync.WaitGroup
	slots := make(chan struct{}, 2*runtime.NumCPU())
	for _, l := range all {
		working.Go(func() { l.askRuns(running) })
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
	rank := func(l Listed) int {
		return slices.Index([]bool{len(l.Requests) > 0, l.Waits(), len(l.Runs) > 0, true}, true)
	}
	slices.SortStableFunc(list, func(a, b Listed) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Project, b.Project)) })
	return list
}

func (l *Listed) askRuns(states map[string]string) {
	for i, run := range l.Runs {
		reply, err := broker.Ask(broker.In(states[run.ID]), run.ID, runPatience)
		l.Runs[i].Suspended, l.Requests = errors.Is(err, broker.ErrSilent), append(l.Requests, reply.Questions...)
	}
}

func (l *Listed) inspect(ctx context.Context, s *session.Session) {
	l.Held, l.Drafts = Pending(s.Project.Dirs, l.Tree)
	if l.Gone || l.Project == "" || !l.Enrolled && len(l.Runs)+len(l.Held)+len(l.Drafts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, gatePatience)
	defer cancel()
	if verdict, err := s.GateVerdict(ctx); ctx.Err() != nil {
		l.Error = "git takes too long for this list; `boxenv status` there waits for it"
	} else if err != nil {
		l.Error = err.Error()
	} else {
		l.Gate = &verdict
	}
	l.Held, _ = Pending(s.Project.Dirs, l.Tree) // That may have finished a run which was killed.
}

// Pending returns the names of a work tree's held files and drafts. It runs no git.
func Pending(dirs project.Dirs, tree project.Tree) (held, drafts []string) {
	held, drafts = []string{}, []string{}
	p := tree.Project(dirs)
	items, _ := journal.Quarantine(p).Items(time.Time{}) // `review` and `draft list` say what is wrong with them.
	siblings := project.Roots(p.State())
	for _, item := range items {
		if hostfs.Within(item.Path, tree.Root) || !hostfs.WithinAny(item.Path, siblings) {
			held = append(held, p.Relative(item.Path))
		}
	}
	all, _ := draft.List(p)
	for _, d := range all {
		drafts = append(drafts, d.Name)
	}
	return held, drafts
}
