package monitor

import (
	"context"
	"time"

	"boxenv/internal/workspace/journal"
)

// This file decides when the guard checks its sites, which are the files that an editor or an agent on the host would
// run. They can appear at any depth, so the tracker watches whole folders for them.

const (
	// checkGap is the shortest time between two checks.
	checkGap = 100 * time.Millisecond
	// checkEvery is the time between two checks while no change is reported. Nothing reports a write through a
	// descriptor that stays open, through mapped memory, or through a hard link.
	checkEvery = time.Second
	// maxCheckCost is the most of a check's time that counts as work. The rest is waiting for a lock or a remote.
	maxCheckCost = 100 * time.Millisecond

	// Each pause is at least this many times what the work before it took, so that in a large project the checking
	// takes only a small share of a core.
	busyPauseFactor = 4
	idlePauseFactor = 30
	scanPauseFactor = 20
)

// watchFolders follows what is written in the run's folders, for the env files and for the guard. It returns once ctx
// ends, or with the reason why it has killed the box.
func (m *Monitor) watchFolders(ctx context.Context) error {
	if !m.WatchesFolders {
		return nil
	}
	// A short run is over before the watches would be set up. The check after the run sees all that it has done.
	if !pause(ctx, shortRun, nil) {
		return nil
	}

	if err := m.tracker.catchUp(ctx, m.lockedFoldersToWatch()); err != nil {
		return err
	}
	go m.tracker.follow(ctx)

	guardErr := m.guardSites(ctx)
	if guardErr != nil {
		m.Box.Kill()
	}
	if err := m.tracker.close(); err != nil {
		return err
	}
	return guardErr
}

// guardSites has the guard check whenever there is cause, until ctx ends. An error is why the run has to end.
func (m *Monitor) guardSites(ctx context.Context) error {
	defer m.passOnChanges() // The check after the run may need the last ones.

	var nextScan time.Time
	for {
		journals := m.passOnChanges()
		if m.needsScan(journals, nextScan) {
			began := time.Now()
			m.tracker.rescan(ctx, m.lockedFoldersToWatch())
			nextScan = time.Now().Add(max(checkEvery, scanPauseFactor*time.Since(began)))
			journals = m.passOnChanges()
		}

		began := time.Now()
		isWaiting, err := journals.CheckSites(ctx, m.State, true)
		if ctx.Err() != nil {
			return nil // The check after the run takes over.
		}
		if err != nil {
			return err
		}
		cost := min(time.Since(began), maxCheckCost)

		if !pause(ctx, max(checkGap, busyPauseFactor*cost), nil) {
			return nil
		}
		if isWaiting {
			continue // The guard has left a file alone that is still being written, and comes back to it soon.
		}
		if !pause(ctx, max(checkEvery, idlePauseFactor*cost), m.tracker.wake) {
			return nil
		}
	}
}

// needsScan reports whether the folders have to be listed, because the watches may have missed something.
func (m *Monitor) needsScan(journals journal.Entries, nextScan time.Time) bool {
	if len(journals) == 0 {
		return false
	}
	// A box that has just been granted write access has folders that were not watched for the guard.
	if m.tracker.guardedFolders() < len(journals) {
		return true
	}
	return m.tracker.whyIncomplete() != nil && time.Now().After(nextScan)
}

// guardSitesNow judges every change without waiting, for a box that is frozen. It needs the lock.
func (m *Monitor) guardSitesNow(ctx context.Context) error {
	journals := m.State.Trees().Journals()
	if len(journals) == 0 {
		return nil
	}

	folders := m.foldersToWatch()
	if err := m.tracker.catchUp(ctx, folders); err != nil {
		return err
	}
	if m.needsScan(journals, time.Time{}) {
		m.tracker.rescan(ctx, folders)
	}
	journals.Notice(m.tracker.takePending())

	if _, err := journals.CheckSites(context.WithoutCancel(ctx), alreadyLocked{}, false); err != nil {
		m.Box.Kill()
		return err
	}
	return nil
}

// alreadyLocked stands in for a lock that the caller has taken.
type alreadyLocked struct{}

func (alreadyLocked) Lock()   {}
func (alreadyLocked) Unlock() {}

// passOnChanges tells the guards what the tracker has seen, and returns their entries in the journal.
func (m *Monitor) passOnChanges() journal.Entries {
	paths := m.tracker.takePending()

	m.State.Lock()
	defer m.State.Unlock()
	journals := m.State.Trees().Journals()
	journals.Notice(paths)
	return journals
}

// journals returns the open entries. It takes the lock.
func (m *Monitor) journals() journal.Entries {
	m.State.Lock()
	defer m.State.Unlock()
	return m.State.Trees().Journals()
}

// foldersToWatch returns the project, and each second folder that the box can write. It needs the lock.
func (m *Monitor) foldersToWatch() []watchedFolder {
	trees := m.State.Trees()
	area := m.EnvFiles.plan.EnvFilter.Area
	folders := []watchedFolder{newWatchedFolder(trees.Project, area)}

	for _, t := range trees.Folders {
		if t.Journal == nil {
			continue
		}
		area.Root = t.Folder.Root
		area.Git = t.Facts
		folders = append(folders, newWatchedFolder(t, area))
	}
	return folders
}

// lockedFoldersToWatch is foldersToWatch for a caller that does not have the lock.
func (m *Monitor) lockedFoldersToWatch() []watchedFolder {
	m.State.Lock()
	defer m.State.Unlock()
	return m.foldersToWatch()
}

// pause waits for a time, or until wake has a value. It returns false once ctx has ended.
func pause(ctx context.Context, length time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(length):
	}
	return ctx.Err() == nil
}
