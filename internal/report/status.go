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

// Gather returns what it can, and why runs are refused if they are.
func Gather(ctx context.Context, s *session.Session) (Status, error) {
	outlook, err := s.Preview(ctx, "true")
	st := Status{
		Project: s.Project.Root, Gate: gate.Verdict{Reasons: []gate.Reason{}, Notes: []string{}}, Sealed: map[string][]string{},
		Keys: []string{}, Allow: []string{}, Deny: []string{}, Uncovered: []string{}, Held: []string{}, Warnings: []string{},
	}
	if st.MayWrite = err == nil && outlook.Access == gate.Write; err != nil {
		st.Error = err.Error()
	}
	if outlook.Summary == "" {
		return st, err
	}
	facts := outlook.Purpose.Git
	st.Enrolled, st.Settings = s.Project.Record.Enrolled(), policy.LocalFile(s.Project)
	st.Gate, st.OnDirty, st.Network = outlook.Verdict, s.Policy.OnDirty, s.Policy.Net
	st.Keys, st.Sealed = append(st.Keys, outlook.Purpose.Keys...), outlook.Purpose.Sealed
	st.KeyStore, _ = s.Vault().Store() // Reading the keys has reported the same error.
	for _, rule := range s.Policy.NetAllow {
		st.Allow = append(st.Allow, rule.String())
	}
	for _, rule := range s.Policy.NetDeny {
		st.Deny = append(st.Deny, rule.String())
	}
	st.Uncovered = append(st.Uncovered, outlook.Uncovered()...)
	items, _ := journal.Quarantine(s.Project).Items(time.Time{}) // `review` reports what is wrong with it.
	for _, item := range items {
		st.Held = append(st.Held, s.Name(item.Path))
	}
	warn := func(applies bool, warning string) {
		if applies {
			st.Warnings = append(st.Warnings, warning)
		}
	}
	warn(!st.Enrolled, "the project is not enrolled; run `boxenv init` so that typing an agent's name boxes it")
	warn(len(s.Project.Record.Hooks) > 0 && !hooks.Installed(filepath.Join(facts.HooksDir(s.Project.Dirs.Home), hooks.PreCommit)),
		"git's pre-commit hook does not check for your keys; run `boxenv hooks install`")
	warn(len(s.Project.Record.Hooks) > 0 && !hooks.Installed(filepath.Join(facts.HooksDir(s.Project.Dirs.Home), hooks.PrePush)),
		"git's pre-push hook does not check your pushes; run `boxenv hooks install`")
	st.Warnings = append(st.Warnings, journal.Quarantine(s.Project).Strays()...)
	warn(st.Enrolled && s.Install().LoaderProblem() != "", s.Install().LoaderProblem())
	warn(s.Policy.Missing, notice.MissingConfig)
	warn(!guest.ScopesAbstractSockets(), guest.AbstractSocketsOpen)
	for _, weakness := range outlook.Weaker {
		warn(true, weakness.Long+"; "+weakness.Fix)
	}
	for _, gap := range outlook.Gaps {
		warn(true, gap.Fact+"; "+gap.Fix)
	}
	return st, err
}
