package report

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/keys"
)

// These are the kinds of thing that `explain` answers for.
const (
	pathKind     = "path"
	variableKind = "variable"
	hostKind     = "host"
)

// Answer is the output of `explain --json` with an argument.
type Answer struct {
	// Kind is path, variable or host.
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Yes     bool   `json:"yes"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	// Change is a line of config that would change the answer, or a sentence if no line would.
	Change string `json:"change"`
	// Command is what to run for that change.
	Command string `json:"command,omitempty"`

	// offered is the name of the setting in that line, if Change is one.
	offered string
}

// offer proposes giving a setting a value.
func (a *Answer) offer(setting, value string) {
	a.offered = setting
	a.Change = policy.Line(setting, value)
	a.Command = strings.Trim(policy.Command(setting, value), "`")
}

// offerRemoval proposes taking a value out of a setting in the config scope. The user knows that place as from.
func (a *Answer) offerRemoval(from string, scope policy.Scope, setting, value string) {
	a.Change = "take it out of " + from
	a.Command = strings.Trim(policy.Removal(scope, setting, value), "`")
}

// Answer says whether the box has a path, a variable or a host, whichever subject is.
func (b Box) Answer(subject string) (Answer, error) {
	if subject == "" {
		return Answer{}, errors.New("name a path, a variable or a host")
	}
	path := b.absolute(subject)
	if b.Host.Tree.Exists(path) || ReadsAsPath(subject) {
		return b.answerTypedPath(path), nil
	}
	if b.isVariable(subject) {
		return b.answerVariable(subject), nil
	}
	target, err := parseHost(subject)
	if err != nil {
		return Answer{}, ui.WithHint(errors.New("that is no path, variable or host"),
			"start a path with ./, and write a host without the rest of its URL")
	}
	return b.answerHost(target), nil
}

// ReadsAsPath tells a path that need not exist from the name of a variable or a host.
func ReadsAsPath(subject string) bool {
	if strings.IndexAny(subject, "/.~") == 0 {
		return true
	}
	return strings.Contains(subject, "/") && !strings.Contains(subject, "://")
}

func (b Box) absolute(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(b.Project.Dirs.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.Host.Dir, path)
}

// isVariable reports a name that is set on the host or in the box, or that is written as variables are.
func (b Box) isVariable(name string) bool {
	_, onHost := b.Host.Env[name]
	_, inBox := b.Plan.Env[name]
	if onHost || inBox {
		return true
	}
	return name == strings.ToUpper(name) && !errors.Is(keys.CheckName(name), keys.ErrBadName)
}

// policyList picks one of a policy's lists.
type policyList func(*policy.Policy) *[]policy.Rule

// planWith plans again with one more entry in a list, so that a line is offered only if it works.
func (b Box) planWith(list policyList, value string) (plan.Plan, error) {
	inputs := b.Inputs
	rules := list(&inputs.Policy)
	// Clipping keeps the session's own list from being written to.
	*rules = append(slices.Clip(*rules), policy.Rule{Value: value, Origin: "the config"})
	return plan.Build(inputs, b.Purpose)
}

func passList(p *policy.Policy) *[]policy.Rule { return &p.Pass }

func (b Box) answerVariable(name string) Answer {
	a := Answer{Kind: variableKind, Subject: name, State: "not set in the box", Reason: "no rule passes it"}
	variable, inBox := b.Plan.Env[name]
	if inBox {
		a.Yes = true
		a.State = "set in the box"
		a.Reason = b.variableRule(name)
	}

	_, onHost := b.Host.Env[name]
	_, err := b.planWith(passList, name)
	switch {
	case err != nil || variable.Proxy:
		a.Change = "no setting would"
	case variable.Key != "":
		a.Change = "run `boxenv keys rm " + variable.Key + "`"
	case inBox || !onHost:
		a.Change = policy.Line(policy.SetVariable+name, "…")
		a.Command = strings.Trim(policy.Command(policy.SetVariable+name, "VALUE"), "`")
	default:
		a.offer("env.pass", name)
		a.Change += ", or for a secret, run `boxenv keys set " + name + "`"
	}
	return a
}
