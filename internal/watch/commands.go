package watch

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"os/exec"
	"strings"
	"syscall"

	"boxenv/internal/broker"
)

const maxOutput = 1 << 20

// result is what one of boxenv's commands said.
type result struct {
	OK      bool   `json:"ok"`
	Output  string `json:"output"`
	Cut     bool   `json:"cut"`
	Message string `json:"message"`
}

// head keeps the start of what is written to it.
type head struct {
	text strings.Builder
	cut  bool
}

func (h *head) Write(data []byte) (int, error) {
	room := maxOutput - h.text.Len()
	h.text.Write(data[:min(room, len(data))])
	h.cut = h.cut || len(data) > room
	return len(data), nil
}

func (s *Server) command(ctx context.Context, d detail, args ...string) result {
	if !d.present {
		return result{Message: "The project is no longer at " + d.Start.Project + "."}
	}
	var stdout, stderr head
	cmd := exec.CommandContext(ctx, s.boxenv, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.Start.Root(), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // It must not ask on the terminal.
	err := cmd.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return result{Message: err.Error()}
	}
	return result{err == nil, stdout.text.String(), stdout.cut, strings.TrimSpace(strings.ReplaceAll("\n"+stderr.text.String(), "\nboxenv: ", "\n"))}
}

// view runs a command that changes nothing.
func (s *Server) view(w http.ResponseWriter, r *http.Request, d detail) {
	path, _ := base64.StdEncoding.DecodeString(r.FormValue("path")) // It need not be UTF-8.
	args := map[string][]string{
		"files": {"diff", "--json", "--checkpoint=" + d.Start.Checkpoint},
		"diff":  {"diff", "--checkpoint=" + d.Start.Checkpoint, "--", "./" + string(path)},
		"draft": {"draft", "diff", "--", d.Start.Draft},
		"held":  {"review", "--id=" + r.FormValue("id")},
	}[r.PathValue("view")]
	if args == nil {
		http.NotFound(w, r)
		return
	}
	reply(w, s.command(r.Context(), d, args...))
}

func (s *Server) act(w http.ResponseWriter, r *http.Request, d detail) {
	subject := r.FormValue("subject")
	var args []string
	switch action := r.PathValue("action"); {
	case action == "stop":
		answer, err := broker.Send(broker.In(d.state), d.Start.Run, broker.Request{Stop: true})
		if err != nil {
			answer.Problem = err.Error()
		}
		if answer.Problem != "" {
			reply(w, result{Message: "The run was not stopped: " + answer.Problem})
		} else {
			reply(w, result{OK: true, Message: "asked the run to stop"})
		}
		return
	case action == "allow" || action == "deny":
		if args = []string{"net", action, "--run=" + d.Start.Run, "--", subject}; r.FormValue("save") != "" {
			args[2] = "--save"
		}
	case action == "restore" && subject != "":
		args = []string{"review", "--yes", "--id=" + subject}
	case action == "reject" && subject != "":
		args = []string{"review", "--reject", "--id=" + subject}
	case action == "undo" && d.Start.Checkpoint != "" && d.Start.Draft == "":
		args = []string{"undo", "--yes", "--checkpoint=" + d.Start.Checkpoint}
	case (action == "apply" || action == "discard") && d.HasDraft:
		args = []string{"draft", action, "--yes", "--", d.Start.Draft}
	default:
		http.Error(w, "This run has no such action.", http.StatusNotFound)
		return
	}
	// Closing the page must not cut it short.
	reply(w, s.command(context.WithoutCancel(r.Context()), d, args...))
}
