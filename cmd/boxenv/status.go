package main

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/report"
	"boxenv/internal/session"

	"github.com/spf13/cobra"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the gate's verdict, the keys and the network",
		Long:  "Show the gate's verdict, the keys and the network. The exit status is 0 if a run may write, and 1 if not.\nIn a box, it describes that run.",
		Args:  cobra.NoArgs,
		RunE: orInBox(func([]string) error { return statusInBox(asJSON) }, func(ctx context.Context, s *session.Session, _ []string) error {
			status, refusal := report.Gather(ctx, s)
			if asJSON {
				if err := printJSON(status); err != nil {
					refusal = err
				}
			} else if status.Gate.Summary != "" {
				printStatus(status)
			}
			return exitWith(map[bool]int{false: 1}[status.MayWrite], refusal)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func statusInBox(asJSON bool) error {
	status, err := askRun[report.Running](hostcall.Status, "")
	return exitWith(map[bool]int{false: 1}[status.MayWrite], show(status, err, asJSON, func(status report.Running) {
		user.Print("This is run " + status.Run + ", in a box.")
		for _, line := range status.Brief {
			user.Print(line)
		}
	}))
}

func printStatus(s report.Status) {
	const indent = "         "
	user.Print("project  " + s.Project)
	if s.Gate.Clean {
		user.Print("gate     writable: " + s.Gate.Summary)
	} else {
		user.Print("gate     closed (on_dirty is " + string(s.OnDirty) + ")")
	}
	for _, reason := range s.Gate.Reasons {
		user.Print(indent + reason.Summary)
		for _, item := range ui.Few(reason.Items) {
			user.Print(indent + "  " + item)
		}
		user.Print(indent + "hint: " + reason.Hint)
	}
	for _, note := range s.Gate.Notes {
		user.Print(indent + "note: " + note)
	}
	switch {
	case s.KeyStore == "":
		user.Print("keys     none")
	case len(s.Keys) == 0:
		user.Print("keys     cannot be read from the " + string(s.KeyStore) + " store")
	default:
		user.Print("keys     " + strings.Join(s.Keys, ", ") + " (" + string(s.KeyStore) + ")")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sealed)) {
		user.Print(indent + name + " is sealed for " + strings.Join(s.Sealed[name], ", "))
	}
	user.Print("network  " + string(s.Network))
	if len(s.Allow) > 0 && s.Network.Filtered() {
		user.Print(indent + "allow " + strings.Join(s.Allow, ", "))
	}
	if len(s.Deny) > 0 {
		user.Print(indent + "deny " + strings.Join(s.Deny, ", "))
	}
	if _, err := os.Stat(s.Settings); err == nil {
		user.Print("settings " + s.Settings)
	}
	if len(s.Uncovered) > 0 {
		user.Print("undo     does not cover " + strings.Join(ui.Few(s.Uncovered), ", ") + "; `boxenv config add checkpoint.include PATH` covers one")
	}
	if len(s.Held) > 0 {
		user.Print("held     " + strings.Join(ui.Few(s.Held), ", ") + "; see `boxenv review`")
	}
	for _, warning := range s.Warnings {
		user.Print("warning  " + warning)
	}
}
