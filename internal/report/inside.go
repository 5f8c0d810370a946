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
	// Held lists the files of this run that wait for the user's review.
	Held []string `json:"held"`
}

// onlyLater is the advice to a box on what cannot change while it runs.
const onlyLater = "only the user can, for a later run"

// Inside answers a box's `status` or `explain`, in JSON. It goes by the plan alone, so it tells the box nothing of the
// host's other files or variables.
func Inside(s *session.Session, run string, now session.Preview, call hostcall.Call) ([]byte, error) {
	if call.Kind == hostcall.Status {
		return json.Marshal(running(s, run, now))
	}
	b := Box{s, now}
	if len(call.Subject) == 0 {
		return json.Marshal(b.contents())
	}
	answer, err := b.answerInside(string(call.Subject))
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func running(s *session.Session, run string, now session.Preview) Running {
	status := Running{
		Run:      run,
		Project:  s.Project.Root,
		Access:   now.Access,
		MayWrite: now.Access != gate.ReadOnly,
		Keys:     append([]string{}, now.Purpose.Keys...),
		Network:  now.Plan.Net.Mode,
		Brief:    s.Brief(now.Plan, now.Purpose),
		Held:     []string{},
	}
	for _, item := range now.Held {
		name := s.Name(item.Path)
		status.Held = append(status.Held, name)
		status.Brief = append(status.Brief, "Held: "+name+" was taken out of the project, because "+item.Reason+
			". Do not write it again; ask the user to run `boxenv review` on the host.")
	}
	return status
}

func (b Box) answerInside(subject string) (Answer, error) {
	if filepath.IsAbs(subject) {
		return b.pathInside(filepath.Clean(subject)), nil
	}
	_, isSet := b.Plan.Env[subject]
	if isSet || (subject == strings.ToUpper(subject) && !strings.ContainsAny(subject, ".:")) {
		return b.variableInside(subject, isSet), nil
	}
	target, err := parseHost(subject)
	if err != nil {
		return Answer{}, errors.New("that is no path, variable or host; " +
			"start a path with ./, and write a host without the rest of its URL")
	}

	// A box cannot change a setting, but it can make a request.
	a := b.answerHost(target)
	a.Command = ""
	switch a.offered {
	case allowSetting:
		a.Change = "run `boxenv request host " + subject + "`"
	case hostPortsSetting:
		a.Change = fmt.Sprintf("run `boxenv request port %d`", target.Port)
	}
	return a, nil
}

func (b Box) variableInside(name string, isSet bool) Answer {
	a := Answer{Kind: variableKind, Subject: name, Yes: isSet}
	if isSet {
		a.State = "set in the box"
		a.Reason = b.variableRule(name)
		a.Change = "only the user can"
	} else {
		a.State = "not set in the box"
		a.Reason = "no rule passes it"
		a.Change = onlyLater
	}
	return a
}

func (b Box) pathInside(path string) Answer {
	access, rule := b.Plan.Access(path)
	a := describePath(path, access, rule)
	afterGrant, _ := b.Plan.Writing().Access(path)
	switch {
	case access == plan.Absent:
		a.State = "not the host's here"
		a.Change = "run `boxenv request read " + shellescape.Quote(path) + "`"
	case b.Access == gate.ReadOnly && afterGrant == plan.Writable && hostfs.WithinAny(path, b.Writable()):
		a.Reason = "the gate is closed: " + b.Summary
		a.Change = "run `boxenv request write`"
	default:
		a.Change = onlyLater
	}
	return a
}
