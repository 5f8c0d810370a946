package control

import (
	"errors"
	"fmt"

	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/runlog"
)

// ChangeNet sends network rules to the runs of one project, given its state folder. If only is not empty, it sends
// them to the run that the user means by that. It returns how many runs have taken the rules, and what went wrong in
// the others.
func ChangeNet(state, only string, request broker.Request) (reached int, _ error) {
	dir := broker.In(state)
	ids, err := pickRuns(broker.Running(dir), only)
	if err != nil {
		return 0, ui.WithHint(err, listHint)
	}

	var problems []error
	for _, id := range ids {
		reply, err := broker.Send(dir, id, request, broker.Timeout)
		switch {
		case errors.Is(err, broker.ErrGone):
			// The run has ended since it was listed.
		case err != nil:
			problems = append(problems, fmt.Errorf("run %s is unchanged: %w", id, err))
		case reply.Open && !reply.Filtered && len(request.Deny) > 0:
			problems = append(problems, fmt.Errorf("run %s has an open network, so it can still reach that", id))
		case reply.Problem != "":
			problems = append(problems, errors.New(reply.Problem))
		case reply.Filtered:
			reached++
		}
	}
	return reached, errors.Join(problems...)
}

// pickRuns returns all of ids if typed is empty, and otherwise the one that the user means by it.
func pickRuns(ids []string, typed string) ([]string, error) {
	if typed == "" {
		return ids, nil
	}
	id, err := runlog.Match(ids, typed)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, errors.New("no run " + typed + " is under way in this project")
	}
	return []string{id}, nil
}
