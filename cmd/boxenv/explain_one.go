package main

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
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/keys"
)

// answer is the output of `explain --json` with an argument.
type answer struct {
	Kind    string `json:"kind"` // path, variable or host
	Subject string `json:"subject"`
	Yes     bool   `json:"yes"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Change  string `json:"change"` // a line of config, or a sentence if no line would do
}

func (b *box) answer(request plan.Run, subject string, asJSON bool) error {
	var a answer
	path := subject
	if rest, ok := strings.CutPrefix(subject+"/", "~/"); ok {
		path = filepath.Join(b.Project.Dirs.Home, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(b.Host.Dir, path)
	}
	_, onHost := b.Host.Env[subject]
	_, inBox := b.plan.Env[subject]
	target, hostErr := parseHost(subject)
	switch {
	case subject == "":
		return errors.New("name a path, a variable or a host")
	case b.Host.Tree.Exists(path), strings.ContainsAny(subject[:1], "/.~"), strings.Contains(subject, "/") && !strings.Contains(subject, "://"):
		a = b.answerPath(request, b.Host.Tree.Canonical(path))
	case onHost || inBox || subject == strings.ToUpper(subject) && !errors.Is(keys.CheckName(subject), keys.ErrBadName):
		a = b.answerVariable(request, subject)
	case hostErr != nil:
		return withHint(errors.New("that is no path, variable or host"), "start a path with ./, and write a host without the rest of its URL")
	default:
		a = b.answerHost(target)
	}
	if asJSON {
		if err := printJSON(a); err != nil {
			return err
		}
	} else {
		out(map[bool]string{true: "yes", false: "no"}[a.Yes] + ": " + a.Subject + " is " + a.State)
		out("why: " + a.Reason)
		out("to change it: " + a.Change)
	}
	if !a.Yes {
		return exitError(1)
	}
	return nil
}

func parseHost(text string) (netrule.Target, error) {
	if target, err := netrule.ParseTarget(text); err == nil {
		return target, nil
	}
	return netrule.ParseTarget(net.JoinHostPort(strings.Trim(text, "[]"), "443"))
}

// with plans again with one more entry in a list, so that a line is offered only if it works.
func (b *box) with(request plan.Run, list func(*policy.Policy) *[]policy.Rule, value string) (plan.Plan, error) {
	setting := b.Setting
	rules := list(&setting.Policy)
	*rules = append(slices.Clip(*rules), policy.Rule{Value: value, Origin: "the config"})
	return plan.Build(setting, request)
}

func (b *box) answerPath(request plan.Run, path string) answer {
	access, rule := b.plan.Access(path)
	a := answer{Kind: "path", Subject: path, Yes: access != plan.Absent && access != plan.Hidden, State: string(access), Reason: rule}
	value := b.PathRule(path)
	setting, list := "files.read", func(p *policy.Policy) *[]policy.Rule { return &p.Read }
	switch {
	case access == plan.Readable && !request.Writable && hostfs.WithinAny(path, b.Writable()):
		a.Reason, a.Change = "the gate is closed: "+b.verdict.Summary, `commit and push, or gate.on_dirty = "write"`
		return a
	case access == plan.Readable && slices.Contains(request.Shell, path) && !slices.Contains(b.scope(b.facts).Approved, path):
		a.Change = policy.Line("guard.allow", value)
		return a
	case access == plan.Readable || access == plan.Layered:
		request.Writable = true
		setting, list = "files.write", func(p *policy.Policy) *[]policy.Rule { return &p.Write }
	case access == plan.Hidden && strings.HasPrefix(rule, "files.hide"):
		a.Change = "take it out of " + rule
		return a
	case access == plan.Hidden && hostfs.Within(path, b.Project.Root):
		setting, list = "files.show", func(p *policy.Policy) *[]policy.Rule { return &p.Show }
	case access == plan.Absent:
		a.State = "not in the box"
	}
	other, err := b.with(request, list, value)
	switch after, _ := other.Access(path); {
	case err != nil:
		a.Change = "nothing would: " + err.Error()
	case after == access:
		a.Change = "no setting would"
	default:
		a.Change = policy.Line(setting, value)
	}
	return a
}

func (b *box) answerVariable(request plan.Run, name string) answer {
	a := answer{Kind: "variable", Subject: name, State: "not set in the box", Reason: "no rule passes it"}
	variable, inBox := b.plan.Env[name]
	_, onHost := b.Host.Env[name]
	_, err := b.with(request, func(p *policy.Policy) *[]policy.Rule { return &p.Pass }, name)
	if a.Yes = inBox; inBox {
		a.State, a.Reason = "set in the box", b.variableRule(name)
	}
	switch {
	case err != nil || variable.Proxy:
		a.Change = "no setting would"
	case variable.Key != "":
		a.Change = "run `boxenv keys rm " + variable.Key + "`"
	case inBox || !onHost:
		a.Change = "env.set." + name + ` = "…"`
	default:
		a.Change = policy.Line("env.pass", name) + ", or for a secret, run `boxenv keys set " + name + "`"
	}
	return a
}

func (b *box) answerHost(target netrule.Target) answer {
	rules := b.plan.Net.Rules
	if target.Name == "localhost" {
		target = netrule.Target{Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1}), Port: target.Port}
	}
	verdict := rules.Judge(target)
	a := answer{Kind: "host", Subject: target.String(), State: "reachable"}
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
	case target.Addr.IsLoopback() && slices.Contains(b.plan.Net.HostPorts, target.Port):
		a.Yes, a.State, a.Reason, a.Change = true, "reachable", "net.host_ports", "take it out of net.host_ports"
	case !rules.Mode.Filtered():
		a.Change = `net.mode = "allowlist"`
	case a.Yes:
		a.Change = policy.Line("net.deny", target.Host())
	case verdict.Fix == "":
		a.Change = "take it out of net.deny"
	case target.Addr.IsLoopback():
		a.Change = fmt.Sprintf("net.host_ports = [%d]", target.Port)
	default:
		a.Change = policy.Line("net.allow", verdict.Fix)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Profiles.Agents)) {
		own, _ := b.Policy.Profiles.Network.Rules("", b.Policy.Profiles.Agents[name].Hosts...)
		if verdict.Unknown && slices.Contains(b.Policy.Agents, name) && slices.ContainsFunc(own, func(r netrule.Rule) bool { return r.Matches(target) }) {
			a.Reason += "; " + name + " does reach it, as its provider"
		}
	}
	return a
}
