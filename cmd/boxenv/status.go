package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"boxenv/hooks"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// status is the output of `status --json`.
type status struct {
	Project   string              `json:"project"`
	Enrolled  bool                `json:"enrolled"`
	MayWrite  bool                `json:"may_write"`
	Gate      gate.Verdict        `json:"gate"`
	OnDirty   policy.OnDirty      `json:"on_dirty"`
	Keys      []string            `json:"keys"`
	Sealed    map[string][]string `json:"sealed"` // the hosts of each sealed key
	KeyStore  keys.Kind           `json:"key_store"`
	Network   policy.Net          `json:"network"`
	Allow     []string            `json:"allow"`
	Deny      []string            `json:"deny"`
	Settings  string              `json:"settings"`  // the file of the user's own settings for the project
	Uncovered []string            `json:"uncovered"` // ignored paths that no checkpoint holds
	Held      []string            `json:"held"`      // what waits for `boxenv review`
	Warnings  []string            `json:"warnings"`
	Error     string              `json:"error,omitempty"` // why runs are refused
}

const abstractSocketsOpen = "this kernel lacks Landlock ABI 6 (Linux 6.12), so a box with an open network " +
	"can reach the host's abstract sockets, X11's among them"

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the gate's verdict, the keys and the network",
		Long:  "Show the gate's verdict, the keys and the network. The exit status is 0 if a run may write, and 1 if not.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, refusal := gatherStatus(cmd)
			if asJSON {
				if err := printJSON(s); err != nil {
					return err
				}
			} else if s.Gate.Summary != "" {
				s.print()
			}
			if refusal == nil && !s.MayWrite {
				return exitError(1)
			}
			return refusal
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func gatherStatus(cmd *cobra.Command) (status, error) {
	s := status{Keys: []string{}, Warnings: []string{}, Uncovered: []string{}, Held: []string{}, Gate: gate.Verdict{Reasons: []gate.Reason{}, Notes: []string{}}}
	s.Sealed, s.Allow, s.Deny = map[string][]string{}, []string{}, []string{}
	h, err := open(policy.Flags{})
	if s.Project = h.Project.Root; err != nil {
		s.Error = err.Error()
		return s, err
	}
	s.Enrolled, s.OnDirty, s.Network = h.Project.Record.Enrolled(), h.Policy.OnDirty, h.Policy.Net
	s.Settings = policy.LocalFile(h.Project)
	facts := h.inspect(cmd.Context())
	s.Gate = gate.Judge(facts)
	vault := vaultOf(h.Project)
	s.KeyStore, _ = vault.Store() // Load reports the same error.
	values, keysErr := vault.Keys()
	s.Keys = append(s.Keys, slices.Sorted(maps.Keys(values))...)
	s.Sealed = sealedHosts(values)
	for _, rule := range h.Policy.NetAllow {
		s.Allow = append(s.Allow, rule.String())
	}
	for _, rule := range h.Policy.NetDeny {
		s.Deny = append(s.Deny, rule.String())
	}
	_, planErr := plan.Build(h.Setting, plan.Run{Command: []string{"true"}, Git: facts, Keys: s.Keys, Sealed: s.Sealed})
	if err = cmp.Or(keysErr, planErr, h.checkSelf()); err != nil {
		s.Error = err.Error()
	}
	s.MayWrite = err == nil && (s.Gate.Clean || s.OnDirty == policy.Write)
	if !s.Enrolled {
		s.Warnings = append(s.Warnings, "the project is not enrolled; run `boxenv init` so that typing an agent's name boxes it")
	}
	s.describeSafety(h, facts)
	if h.Policy.Missing {
		s.Warnings = append(s.Warnings, missingConfig)
	}
	if s.Network == policy.NetOpen && !guest.ScopesAbstractSockets() {
		s.Warnings = append(s.Warnings, abstractSocketsOpen)
	}
	return s, err
}

func (s *status) describeSafety(h here, facts git.Facts) {
	checkpoints, _ := h.checkpoints()
	s.Uncovered = append(s.Uncovered, checkpoints.WouldLeaveOut(facts, h.include())...)
	items, _ := journal.Quarantine(h.Project).Items(time.Time{}) // `review` reports what is wrong with it.
	for _, item := range items {
		s.Held = append(s.Held, h.relative(item.Path))
	}
	if len(h.Project.Record.Hooks) > 0 && !hooks.Installed(filepath.Join(facts.HooksDir(h.Project.Dirs.Home), hooks.PreCommit)) {
		s.Warnings = append(s.Warnings, "git's pre-commit hook does not check for your keys; run `boxenv hooks install`")
	}
}

func (s status) print() {
	const indent = "         "
	out("project  " + s.Project)
	if s.Gate.Clean {
		out("gate     writable: " + s.Gate.Summary)
	} else {
		out("gate     closed (on_dirty is " + string(s.OnDirty) + ")")
	}
	for _, reason := range s.Gate.Reasons {
		out(indent + reason.Summary)
		for _, item := range few(reason.Items) {
			out(indent + "  " + item)
		}
		out(indent + "hint: " + reason.Hint)
	}
	for _, note := range s.Gate.Notes {
		out(indent + "note: " + note)
	}
	switch {
	case s.KeyStore == "":
		out("keys     none")
	case len(s.Keys) == 0:
		out("keys     cannot be read from the " + string(s.KeyStore) + " store")
	default:
		out("keys     " + strings.Join(s.Keys, ", ") + " (" + string(s.KeyStore) + ")")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sealed)) {
		out(indent + name + " is sealed for " + strings.Join(s.Sealed[name], ", "))
	}
	out("network  " + string(s.Network))
	if len(s.Allow) > 0 && s.Network.Filtered() {
		out(indent + "allow " + strings.Join(s.Allow, ", "))
	}
	if len(s.Deny) > 0 {
		out(indent + "deny " + strings.Join(s.Deny, ", "))
	}
	if _, err := os.Stat(s.Settings); err == nil {
		out("settings " + s.Settings)
	}
	if len(s.Uncovered) > 0 {
		out("undo     does not cover " + strings.Join(few(s.Uncovered), ", ") + "; see checkpoint.include")
	}
	if len(s.Held) > 0 {
		out("held     " + strings.Join(few(s.Held), ", ") + "; see `boxenv review`")
	}
	for _, warning := range s.Warnings {
		out("warning  " + warning)
	}
}
