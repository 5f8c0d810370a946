package broker

import (
	"cmp"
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

const (
	// Patience is how long a request waits for its answer.
	Patience = 5 * time.Minute

	// These keep a box from burying the user in questions.
	maxWaiting          = 20
	questionsEachMinute = 30

	// idLength is the length of a question's ID, which the user may have to type.
	idLength = 6
)

// Question is a request as the user sees it.
type Question struct {
	ID      string        `json:"id"`
	Run     string        `json:"run"`
	Project string        `json:"project"`
	Command string        `json:"command"`
	Kind    hostcall.Kind `json:"kind"`
	// Subject is what is asked for, in the host's words.
	Subject string   `json:"subject"`
	Details []string `json:"details"`
	// Why is the reason, in the box's own words.
	Why string `json:"why"`
	// Saves is the setting that --save would keep, if there is one.
	Saves string    `json:"saves"`
	Until time.Time `json:"until"`
}

// Title returns the question in a few words.
func (q Question) Title() string { return string(q.Kind) + " " + q.Subject }

// Grant is a question, and what its answer does. All of it is fixed before the user sees it, so a box cannot change
// what is granted afterwards.
type Grant struct {
	Question

	// Within is how long the question waits. Zero stands for Patience.
	Within time.Duration
	// Allow puts the grant into effect. It is nil if the asker does that once Ask has returned.
	Allow func() error
	// Save keeps the grant for later runs. It is nil if no setting can.
	Save func() error
	// Deny puts a denial into effect. It is nil if a denial does nothing more than end the request.
	Deny func(save bool) error
	// Moot, if set, reports that the question has been decided in another way, as by a new rule.
	Moot func() bool
}

// Answer is the user's answer to a question.
type Answer struct {
	ID    string
	Allow bool
	Save  bool
}

// These are the reasons why a request fails.
var (
	ErrDenied    = errors.New("the user has denied it")
	ErrNoAnswer  = errors.New("the user did not answer in time")
	errTooMany   = errors.New("this box has asked for too much at once; wait for the answers")
	errWithdrawn = errors.New("it was withdrawn")
)

// pending is a question that waits.
type pending struct {
	Grant

	// rawTitle is the title before it was made fit to show. Two different questions may read alike afterwards.
	rawTitle string
	timeout  *time.Timer
	// done is closed once outcome is final.
	done    chan struct{}
	outcome error
}

// Queue keeps a run's requests until the user answers. It is the one way in which a running box gets more.
type Queue struct {
	// About has the run, the project and the command, for every question.
	About Question
	// Redact takes the keys' values out of a text.
	Redact func(string) string
	// Asked and Settled are called as a question begins and ends to wait.
	Asked   func(Question)
	Settled func(Question, error)

	mu      sync.Mutex
	waiting []*pending
	asked   rateLimit
}

// Ask returns nil once g is granted and in effect. It calls posted, if that is set, once the user can see the question.
//
// A question with an Allow outlasts ctx, so that the user can still answer after an agent has tired of waiting. Asking
// the same again then joins it.
func (q *Queue) Ask(ctx context.Context, g Grant, posted func(Question)) error {
	p, isNew, err := q.post(g)
	if err != nil {
		return err
	}
	if isNew {
		q.Asked(p.Question)
	}
	if posted != nil {
		posted(p.Question)
	}

	select {
	case <-p.done:
		return p.outcome
	case <-ctx.Done():
		if p.Allow == nil {
			q.end(p.ID, errWithdrawn)
		}
		return ctx.Err()
	}
}

// post adds a question to the queue, or finds the same one there.
func (q *Queue) post(g Grant) (p *pending, isNew bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, earlier := range q.waiting {
		if g.Allow != nil && earlier.rawTitle == g.Title() {
			return earlier, false, nil
		}
	}
	if len(q.waiting) == maxWaiting || !q.asked.take(questionsEachMinute) {
		return nil, false, errTooMany
	}

	within := cmp.Or(g.Within, Patience)
	p = &pending{Grant: g, rawTitle: g.Title(), done: make(chan struct{})}
	p.Question = q.prepare(g.Question, within)
	id := p.ID
	p.timeout = time.AfterFunc(within, func() { q.end(id, ErrNoAnswer) })
	q.waiting = append(q.waiting, p)
	return p, true, nil
}

// prepare gives a question its ID and origin, and makes what a box had a hand in safe to show.
func (q *Queue) prepare(question Question, within time.Duration) Question {
	question.ID = strings.ToLower(rand.Text()[:idLength])
	question.Until = time.Now().Add(within)
	question.Run = q.About.Run
	question.Project = q.About.Project
	question.Command = q.About.Command

	question.Subject = q.safeToShow(question.Subject)
	question.Why = q.safeToShow(question.Why)
	question.Saves = q.safeToShow(question.Saves)
	question.Details = slices.Clone(question.Details)
	for i, detail := range question.Details {
		question.Details[i] = q.safeToShow(detail)
	}
	return question
}

func (q *Queue) safeToShow(words string) string { return text.Printable(q.Redact(words)) }

// Answer carries out the user's answer.
func (q *Queue) Answer(a Answer) error {
	p, err := q.takeFor(a)
	if err != nil {
		return err
	}
	if a.Allow {
		return q.allow(p, a.Save)
	}
	return q.deny(p, a.Save)
}

// takeFor takes the question that an answer is for out of the queue. If the answer does not fit, the question stays.
func (q *Queue) takeFor(a Answer) (*pending, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.IndexFunc(q.waiting, hasID(a.ID))
	if at < 0 {
		return nil, fmt.Errorf("request %s no longer waits", a.ID)
	}
	if a.Save && !q.waiting[at].canSave(a.Allow) {
		return nil, errors.New("no setting would keep that answer; give it without --save")
	}
	return q.removeAt(at), nil
}

func (g Grant) canSave(allow bool) bool {
	if allow {
		return g.Save != nil
	}
	return g.Deny != nil
}

func (q *Queue) allow(p *pending, save bool) error {
	if p.Allow != nil {
		if err := p.Allow(); err != nil {
			q.settle(p, err)
			return err
		}
	}
	q.settle(p, nil)
	if !save {
		return nil
	}
	if err := p.Save(); err != nil {
		return fmt.Errorf("it is granted for this run, but not saved: %w", err)
	}
	return nil
}

// deny ends the request as denied, even if the denial cannot be saved.
func (q *Queue) deny(p *pending, save bool) error {
	defer q.settle(p, ErrDenied)
	if p.Deny == nil {
		return nil
	}
	return p.Deny(save)
}

// DropDecided ends the questions that have been decided in another way. Their askers then find out how.
func (q *Queue) DropDecided() {
	isMoot := func(p *pending) bool { return p.Moot != nil && p.Moot() }
	for {
		p := q.take(isMoot)
		if p == nil {
			return
		}
		close(p.done)
	}
}

// Waiting returns the questions, oldest first.
func (q *Queue) Waiting() []Question {
	q.mu.Lock()
	defer q.mu.Unlock()
	var all []Question
	for _, p := range q.waiting {
		all = append(all, p.Question)
	}
	return all
}

// end fails a question, unless it has just been answered.
func (q *Queue) end(id string, why error) {
	if p := q.take(hasID(id)); p != nil {
		q.settle(p, why)
	}
}

func hasID(id string) func(*pending) bool {
	return func(p *pending) bool { return p.ID == id }
}

// take removes the first question that matches, or returns nil. Only whoever has removed a question may end it, so it
// gets one answer.
func (q *Queue) take(matches func(*pending) bool) *pending {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.IndexFunc(q.waiting, matches)
	if at < 0 {
		return nil
	}
	return q.removeAt(at)
}

// removeAt needs the queue to be locked.
func (q *Queue) removeAt(at int) *pending {
	p := q.waiting[at]
	q.waiting = slices.Delete(q.waiting, at, at+1)
	p.timeout.Stop()
	return p
}

func (q *Queue) settle(p *pending, outcome error) {
	q.Settled(p.Question, outcome)
	p.outcome = outcome
	close(p.done)
}
