// Package gate decides what a run may do to the project: write it, work in a draft, only read it, or not start at all.
//
// It defends the user's unsaved work. A run may write only if nothing would be lost, or if the user says so. The
// package takes plain facts and returns a decision, and reads nothing itself.
package gate

import (
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitfacts"
)

// Access is what a run may do to the project. The values appear in the log.
type Access string

// These are the kinds of access.
const (
	Refuse   Access = ""
	ReadOnly Access = "read-only"
	Write    Access = "writable"
	Draft    Access = "draft"
)

// Case is all that the gate goes by.
type Case struct {
	// Git has the facts about the project's work tree.
	Git gitfacts.Facts
	// Folders has the facts about each second folder that is a repository, or that could not be inspected.
	Folders []gitfacts.Facts

	// OnDirty is the policy's choice for when work is unsaved, with any flag applied.
	OnDirty policy.OnDirty
	// Push is what the policy lets a run push.
	Push policy.Push

	// Draft says that the user has asked for a draft.
	Draft bool
	// OnMachine says that the command is to run on another machine.
	OnMachine bool
	// FixedMounts says that the wall cannot make a running box writable, as is so under gVisor.
	FixedMounts bool

	// CanAsk says that somebody is there, and has not said to go on without a question.
	CanAsk bool
	// Answer is what the user has chosen at the gate's question. It is empty until they have been asked.
	Answer policy.OnDirty
	// Granted says that the box has asked for write access while it runs, and that the user has agreed.
	Granted bool
}

// AlwaysDraft reports a run that works in a draft whatever git says. What comes back from another machine is never
// written straight into the project.
func (c Case) AlwaysDraft() bool { return c.Draft || c.OnMachine }

// Decision is the gate's answer. Its zero value refuses.
type Decision struct {
	Verdict

	// Access is what the run gets, and Why is the reason as the launch line gives it.
	Access Access
	Why    string

	// Ask says that the user is to choose. Access applies until they have.
	Ask bool
	// Grantable says that the run is read-only, and that the user may let it write later.
	Grantable bool
	// Push is what the run may push.
	Push policy.Push
}

// Decide is the one place where a run gets its access. To change a run's access, change its Case and decide again.
func Decide(c Case) Decision {
	verdict := judge(c)
	d := Decision{Verdict: verdict, Push: c.Push}
	d.Access, d.Why = accessAtLaunch(c, verdict)

	if d.Access == ReadOnly {
		d.Ask = c.CanAsk && c.choice() == policy.Ask
		d.Grantable = !c.FixedMounts
	}

	// A run that the user has kept from changing the project does not change its remote unasked either. A later grant
	// is about the files alone, and leaves this as it is.
	if d.Access != Write && d.Push == policy.PushBranches {
		d.Push = policy.PushAsk
	}

	if c.Granted && d.Grantable {
		d.Access = Write
		d.Why = "you allowed it, after a checkpoint"
		d.Ask = false
		d.Grantable = false
	}
	return d
}

// accessAtLaunch returns the access that a run starts with, and the reason.
func accessAtLaunch(c Case, verdict Verdict) (Access, string) {
	const draftReason = "your files stay as they are"

	if c.AlwaysDraft() {
		return Draft, draftReason
	}
	if verdict.Clean {
		return Write, verdict.Summary
	}

	choice := c.choice()
	switch choice {
	case policy.Write:
		return Write, "after a checkpoint; " + verdict.Summary
	case policy.Draft:
		return Draft, draftReason
	case policy.ReadOnly, policy.Ask:
		return ReadOnly, verdict.Summary
	case policy.Refuse:
		// This is refused below, together with any value that the gate does not know.
	}

	if c.OnDirty == policy.Ask {
		return Refuse, "you chose to quit"
	}
	return Refuse, `on_dirty is "` + string(choice) + `"`
}

// choice is what is to happen when work is unsaved. An answer counts only where the policy leaves that to the user.
func (c Case) choice() policy.OnDirty {
	if c.OnDirty == policy.Ask && c.Answer != "" {
		return c.Answer
	}
	return c.OnDirty
}
