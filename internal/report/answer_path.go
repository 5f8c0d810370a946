package report

import (
	"errors"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session/tempdir"
)

func readList(p *policy.Policy) *[]policy.Rule  { return &p.Read }
func writeList(p *policy.Policy) *[]policy.Rule { return &p.Write }
func showList(p *policy.Policy) *[]policy.Rule  { return &p.Show }

// answerTypedPath answers for where a path leads. It advises no grant if a box could have made it lead there.
func (b Box) answerTypedPath(path string) Answer {
	a := b.answerPath(b.Host.Tree.Canonical(path))
	_, err := b.Boundary().Follow(path)
	if escape, ok := errors.AsType[*boundary.EscapeError](err); ok {
		a.Change = escape.Error() + "; if you made it, ask about that path itself"
		a.Command = ""
	}
	return a
}

// describePath returns what a plan says of a path, without any advice.
func describePath(path string, access plan.Access, rule plan.Rule) Answer {
	return Answer{
		Kind:    pathKind,
		Subject: path,
		Yes:     access != plan.Absent && access != plan.Hidden,
		State:   string(access),
		Reason:  rule.String(),
	}
}

// answerPath takes a canonical path.
func (b Box) answerPath(path string) Answer {
	access, rule := b.Plan.Access(path)
	a := describePath(path, access, rule)
	switch access {
	case plan.Absent:
		b.adviseOnAbsent(&a)
	case plan.Readable:
		b.adviseOnReadable(&a)
	case plan.Layered:
		b.offerWrite(&a)
	case plan.Hidden:
		b.adviseOnHidden(&a, rule)
	case plan.Writable, plan.Private:
		b.offerIfItWorks(&a, "files.read", readList)
	}
	return a
}

func (b Box) adviseOnAbsent(a *Answer) {
	kept := tempdir.Find(b.Inputs, a.Subject)
	if kept != "" && !b.Host.Tree.Exists(a.Subject) {
		a.State = "not in a new box"
		a.Reason = "each run has its own /tmp, and a run's copy is at " + kept
		a.Change = "copy it into the project"
		return
	}
	a.State = "not in the box"
	b.offerIfItWorks(a, "files.read", readList)
}

func (b Box) adviseOnReadable(a *Answer) {
	path := a.Subject
	switch {
	case !b.Purpose.Writable && hostfs.WithinAny(path, b.Writable()):
		a.Reason = "the gate is closed: " + b.Summary
		a.offer("gate.on_dirty", "write")
		a.Change = "commit and push, or " + a.Change
	case slices.Contains(b.Purpose.DirenvFiles, path) && !slices.Contains(b.Scope.Approved, path):
		a.offer("guard.allow", b.PathRule(path))
	default:
		b.offerWrite(a)
	}
}

func (b Box) adviseOnHidden(a *Answer, rule plan.Rule) {
	switch {
	case rule.Kind == plan.ByHide:
		a.offerRemoval(rule.String(), rule.Scope, "files.hide", b.PathRule(a.Subject))
	case hostfs.Within(a.Subject, b.Project.Root):
		b.offerIfItWorks(a, "files.show", showList)
	default:
		b.offerIfItWorks(a, "files.read", readList)
	}
}

// offerWrite tries files.write on a run that the gate lets write.
func (b Box) offerWrite(a *Answer) {
	b.Purpose.Writable = true
	b.offerIfItWorks(a, "files.write", writeList)
}

// offerIfItWorks offers to add the answer's path to a setting, if a plan with that would treat the path differently.
func (b Box) offerIfItWorks(a *Answer, setting string, list policyList) {
	value := b.PathRule(a.Subject)
	changed, err := b.planWith(list, value)
	if err != nil {
		a.Change = "nothing would: " + err.Error()
		return
	}
	before, _ := b.Plan.Access(a.Subject)
	after, _ := changed.Access(a.Subject)
	if after == before {
		a.Change = "no setting would"
		return
	}
	a.offer(setting, value)
}
