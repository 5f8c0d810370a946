package journal

import (
	"path/filepath"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project"
	"boxenv/internal/workspace/guard"
)

// This file is the guard's work while no run is open. It rests on the guard's memory of which versions of a file are
// unreviewed, and which the user has accepted.

// memoryOf returns the guard's memory of a project or a second folder. It lies outside the quarantine, so that emptying
// that forgets nothing. A second folder that is also a project in its own right shares that project's memory.
func memoryOf(p project.Project) guard.Memory {
	own := asOwnProject(p)
	if own.ID() == p.ID() || (hostfs.Tree{}).Exists(own.State()) {
		return guard.Memory{Dir: filepath.Join(own.State(), "guard-memory")}
	}
	return guard.Memory{Dir: filepath.Join(p.State(), "guard-memory", "folders", own.ID())}
}

func guardBetweenRuns(p project.Project, scope guard.Scope) guard.BetweenRuns {
	scope.Root = p.Root
	scope.Layout = p.Git
	return guard.BetweenRuns{Scope: scope, Quarantine: Quarantine(p), Memory: memoryOf(p)}
}

// Accept puts a held item back in the folder that it came from. The guard does not hold that content there again. extra
// has the sites that the user has added.
func Accept(p project.Project, extra sites.Sites, item guard.Item) error {
	between := guardBetweenRuns(p, guard.Scope{Extra: extra})
	return withGuardLock(p, func() error { return between.Accept(item) })
}

// HoldReturned holds each unreviewed version that has come back into a work tree, as by a checkout, and returns what it
// has held. While a run is open there, it leaves that to the run. Of scope, only the user's sites and guard.allow
// count.
func HoldReturned(p project.Project, scope guard.Scope) ([]guard.Item, error) {
	between := guardBetweenRuns(p, scope)
	if !between.HasWork() || Active(p) {
		return nil, nil
	}

	began := time.Now()
	if err := withGuardLock(p, between.HoldReturned); err != nil {
		return nil, err
	}
	return between.Quarantine.Items(began)
}
