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

type answerOptions struct {
	allow bool
	deny  bool
	save  bool
}

func answerCommand() *cobra.Command {
	var o answerOptions
	cmd := &cobra.Command{
		Use:   "answer [ID]",
		Short: "Allow or deny what a box has asked for",
		Long: `Show the requests of every project's boxes, and on a terminal, ask about each.
With an ID and --allow or --deny, answer that one. A grant takes effect at once,
and lasts until that run ends.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completion(waitingRequests),
		RunE:              inSession(o.run),
	}
	cmd.Flags().BoolVar(&o.allow, "allow", false, "grant it")
	cmd.Flags().BoolVar(&o.deny, "deny", false, "refuse it")
	cmd.Flags().BoolVar(&o.save, "save", false, "keep the answer for later runs, in your own settings for that project")
	cmd.MarkFlagsMutuallyExclusive("allow", "deny")
	return cmd
}

func (o *answerOptions) run(_ context.Context, s *session.Session, ids []string) error {
	questions, sharesTerminal := s.Runs().Questions()
	if len(ids) > 0 {
		questions = slices.DeleteFunc(questions, func(q broker.Question) bool { return q.ID != ids[0] })
	}

	decided := o.allow || o.deny
	switch {
	case decided && len(ids) == 0:
		// Even if only one request was waiting when the user saw the list, a box could have slipped in another.
		return ui.WithHint(errors.New("name the request to answer"), "`boxenv answer` shows them")
	case o.save && !decided:
		return errors.New("--save goes with --allow or --deny")
	case len(questions) == 0 && len(ids) > 0:
		err := errors.New("no request " + ids[0] + " is waiting")
		return ui.WithHint(err, "it may have timed out; `boxenv answer` shows the others")
	case len(questions) == 0:
		user.Say("no box is waiting for an answer")
		return nil
	case decided:
		return s.Runs().Answer(questions[0], o.allow, o.save)
	case user.Attended() && !sharesTerminal:
		return askAboutEach(s, questions)
	}

	for _, q := range questions {
		printQuestion(q)
	}
	user.Hint("`boxenv answer ID --allow` or `--deny` answers one")
	return nil
}

// askAboutEach goes on to the next question if an answer cannot be delivered, as when its request has timed out.
func askAboutEach(s *session.Session, questions []broker.Question) error {
	var failures []error
	for _, q := range questions {
		printQuestion(q)
		choices := "[a] allow  [d] deny  [l] later (Enter)"
		keys := "lad"
		if q.Saves != "" {
			choices = "[a] allow  [s] allow, and save " + q.Saves + "  [d] deny  [l] later (Enter)"
			keys = "lads"
		}
		key, err := user.Ask(choices, keys)
		if err != nil {
			return err
		}
		if key == 'l' {
			continue
		}
		allow := key != 'd'
		save := key == 's'
		if err := s.Runs().Answer(q, allow, save); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func printQuestion(q broker.Question) {
	user.Print(fmt.Sprintf("%s  %s in %s asks: %s", q.ID, q.Command, q.Project, q.Title()))
	for _, detail := range q.Details {
		user.Print("  " + detail)
	}
	if q.Why != "" {
		// With a double quote of its own, a box could make its words seem to be boxenv's.
		user.Print(`  in its own words: "` + strings.ReplaceAll(q.Why, `"`, `'`) + `"`)
	}
	user.Print("  it waits " + time.Until(q.Until).Round(time.Second).String() + " more")
}
