package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/hooks"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/git"
)

const (
	maxTransfers = 4
	transferTime = time.Hour
	// useRemote is a question that only the host asks.
	useRemote hostcall.Kind = "use the remote"
)

// Git fetches and pushes for a box, with the user's credentials.
type Git struct {
	Program git.Program
	Mirrors string
	Routes  []git.Route // as they were at the launch
	Fetch   bool
	Push    policy.Push
	Known   git.Known
	Queue   *Queue
	Log     func(runlog.Event)
	// Secrets returns the project's keys as they are now.
	Secrets func() ([]hooks.Secret, error)
	Examine func(context.Context, git.Route, *git.Push) error // the guard's look at what would be pushed
	// Always saves that branches may be pushed unasked.
	Always func() error

	mu        sync.Mutex
	busy      int
	idle      sync.WaitGroup
	confirmed map[string]bool
}

// Confirmed returns the commits that a remote has shown as the tips of its branches.
func (g *Git) Confirmed() map[string]bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.confirmed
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

func (g *Git) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.busy >= maxTransfers {
		return false
	}
	g.busy++
	g.idle.Add(1)
	return true
}

func (g *Git) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy--
	g.idle.Done()
}

// wait returns once no transfer is under way, and none can start.
func (g *Git) wait() {
	g.mu.Lock()
	g.busy += maxTransfers
	g.mu.Unlock()
	g.idle.Wait()
}

// route takes the box's URL only to choose among the host's.
func (g *Git) route(kind hostcall.Kind, url string) (git.Route, error) {
	at := slices.IndexFunc(g.Routes, func(r git.Route) bool {
		return r.URL == url && (kind == hostcall.Push && r.Push || kind == hostcall.Fetch && r.Fetch)
	})
	switch {
	case kind == hostcall.Fetch && !g.Fetch:
		return git.Route{}, errors.New("the host does not fetch for this box, because of git.fetch; the user can run `boxenv config set git.fetch true`")
	case kind == hostcall.Push && g.Push == policy.PushNo:
		return git.Route{}, errors.New("the host does not push for this box, because of git.push; the user can run `boxenv config set git.push ask`")
	case at < 0:
		return git.Route{}, errors.New("the host goes only to the URLs that the project's remotes had at the launch")
	}
	return g.Routes[at], nil
}

// serve returns an error only before it has called begin. From then on, git's own protocol tells the box.
func (g *Git) serve(ctx context.Context, kind hostcall.Kind, url string, posted func(Question), begin func() io.ReadWriter) error {
	route, err := g.route(kind, url)
	if err != nil {
		return err
	}
	if !g.enter() {
		return fmt.Errorf("a box may have only %d fetches and pushes under way", maxTransfers)
	}
	defer g.leave()
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	if !g.Known.Has(route) {
		question := Question{Kind: useRemote, Subject: route.String(), Details: []string{
			"it is newer than the project's first run, so a box may have added it; from now on, boxes could use it with your credentials",
		}}
		approve := func() error {
			if err := g.Known.Add(route); err != nil {
				return err
			}
			_ = g.Program.Adopt(ctx, route) // If git's config is locked just now, `boxenv allow --remotes` offers it again.
			return nil
		}
		if err := g.Queue.Ask(ctx, Grant{Question: question, Allow: approve}, posted); err != nil {
			return fmt.Errorf("the host does not use the new remote %s: %w", route.Name, err)
		}
	}
	mirror, err := g.Program.Reach(ctx, g.Mirrors, route)
	if err != nil {
		return fmt.Errorf("the host cannot reach %s, and can ask for no password: %w", route.Name, err)
	}
	g.confirm(mirror.Tips()...)
	event := runlog.Event{Kind: runlog.Fetched, Subject: route.String()}
	if kind == hostcall.Fetch {
		err = mirror.Upload(ctx, begin())
	} else {
		var done []git.Update
		event.Kind = runlog.Pushed
		done, err = mirror.Receive(ctx, begin(), func(push *git.Push) error { return g.allow(ctx, route, mirror.Default, push) })
		for _, u := range done {
			if event.Subject += fmt.Sprintf(", %s to %.7s", u.Ref, u.New); strings.HasPrefix(u.Ref, "refs/heads/") {
				g.confirm(u.New)
			}
		}
		if err == nil && len(done) == 0 {
			return nil
		}
	}
	if err != nil {
		event.Reason = "failed: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	g.Log(event)
	return nil
}

// allow makes the checks of the pre-push hook, on objects that the box can no longer change, and then asks.
func (g *Git) allow(ctx context.Context, route git.Route, main string, push *git.Push) error {
	secrets, err := g.Secrets()
	if err != nil {
		return fmt.Errorf("the push cannot be checked for the project's keys: %w", err)
	}
	var updates strings.Builder
	for _, u := range push.Updates {
		fmt.Fprintln(&updates, u.Ref, u.New, u.Ref, u.Old)
	}
	check := hooks.Check{Repository: push, InBox: true, Secrets: func() []hooks.Secret { return secrets }}
	if reasons, err := check.Push(ctx, route.Name, strings.NewReader(updates.String())); err != nil || len(reasons) > 0 {
		return errors.Join(errors.New(strings.Join(ui.Few(reasons), "\n")), err)
	}
	if err := g.Examine(ctx, route, push); err != nil {
		return err
	}
	if unasked(g.Push, main, push.Updates) {
		return nil
	}
	grant := Grant{Question: Question{Kind: hostcall.Push, Subject: "to " + route.String()}}
	if unasked(policy.PushBranches, main, push.Updates) {
		grant.Saves, grant.Save = `git.push = "branches"`, g.Always
	}
	for _, u := range push.Updates {
		commits, err := push.Commits(ctx, u)
		if err != nil {
			return err
		}
		grant.Details = append(grant.Details, describeUpdate(u, len(commits)))
		for _, commit := range commits[:min(len(commits), 10/len(push.Updates))] {
			grant.Details = append(grant.Details, fmt.Sprintf("  %.7s %.100q", commit.Hash, commit.Subject))
		}
	}
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	return g.Queue.Ask(ctx, grant, func(q Question) {
		push.Say(waitingFor(q))
		go func() {
			for ctx.Err() == nil && push.Waits() {
				time.Sleep(500 * time.Millisecond)
			}
			withdraw()
		}()
	})
}

func describeUpdate(u git.Update, commits int) string {
	name := "tag " + strings.TrimPrefix(u.Ref, "refs/tags/")
	if branch, ok := strings.CutPrefix(u.Ref, "refs/heads/"); ok {
		name = "branch " + branch
	}
	if strings.Trim(u.Old, "0") == "" {
		name = "the new " + name
	}
	return name + " gets " + text.Count(commits, "commit")
}

// unasked reports a push that needs no answer. Where the remote names no default branch, any may be it.
func unasked(rule policy.Push, main string, updates []git.Update) bool {
	return rule == policy.PushBranches && main != "" && !slices.ContainsFunc(updates, func(u git.Update) bool {
		return strings.EqualFold(u.Ref, main) || !strings.HasPrefix(u.Ref, "refs/heads/")
	})
}
