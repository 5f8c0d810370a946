package session

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmirror"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// This file is the guard's work on the sites while a run lasts: when it checks, and how it tells the user.

const (
	// checkGap is the shortest time between two checks.
	checkGap = 100 * time.Millisecond
	// checkEvery is the time between two checks while nothing is reported. Nothing reports a write through a
	// descriptor that stays open, through memory, or through a hard link.
	checkEvery = time.Second
	// In a large project the pauses grow, so that checking takes only a small share of a core.
	busyPauseFactor = 4
	idlePauseFactor = 30
	scanPauseFactor = 20
)

// guardSites checks whenever there is cause, until ctx ends. An error is why the run has to end.
func (r *run) guardSites(ctx context.Context) error {
	defer r.passOnChanges() // The check after the run may need the last ones.
	var nextScan time.Time
	for {
		books := r.passOnChanges()
		// A box that is granted writing has folders that were not watched for the guard.
		granted := !r.changes.guards(len(books))
		if granted || len(books) > 0 && r.changes.short() != nil && time.Now().After(nextScan) {
			began := time.Now()
			r.scanFolders(ctx)
			nextScan = time.Now().Add(max(checkEvery, scanPauseFactor*time.Since(began)))
			books = r.passOnChanges()
		}

		began := time.Now()
		waiting, err := books.CheckSites(ctx, &r.looking, true)
		if ctx.Err() != nil { // The check after the run takes over.
			return nil
		}
		if err != nil {
			return err
		}
		cost := min(time.Since(began), 100*time.Millisecond) // Waiting for a lock or a remote is no work.

		idle := max(checkEvery, idlePauseFactor*cost)
		if waiting {
			idle = 0
		}
		if !pause(ctx, max(checkGap, busyPauseFactor*cost), nil) || !pause(ctx, idle, r.changes.wake) {
			return nil
		}
	}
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

// passOnChanges tells the guards what the watcher has seen, and returns their entries.
func (r *run) passOnChanges() journal.Entries {
	paths := r.changes.takePending()
	r.looking.Lock()
	defer r.looking.Unlock()
	r.books.Notice(paths)
	return r.books
}

func (r *run) scanFolders(ctx context.Context) {
	r.looking.Lock()
	folders := r.foldersToWatch()
	r.looking.Unlock()
	r.changes.rescan(ctx, folders)
}

// guardSitesNow judges every change without waiting, for a box that is frozen. It needs r.looking.
func (r *run) guardSitesNow(ctx context.Context) error {
	if r.journal == nil {
		return nil
	}
	folders := r.foldersToWatch()
	if err := r.catchUp(ctx, folders); err != nil {
		return err
	}
	if r.changes.short() != nil || !r.changes.guards(len(r.books)) {
		r.changes.rescan(ctx, folders)
	}
	r.books.Notice(r.changes.takePending())
	if _, err := r.books.CheckSites(context.WithoutCancel(ctx), alreadyLocked{}, false); err != nil {
		r.box.Kill()
		return err
	}
	return nil
}

// alreadyLocked stands in for a lock that the caller holds.
type alreadyLocked struct{}

func (alreadyLocked) Lock()   {}
func (alreadyLocked) Unlock() {}

// tellHeld logs the items that are new, and calls the user. It needs r.looking.
func (r *run) tellHeld(held []guard.Item) {
	var names []string
	for _, item := range held {
		if r.told[item.ID] {
			continue
		}
		r.told[item.ID] = true
		r.logEvent(runlog.Event{Kind: runlog.Held, Path: r.Name(item.Path), Reason: item.Reason})
		names = append(names, r.Name(item.Path))
	}
	if len(names) > 0 {
		r.callUser(text.Printable(r.log.Redact(fmt.Sprintf(
			"the guard took %s out of %s; if the change is yours or you want it, `boxenv review` puts it back",
			strings.Join(ui.Few(names), ", "), filepath.Base(r.Project.Root)))))
	}
}

// slowGuard describes a run in which some folders are not watched.
func slowGuard(why error) plan.Gap {
	return plan.Gap{
		Fact: "the guard may take some seconds to see a new editor's or agent's file, because " + why.Error(),
		Fix:  "raise that limit, or have git ignore the folders that are generated",
	}
}

// remoteAsker returns how the guard asks a repository's remotes which of its tracking refs are really theirs.
func (s *Session) remoteAsker(program git.Program, facts gitfacts.Facts) func(context.Context, gitfacts.Refs) []string {
	return func(ctx context.Context, tracking gitfacts.Refs) (commits []string) {
		for _, route := range facts.Routes() {
			if !route.Fetch || len(tracking.Under("refs/remotes/"+route.Name+"/")) == 0 || !s.mayAsk(route) {
				continue
			}
			// A remote that cannot be reached confirms nothing.
			if mirror, err := gitmirror.Reach(ctx, program, Mirrors(s.Project.State()), route); err == nil {
				commits = append(commits, mirror.Published(ctx, tracking)...)
			}
		}
		return commits
	}
}

// mayAsk reports a remote that the user has chosen, and that no box can write directly.
func (s *Session) mayAsk(route gitconfig.Route) bool {
	if route.IsLocal() && route.LeadsTo(hostfs.Tree{}, s.Untrusted()) {
		return false
	}
	return s.objection(route, nil) == nil
}
