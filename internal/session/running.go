package session

import (
	"errors"
	"maps"
	"slices"

	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/runlog"
)

// Running returns the state folder of each run under way, in any project, by the run's ID.
func (s *Session) Running() map[string]string {
	all := map[string]string{}
	for _, state := range s.Project.Dirs.States() {
		for _, id := range broker.Running(broker.In(state)) {
			all[id] = state
		}
	}
	return all
}

// FindRunning returns the run under way that the user means.
func (s *Session) FindRunning(typed string) (state, id string, _ error) {
	all := s.Running()
	id, err := runlog.Match(slices.Collect(maps.Keys(all)), typed)
	if id == "" {
		if err == nil {
			err = errors.New("no run " + typed + " is under way")
		}
		return "", "", ui.WithHint(err, "`boxenv list` shows those that are")
	}
	return all[id], id, nil
}
