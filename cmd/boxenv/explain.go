package main

import (
	"context"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/plan"
	"boxenv/internal/report"
	"boxenv/internal/session"
)

func explainCommand() *cobra.Command {
	var asJSON bool
	var command string
	cmd := &cobra.Command{
		Use:   "explain [PATH | VARIABLE | HOST]",
		Short: "Show what a box holds, or whether it has one thing, and why",
		Long: `With no argument, show all that a box would hold now, each thing with its rule.
With a path, a variable or a host, say whether a box has it, why, and which line
of config would change that. The exit status is then 0 for yes and 1 for no.
In a box, it describes that run.`,
		Args: cobra.MaximumNArgs(1),
		RunE: orInBox(func(args []string) error { return explainInBox(strings.Join(args, ""), asJSON) }, func(ctx context.Context, s *session.Session, args []string) error {
			outlook, err := s.Preview(ctx, command)
			if err != nil {
				return err
			}
			box := report.Box{Session: s, Preview: outlook}
			if len(args) > 0 {
				answer, err := box.Answer(args[0])
				return exitWith(map[bool]int{false: 1}[answer.Yes], show(answer, err, asJSON, printAnswer))
			}
			explanation, err := box.Explanation()
			return show(explanation, err, asJSON, printExplanation)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&command, "for", "sh", "the command whose box is meant, such as claude")
	return cmd
}

func explainInBox(subject string, asJSON bool) error {
	if subject == "" {
		explanation, err := askRun[report.Explanation](hostcall.Explain, "")
		return show(explanation, err, asJSON, printExplanation)
	}
	if tree := (hostfs.Tree{}); tree.Exists(subject) || strings.ContainsAny(subject[:1], ".~") || strings.Contains(subject, "/") && !strings.Contains(subject, "://") {
		subject = tree.Canonical(typedPath(subject))
	}
	answer, err := askRun[report.Answer](hostcall.Explain, subject)
	return exitWith(map[bool]int{false: 1}[answer.Yes], show(answer, err, asJSON, printAnswer))
}

func show[T any](value T, err error, asJSON bool, inWords func(T)) error {
	if err == nil && asJSON {
		return printJSON(value)
	} else if err == nil {
		inWords(value)
	}
	return err
}

func printAnswer(a report.Answer) {
	user.Print(map[bool]string{true: "yes", false: "no"}[a.Yes] + ": " + a.Subject + " is " + a.State)
	user.Print("why: " + a.Reason)
	if user.Print("to change it: " + a.Change); a.Command != "" {
		user.Hint("`" + a.Command + "` does that")
	}
}

func printExplanation(e report.Explanation) {
	user.Print("project  " + e.Project)
	user.Print("gate     " + e.Gate)
	user.Print("network  " + string(e.Network))
	if limits := e.Limits.Describe(); len(limits) > 0 {
		user.Print("limits   " + strings.Join(limits, ", "))
	}
	printByRule("writable", e.Paths[plan.Writable])
	printByRule("readable", e.Paths[plan.Readable])
	printByRule("readable, with writes kept aside", e.Paths[plan.Layered])
	printByRule("hidden", e.Paths[plan.Hidden])
	printByRule("the box's own", e.Paths[plan.Private])
	printByRule("variables", e.Variables)
	printByRule("reachable", e.Reachable)
	printByRule("denied", e.Denied)
	for i, program := range e.Programs {
		if i == 0 {
			user.Print("")
			user.Print("in inner boxes")
		}
		user.Print("  " + program.Name + map[bool]string{true: ", when it installs"}[len(program.Commands) > 0] + " (" + program.Rule + "):")
		user.Print("    " + program.Has)
	}
	if len(e.Bwrap) == 0 {
		return
	}
	user.Print("")
	user.Print("bubblewrap is started so, and boxenv adds the other paths; its numbers are descriptors, and variables do not pass through it:")
	user.Print("  " + shellescape.QuoteCommand(e.Bwrap))
}

func printByRule(title string, items []report.Item) {
	var rules []string
	names := map[string][]string{}
	for _, item := range items {
		if names[item.Rule] == nil {
			rules = append(rules, item.Rule)
		}
		names[item.Rule] = append(names[item.Rule], shellescape.Quote(item.Name))
	}
	if len(rules) > 0 {
		user.Print("")
		user.Print(title)
	}
	for _, rule := range rules {
		user.Print("  " + rule + ":")
		line := "   "
		for _, name := range names[rule] {
			if len(line) > 3 && len(line)+len(name) > 100 {
				user.Print(line)
				line = "   "
			}
			line += " " + name
		}
		user.Print(line)
	}
}
