package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/internal/base/text"
	"boxenv/internal/guest/hostcall"
)

// The limits of a run's requests.
const (
	Patience            = 5 * time.Minute
	maxWaiting          = 20
	questionsEachMinute = 30
)

// Question is a request as the user sees it.
type Question struct {
	ID      string        `json:"id"`
	Run     string        `json:"run"`
	Project string        `json:"project"`
	Command string        `json:"command"`
	Kind    hostcall.Kind `json:"kind"`
	Subject string        `json:"subject"` // in the host's words
	Details []string      `json:"details"`
	Why     string        `json:"why"`   // the box's own words
	Saves   string        `json:"saves"` // the setting that --save would keep, if there is one
	Until   time.Time     `json:"until"`
}

// Title is the question in a few words.
func (q Question) Title() string { return string(q.Kind) + " " + q.Subject }

// Grant is a question, and what its answer does. All of it is settled before the user sees it.
type Grant struct {
	Question

	Within time.Duration // if it is not Patience
	Allow  func() error  // nil if the asker does the work
	Save   func() error
	Deny   func(save bool) error // nil if a denial does nothing more
	Moot   func() bool           // if set, it reports that the question has been decided elsewhere
}

// Answer is the user's.
type Answer struct {
	ID          string
	Allow, Save bool
}

// Why a request fails.
var (
	ErrDenied    = errors.New("the user has denied it")
	ErrNoAnswer  = errors.New("the user did not answer in time")
	errTooMany   = errors.New("this box has asked for too much at once; wait for the answers")
	errWithdrawn = errors.New("it was withdrawn")
)

type pending struct {
	Grant

	title string // before it was made fit to show
	timer *time.Timer
	done  chan struct{}
	err   error
}

// Desk holds a run's requests until the user answers. It is the one way in which a running box gets more.
type Desk struct {
	About   Question // the run, project and command
	Redact  func(string) string
	Asked   func(Question)
	Settled func(Question, error)

	mu      sync.Mutex
	waiting []*pending
	asked   rate
}

// Ask returns nil once g is granted and in effect. A question with an Allow outlasts ctx, so that the user can still answer
// after an agent has tired of waiting, and asking it again joins it. posted, if set, is called once the user can see it.
func (d *Desk) Ask(ctx context.Context, g Grant, posted func(Question)) error {
	p, isNew, err := d.post(g)
	if err != nil {
		return err
	}
	if isNew {
		d.Asked(p.Question)
	}
	if posted != nil {
		posted(p.Question)
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		if p.Allow == nil {
			d.end(p.ID, errWithdrawn)
		}
		return ctx.Err()
	}
}

func (d *Desk) post(g Grant) (_ *pending, isNew bool, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	title := g.Title()
	if at := slices.IndexFunc(d.waiting, func(p *pending) bool { return g.Allow != nil && p.title == title }); at >= 0 {
		return d.waiting[at], false, nil
	}
	if len(d.waiting) == maxWaiting || !d.asked.take(questionsEachMinute) {
		return nil, false, errTooMany
	}
	if g.Within == 0 {
		g.Within = Patience
	}
	shown := func(words string) string { return text.Printable(d.Redact(words)) }
	g.Subject, g.Why, g.Saves = shown(g.Subject), shown(g.Why), shown(g.Saves)
	for i := range g.Details {
		g.Details[i] = shown(g.Details[i])
	}
	g.ID, g.Until = strings.ToLower(rand.Text()[:6]), time.Now().Add(g.Within)
	g.Run, g.Project, g.Command = d.About.Run, d.About.Project, d.About.Command
	p := &pending{Grant: g, title: title, done: make(chan struct{}), timer: time.AfterFunc(g.Within, func() { d.end(g.ID, ErrNoAnswer) })}
	d.waiting = append(d.waiting, p)
	return p, true, nil
}

// take removes a question, so that it gets only one answer.
func (d *Desk) take(match func(*pending) bool) *pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	at := slices.IndexFunc(d.waiting, match)
	if at < 0 {
		return nil
	}
	p := d.waiting[at]
	d.waiting = slices.Delete(d.waiting, at, at+1)
	p.timer.Stop()
	return p
}

func (d *Desk) end(id string, err error) {
	if p := d.take(func(p *pending) bool { return p.ID == id }); p != nil {
		d.settle(p, err)
	}
}

func (d *Desk) settle(p *pending, err error) {
	d.Settled(p.Question, err)
	p.err = err
	close(p.done)
}

// Answer carries out the user's answer.
func (d *Desk) Answer(a Answer) (err error) {
	p := d.take(func(p *pending) bool {
		if p.ID == a.ID && a.Save && (a.Allow && p.Save == nil || !a.Allow && p.Deny == nil) {
			err = errors.New("no setting would keep that answer; give it without --save")
		}
		return p.ID == a.ID && err == nil
	})
	switch {
	case err != nil:
	case p == nil:
		err = fmt.Errorf("request %s no longer waits", a.ID)
	case a.Allow:
		if p.Allow != nil {
			err = p.Allow()
		}
		if d.settle(p, err); err == nil && a.Save {
			if err = p.Save(); err != nil {
				err = fmt.Errorf("it is granted for this run, but not saved: %w", err)
			}
		}
	default:
		if p.Deny != nil {
			err = p.Deny(a.Save)
		}
		d.settle(p, ErrDenied)
	}
	return err
}

// Review lets go of the questions that have been decided elsewhere.
func (d *Desk) Review() {
	isMoot := func(p *pending) bool { return p.Moot != nil && p.Moot() }
	for p := d.take(isMoot); p != nil; p = d.take(isMoot) {
		close(p.done)
	}
}

// Waiting returns the questions, oldest first.
func (d *Desk) Waiting() (all []Question) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.waiting {
		all = append(all, p.Question)
	}
	return all
}

// rate counts what has happened in the last minute.
type rate struct {
	mu    sync.Mutex
	times []time.Time
}

func (r *rate) take(limit int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times = slices.DeleteFunc(r.times, func(at time.Time) bool { return time.Since(at) > time.Minute }); len(r.times) >= limit {
		return false
	}
	r.times = append(r.times, time.Now())
	return true
}
