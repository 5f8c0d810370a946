package plan

import (
	"maps"
	"slices"

	"boxenv/internal/agent"
	"boxenv/internal/base/hostfs"
)

// agentView is the builder as the agent package sees it; agent.Box describes the methods. Those in this file only
// answer questions and add gaps. The one that can add a mount is Propose, in agent_proposals.go.
type agentView struct {
	b *builder
	// agent is the name of the agent that is asking.
	agent string
}

func (v agentView) Expand(base string, patterns ...string) []string {
	return v.b.expand(base, patterns...)
}

func (v agentView) Place(pattern string) string { return v.b.place(pattern) }

func (v agentView) PathRule(path string) string { return v.b.PathRule(path) }

func (v agentView) TooWide(path string) bool { return v.b.TooWide(path) }

func (v agentView) InWritableTree(path string) bool { return hostfs.WithinAny(path, v.b.writable) }

func (v agentView) Copyable(path string) string { return v.b.copyableFile(path) }

func (v agentView) Visible(path string) bool { return v.b.visible(path) }

func (v agentView) IsTrusted(files []hostfs.Resolved) bool {
	return !slices.ContainsFunc(files, func(file hostfs.Resolved) bool { return file.Touches(v.b.untrusted) })
}

func (v agentView) Inspect(need agent.Need, path string) (agent.File, bool) {
	file, ok := v.find(need, path)
	if !ok {
		return agent.File{}, false
	}
	return agent.File{Resolved: file.target, InBox: v.isInBox(file), IsSecret: v.isSecret(file)}, true
}

func (v agentView) Variable(name string) (agent.Variable, bool) {
	variable, ok := v.b.plan.Env[name]
	hosts, isSealed := v.b.plan.Net.Seals[variable.Key]
	return agent.Variable{Value: v.b.value(name), IsKey: variable.Key != "", IsSealed: isSealed, SealedFor: hosts}, ok
}

func (v agentView) VariableNames() []string { return slices.Collect(maps.Keys(v.b.plan.Env)) }

// Advise never advises a grant of a path that a box could have chosen.
func (v agentView) Advise(need agent.Need, path string) string {
	if !v.IsTrusted(need.Chain) {
		return unadvised
	}
	return v.b.readFix(v.hostPath(path))
}

func (v agentView) Say(finding agent.Finding) {
	v.b.addGap(Gap{Fact: finding.Fact, Fix: finding.Fix, Repeat: finding.Repeat, Agent: v.agent})
}
