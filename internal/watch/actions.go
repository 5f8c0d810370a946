package watch

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"

	"boxenv/internal/history"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

// This file turns the page's requests into the calls that the commands make. A GET changes nothing.

// action is one request of the page about a run or a place.
type action struct {
	ctx  context.Context
	dirs project.Dirs
	// verb is the request's method and the last word of its path, as in "POST undo".
	verb string
	// subject names a box's request, a host, a held file or a draft.
	subject string
	// paths limits a diff. It has one path, or none.
	paths []string
	// save makes an answer apply to later runs too.
	save bool

	// result takes what the action shows.
	result *result
}

var errUnknown = errors.New("the page has no such view or action")

func newAction(r *http.Request, dirs project.Dirs) action {
	a := action{
		ctx:     r.Context(),
		dirs:    dirs,
		verb:    r.Method + " " + r.PathValue("verb"),
		subject: r.FormValue("subject"),
		save:    r.FormValue("save") != "",
		result:  &result{agreed: r.FormValue("state")},
	}
	// The path is in base64, because it need not be UTF-8. A wrong one can only show another diff.
	path, _ := base64.StdEncoding.DecodeString(r.FormValue("path"))
	if len(path) > 0 {
		a.paths = []string{string(path)}
	}
	// Closing the page must not cut a change short.
	if r.Method == http.MethodPost {
		a.ctx = context.WithoutCancel(a.ctx)
	}
	return a
}

// openSession returns a session in the work tree at root, if that still belongs to the project with the given state
// folder. Otherwise an action could change another project's files.
func (a action) openSession(state, root string) (*session.Session, error) {
	// Stopping a run needs no project, and has to work after that has been renamed.
	if _, present := locate(a.dirs, state, root); !present && a.verb != "POST stop" {
		return nil, errors.New("the project is no longer at " + root)
	}
	s, err := session.New(a.result, root)
	if err != nil {
		return nil, err
	}
	s.Detached = true
	return s, nil
}

// onRun carries out an action on a run.
func (a action) onRun(d detail) error {
	s, err := a.openSession(d.state, d.Start.Root())
	if err != nil {
		return err
	}

	switch a.verb {
	case "GET files", "GET diff":
		return a.showChanges(s, d)
	case "POST undo", "POST redo":
		return a.undo(s, d)
	case "POST stop":
		return s.Runs().Stop(d.state, d.Start.Run, "`boxenv watch`")
	case "POST allow":
		return a.allowHost(s, d)
	case "POST grant", "POST refuse":
		return a.answer(s, d)
	default:
		return errUnknown
	}
}

// showChanges lists the files that a run has changed, or shows their diff.
func (a action) showChanges(s *session.Session, d detail) error {
	h, err := s.OpenHistory(a.ctx)
	if err != nil {
		return err
	}

	changes := history.UndoRequest{Run: d.Start.Run, Paths: a.paths}
	// A run's own changes are recorded only at its end. Until then, the work tree is compared with its checkpoint.
	if !d.Phase.isOver() && d.Start.Draft == "" {
		changes = history.UndoRequest{Checkpoint: d.Start.Checkpoint, Paths: a.paths}
	}
	if a.verb == "GET files" {
		return h.Diff(a.ctx, changes, a.result.setListing)
	}
	return h.Diff(a.ctx, changes, nil)
}

func (a action) undo(s *session.Session, d detail) error {
	h, err := s.OpenHistory(a.ctx)
	if err != nil {
		return err
	}
	return h.Undo(a.ctx, history.UndoRequest{Run: d.Start.Run, Redo: a.verb == "POST redo", Yes: true})
}

// allowHost allows a host in this one run or, with save, in all of the project's.
func (a action) allowHost(s *session.Session, d detail) error {
	only := d.Start.Run
	if a.save {
		only = ""
	}
	return s.ChangeNet(true, []string{a.subject}, a.save, only)
}

// answer grants or refuses one of the run's requests.
func (a action) answer(s *session.Session, d detail) error {
	for _, question := range d.Waiting {
		if question.ID == a.subject {
			return s.Runs().Answer(question, a.verb == "POST grant", a.save)
		}
	}
	return errors.New("that request no longer waits")
}

// onPlace carries out an action on a draft or a held file.
func (a action) onPlace(p place) error {
	s, err := a.openSession(p.state, p.root)
	if err != nil {
		return err
	}
	// To a command, no subject would mean all held files, or the only draft.
	if a.subject == "" {
		return errUnknown
	}

	switch a.verb {
	case "GET files", "GET diff":
		return a.showDraft(s)
	case "POST apply", "POST discard":
		return a.finishDraft(s)
	case "GET held", "POST restore", "POST reject":
		return a.review(s)
	default:
		return errUnknown
	}
}

// showDraft lists the files that a draft has changed, or shows their diff.
func (a action) showDraft(s *session.Session) error {
	h, err := s.OpenHistory(a.ctx)
	if err != nil {
		return err
	}
	if a.verb == "GET files" {
		return h.DiffDraft(a.ctx, a.subject, nil, a.result.setListing)
	}
	return h.DiffDraft(a.ctx, a.subject, a.paths, nil)
}

// finishDraft applies or discards a draft.
func (a action) finishDraft(s *session.Session) error {
	h, err := s.OpenHistory(a.ctx)
	if err != nil {
		return err
	}
	if a.verb == "POST apply" {
		return h.Apply(a.ctx, a.subject, false)
	}
	return h.Discard(a.subject, true)
}

// review shows a held file, puts it back or rejects it.
func (a action) review(s *session.Session) error {
	h, err := s.OpenHistory(a.ctx)
	if err != nil {
		return err
	}
	return h.Review(history.ReviewRequest{
		ID:     a.subject,
		Yes:    a.verb == "POST restore",
		Reject: a.verb == "POST reject",
	})
}
