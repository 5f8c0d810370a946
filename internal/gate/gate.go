// Package gate decides whether a run may write: only if nothing would be lost, or the user says so.
package gate

import (
	"cmp"

	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitfacts"
)

// Access is what a run may do to the project. The values appear in the log.
type Access string

// The kinds of access.
const (
	Refuse   Access = ""
	ReadOnly Access = "read-only"
	Write    Access = "writable"
	Draft    Access = "draft"
)

// Case is all that the gate goes by.
type Case struct {
	Git     gitfacts.Facts
	Folders []gitfacts.Facts // the second folders that are repositories
	OnDirty policy.OnDirty   // the policy's, with any flag applied
	Draft   bool             // the user has asked for one
	CanAsk  bool             // somebody is there, and has not said to go on without a question
	Answer  policy.OnDirty   // theirs, once they have been asked
}

// Decision is the gate's answer. Its zero value refuses.
type Decision struct {
	Verdict

	Access Access
	Why    string
	Ask    bool // the user is to choose; until then, Access holds
}

// Decide is the one place where a run gets its access.
func Decide(c Case) Decision {
	d := Decision{Verdict: judge(c.Git, c.Folders...)}
	choice := c.OnDirty
	if choice == policy.Ask {
		choice = cmp.Or(c.Answer, choice)
	}
	switch {
	case c.Draft, !d.Clean && choice == policy.Draft:
		d.Access, d.Why = Draft, "your files stay as they are"
	case d.Clean:
		d.Access, d.Why = Write, d.Summary
	case choice == policy.Write:
		d.Access, d.Why = Write, "after a checkpoint; "+d.Summary
	case choice == policy.ReadOnly, choice == policy.Ask:
		d.Access, d.Why, d.Ask = ReadOnly, d.Summary, choice == policy.Ask && c.CanAsk
	case c.OnDirty == policy.Ask:
		d.Why = "you chose to quit"
	default:
		d.Why = `on_dirty is "` + string(choice) + `"`
	}
	return d
}
