package session

import (
	"context"

	"boxenv/internal/gate"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitinspect"
)

// At returns a session like this one, in another folder. It has no project yet.
func (s *Session) At(dir string) *Session {
	other := &Session{UI: s.UI, Detached: s.Detached, Describe: s.Describe}
	other.Host, other.Project.Dirs = s.Host, s.Project.Dirs
	other.Host.Dir = dir
	return other
}

// GateVerdict is the gate's verdict, without asking a remote. An error is why runs are refused.
func (s *Session) GateVerdict(ctx context.Context) (gate.Verdict, error) {
	r, err := s.readOffline(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	return gate.Decide(gate.Case{Git: r.facts, Folders: r.gated(), OnDirty: s.Policy.OnDirty}).Verdict, nil
}

// readOffline returns a run that has read its trees, and goes no further.
func (s *Session) readOffline(ctx context.Context) (_ *run, err error) {
	if err := s.Find(ctx, project.Find); err != nil {
		return nil, err
	}
	if s.Policy, err = policy.Load(s.Project, policy.Flags{}); err != nil {
		return nil, err
	}
	r := &run{Session: s, onlyGate: true}
	r.readTrees(ctx, gitinspect.Offline)
	return r, nil
}
