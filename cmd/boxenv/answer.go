package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/session"
)

func answerCommand() *cobra.Command {
	var allow, deny, save bool
	cmd := &cobra.Command{
		Use:   "answer [ID]",
		Short: "Allow or deny what a box has asked for",
		Long: `Show the requests of every project's boxes, and on a terminal, ask about each.
With an ID and --allow or --deny, answer that one. A grant takes effect at once,
and lasts until that run ends.`,
		Args: cobra.MaximumNArgs(1),
		RunE: inSession(func(_ context.Context, s *session.Session, ids []string) error {
			questions, shared := s.Runs().Questions()
			questions = slices.DeleteFunc(questions, func(q broker.Question) bool { return len(ids) > 0 && q.ID != ids[0] })
			switch {
			case (allow || deny) && len(ids) == 0: // A box could slip in another request meanwhile.
				return ui.WithHint(errors.New("name the request to answer"), "`boxenv answer` shows them")
			case save && !allow && !deny:
				return errors.New("--save goes with --allow or --deny")
			case len(questions) == 0 && len(ids) > 0:
				return ui.WithHint(errors.New("no request "+ids[0]+" is waiting"), "it may have timed out; `boxenv answer` shows the others")
			case len(questions) == 0:
				user.Say("no box is waiting for an answer")
			case allow || deny:
				return s.Runs().Answer(questions[0], allow, save)
			}
			return askAbout(s, questions, user.Attended() && !shared)
		}),
	}
	cmd.Flags().BoolVar(&allow, "allow", false, "grant it")
	cmd.Flags().BoolVar(&deny, "deny", false, "refuse it")
	cmd.Flags().BoolVar(&save, "save", false, "keep the answer for later runs, in your own settings for that project")
	cmd.MarkFlagsMutuallyExclusive("allow", "deny")
	return cmd
}

func askAbout(s *session.Session, questions []broker.Question, ask bool) (failures error) {
	for _, q := range questions {
		user.Print(fmt.Sprintf("%s  %s in %s asks: %s", q.ID, q.Command, q.Project, q.Title()))
		for _, detail := range q.Details {
			user.Print("  " + detail)
		}
		if q.Why != "" {
			user.Print(`  in its own words: "` + strings.ReplaceAll(q.Why, `"`, `'`) + `"`)
		}
		if user.Print("  it waits " + time.Until(q.Until).Round(time.Second).String() + " more"); !ask {
			continue
		}
		choices, keys := "[a] allow  [d] deny  [l] later (Enter)", "lad"
		if q.Saves != "" {
			choices, keys = "[a] allow  [s] allow, and save "+q.Saves+"  [d] deny  [l] later (Enter)", "lads"
		}
		key, err := user.Ask(choices, keys)
		if err != nil {
			return err
		} else if key != 'l' {
			answerErr := s.Runs().Answer(q, key != 'd', key == 's')
			failures = errors.Join(failures, answerErr)
		}
	}
	if !ask && len(questions) > 0 {
		user.Hint("`boxenv answer ID --allow` or `--deny` answers one")
	}
	return failures
}
