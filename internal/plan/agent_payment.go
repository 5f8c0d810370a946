package plan

import (
	"fmt"
	"slices"

	"boxenv/internal/agent"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// This file decides which variables and hosts an agent gets for its provider, and whether it gets the user's login.

// chooseKey finds the project's key for the agent. With one, the box gets no login, and nor does another machine.
func (a *agentPlanner) chooseKey() {
	b := a.b
	isKey := func(name string) bool { return slices.Contains(b.run.Keys, name) }
	if at := slices.IndexFunc(a.Profile.BilledKeys, isKey); at >= 0 {
		a.billedKey = a.Profile.BilledKeys[at]
	}

	if a.billedKey != "" && a.Profile.KeyVar != "" {
		b.setToKey(a.Profile.KeyVar, a.billedKey, a.rule)
	}
	if a.Running {
		b.plan.BilledKey = a.billedKey
	}
	a.OwnKey = a.billedKey != "" || slices.ContainsFunc(a.Profile.OtherKeys, isKey) || b.Project.IsForMachine()
}

// passEnvFile gives the box the plain variables of the agent's own env file, and returns the names that it still
// lacks. As on the host, the file outranks the shell, but it replaces nothing that a rule has set.
func (a *agentPlanner) passEnvFile() (withheld []string) {
	b := a.b
	file := a.setup.ReadEnvFile()
	for name, value := range file.Plain {
		isFree := !b.isSet(name) || b.plan.Env[name].FromHost
		if isFree && !isNeverPassed(name) && plain.Is(name, value) {
			b.set(name, value, ByAgentEnvFile.For(file.Name))
		}
	}

	for _, name := range file.Secret {
		if !b.isSet(name) && !isNeverPassed(name) {
			withheld = append(withheld, name)
		}
	}
	a.setup.SayWithheld(file, withheld)
	return withheld
}

// applyPayment gives the agent what its provider needs, as far as its profile allows.
func (a *agentPlanner) applyPayment(payment agent.Payment) {
	b := a.b
	allowed := providerVariables(a.Profile)
	for _, name := range payment.Pass {
		if text.Matches(allowed, name) {
			b.pass(a.rule, name)
		}
	}
	for _, provider := range a.Profile.Providers {
		if slices.Contains(payment.StandIns, provider.StandIn) {
			b.set(provider.StandIn, agent.NoKey, a.rule)
		}
	}
	a.allowProviderHosts(payment.Hosts)

	if payment.WithholdLogin {
		a.OwnKey = true
		if b.Policy.SharedHome {
			a.hideSharedLogin()
		}
	}
	if payment.OtherProvider && a.Running {
		b.plan.BilledKey = b.plan.Env[payment.Payer].Key
	}
	if refusal := payment.Refusal; refusal != nil {
		b.fail(ui.WithHint(fmt.Errorf("not running, because %s", refusal.Fact), refusal.Fix))
	}
}

// providerVariables returns the patterns for the variables that any of an agent's providers may get.
func providerVariables(profile policy.Agent) []string {
	var patterns []string
	for _, provider := range profile.Providers {
		patterns = append(patterns, provider.Env...)
		patterns = append(patterns, provider.FileEnv...)
	}
	return patterns
}

// allowProviderHosts adds hosts to the allowlist, if the agent is the command. It takes only names, which open no
// private address.
func (a *agentPlanner) allowProviderHosts(hosts []string) {
	net := &a.b.plan.Net
	if !a.Running || !net.Mode.Filtered() {
		return
	}
	for _, host := range hosts {
		rule, err := netrule.Parse(host, a.Profile.Name+"'s provider")
		if err == nil && rule.Domain() != "" {
			net.Allow = append(net.Allow, rule)
		}
	}
}
