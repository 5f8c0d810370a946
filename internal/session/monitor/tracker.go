package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/notify"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/envfile"
	"boxenv/internal/workspace/journal"
)

// tracker notices what is written in a run's folders, at any depth. It passes env files on to be withheld, and queues
// the paths that matter to the guard. It judges nothing itself.
//
// Its lock is taken after the State's and before that of the EnvFiles, never the other way round.
type tracker struct {
	box      wall.Box
	envFiles *EnvFiles
	// wake gets a value when the guard has something to check.
	wake chan struct{}

	mu sync.Mutex
	// tree is nil until the first catchUp.
	tree    *notify.Tree
	folders []watchedFolder
	// pending has the changed paths that the guard has yet to hear of.
	pending map[string]bool
	// failure is why an env file could not be withheld, which has ended the run.
	failure  error
	isClosed bool
}

func newTracker(box wall.Box, envFiles *EnvFiles) *tracker {
	return &tracker{box: box, envFiles: envFiles, wake: make(chan struct{}, 1), pending: map[string]bool{}}
}

// watchedFolder is the project or a second folder.
type watchedFolder struct {
	root string
	// scanRoots has the folders from which a scan starts.
	scanRoots []string
	// reach says how closely a folder in it has to be watched for env files, which follows git's ignore rules.
	reach func(dir string, parent notify.Reach) notify.Reach
	// journal is nil while the box cannot write the folder.
	journal *journal.Entry
}

func newWatchedFolder(t *survey.Tree, area envfile.Area) watchedFolder {
	return watchedFolder{root: t.Folder.Root, scanRoots: area.Roots(), reach: reachIn(area), journal: t.Journal}
}

// catchUp sees to all that has been written until now. The first call lists folders, and watches them from then on.
// Later calls ignore folders. An error is why it has killed the box.
func (t *tracker) catchUp(ctx context.Context, folders []watchedFolder) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return nil
	}

	var changes []notify.Change
	if t.tree == nil {
		t.folders = folders
		t.tree = notify.NewTree(notify.Area{Roots: t.scanRoots, Reach: t.reach, Wanted: t.isWanted, Denied: t.reveal})
		changes = t.tree.Scan(ctx)
	}
	changes = append(changes, t.tree.Changed(ctx)...)

	for len(changes) > 0 {
		if err := t.handle(ctx, changes); err != nil {
			t.failure = err
			t.box.Kill()
			return err
		}
		changes = t.tree.Changed(ctx)
	}
	return nil
}

// handle passes each change to the guard, and withholds each env file among them. It needs t.mu.
func (t *tracker) handle(ctx context.Context, changes []notify.Change) error {
	for _, change := range slices.Compact(changes) { // One write often gives several events in a row.
		t.queueForGuard(change)

		// Env files are withheld only in the project, and not inside the folders that git ignores.
		inArea := change.Reach == notify.Whole && hostfs.Within(change.Path, t.envFiles.inputs.Project.Root)
		if !inArea || !envfile.IsNamed(change.Path) {
			continue
		}
		if err := t.envFiles.written(ctx, t.box, change.Path); err != nil {
			return err
		}
	}
	return nil
}

// follow catches up whenever the kernel reports a change, until the tracker is closed. The first catchUp comes before.
func (t *tracker) follow(ctx context.Context) {
	// The only error is that of catchUp, which keeps it for close to return.
	_ = t.tree.Each(func() error { return t.catchUp(ctx, nil) })
}

// rescan lists all folders for the guard, which finds what no watch has reported.
func (t *tracker) rescan(ctx context.Context, folders []watchedFolder) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tree == nil || t.isClosed {
		return
	}
	t.folders = folders
	for _, change := range t.tree.Scan(ctx) {
		t.queueForGuard(change)
	}
}

// close ends the watches. It returns why the tracker has killed the box, if it has.
func (t *tracker) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isClosed = true
	go t.tree.Close() // The kernel takes its time over this, and the end of the run need not wait.
	return t.failure
}

// queueForGuard notes a change that the guard has to check. It needs t.mu.
func (t *tracker) queueForGuard(change notify.Change) {
	if !t.mattersToGuard(change.Path) {
		return
	}
	// The launch has not listed the ignored folders, so there only a file's stamp tells that the run has made it.
	isIgnored := change.Reach != notify.Whole
	if isIgnored && !t.folderOf(change.Path).journal.IsNew(change.Path) {
		return
	}
	t.pending[change.Path] = true
	t.wakeGuard()
}

// wakeGuard has the guard check soon. It needs no lock.
func (t *tracker) wakeGuard() {
	select {
	case t.wake <- struct{}{}:
	default: // The guard has been woken already.
	}
}

// takePending returns the paths that have been queued for the guard since the last call.
func (t *tracker) takePending() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	paths := slices.Collect(maps.Keys(t.pending))
	clear(t.pending)
	return paths
}

// whyIncomplete returns why some folders are not watched, or nil.
func (t *tracker) whyIncomplete() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tree == nil {
		return nil
	}
	return t.tree.Short
}

// guardedFolders counts the folders that are watched for the guard.
func (t *tracker) guardedFolders() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := 0
	for _, folder := range t.folders {
		if folder.journal != nil {
			count++
		}
	}
	return count
}

// The methods below describe the watched area to the notify.Tree, which calls them while t.mu is locked.

// folderOf returns the innermost watched folder that contains a path, or the zero value.
func (t *tracker) folderOf(path string) watchedFolder {
	var innermost watchedFolder
	for _, folder := range t.folders {
		if len(folder.root) > len(innermost.root) && hostfs.Within(path, folder.root) {
			innermost = folder
		}
	}
	return innermost
}

func (t *tracker) scanRoots() []string {
	var roots []string
	for _, folder := range t.folders {
		roots = append(roots, folder.scanRoots...)
	}
	return roots
}

// reach says how closely a folder is watched.
func (t *tracker) reach(dir string, parent notify.Reach) notify.Reach {
	folder := t.folderOf(dir)
	if folder.root == "" {
		return notify.Skip
	}

	usual := folder.reach(dir, parent)
	if folder.journal != nil {
		return folder.journal.Reach(dir, usual)
	}
	if usual == notify.Whole {
		return notify.Whole
	}
	return notify.Skip // An ignored folder is watched only for the guard's sake.
}

func (t *tracker) isWanted(path string) bool { return envfile.IsNamed(path) || t.mattersToGuard(path) }

func (t *tracker) mattersToGuard(path string) bool {
	entry := t.folderOf(path).journal
	return entry != nil && entry.Matters(path)
}

// reveal has the guard open a folder that cannot be listed, since a box may have hidden a file that way.
func (t *tracker) reveal(dir string) {
	if entry := t.folderOf(dir).journal; entry != nil {
		entry.Reveal(dir)
	}
}
