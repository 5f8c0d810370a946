package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/session"
)

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop ID...",
		Short: "End a run, in any project",
		Long: `End a run, even a suspended one, and wait until boxenv has checked what it left.
Its command gets SIGTERM, and 3 seconds to end by itself. The start of an ID is
enough, and so are its last four characters.`,
		ValidArgsFunction: completion(runningRuns),
		RunE:              inSession(stopRuns),
	}
}

// stopRuns goes on to the next run if one cannot be stopped.
func stopRuns(_ context.Context, s *session.Session, ids []string) error {
	if len(ids) == 0 {
		return ui.WithHint(errors.New("name the run to stop"), "`boxenv list` shows them")
	}
	var failures []error
	for _, typed := range ids {
		if err := stopRun(s, typed); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func stopRun(s *session.Session, typed string) error {
	state, id, err := s.Runs().Find(typed)
	if err != nil {
		return err
	}
	return s.Runs().Stop(state, id, "`boxenv stop`")
}
