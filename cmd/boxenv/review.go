package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/history"
	"boxenv/internal/session"
)

func reviewCommand() *cobra.Command {
	var request history.ReviewRequest
	cmd := &cobra.Command{
		Use:   "review [PATH...]",
		Short: "Decide on the files that the guard holds",
		Long: `Show each file that the guard took out of the project, and ask whether to put it
back. A rejected file stays in the quarantine folder; nothing is deleted.`,
		RunE: inSession(func(ctx context.Context, s *session.Session, paths []string) error {
			h, err := s.OpenHistory(ctx)
			if err != nil {
				return err
			}
			request.Paths = paths
			return h.Review(request)
		}),
	}
	cmd.Flags().BoolVarP(&request.Yes, "yes", "y", false, "put them back without asking")
	cmd.Flags().BoolVar(&request.Reject, "reject", false, "leave them in quarantine without asking")
	cmd.Flags().StringVar(&request.ID, "id", "", "only the held file with this ID")
	// A path may be held more than once, and with this flag the page of `watch` names one of those.
	cmd.Flags().Lookup("id").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("yes", "reject")
	return cmd
}
