package gate

import (
	"slices"

	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitfacts"
)

// The keys that do something besides choosing the run's access.
const (
	Push   = 'p'
	Always = 'a'
)

// Answers has what each key chooses. After a push, the gate decides again. Any other key quits.
var Answers = map[byte]policy.OnDirty{'r': policy.ReadOnly, 'w': policy.Write, Always: policy.Write, 'd': policy.Draft, Push: policy.Ask}

// Prompt is the question at a closed gate. Its first key is Enter's.
type Prompt struct{ Advice, Question, Keys string }

// Offer returns it. beside says that another run is writing to the project.
func Offer(c Case, beside bool) Prompt {
	p := Prompt{Question: "[r] read-only (Enter)  [w] write, after a checkpoint  [a] always so here  [d] draft  [q] quit", Keys: "rwadq"}
	all := judge(c.Git, c.Folders...).Reasons
	has := func(codes ...Code) bool {
		return slices.ContainsFunc(reasons(c.Git), func(r Reason) bool { return slices.Contains(codes, r.Code) })
	}
	switch {
	case beside:
		p.Advice = "another run is writing here, so this may be its work; a draft keeps the two apart"
	case has(NoRemote, NoRepository):
		p.Advice = "with no remote the gate never opens; [a] saves a checkpoint before each run, and asks no more"
	case len(all) == 1 && has(Unpushed, NoUpstream) && c.Git.Branch != "":
		p.Question, p.Keys = "[p] push "+c.Git.Branch+" to "+c.Git.Remote+", then write  "+p.Question, p.Keys+string(Push)
	}
	return p
}

// Unsent returns the reason that only a push would lift, if there is one.
func Unsent(facts gitfacts.Facts) (Reason, bool) {
	reason := whyNotPushed(facts)
	return reason, len(facts.Unpushed) > 0 && !facts.Pushed && (reason.Code == Unpushed || reason.Code == NoUpstream)
}
