package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/gate"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session"
)

// Running is the output of `status --json` in a box.
type Running struct {
	Run      string      `json:"run"`
	Project  string      `json:"project"`
	Access   gate.Access `json:"access"`
	MayWrite bool        `json:"may_write"`
	Keys     []string    `json:"keys"`
	Network  policy.Net  `json:"network"`
	Brief    []string    `json:"brief"`
	Held     []string    `json:"held"` // the files of this run that wait for the user's review
}

// Inside answers a box's `status` or `explain`. It goes by the plan alone, so it tells nothing of the host's other files or variables.
func Inside(s *session.Session, run string, now session.Preview, call hostcall.Call) ([]byte, error) {
	b, subject := Box{s, now}, string(call.Subject)
	switch target, hostErr := parseHost(subject); {
	case call.Kind == hostcall.Status:
		return json.Marshal(running(s, run, now))
	case subject == "":
		return json.Marshal(b.contents())
	case filepath.IsAbs(subject):
		return json.Marshal(b.pathInside(filepath.Clean(subject)))
	case now.Plan.Env[subject] != plan.Var{}:
		return json.Marshal(Answer{"variable", subject, true, "set in the box", b.variableRule(subject), "only the user can", ""})
	case subject == strings.ToUpper(subject) && !strings.ContainsAny(subject, ".:"):
		return json.Marshal(Answer{"variable", subject, false, "not set in the box", "no rule passes it", "only the user can, for a later run", ""})
	case hostErr != nil:
		return nil, errors.New("that is no path, variable or host; start a path with ./, and write a host without the rest of its URL")
	default:
		a := b.answerHost(target)
		if a.Command = ""; strings.HasPrefix(a.Change, "net.allow") {
			a.Change = "run `boxenv request host " + subject + "`"
		} else if strings.HasPrefix(a.Change, "net.host_ports") {
			a.Change = fmt.Sprintf("run `boxenv request port %d`", target.Port)
		}
		return json.Marshal(a)
	}
}

func running(s *session.Session, run string, now session.Preview) Running {
	status := Running{
		Run: run, Project: s.Project.Root, Access: now.Access, MayWrite: now.Access != gate.ReadOnly,
		Keys: append([]string{}, now.Purpose.Keys...), Network: now.Plan.Net.Mode, Brief: s.Brief(now.Plan, now.Purpose),
		Held: []string{},
	}
	for _, item := range now.Held {
		status.Held = append(status.Held, s.Name(item.Path))
		status.Brief = append(status.Brief, "Held: "+s.Name(item.Path)+" was taken out of the project, because "+item.Reason+
			". Do not write it again; ask the user to run `boxenv review` on the host.")
	}
	return status
}

func (b Box) pathInside(path string) Answer {
	access, rule := b.Plan.Access(path)
	a := Answer{"path", path, access != plan.Absent && access != plan.Hidden, string(access), rule.String(), "only the user can, for a later run", ""}
	if later, _ := b.Plan.Writing().Access(path); access == plan.Absent {
		a.State, a.Change = "not the host's here", "run `boxenv request read "+shellescape.Quote(path)+"`"
	} else if b.Access == gate.ReadOnly && later == plan.Writable && hostfs.WithinAny(path, b.Writable()) {
		a.Reason, a.Change = "the gate is closed: "+b.Summary, "run `boxenv request write`"
	}
	return a
}
