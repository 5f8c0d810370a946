package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/guard"
)

// This file checks git's controls and the files that direnv loads while a run lasts. sites.go checks the other files.

// maxHeld is how many of the files that direnv loads the guard takes from one run before it ends that run.
const maxHeld = 20

// ErrStopped reports a run that the guard has ended.
var ErrStopped = errors.New("the guard stopped this run")

// Check has the guard take what the box has planted. It returns the paths to watch, or an error if the run has to end.
func (e *Entry) Check(ctx context.Context) ([]string, error) {
	// The fingerprint is taken first, so that a change during this check leads to another.
	fingerprint := e.fingerprint()
	if fingerprint == e.lastFingerprint {
		return e.guard.Watched(), nil
	}
	isFirst := e.lastFingerprint == ""
	e.lastFingerprint = fingerprint

	if err := e.checkGuard(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStopped, err)
	}

	// A check updates the baseline, except the first, which comes right after that was stored.
	if !isFirst {
		_ = e.save() // With an older baseline, the guard only has more to ask about.
	}

	held, err := e.guard.Quarantine.Items(e.Baseline.Start)
	e.held = held
	if mustStop(held) {
		return nil, ErrStopped
	}
	return e.guard.Watched(), err
}

func (e *Entry) checkGuard(ctx context.Context) error {
	return withGuardLock(e.Project, func() error { return e.guard.Check(ctx) })
}

// mustStop judges all that has been held since a run began. Any box of the project may be the cause, so all of them
// stop. A run may lose any number of files at sites and go on.
func mustStop(held []guard.Item) bool {
	count := 0
	for _, item := range held {
		if item.AtSite {
			continue
		}
		if item.Stops {
			return true
		}
		count++
	}
	return count > maxHeld
}

// fingerprint describes the watched paths. While it stays the same, a check would find nothing new.
func (e *Entry) fingerprint() string {
	var text strings.Builder
	for _, path := range e.guard.Watched() {
		describePath(&text, path)

		// A final slash asks for a folder's entries too. Those of the quarantine are the guard's own work.
		if !strings.HasSuffix(path, "/") || path == e.guard.Quarantine.Dir+"/" {
			continue
		}
		for _, entry := range (hostfs.Tree{}).List(path) {
			describePath(&text, path+entry.Name())
		}
	}
	return text.String()
}

// describePath writes a line that changes when the file at path does. It writes nothing if there is none.
func describePath(text *strings.Builder, path string) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}

	stamp := hostfs.StampFromInfo(info)
	if info.IsDir() && !strings.HasSuffix(path, "/") {
		// Its entries are not watched, so all that matters is that it stays the same folder.
		stamp = hostfs.Stamp{Inode: stamp.Inode}
	}
	fmt.Fprintln(text, path, info.Mode(), stamp)
}
