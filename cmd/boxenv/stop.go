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
		RunE: inSession(func(_ context.Context, s *session.Session, ids []string) (failures error) {
			if len(ids) == 0 {
				return ui.WithHint(errors.New("name the run to stop"), "`boxenv list` shows them")
			}
			for _, typed := range ids {
				state, id, err := s.Runs().Find(typed)
				if err == nil {
					err = s.Runs().Stop(state, id, "`boxenv stop`")
				}
				failures = errors.Join(failures, err)
			}
			return failures
		}),
	}
}
