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

type explainOptions struct {
	asJSON bool
	// command is the one whose box is meant.
	command string
}

func explainCommand() *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain [PATH | VARIABLE | HOST]",
		Short: "Show what a box holds, or whether it has one thing, and why",
		Long: `With no argument, show all that a box would hold now, each thing with its rule.
With a path, a variable or a host, say whether a box has it, why, and which line
of config would change that. The exit status is then 0 for yes and 1 for no.
In a box, it describes that run.`,
		Args: cobra.MaximumNArgs(1),
		RunE: orInBox(o.inBox, o.onHost),
	}
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&o.command, "for", "sh", "the command whose box is meant, such as claude")
	return cmd
}

func (o *explainOptions) onHost(ctx context.Context, s *session.Session, args []string) error {
	preview, err := s.Preview(ctx, o.command)
	if err != nil {
		return err
	}
	box := report.Box{Session: s, Preview: preview}
	if len(args) == 0 {
		explanation, err := box.Explanation()
		if err != nil {
			return err
		}
		return show(explanation, o.asJSON, printExplanation)
	}

	answer, err := box.Answer(args[0])
	if err != nil {
		return err
	}
	return o.showAnswer(answer)
}

// inBox has the box's run on the host do the explaining.
func (o *explainOptions) inBox(args []string) error {
	subject := firstArg(args)
	if subject == "" {
		explanation, err := askRun[report.Explanation](hostcall.Explain, "")
		if err != nil {
			return err
		}
		return show(explanation, o.asJSON, printExplanation)
	}

	// Only here are the working folder and the box's own links known.
	if (hostfs.Tree{}).Exists(subject) || report.ReadsAsPath(subject) {
		subject = hostfs.Tree{}.Canonical(typedPath(subject))
	}
	answer, err := askRun[report.Answer](hostcall.Explain, subject)
	if err != nil {
		return err
	}
	return o.showAnswer(answer)
}

func (o *explainOptions) showAnswer(answer report.Answer) error {
	if err := show(answer, o.asJSON, printAnswer); err != nil {
		return err
	}
	return exitWithAnswer(answer.Yes)
}

func printAnswer(a report.Answer) {
	verdict := "no"
	if a.Yes {
		verdict = "yes"
	}
	user.Print(verdict + ": " + a.Subject + " is " + a.State)
	user.Print("why: " + a.Reason)
	user.Print("to change it: " + a.Change)
	if a.Command != "" {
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

	if len(e.Programs) > 0 {
		printHeading("in inner boxes")
	}
	for _, program := range e.Programs {
		when := ""
		if len(program.Commands) > 0 {
			when = ", when it installs"
		}
		user.Print("  " + program.Name + when + " (" + program.Rule + "):")
		user.Print("    " + program.Has)
	}

	if len(e.Bwrap) > 0 {
		printHeading("bubblewrap is started so, and boxenv adds the other paths; " +
			"its numbers are descriptors, and variables do not pass through it:")
		user.Print("  " + shellescape.QuoteCommand(e.Bwrap))
	}
}

func printHeading(title string) {
	user.Print("")
	user.Print(title)
}

// printByRule lists items under their rules, in the order in which each rule first comes up.
func printByRule(title string, items []report.Item) {
	if len(items) == 0 {
		return
	}
	var rules []string
	names := map[string][]string{}
	for _, item := range items {
		if names[item.Rule] == nil {
			rules = append(rules, item.Rule)
		}
		names[item.Rule] = append(names[item.Rule], shellescape.Quote(item.Name))
	}

	printHeading(title)
	for _, rule := range rules {
		user.Print("  " + rule + ":")
		printWrapped(names[rule])
	}
}

// printWrapped prints words on as few indented lines as they fit.
func printWrapped(words []string) {
	const (
		indent = "   "
		width  = 100
	)
	line := indent
	for _, word := range words {
		if line != indent && len(line)+len(word) > width {
			user.Print(line)
			line = indent
		}
		line += " " + word
	}
	user.Print(line)
}
