package notice

import (
	"fmt"
	"path/filepath"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
)

// Launch is what the launch line tells of.
type Launch struct {
	Decision gate.Decision
	Plan     plan.Plan
	// Draft is the name of the run's draft, if it has one.
	Draft string
	// Keys is how many keys the run has, and PlainKeys names those that are not sealed.
	Keys      int
	PlainKeys []string
	// Weaknesses has a few words on each way in which git's filter falls short for a writable run.
	Weaknesses []string
}

// Launch prints the launch line, and then the gaps of the plan.
func (p Printer) Launch(l Launch) {
	if p.Policy.Missing {
		p.Say(MissingConfig)
	}

	parts := []string{p.describeAccess(l), describeKeys(l), "network " + p.networkName(l.Plan)}
	parts = append(parts, p.describeMachine(l)...)
	parts = append(parts, p.describeExtras(l.Plan)...)
	if l.Decision.Access == gate.Write {
		parts = append(parts, l.Decision.Notes...)
		for _, weakness := range l.Weaknesses {
			parts = append(parts, weakness+" (see `boxenv status`)")
		}
	}
	parts = append(parts, p.describeUnusedKeys(l.Plan)...)

	p.Say(strings.Join(parts, " · "))
	p.Gaps(l.Plan.Gaps)
}

func (p Printer) describeAccess(l Launch) string {
	access := string(l.Decision.Access)
	if l.Draft != "" {
		access += " " + l.Draft
	}
	return strings.TrimSpace(access + " (" + l.Decision.Why + ") " + p.Place())
}

func describeKeys(l Launch) string {
	keys := text.Count(l.Keys, "key")
	if sealed := len(l.Plan.Net.Seals); sealed > 0 {
		keys += fmt.Sprintf(" (%d sealed)", sealed)
	}
	return keys
}

// describeMachine says what the user trusts another machine with.
func (p Printer) describeMachine(l Launch) []string {
	machine := p.Policy.On
	if machine == "" {
		return nil
	}

	var parts []string
	if len(l.PlainKeys) > 0 {
		parts = append(parts, machine+" can read "+strings.Join(l.PlainKeys, ", "))
	}
	if p.isUnboxed() {
		parts = append(parts, "no box: "+machine+" is the only wall")
	}
	return parts
}

// describeExtras names what this box has, or lacks, that an ordinary one does not.
func (p Printer) describeExtras(box plan.Plan) []string {
	var parts []string
	for _, port := range box.Net.HostPorts {
		parts = append(parts, fmt.Sprint("your port ", port))
	}
	parts = append(parts, p.Policy.Once...)
	for _, share := range p.Policy.Share {
		parts = append(parts, share.Value+" shared")
	}
	if limits := box.Limits.Describe(); len(limits) > 0 {
		parts = append(parts, "at most "+strings.Join(limits, ", "))
	}
	if box.BilledKey != "" {
		parts = append(parts, box.BilledKey+" pays, not a subscription")
	}
	if len(box.Hidden) > 0 {
		parts = append(parts, joinFew(box.Hidden)+" hidden")
	}
	if p.Policy.SharedHome {
		parts = append(parts, "home shared")
	}
	return parts
}

// describeUnusedKeys names the API keys in the user's shell that the agent would use on the host, and does not get.
func (p Printer) describeUnusedKeys(box plan.Plan) []string {
	var parts []string
	for _, agent := range box.Agents {
		if !agent.Running || agent.OwnKey {
			continue
		}
		for _, name := range agent.Profile.BilledKeys {
			_, isPassed := box.Env[name]
			if !isPassed && p.Host.Env[name] != "" {
				parts = append(parts, "your shell's "+name+" stays outside")
			}
		}
	}
	return parts
}

// TooLarge names, once each, the ignored paths in a folder that a box can destroy and undo cannot bring back. prefix
// goes in front of the folder's paths.
func (p Printer) TooLarge(box plan.Plan, root, prefix string, leftOut []checkpoint.LeftOut) {
	var names []string
	for _, left := range leftOut {
		path := filepath.Join(root, left.Path)
		access, _ := box.Access(path)
		if access == plan.Writable && p.Project.FirstTime("too large "+path) {
			names = append(names, prefix+left.Path)
		}
	}
	if len(names) == 0 {
		return
	}

	p.Say(fmt.Sprintf(
		"undo cannot bring back %s: checkpoints hold %s and %d files of ignored data, and only what you can read",
		joinFew(names), text.Size(checkpoint.BudgetBytes), checkpoint.BudgetFiles))
	example := policy.Literal(names[0])
	p.Hint(policy.Command("checkpoint.include", example) + " covers it, and " +
		policy.Command("files.read", example) + " makes it read-only")
}

// Place says where the command runs. It is empty for an ordinary box.
func (p Printer) Place() string { return runlog.Place(p.Policy.On, p.wallName()) }

// wallName is empty for the usual wall.
func (p Printer) wallName() string {
	if p.Policy.GVisor {
		return policy.GVisor
	}
	return ""
}

// networkName is the network mode that really applies to the command.
func (p Printer) networkName(box plan.Plan) string {
	if p.isUnboxed() {
		return string(policy.NetOpen)
	}
	return string(box.Net.Mode)
}

// isUnboxed reports a run on a machine that makes no box around the command.
func (p Printer) isUnboxed() bool { return p.Policy.Machines[p.Policy.On].Unboxed }

// joinFew lists the first few names, for a sentence.
func joinFew(names []string) string { return strings.Join(ui.Few(names), ", ") }
