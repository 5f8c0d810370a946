package report

import (
	"context"
	"path/filepath"
	"time"

	"boxenv/hooks"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/session/notice"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// Status is the output of `status --json`.
type Status struct {
	Project  string         `json:"project"`
	Enrolled bool           `json:"enrolled"`
	MayWrite bool           `json:"may_write"`
	Gate     gate.Verdict   `json:"gate"`
	OnDirty  policy.OnDirty `json:"on_dirty"`
	Keys     []string       `json:"keys"`
	// Sealed has the hosts of each sealed key.
	Sealed   map[string][]string `json:"sealed"`
	KeyStore keys.Kind           `json:"key_store"`
	Network  policy.Net          `json:"network"`
	Allow    []string            `json:"allow"`
	Deny     []string            `json:"deny"`
	// Settings is the file of the user's own settings for the project.
	Settings string `json:"settings"`
	// Uncovered lists the ignored paths that checkpoints leave out.
	Uncovered []string `json:"uncovered"`
	// Held lists what waits for `boxenv review`.
	Held     []string `json:"held"`
	Warnings []string `json:"warnings"`
	// Error says why runs are refused, if they are.
	Error string `json:"error,omitempty"`
}

// Gather returns as much of the status as it can work out. The error is why runs are refused, if they are.
func Gather(ctx context.Context, s *session.Session) (Status, error) {
	preview, refusal := s.Preview(ctx, "true")
	// No list is nil, so that JSON shows an empty one as [].
	status := Status{
		Project:   s.Project.Root,
		MayWrite:  refusal == nil && preview.Access == gate.Write,
		Gate:      gate.Verdict{Reasons: []gate.Reason{}, Notes: []string{}},
		Keys:      []string{},
		Sealed:    map[string][]string{},
		Allow:     []string{},
		Deny:      []string{},
		Uncovered: []string{},
		Held:      []string{},
		Warnings:  []string{},
	}
	if refusal != nil {
		status.Error = refusal.Error()
	}
	if gateHasSpoken := preview.Summary != ""; gateHasSpoken {
		status.fillIn(s, preview)
	}
	return status, refusal
}

func (status *Status) fillIn(s *session.Session, preview session.Preview) {
	status.Enrolled = s.Project.Record.Enrolled()
	status.Settings = policy.LocalFile(s.Project)
	status.Gate = preview.Verdict
	status.OnDirty = s.Policy.OnDirty

	status.Keys = append(status.Keys, preview.Purpose.Keys...)
	status.Sealed = preview.Purpose.Sealed
	// If this fails, the preview has failed in the same way on reading the keys.
	status.KeyStore, _ = s.Vault().Store()

	status.Network = s.Policy.Net
	for _, rule := range s.Policy.NetAllow {
		status.Allow = append(status.Allow, rule.String())
	}
	for _, rule := range s.Policy.NetDeny {
		status.Deny = append(status.Deny, rule.String())
	}

	status.Uncovered = append(status.Uncovered, preview.Uncovered()...)
	// `boxenv review` says what is wrong with an item that cannot be read.
	items, _ := journal.Quarantine(s.Project).Items(time.Time{})
	for _, item := range items {
		status.Held = append(status.Held, s.Name(item.Path))
	}
	status.Warnings = append(status.Warnings, warnings(s, preview)...)
}

// warnings lists the ways in which the project is protected less than it could be.
func warnings(s *session.Session, preview session.Preview) []string {
	var all []string
	enrolled := s.Project.Record.Enrolled()
	if !enrolled {
		all = append(all, "the project is not enrolled; run `boxenv init` so that typing an agent's name boxes it")
	}
	if len(s.Project.Record.Hooks) > 0 {
		all = append(all, missingHooks(preview.Purpose.Git.HooksDir(s.Project.Dirs.Home))...)
	}
	all = append(all, journal.Quarantine(s.Project).Strays()...)
	if problem := s.Install().LoaderProblem(); enrolled && problem != "" {
		all = append(all, problem)
	}
	if s.Policy.Missing {
		all = append(all, notice.MissingConfig)
	}
	if !guest.ScopesAbstractSockets() {
		all = append(all, guest.AbstractSocketsOpen)
	}
	for _, weakness := range preview.Weaker {
		all = append(all, weakness.Long+"; "+weakness.Fix)
	}
	for _, gap := range preview.Gaps {
		all = append(all, gap.Fact+"; "+gap.Fix)
	}
	return all
}

// missingHooks warns of the hooks that something has taken out of git's folder for them.
func missingHooks(dir string) []string {
	var all []string
	if !hooks.Installed(filepath.Join(dir, hooks.PreCommit)) {
		all = append(all, "git's pre-commit hook does not check for your keys; run `boxenv hooks install`")
	}
	if !hooks.Installed(filepath.Join(dir, hooks.PrePush)) {
		all = append(all, "git's pre-push hook does not check your pushes; run `boxenv hooks install`")
	}
	return all
}
