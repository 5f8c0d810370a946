package main

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/report"
	"boxenv/internal/session"
)

func listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show every project, its running boxes, and what waits for you",
		Long: `Show every enrolled project with its gate, its running boxes, and its requests,
held files and drafts. What needs you comes first. It asks no remote.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			list := report.List(ctx, s)
			if asJSON {
				return printJSON(list)
			}
			printList(s.Project.Dirs, list)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// maxNameColumn is the width beyond which a long name does not push the other lines' gates to the right.
const maxNameColumn = 40

func printList(dirs project.Dirs, list []report.Listed) {
	if len(list) == 0 {
		user.Say("no project is enrolled; run `boxenv init` in one")
	}
	width := 0
	for _, l := range list {
		width = max(width, utf8.RuneCountInString(l.Tree.Name(dirs)))
	}
	width = min(width, maxNameColumn)
	for _, l := range list {
		user.Print(fmt.Sprintf("%-*s  %s", width, l.Tree.Name(dirs), gateInWords(l)))
		printListed(l)
	}
}

func gateInWords(l report.Listed) string {
	var words string
	problem, _, _ := strings.Cut(l.Error, "\n")
	switch {
	case l.Gone:
		return "gone; if it has moved, run `boxenv move` there, or else `boxenv clean --gone`"
	case l.Gate == nil && problem == "":
		words = "unknown"
	case l.Gate == nil:
		words = "unknown: " + problem
	case l.Gate.Clean:
		words = "writable: " + l.Gate.Summary
	default:
		words = "closed: " + l.Gate.Summary
	}
	if !l.Enrolled {
		words += "; not enrolled"
	}
	return words
}

// printListed prints what is going on in one project, with what needs the user first.
func printListed(l report.Listed) {
	for _, q := range l.Requests {
		printRow("request", fmt.Sprintf("%s asks: %s; see `boxenv answer %s`", q.Command, q.Title(), q.ID))
	}
	if len(l.Held) > 0 {
		printRow("held", strings.Join(ui.Few(l.Held), ", ")+"; see `boxenv review`")
	}
	if len(l.Drafts) > 0 {
		printRow("drafts", strings.Join(ui.Few(l.Drafts), ", ")+"; see `boxenv draft list`")
	}
	for _, run := range l.Runs {
		state := "running"
		if run.Suspended {
			state = "suspended"
		}
		age := text.Duration(time.Since(run.Started))
		printRow(state, fmt.Sprintf("%s  %s · %s · network %s · %s", run.ID, run.Command, run.How, run.Network, age))
	}
}

func printRow(kind, rest string) { user.Print(fmt.Sprintf("  %-9s  %s", kind, rest)) }
