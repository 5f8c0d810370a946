package watch

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"

	"boxenv/internal/broker"
	"boxenv/internal/history"
	"boxenv/internal/session"
)

// This file turns the page's requests into the calls that the commands make. A GET only looks.

// call is one request, with a session in the project that it is about.
type call struct {
	*session.Session

	ctx     context.Context
	result  *result
	verb    string // the request's method and last word
	subject string // a request, a host, a held file or a draft
	paths   []string
	save    bool
}

var errUnknown = errors.New("the page has no such view or action")

// perform replies with what do has shown.
func (s *Server) perform(w http.ResponseWriter, r *http.Request, state, root string, do func(call) error) {
	c := call{
		ctx: r.Context(), result: &result{agreed: r.FormValue("state")}, verb: r.Method + " " + r.PathValue("verb"),
		subject: r.FormValue("subject"), save: r.FormValue("save") != "",
	}
	if path, _ := base64.StdEncoding.DecodeString(r.FormValue("path")); len(path) > 0 { // It need not be UTF-8.
		c.paths = []string{string(path)}
	}
	if r.Method == http.MethodPost {
		c.ctx = context.WithoutCancel(c.ctx) // Closing the page must not cut it short.
	}
	var err error
	if _, present := locate(s.board.dirs, state, root); !present && c.verb != "POST stop" {
		err = errors.New("the project is no longer at " + root)
	} else if c.Session, err = session.New(c.result, root); err == nil {
		c.Detached = true
		err = do(c)
	}
	c.result.end(err)
	reply(w, c.result)
}

// inHistory opens the project, and calls do with its recorded work.
func (c call) inHistory(do func(history.History) error) error {
	h, err := c.OpenHistory(c.ctx)
	if err != nil {
		return err
	}
	return do(h)
}

func (c call) onRun(d detail) error {
	id := d.Start.Run
	changes := history.UndoRequest{Run: id, Paths: c.paths}
	if !d.Phase.isOver() && d.Start.Draft == "" { // Its own changes are recorded only at its end.
		changes.Run, changes.Checkpoint = "", d.Start.Checkpoint
	}
	switch c.verb {
	case "GET files":
		return c.inHistory(func(h history.History) error { return h.Diff(c.ctx, changes, c.result.list) })
	case "GET diff":
		return c.inHistory(func(h history.History) error { return h.Diff(c.ctx, changes, nil) })
	case "POST undo", "POST redo":
		request := history.UndoRequest{Run: id, Redo: c.verb == "POST redo", Yes: true}
		return c.inHistory(func(h history.History) error { return h.Undo(c.ctx, request) })
	case "POST stop":
		return c.Runs().Stop(d.state, id, "`boxenv watch`")
	case "POST allow":
		return c.ChangeNet(true, []string{c.subject}, c.save, map[bool]string{false: id}[c.save])
	case "POST grant", "POST refuse":
		if at := slices.IndexFunc(d.Waiting, func(q broker.Question) bool { return q.ID == c.subject }); at >= 0 {
			return c.Runs().Answer(d.Waiting[at], c.verb == "POST grant", c.save)
		}
		return errors.New("that request no longer waits")
	}
	return errUnknown
}

func (c call) onPlace() error {
	if c.subject == "" { // To a command, that would mean all held files, or the only draft.
		return errUnknown
	}
	switch c.verb {
	case "GET files":
		return c.inHistory(func(h history.History) error { return h.DiffDraft(c.ctx, c.subject, nil, c.result.list) })
	case "GET diff":
		return c.inHistory(func(h history.History) error { return h.DiffDraft(c.ctx, c.subject, c.paths, nil) })
	case "POST apply":
		return c.inHistory(func(h history.History) error { return h.Apply(c.ctx, c.subject, false) })
	case "POST discard":
		return c.inHistory(func(h history.History) error { return h.Discard(c.subject, true) })
	case "GET held", "POST restore", "POST reject":
		request := history.ReviewRequest{ID: c.subject, Yes: c.verb == "POST restore", Reject: c.verb == "POST reject"}
		return c.inHistory(func(h history.History) error { return h.Review(request) })
	}
	return errUnknown
}
