package gate

import (
	"slices"

	"boxenv/internal/policy"
)

// These keys do something besides choosing the run's access.
const (
	// Push pushes the branch, after which the gate decides again.
	Push = 'p'
	// Always writes, and saves that as the choice for later runs.
	Always = 'a'
)

// Prompt is the question at a closed gate.
type Prompt struct {
	// Advice is said before the question, unless it is empty.
	Advice   string
	Question string
	// Keys has the answers. The first is what Enter gives.
	Keys string
}

// Offer returns the question for a case. otherRunWrites says that another run is writing to the project.
func Offer(c Case, otherRunWrites bool) Prompt {
	prompt := Prompt{
		Question: "[r] read-only (Enter)  [w] write, after a checkpoint  [a] always so here  [d] draft  [q] quit",
		Keys:     "rwadq",
	}

	own := reasonsIn(c.Git)
	switch {
	case otherRunWrites:
		prompt.Advice = "another run is writing here, so this may be its work; a draft keeps the two apart"
	case hasCode(own, NoRemote, NoRepository):
		prompt.Advice = "with no remote the gate never opens; [a] saves a checkpoint before each run, and asks no more"
	case pushWouldOpen(c, own):
		prompt.Question = "[p] push " + c.Git.Branch + " to " + c.Git.Remote + ", then write  " + prompt.Question
		prompt.Keys += string(Push)
	}
	return prompt
}

// pushWouldOpen reports whether unpushed commits on the project's branch are all that closes the gate. own has the
// reasons that lie in the project's own repository.
func pushWouldOpen(c Case, own []Reason) bool {
	if c.Git.Branch == "" || len(judge(c).Reasons) != 1 {
		return false
	}
	return hasCode(own, Unpushed, NoUpstream)
}

func hasCode(reasons []Reason, codes ...Code) bool {
	for _, reason := range reasons {
		if slices.Contains(codes, reason.Code) {
			return true
		}
	}
	return false
}

// AnswerFor returns the Case's Answer for a key that the user has pressed. A key that is not offered quits.
func AnswerFor(key byte) policy.OnDirty {
	switch key {
	case 'r':
		return policy.ReadOnly
	case 'w', Always:
		return policy.Write
	case 'd':
		return policy.Draft
	case Push:
		return policy.Ask // If the push does not open the gate, the user is asked again.
	default:
		return policy.Refuse
	}
}
