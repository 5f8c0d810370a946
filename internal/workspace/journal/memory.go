package journal

import (
	"path/filepath"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project"
	"boxenv/internal/workspace/guard"
)

// memoryOf returns the guard's memory of a project or a second folder. It lies outside the quarantine, so that
// emptying that forgets nothing. A second folder that is a project too shares that one's.
func memoryOf(p project.Project) guard.Memory {
	own := itself(p)
	if own.ID() == p.ID() || (hostfs.Tree{}).Exists(own.State()) {
		return guard.Memory{Dir: filepath.Join(own.State(), "guard-memory")}
	}
	return guard.Memory{Dir: filepath.Join(p.State(), "guard-memory", "folders", own.ID())}
}

func keeperOf(p project.Project, scope guard.Scope) guard.BetweenRuns {
	scope.Root, scope.Layout = p.Root, p.Git
	return guard.BetweenRuns{Scope: scope, Quarantine: Quarantine(p), Memory: memoryOf(p)}
}

// Accept puts a held item back in the folder that it came from. The guard does not hold that content there again.
func Accept(p project.Project, extra sites.Sites, item guard.Item) error {
	keeper := keeperOf(p, guard.Scope{Extra: extra})
	return (&Entry{record: record{Project: p}}).locked(func() error { return keeper.Accept(item) })
}

// HoldReturned holds each unreviewed version that has come back into a work tree, and returns what it held.
// While a run is open there, that run does so. Of scope, only the user's sites and guard.allow matter.
func HoldReturned(p project.Project, scope guard.Scope) ([]guard.Item, error) {
	keeper := keeperOf(p, scope)
	if !keeper.HasWork() || Active(p) {
		return nil, nil
	}
	began := time.Now()
	if err := (&Entry{record: record{Project: p}}).locked(keeper.HoldReturned); err != nil {
		return nil, err
	}
	return keeper.Quarantine.Items(began)
}
