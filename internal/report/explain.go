// Package report works out what `status` and `explain` say, from a preview of a run.
package report

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/network"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/session/tempdir"
	"boxenv/keys"
)

// Box is the box that a run would get now.
type Box struct {
	*session.Session
	session.Preview
}

// Item is one thing in a box. It never holds a variable's value.
type Item struct {
	Name string `json:"name"`
	Rule string `json:"rule"`
}

// Confined is a program that runs in an inner box.
type Confined struct {
	Item

	Commands []string `json:"commands,omitempty"` // if it is not so for all
	Has      string   `json:"has"`
}

// Explanation is the output of `explain --json`.
type Explanation struct {
	Project   string                 `json:"project"`
	Gate      string                 `json:"gate"`
	Paths     map[plan.Access][]Item `json:"paths"`
	Variables []Item                 `json:"variables"`
	Network   policy.Net             `json:"network"`
	Reachable []Item                 `json:"reachable"`
	Denied    []Item                 `json:"denied"`
	Programs  []Confined             `json:"programs"`
	Limits    policy.Limits          `json:"limits"`
	Bwrap     []string               `json:"bwrap"`
}

// Explanation lists all that the box would hold.
func (b Box) Explanation() (Explanation, error) {
	wall, err := b.Wall()
	if err != nil {
		return Explanation{}, err
	}
	command, mounts, err := wall.Describe(b.Plan)
	b.Plan.Mounts = mounts
	e := b.contents()
	e.Bwrap = command
	return e, err
}

func (b Box) contents() Explanation {
	e := Explanation{
		Project: b.Project.Root, Gate: b.Summary, Network: b.Plan.Net.Mode, Limits: b.Policy.Limits,
		Paths: map[plan.Access][]Item{}, Reachable: []Item{}, Denied: []Item{}, Programs: []Confined{},
	}
	for _, mount := range slices.Concat(b.Plan.Mounts, b.Plan.InFilter) {
		if mount.Kind != plan.Link {
			e.Paths[mount.Access()] = append(e.Paths[mount.Access()], Item{mount.Path, mount.Rule.String()})
		}
	}
	for _, dir := range b.Plan.Filtered {
		e.Paths[plan.Writable] = append(e.Paths[plan.Writable], Item{dir, plan.ByGitFilter.Rule().String()})
	}
	for _, name := range slices.Sorted(maps.Keys(b.Plan.Env)) {
		e.Variables = append(e.Variables, Item{name, b.variableRule(name)})
	}
	for _, rule := range b.Plan.Net.Allow {
		e.Reachable = append(e.Reachable, Item{rule.String(), rule.Origin})
	}
	for _, port := range b.Plan.Net.HostPorts {
		e.Reachable = append(e.Reachable, Item{fmt.Sprint("localhost:", port), "net.host_ports"})
	}
	for _, one := range b.Plan.Inners {
		e.Programs = append(e.Programs, Confined{Item{one.Name, one.Rule}, one.Commands, one.Describe()})
	}
	for _, rule := range b.Plan.Net.Deny {
		e.Denied = append(e.Denied, Item{rule.String(), rule.Origin})
	}
	return e
}

func (b Box) variableRule(name string) string {
	variable := b.Plan.Env[name]
	if hosts := b.Purpose.Sealed[variable.Key]; len(hosts) > 0 {
		return variable.Rule.String() + ", as a placeholder; only " + strings.Join(hosts, ", ") + " gets the value"
	}
	return variable.Rule.String()
}

// Answer is the output of `explain --json` with an argument.
type Answer struct {
	Kind    string `json:"kind"` // path, variable or host
	Subject string `json:"subject"`
	Yes     bool   `json:"yes"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Change  string `json:"change"`            // a line of config, or a sentence if no line would do
	Command string `json:"command,omitempty"` // that changes the config so
}

func (a *Answer) offer(setting, value string) {
	a.Change, a.Command = policy.Line(setting, value), strings.Trim(policy.Command(setting, value), "`")
}

func (a *Answer) offerRemoval(from, origin, setting, value string) {
	a.Change, a.Command = "take it out of "+from, strings.Trim(policy.Removal(origin, setting, value), "`")
}

// Answer says whether the box has a path, a variable or a host.
func (b Box) Answer(subject string) (a Answer, _ error) {
	path := subject
	if rest, ok := strings.CutPrefix(subject+"/", "~/"); ok {
		path = filepath.Join(b.Project.Dirs.Home, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(b.Host.Dir, path)
	}
	_, onHost := b.Host.Env[subject]
	_, inBox := b.Plan.Env[subject]
	target, hostErr := parseHost(subject)
	switch {
	case subject == "":
		return a, errors.New("name a path, a variable or a host")
	case b.Host.Tree.Exists(path), strings.ContainsAny(subject[:1], "/.~"), strings.Contains(subject, "/") && !strings.Contains(subject, "://"):
		a = b.answerPath(b.Host.Tree.Canonical(path))
		_, err := b.Boundary().Follow(path)
		if escape, ok := errors.AsType[*boundary.EscapeError](err); ok {
			a.Change, a.Command = escape.Error()+"; if you made it, ask about that path itself", ""
		}
	case onHost || inBox || subject == strings.ToUpper(subject) && !errors.Is(keys.CheckName(subject), keys.ErrBadName):
		a = b.answerVariable(subject)
	case hostErr != nil:
		return a, ui.WithHint(errors.New("that is no path, variable or host"),
			"start a path with ./, and write a host without the rest of its URL")
	default:
		a = b.answerHost(target)
	}
	return a, nil
}

func parseHost(text string) (netrule.Target, error) {
	if target, err := netrule.ParseTarget(text); err == nil {
		return target, nil
	}
	return netrule.ParseTarget(net.JoinHostPort(strings.Trim(text, "[]"), "443"))
}

// with plans again with one more entry in a list, so that a line is offered only if it works.
func (b Box) with(list func(*policy.Policy) *[]policy.Rule, value string) (plan.Plan, error) {
	setting := b.Inputs
	rules := list(&setting.Policy)
	*rules = append(slices.Clip(*rules), policy.Rule{Value: value, Origin: "the config"})
	return plan.Build(setting, b.Purpose)
}

func (b Box) answerPath(path string) Answer {
	access, rule := b.Plan.Access(path)
	a := Answer{Kind: "path", Subject: path, Yes: access != plan.Absent && access != plan.Hidden, State: string(access), Reason: rule.String()}
	value := b.PathRule(path)
	setting, list := "files.read", func(p *policy.Policy) *[]policy.Rule { return &p.Read }
	switch kept := tempdir.Find(b.Inputs, path); {
	case access == plan.Absent && kept != "" && !b.Host.Tree.Exists(path):
		a.State, a.Reason, a.Change = "not in a new box", "each run has its own /tmp, and a run's copy is at "+kept, "copy it into the project"
		return a
	case access == plan.Readable && !b.Purpose.Writable && hostfs.WithinAny(path, b.Writable()):
		a.offer("gate.on_dirty", "write")
		a.Reason, a.Change = "the gate is closed: "+b.Summary, "commit and push, or "+a.Change
		return a
	case access == plan.Readable && slices.Contains(b.Purpose.DirenvFiles, path) && !slices.Contains(b.Scope.Approved, path):
		a.offer("guard.allow", value)
		return a
	case access == plan.Readable || access == plan.Layered:
		b.Purpose.Writable = true
		setting, list = "files.write", func(p *policy.Policy) *[]policy.Rule { return &p.Write }
	case access == plan.Hidden && rule.Kind == plan.ByHide:
		a.offerRemoval(rule.String(), rule.Subject, "files.hide", value)
		return a
	case access == plan.Hidden && hostfs.Within(path, b.Project.Root):
		setting, list = "files.show", func(p *policy.Policy) *[]policy.Rule { return &p.Show }
	case access == plan.Absent:
		a.State = "not in the box"
	}
	other, err := b.with(list, value)
	switch after, _ := other.Access(path); {
	case err != nil:
		a.Change = "nothing would: " + err.Error()
	case after == access:
		a.Change = "no setting would"
	default:
		a.offer(setting, value)
	}
	return a
}

func (b Box) answerVariable(name string) Answer {
	a := Answer{Kind: "variable", Subject: name, State: "not set in the box", Reason: "no rule passes it"}
	variable, inBox := b.Plan.Env[name]
	_, onHost := b.Host.Env[name]
	_, err := b.with(func(p *policy.Policy) *[]policy.Rule { return &p.Pass }, name)
	if a.Yes = inBox; inBox {
		a.State, a.Reason = "set in the box", b.variableRule(name)
	}
	switch {
	case err != nil || variable.Proxy:
		a.Change = "no setting would"
	case variable.Key != "":
		a.Change = "run `boxenv keys rm " + variable.Key + "`"
	case inBox || !onHost:
		a.Change, a.Command = policy.Line(policy.SetVariable+name, "…"), strings.Trim(policy.Command(policy.SetVariable+name, "VALUE"), "`")
	default:
		a.offer("env.pass", name)
		a.Change += ", or for a secret, run `boxenv keys set " + name + "`"
	}
	return a
}

func (b Box) answerHost(target netrule.Target) Answer {
	rules := b.Plan.Net.Rules
	if target.Name == "localhost" {
		target = netrule.Target{Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1}), Port: target.Port}
	}
	if rules.Mode.Filtered() && rules.StaysInBox(target, network.LoopbackNames()[target.Name]) {
		a := Answer{Kind: "host", Subject: target.String(), Yes: true, State: "the box's own loopback", Reason: "/etc/hosts names it so"}
		a.offer("net.deny", target.Host())
		return a
	}
	verdict := rules.Judge(target)
	a := Answer{Kind: "host", Subject: target.String(), State: "reachable"}
	if verdict.Allowed && target.Name == "" {
		own, _ := proxy.OwnNetworks() // A run reports why it cannot list them.
		if byAddress := rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), own); !byAddress.Allowed {
			verdict = byAddress
		}
	} else if verdict.Allowed && rules.Mode.Filtered() {
		a.State += ", if its address is public or allowed"
	}
	if a.Yes, a.Reason = verdict.Allowed, verdict.Reason; !a.Yes {
		a.State = "not reachable"
	}
	switch {
	case target.Addr.IsLoopback() && slices.Contains(b.Plan.Net.HostPorts, target.Port):
		a.Yes, a.State, a.Reason = true, "reachable", "net.host_ports"
		a.offerRemoval("net.host_ports", "", "net.host_ports", fmt.Sprint(target.Port))
	case !rules.Mode.Filtered():
		a.offer("net.mode", "allowlist")
	case a.Yes && target.Addr.IsLoopback():
		a.Yes, a.State, a.Reason = false, "not reachable", "a connection to it stays on the box's own loopback"
		a.offer("net.host_ports", fmt.Sprint(target.Port))
	case a.Yes:
		a.offer("net.deny", target.Host())
	case verdict.Fix == "":
		a.Change = "take it out of net.deny"
		if at := slices.IndexFunc(rules.Deny, func(r netrule.Rule) bool { return r.Matches(target) }); at >= 0 {
			a.offerRemoval("net.deny", rules.Deny[at].Origin, "net.deny", rules.Deny[at].String())
		}
	case target.Addr.IsLoopback():
		a.offer("net.host_ports", fmt.Sprint(target.Port))
	default:
		a.offer("net.allow", verdict.Fix)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Profiles.Agents)) {
		own, _ := b.Policy.Profiles.Network.Rules("", b.Policy.Profiles.Agents[name].Hosts...)
		if verdict.Unknown && slices.Contains(b.Policy.Agents, name) &&
			slices.ContainsFunc(own, func(r netrule.Rule) bool { return r.Matches(target) }) {
			a.Reason += "; " + name + " does reach it, as its provider"
		}
	}
	return a
}
