package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
)

type logOptions struct {
	follow bool
	asJSON bool
	brief  bool
	// count is how many of the latest runs to show, or 0 for all.
	count uint
	run   string
}

func logCommand() *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show this project's runs and their connections",
		Long:  "Show a line for each of this project's runs, oldest first, and then each run's events.",
		Args:  cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if err := s.Find(ctx, project.Find); err != nil {
				return err
			}
			return o.show(s.Project.State())
		}),
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "keep printing what happens")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print one JSON object for each event")
	cmd.Flags().BoolVar(&o.brief, "brief", false, "print only the line for each run")
	cmd.Flags().UintVarP(&o.count, "runs", "n", 0, "only this many of the latest runs")
	cmd.Flags().StringVar(&o.run, "run", "", "only the run with this ID")
	cmd.MarkFlagsMutuallyExclusive("run", "runs")
	cmd.MarkFlagsMutuallyExclusive("brief", "follow")
	cmd.MarkFlagsMutuallyExclusive("brief", "json")
	completeRunFlag(cmd, loggedRuns)
	return cmd
}

// followEvery is how often --follow reads what has been added to the log.
const followEvery = 200 * time.Millisecond

func (o logOptions) show(state string) error {
	dir := runlog.In(state)
	chosen, err := o.choose(runlog.Runs(dir))
	if err != nil {
		return err
	}
	if !o.asJSON {
		running := broker.Running(broker.In(state))
		for _, id := range chosen.in(dir) {
			user.Print("run " + id + "  " + describeRun(runlog.Summarise(dir, id), slices.Contains(running, id)))
		}
	}
	if o.brief {
		return nil
	}

	printer := eventPrinter{asJSON: o.asJSON}
	offsets := map[string]int64{}
	for {
		for _, id := range chosen.in(dir) {
			offsets[id], err = runlog.Read(dir, id, offsets[id], printer.print)
			if err != nil {
				return err
			}
		}
		if !o.follow {
			return nil
		}
		time.Sleep(followEvery)
	}
}

// runChoice says which runs to show, including those that start later. The zero value means all.
type runChoice struct {
	// first is the ID of the oldest run to show. IDs sort by time.
	first string
	// only is the ID of the one run to show.
	only string
}

// choose applies the flags to the IDs of the runs so far.
func (o logOptions) choose(ids []string) (runChoice, error) {
	const hint = "`boxenv log --brief` shows the runs"
	switch {
	case o.run != "":
		id, err := runlog.Match(ids, o.run)
		if err != nil {
			return runChoice{}, ui.WithHint(err, hint)
		}
		if id == "" {
			return runChoice{}, ui.WithHint(errors.New("there is no run "+o.run), hint)
		}
		return runChoice{only: id}, nil
	case len(ids) == 0 && !o.follow:
		user.Say("this project has had no run yet")
	case o.count > 0 && o.count < uint(len(ids)):
		return runChoice{first: ids[uint(len(ids))-o.count]}, nil
	}
	return runChoice{}, nil
}

// in returns the IDs of the chosen runs that the log in dir has now.
func (c runChoice) in(dir string) []string {
	var ids []string
	for _, id := range runlog.Runs(dir) {
		if id >= c.first && (c.only == "" || id == c.only) {
			ids = append(ids, id)
		}
	}
	return ids
}

// eventPrinter prints events, with a heading wherever the run changes.
type eventPrinter struct {
	asJSON  bool
	lastRun string
}

func (p *eventPrinter) print(e runlog.Event) {
	if p.asJSON {
		// As with any output, a closed pipe ends boxenv, and another failure has nowhere to be reported.
		_ = json.NewEncoder(os.Stdout).Encode(e)
		return
	}
	if e.Run != p.lastRun {
		p.lastRun = e.Run
		printHeading("run " + e.Run)
	}
	user.Print("  " + e.Time.Local().Format("Jan _2 15:04:05") + "  " + describeEvent(e))
}

func describeRun(s runlog.Summary, running bool) string {
	parts := []string{s.Start.Time.Local().Format("Jan _2 15:04") + "  " + s.Start.Command, s.Start.How()}
	switch {
	case s.Exit != nil && s.Exit.Status != nil:
		parts = append(parts, text.Duration(s.Exit.Time.Sub(s.Start.Time)), fmt.Sprint("exit ", *s.Exit.Status))
		if s.Exit.Changed != "" {
			parts = append(parts, "changed "+s.Exit.Changed)
		}
	case running:
		parts = append(parts, "running")
	default:
		parts = append(parts, "cut short")
	}

	if s.Refused > 0 {
		parts = append(parts, text.Count(s.Refused, "connection")+" refused")
	}
	if s.Held > 0 {
		parts = append(parts, text.Count(s.Held, "file")+" held")
	}
	if s.Undone {
		parts = append(parts, "taken back")
	}
	return strings.Join(parts, " · ")
}

func describeEvent(e runlog.Event) string {
	// An event has at most one of these.
	subject := e.Subject + e.Host + e.Path
	details := []string{e.Reason}
	switch e.Kind {
	case runlog.Started:
		subject = e.Command
		details = []string{e.How() + " (" + e.Gate + ")", "network " + e.Network}
		if len(e.Keys) > 0 {
			details = append(details, "keys "+strings.Join(e.Keys, ", "))
		}
	case runlog.Closed:
		details = append(details, text.Size(e.Sent)+" sent", text.Size(e.Received)+" received")
	case runlog.Forwarded, runlog.Released, runlog.PortTaken:
		subject = fmt.Sprint("port ", e.Port)
	case runlog.Exited:
		if e.Status != nil {
			subject = fmt.Sprint("status ", *e.Status)
		}
		if e.Changed != "" {
			details = append(details, "changed "+e.Changed)
		}
		if e.Dropped > 0 {
			details = append(details, text.Count(e.Dropped, "event")+" not logged")
		}
	case runlog.Asked, runlog.Allowed, runlog.Refused, runlog.Failed, runlog.Ruled, runlog.Browsed, runlog.Held,
		runlog.Undone, runlog.Redone, runlog.Requested, runlog.Granted, runlog.Denied, runlog.Fetched, runlog.Pushed,
		runlog.Visited:
		// The subject and the reason say all that there is.
	}

	if len(e.Sealed) > 0 {
		details = append(details, "sealed "+strings.Join(e.Sealed, ", "))
	}
	if e.Program != "" {
		details = append(details, "from "+e.Program)
	}
	if e.Kind == runlog.Refused && e.Fix != "" {
		details = append(details, "`boxenv net allow "+shellescape.Quote(e.Fix)+"` allows it")
	}

	line := fmt.Sprintf("%-10s %s", e.Kind, subject)
	for _, detail := range details {
		if detail != "" {
			line += " · " + detail
		}
	}
	return strings.TrimSpace(line)
}
