// Package setup forwards to the packages below it, until its last callers have gone.
package setup

import (
	"context"

	"boxenv/hooks"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/setup/clean"
	"boxenv/internal/setup/config"
	"boxenv/internal/setup/doctor"
	"boxenv/internal/setup/enrol"
	"boxenv/internal/setup/hookcheck"
	"boxenv/internal/setup/move"
	"boxenv/internal/setup/wrappers"
)

type Setup struct{ s *session.Session }
type Config = config.Files

func Of(s *session.Session) Setup { return Setup{s} }

func (s Setup) RefreshWrappers() (string, error) { return wrappers.Refresh(s.s) }
func (s Setup) WriteShims() ([]string, error)    { return wrappers.WriteShims(s.s) }
func (s Setup) Boxes(c string) (bool, error)     { return wrappers.Boxes(s.s, c) }
func (s Setup) PromptWord() string               { return wrappers.PromptWord(s.s) }
func Become(args []string) error                 { return wrappers.Become(args) }
func (s Setup) Clean(yes, gone bool) error       { return clean.Run(s.s, yes, gone) }
func (s Setup) Purge(ctx context.Context, all, yes bool) error {
	return clean.Purge(ctx, s.s, all, yes)
}
func (s Setup) Config(ctx context.Context, scope policy.Scope, edit bool) (Config, error) {
	return config.Open(ctx, s.s, scope, edit)
}
func (s Setup) Init(ctx context.Context, net string) error { return enrol.Init(ctx, s.s, net) }
func (s Setup) Deinit(ctx context.Context) error           { return enrol.Deinit(ctx, s.s) }
func (s Setup) DeinitAll(ctx context.Context) error        { return enrol.DeinitAll(ctx, s.s) }
func (s Setup) InstallHooks(ctx context.Context) error     { return enrol.InstallHooks(ctx, s.s) }
func (s Setup) EnrolWorktree(ctx context.Context)          { enrol.Worktree(ctx, s.s) }
func (s Setup) Doctor(ctx context.Context) (bool, error)   { return doctor.Run(ctx, s.s) }
func (s Setup) Move(ctx context.Context, from string, yes bool) error {
	return move.Run(ctx, s.s, from, yes)
}
func CheckHook(ctx context.Context, u ui.UI, name string, args []string) error {
	if name == hooks.PreCommit {
		return hookcheck.PreCommit(ctx, u)
	}
	return hookcheck.PrePush(ctx, u, args)
}
