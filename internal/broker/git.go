package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"boxenv/hooks"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitmirror"
)

const (
	// maxTransfers is how many fetches and pushes a box may have under way, and transferTime how long each may take.
	maxTransfers = 4
	transferTime = time.Hour

	// useRemote is the kind of a question that the host asks by itself, and that a box cannot ask for.
	useRemote hostcall.Kind = "use the remote"
)

// Git fetches and pushes for a box, with the user's credentials. The box speaks git's protocol to the host's mirror of
// a remote, and never to the remote itself.
type Git struct {
	Program git.Program
	// Mirrors is the folder of the project's mirrors.
	Mirrors string
	// Routes lists the remotes' URLs as they were at the launch.
	Routes []gitconfig.Route
	// Fetch and Push are the settings git.fetch and git.push.
	Fetch bool
	Push  policy.Push
	// Known has the remotes that the user has approved.
	Known gitconfig.Known
	Queue *Queue
	Log   func(runlog.Event)
	// Secrets returns the project's keys as they are now.
	Secrets func() ([]hooks.Secret, error)
	// Examine has the guard check what would be pushed.
	Examine func(context.Context, gitconfig.Route, *gitmirror.Push) error
	// Always saves that branches may be pushed unasked.
	Always func() error

	// underWay counts the transfers, for finish to wait on.
	underWay sync.WaitGroup

	mu        sync.Mutex
	transfers int
	finished  bool
	confirmed map[string]bool
}

// Confirmed returns the commits that a remote has shown as the tips of its branches.
func (g *Git) Confirmed() map[string]bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.confirmed)
}

func (g *Git) confirm(tips ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.confirmed == nil {
		g.confirmed = map[string]bool{}
	}
	for _, tip := range tips {
		g.confirmed[tip] = true
	}
}

// beginTransfer reports whether another transfer may start. If so, endTransfer has to follow.
func (g *Git) beginTransfer() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.finished || g.transfers >= maxTransfers {
		return false
	}
	g.transfers++
	g.underWay.Add(1)
	return true
}

func (g *Git) endTransfer() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.transfers--
	g.underWay.Done()
}

// finish returns once no transfer is under way, and none can start.
func (g *Git) finish() {
	g.mu.Lock()
	g.finished = true
	g.mu.Unlock()
	g.underWay.Wait()
}

// route takes the box's URL only to choose among the host's.
func (g *Git) route(kind hostcall.Kind, url string) (gitconfig.Route, error) {
	isFetch := kind == hostcall.Fetch
	if isFetch && !g.Fetch {
		return gitconfig.Route{}, errors.New("the host does not fetch for this box, because of git.fetch; " +
			"the user can run `boxenv config set git.fetch true`")
	}
	if !isFetch && g.Push == policy.PushNo {
		return gitconfig.Route{}, errors.New("the host does not push for this box, because of git.push; " +
			"the user can run `boxenv config set git.push ask`")
	}
	for _, route := range g.Routes {
		fitsKind := (isFetch && route.Fetch) || (!isFetch && route.Push)
		if fitsKind && route.URL == url {
			return route, nil
		}
	}
	return gitconfig.Route{}, errors.New("the host goes only to the URLs that the project's remotes had at the launch")
}

// serve carries out a fetch or a push. It returns an error only before it has begun the stream. From then on, git's own
// protocol tells the box.
func (g *Git) serve(ctx context.Context, c caller, kind hostcall.Kind, url string) error {
	route, err := g.route(kind, url)
	if err != nil {
		return err
	}
	if !g.beginTransfer() {
		return fmt.Errorf("a box may have only %d fetches and pushes under way", maxTransfers)
	}
	defer g.endTransfer()
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()

	if !g.Known.Has(route) {
		if err := g.askToUse(ctx, route, c.tellWaiting); err != nil {
			return fmt.Errorf("the host does not use the new remote %s: %w", route.Name, err)
		}
	}
	mirror, err := gitmirror.Reach(ctx, g.Program, g.Mirrors, route)
	if err != nil {
		return fmt.Errorf("the host cannot reach %s, and can ask for no password: %w", route.Name, err)
	}
	g.confirm(mirror.Tips()...)

	if kind == hostcall.Fetch {
		err := mirror.Upload(ctx, c.beginStream())
		g.logTransfer(runlog.Fetched, route.String(), err)
		return nil
	}
	check := func(push *gitmirror.Push) error { return g.allowPush(ctx, route, mirror.Default, push) }
	done, err := mirror.Receive(ctx, c.beginStream(), check)
	g.recordPush(route, done, err)
	return nil
}

// askToUse asks before the user's credentials go to a remote that a box may have added.
func (g *Git) askToUse(ctx context.Context, route gitconfig.Route, posted func(Question)) error {
	const why = "it is newer than the project's first run, so a box may have added it; " +
		"from now on, boxes could use it with your credentials"
	approve := func() error {
		if err := g.Known.Add(route); err != nil {
			return err
		}
		// If git's config is locked just now, `boxenv allow --remotes` offers the remote again.
		_ = g.Program.Adopt(ctx, route)
		return nil
	}
	question := Question{Kind: useRemote, Subject: route.String(), Details: []string{why}}
	return g.Queue.Ask(ctx, Grant{Question: question, Allow: approve}, posted)
}

// recordPush takes the updates that the remote has accepted, which may be some even if the push has failed.
func (g *Git) recordPush(route gitconfig.Route, done []gitmirror.Update, failure error) {
	if failure == nil && len(done) == 0 {
		return
	}
	subject := route.String()
	for _, update := range done {
		subject += fmt.Sprintf(", %s to %.7s", update.Ref, update.New)
		if strings.HasPrefix(update.Ref, branchPrefix) {
			g.confirm(update.New)
		}
	}
	g.logTransfer(runlog.Pushed, subject, failure)
}

func (g *Git) logTransfer(kind runlog.Kind, subject string, failure error) {
	event := runlog.Event{Kind: kind, Subject: subject}
	if failure != nil {
		event.Reason = "failed: " + strings.ReplaceAll(failure.Error(), "\n", "; ")
	}
	g.Log(event)
}
