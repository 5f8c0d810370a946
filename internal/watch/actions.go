package watch

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/session"
	"boxenv/internal/workspace/patch"
)

const maxOutput = 1 << 20

// result is the page's console: it keeps the start of what a session shows, and nobody answers there.
type result struct {
	OK      bool   `json:"ok"`
	Output  string `json:"output"`
	Cut     bool   `json:"cut"`
	Message string `json:"message"`

	output strings.Builder
}

func (r *result) Show(kind ui.Kind, line string) {
	if line = ui.Format(kind, line) + "\n"; kind >= ui.Message {
		r.Message += line
	} else if r.Cut = r.Cut || r.output.Len()+len(line) > maxOutput; !r.Cut {
		r.output.WriteString(line)
	}
}

func (*result) Attended() bool { return false }

func (*result) Ask(string, string) (byte, error) { return 0, ui.ErrInterrupted }

// perform does something in the run's project, and replies with what that showed.
func perform(w http.ResponseWriter, d detail, do func(*session.Session) error) {
	r := &result{}
	s, err := session.New(r, d.Start.Root())
	if !d.present {
		err = errors.New("the project is no longer at " + d.Start.Project)
	} else if err == nil {
		s.Detached = true
		err = do(s)
	}
	session.Warn(ui.UI{Console: r}, err)
	r.OK, r.Output, r.Message = err == nil, r.output.String(), strings.TrimSpace(r.Message)
	reply(w, r)
}

// view changes nothing.
func view(w http.ResponseWriter, r *http.Request, d detail) {
	ctx, changes := r.Context(), session.UndoRequest{Checkpoint: d.Start.Checkpoint}
	perform(w, d, func(s *session.Session) error {
		switch r.PathValue("view") {
		case "files":
			return s.Diff(ctx, changes, func(list patch.Listing) error {
				data, err := json.Marshal(list)
				s.Show(ui.Data, string(data))
				return err
			})
		case "diff":
			path, _ := base64.StdEncoding.DecodeString(r.FormValue("path")) // It need not be UTF-8.
			changes.Paths = []string{"./" + string(path)}
			return s.Diff(ctx, changes, nil)
		case "draft":
			return s.DiffDraft(ctx, d.Start.Draft)
		case "held":
			return s.Review(ctx, session.ReviewRequest{ID: r.FormValue("id")})
		}
		return errors.New("this run has no such view")
	})
}

func act(w http.ResponseWriter, r *http.Request, d detail) {
	ctx := context.WithoutCancel(r.Context()) // Closing the page must not cut it short.
	action, subject, save := r.PathValue("action"), r.FormValue("subject"), r.FormValue("save") != ""
	d.present = d.present || action == "stop"
	perform(w, d, func(s *session.Session) error {
		switch {
		case action == "stop":
			if _, err := broker.Send(broker.In(d.state), d.Start.Run, broker.Request{Stop: true}, broker.Timeout); err != nil {
				return fmt.Errorf("the run was not stopped: %w", err)
			}
			s.Say("asked the run to stop")
			return nil
		case action == "grant" || action == "refuse":
			if at := slices.IndexFunc(d.Waiting, func(q broker.Question) bool { return q.ID == subject }); at >= 0 {
				return s.Answer(d.Waiting[at], action == "grant", save)
			}
			return errors.New("that request no longer waits")
		case action == "allow" || action == "deny":
			return s.ChangeNet(action == "allow", []string{subject}, save, map[bool]string{false: d.Start.Run}[save])
		case (action == "restore" || action == "reject") && subject != "":
			return s.Review(ctx, session.ReviewRequest{ID: subject, Yes: action == "restore", Reject: action == "reject"})
		case action == "undo" && d.Start.Checkpoint != "" && d.Start.Draft == "":
			return s.Undo(ctx, session.UndoRequest{Checkpoint: d.Start.Checkpoint, Yes: true})
		case action == "apply" && d.HasDraft:
			return s.Apply(ctx, d.Start.Draft, false)
		case action == "discard" && d.HasDraft:
			return s.Discard(ctx, d.Start.Draft, true)
		}
		return errors.New("this run has no such action")
	})
}
