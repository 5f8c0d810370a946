package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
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
			} else if len(list) == 0 {
				user.Say("no project is enrolled; run `boxenv init` in one")
			}
			width := 0
			for _, l := range list {
				width = min(40, max(width, len([]rune(l.Tree.Name(s.Project.Dirs)))))
			}
			for _, l := range list {
				user.Print(fmt.Sprintf("%-*s  %s", width, l.Tree.Name(s.Project.Dirs), gateInWords(l)))
				printListed(l)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func gateInWords(l report.Listed) string {
	note := map[bool]string{false: "; not enrolled"}[l.Enrolled]
	switch problem, _, _ := strings.Cut(l.Error, "\n"); {
	case l.Gone:
		return "gone; if it has moved, run `boxenv move` there, or else `boxenv clean --gone`"
	case l.Gate == nil:
		return strings.TrimSuffix("unknown: "+problem, ": ") + note
	case l.Gate.Clean:
		return "writable: " + l.Gate.Summary + note
	}
	return "closed: " + l.Gate.Summary + note
}

func printListed(l report.Listed) {
	row := func(kind, rest string) { user.Print(fmt.Sprintf("  %-9s  %s", kind, rest)) }
	for _, q := range l.Requests {
		row("request", fmt.Sprintf("%s asks: %s; see `boxenv answer %s`", q.Command, q.Title(), q.ID))
	}
	if len(l.Held) > 0 {
		row("held", strings.Join(ui.Few(l.Held), ", ")+"; see `boxenv review`")
	}
	if len(l.Drafts) > 0 {
		row("drafts", strings.Join(ui.Few(l.Drafts), ", ")+"; see `boxenv draft list`")
	}
	for _, run := range l.Runs {
		row(map[bool]string{true: "suspended", false: "running"}[run.Suspended], strings.Join([]string{
			run.ID + "  " + run.Command, run.How, "network " + run.Network, text.Duration(time.Since(run.Started)),
		}, " · "))
	}
}
