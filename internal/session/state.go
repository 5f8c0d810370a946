package session

import (
	"sync"

	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/session/survey"
	"boxenv/internal/workspace/journal"
)

// state is all of a run that a grant can change while its box runs.
//
// Its lock is taken for each of the monitor's checks, and by whatever changes the box or reads these fields while a
// request can arrive.
type state struct {
	sync.Mutex

	// gateCase is what decision was made from.
	gateCase gate.Case
	decision gate.Decision
	trees    survey.Trees
	plan     plan.Plan
}

// Trees returns the run's folders, for the monitor. It needs the lock.
func (s *state) Trees() survey.Trees { return s.trees }

// The methods below take the lock themselves.

func (s *state) currentTrees() survey.Trees {
	s.Lock()
	defer s.Unlock()
	return s.trees
}

func (s *state) currentPlan() plan.Plan {
	s.Lock()
	defer s.Unlock()
	return s.plan
}

func (s *state) currentDecision() gate.Decision {
	s.Lock()
	defer s.Unlock()
	return s.decision
}

// journals returns the open entries, the project's first. There are none while the box cannot write.
func (s *state) journals() journal.Entries {
	s.Lock()
	defer s.Unlock()
	return s.trees.Journals()
}

// addGaps notes gaps that have turned up after the plan was built.
func (s *state) addGaps(gaps ...plan.Gap) {
	s.Lock()
	defer s.Unlock()
	s.plan.Gaps = append(s.plan.Gaps, gaps...)
}
