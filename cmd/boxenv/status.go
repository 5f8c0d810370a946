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

type statusOptions struct{ asJSON bool }

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the gate's verdict, the keys and the network",
		Long: "Show the gate's verdict, the keys and the network. " +
			"The exit status is 0 if a run may write, and 1 if not.\nIn a box, it describes that run.",
		Args: cobra.NoArgs,
		RunE: orInBox(o.inBox, o.onHost),
	}
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return cmd
}

// onHost shows what could be worked out even if a run would be refused, and then the reason for that.
func (o *statusOptions) onHost(ctx context.Context, s *session.Session, _ []string) error {
	status, refusal := report.Gather(ctx, s)
	if err := show(status, o.asJSON, printStatus); err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	return exitWithAnswer(status.MayWrite)
}

func (o *statusOptions) inBox([]string) error {
	status, err := askRun[report.Running](hostcall.Status, "")
	if err != nil {
		return err
	}
	if err := show(status, o.asJSON, printRunning); err != nil {
		return err
	}
	return exitWithAnswer(status.MayWrite)
}

func printRunning(status report.Running) {
	user.Print("This is run " + status.Run + ", in a box.")
	for _, line := range status.Brief {
		user.Print(line)
	}
}

// statusIndent continues a topic, under the text of its first line.
const statusIndent = "         "

func printStatus(s report.Status) {
	// If a run would be refused before it got to the gate, there is nothing to show but that error.
	if s.Gate.Summary == "" {
		return
	}
	user.Print("project  " + s.Project)
	printGateStatus(s)
	printKeyStatus(s)
	printNetworkStatus(s)

	if _, err := os.Stat(s.Settings); err == nil {
		user.Print("settings " + s.Settings)
	}
	if len(s.Uncovered) > 0 {
		user.Print("undo     does not cover " + strings.Join(ui.Few(s.Uncovered), ", ") +
			"; `boxenv config add checkpoint.include PATH` covers one")
	}
	if len(s.Held) > 0 {
		user.Print("held     " + strings.Join(ui.Few(s.Held), ", ") + "; see `boxenv review`")
	}
	for _, warning := range s.Warnings {
		user.Print("warning  " + warning)
	}
}

func printGateStatus(s report.Status) {
	if s.Gate.Clean {
		user.Print("gate     writable: " + s.Gate.Summary)
	} else {
		user.Print("gate     closed (on_dirty is " + string(s.OnDirty) + ")")
	}
	for _, reason := range s.Gate.Reasons {
		user.Print(statusIndent + reason.Summary)
		for _, item := range ui.Few(reason.Items) {
			user.Print(statusIndent + "  " + item)
		}
		user.Print(statusIndent + "hint: " + reason.Hint)
	}
	for _, note := range s.Gate.Notes {
		user.Print(statusIndent + "note: " + note)
	}
}

func printKeyStatus(s report.Status) {
	switch {
	case s.KeyStore == "":
		user.Print("keys     none")
	case len(s.Keys) == 0:
		user.Print("keys     cannot be read from the " + string(s.KeyStore) + " store")
	default:
		user.Print("keys     " + strings.Join(s.Keys, ", ") + " (" + string(s.KeyStore) + ")")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sealed)) {
		user.Print(statusIndent + name + " is sealed for " + strings.Join(s.Sealed[name], ", "))
	}
}

func printNetworkStatus(s report.Status) {
	user.Print("network  " + string(s.Network))
	if len(s.Allow) > 0 && s.Network.Filtered() {
		user.Print(statusIndent + "allow " + strings.Join(s.Allow, ", "))
	}
	if len(s.Deny) > 0 {
		user.Print(statusIndent + "deny " + strings.Join(s.Deny, ", "))
	}
}
