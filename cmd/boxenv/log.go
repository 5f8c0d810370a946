package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
)

func logCommand() *cobra.Command {
	var follow, asJSON bool
	var count uint
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show this project's runs and their connections",
		Args:  cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if err := s.Find(ctx, project.Find); err != nil {
				return err
			}
			return showLog(runlog.In(s.Project.State()), int(count), follow, asJSON)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing what happens")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each event")
	cmd.Flags().UintVarP(&count, "runs", "n", 0, "only this many of the latest runs")
	return cmd
}

func showLog(dir string, count int, follow, asJSON bool) (err error) {
	first, current := "", ""
	if ids := runlog.Runs(dir); len(ids) == 0 && !follow {
		user.Say("this project has had no run yet")
	} else if count > 0 && count < len(ids) {
		first = ids[len(ids)-count]
	}
	show := func(e runlog.Event) {
		if asJSON {
			_ = json.NewEncoder(os.Stdout).Encode(e) // As for any output, a closed pipe ends boxenv.
			return
		}
		if e.Run != current {
			current = e.Run
			user.Print("run " + e.Run)
		}
		user.Print("  " + e.Time.Local().Format("Jan _2 15:04:05") + "  " + describeEvent(e))
	}
	for offsets := map[string]int64{}; ; time.Sleep(200 * time.Millisecond) {
		for _, id := range runlog.Runs(dir) {
			if id < first {
				continue
			}
			if offsets[id], err = runlog.Read(dir, id, offsets[id], show); err != nil {
				return err
			}
		}
		if !follow {
			return nil
		}
	}
}

func describeEvent(e runlog.Event) string {
	subject, details := e.Subject+e.Host+e.Path, []string{e.Reason}
	switch e.Kind {
	case runlog.Started:
		subject, details = e.Command, []string{strings.TrimSpace(e.Access+" "+e.Draft) + " (" + e.Gate + ")", "network " + e.Network}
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
	case runlog.Asked, runlog.Allowed, runlog.Refused, runlog.Failed, runlog.Ruled, runlog.Browsed, runlog.Held, runlog.Undone, runlog.Redone,
		runlog.Requested, runlog.Granted, runlog.Denied, runlog.Fetched, runlog.Pushed:
	}
	if len(e.Sealed) > 0 {
		details = append(details, "sealed "+strings.Join(e.Sealed, ", "))
	}
	line := fmt.Sprintf("%-10s %s", e.Kind, subject)
	for _, detail := range details {
		if detail != "" {
			line += " · " + detail
		}
	}
	return strings.TrimSpace(line)
}
