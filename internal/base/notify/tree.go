package notify

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// These bound how many folders a Tree watches. The user's editor needs watches too, and the kernel counts all of a
// user's against one limit.
const (
	maxWholeWatches = 10_000
	maxSpareWatches = 2_000
)

const treeEvents = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_ONLYDIR |
	unix.IN_DONT_FOLLOW

// Reach says how closely a folder is watched.
type Reach int

const (
	// Skip is for a folder that is neither listed nor watched.
	Skip Reach = iota
	// Top is treated like Spare. It tells Area.Reach that the folders in this one are mostly to be skipped.
	Top
	// Spare is for a folder that is listed and watched only while there are watches to spare.
	Spare
	// Whole is for a folder that has to be watched. If it cannot be, Tree.Short says why.
	Whole
)

// Area is what a Tree watches.
type Area struct {
	// Roots returns the folders to start from. Their reach is Whole.
	Roots func() []string
	// Reach says how closely to watch a folder, given the reach of the folder above it.
	Reach func(dir string, parent Reach) Reach
	// Wanted reports whether a change at a path is to be reported.
	Wanted func(path string) bool
	// Denied is called for a folder that cannot be read. It may restore access, since the tree then tries once more.
	Denied func(dir string)
}

// Change is a file or folder that has appeared or been written.
type Change struct {
	Path string
	// Reach is that of the folder that contains Path.
	Reach Reach
}

type folder struct {
	path  string
	reach Reach
}

// Tree reports what is written in some folders, at any depth. It is not safe for concurrent use.
type Tree struct {
	// Short says why some folders that have to be watched are not. Only Scan finds what changes in those.
	Short error

	area Area
	// inotify is nil if the kernel had no instance to give.
	inotify *instance
	// watched maps the number of each watch to its folder.
	watched map[int32]folder
	// spare counts the watched folders whose reach is less than Whole.
	spare int
	// denied is the set of the folders that could not be read. Each is tried again once its mode changes.
	denied map[string]bool
	buffer []byte
}

// NewTree returns a tree that watches nothing until its first Scan.
func NewTree(area Area) *Tree {
	t := &Tree{
		area:    area,
		watched: map[int32]folder{},
		denied:  map[string]bool{},
		buffer:  make([]byte, eventBufferSize),
	}
	inotify, err := newInstance()
	if err != nil {
		t.Short = errors.New("the sysctl fs.inotify.max_user_instances is too low")
		return t
	}
	t.inotify = inotify
	return t
}

// Each calls do at once, and again whenever Changed may have news, until do fails or the tree is closed. Without an
// inotify instance it returns at once. It may run beside the other methods.
func (t *Tree) Each(do func() error) error {
	if t.inotify == nil {
		return nil
	}
	raw, err := t.inotify.file.SyscallConn()
	if err != nil {
		return err
	}

	// Read calls the function each time that there is something to read, until it returns true. Its own error only
	// says that the tree has been closed.
	var failure error
	_ = raw.Read(func(uintptr) bool {
		failure = do()
		return failure != nil
	})
	return failure
}

// Close ends the watches. No other method may be called from then on.
func (t *Tree) Close() {
	if t.inotify != nil {
		t.inotify.closeWithoutWaiting()
	}
}

// Scan lists the whole area and watches it. It returns every path that is wanted.
func (t *Tree) Scan(ctx context.Context) []Change {
	var roots []folder
	for _, root := range t.area.Roots() {
		roots = append(roots, folder{path: root, reach: Whole})
	}
	return t.walk(ctx, roots)
}

// Changed returns wanted paths that have been written since the last call. It never waits, and there may be more until
// it returns none. If events have been lost, it scans again.
func (t *Tree) Changed(ctx context.Context) []Change {
	if t.inotify == nil {
		return nil
	}

	var changes []Change
	for len(changes) == 0 && ctx.Err() == nil {
		size, err := unix.Read(t.inotify.fd, t.buffer)
		if err != nil {
			// No event is waiting.
			break
		}
		for _, e := range parseEvents(t.buffer[:size]) {
			changes = append(changes, t.handle(ctx, e)...)
		}
	}
	return changes
}

// handle returns the changes that one event stands for, and starts to watch a folder that it announces.
func (t *Tree) handle(ctx context.Context, e event) []Change {
	if e.is(unix.IN_Q_OVERFLOW) {
		return t.Scan(ctx)
	}
	if e.is(unix.IN_IGNORED) {
		// The kernel has ended the watch, since its folder is gone.
		t.forget(e.watch)
		return nil
	}
	parent, known := t.watched[e.watch]
	if !known || e.name == "" {
		return nil
	}

	var changes []Change
	path := filepath.Join(parent.path, e.name)
	if t.area.Wanted(path) {
		changes = append(changes, Change{Path: path, Reach: parent.reach})
	}
	if !e.is(unix.IN_ISDIR) {
		return changes
	}

	// A folder whose mode or time has changed is watched already, unless it could not be read.
	if e.is(unix.IN_ATTRIB) && !t.denied[path] {
		return changes
	}
	dir := folder{path: path, reach: t.area.Reach(path, parent.reach)}
	return append(changes, t.walk(ctx, []folder{dir})...)
}

// walk lists and watches the folders in start and those below them. It returns every path in them that is wanted.
func (t *Tree) walk(ctx context.Context, start []folder) []Change {
	queue := folderQueue{seen: map[string]bool{}}
	for _, dir := range start {
		queue.push(dir)
	}

	var changes []Change
	for !queue.isEmpty() && ctx.Err() == nil {
		dir := queue.pop()
		for _, entry := range t.enter(dir) {
			path := filepath.Join(dir.path, entry.Name())
			if t.area.Wanted(path) {
				changes = append(changes, Change{Path: path, Reach: dir.reach})
			}
			if entry.IsDir() {
				queue.push(folder{path: path, reach: t.area.Reach(path, dir.reach)})
			}
		}
	}
	return changes
}

// folderQueue gives out the folders that have to be watched before the others, and each kind in the order in which
// they came. So if the watches run out, it is the deepest and least important folders that go without.
type folderQueue struct {
	whole, spare []folder
	seen         map[string]bool
}

func (q *folderQueue) push(dir folder) {
	if q.seen[dir.path] {
		return
	}
	q.seen[dir.path] = true

	switch dir.reach {
	case Whole:
		q.whole = append(q.whole, dir)
	case Top, Spare:
		q.spare = append(q.spare, dir)
	case Skip:
	}
}

func (q *folderQueue) isEmpty() bool { return len(q.whole) == 0 && len(q.spare) == 0 }

func (q *folderQueue) pop() folder {
	if len(q.whole) > 0 {
		dir := q.whole[0]
		q.whole = q.whole[1:]
		return dir
	}
	dir := q.spare[0]
	q.spare = q.spare[1:]
	return dir
}

// enter watches a folder and then lists it. In that order, no file can appear unnoticed between the two.
func (t *Tree) enter(dir folder) []os.DirEntry {
	hasNoneToSpare := t.spare >= maxSpareWatches || t.Short != nil
	if dir.reach != Whole && hasNoneToSpare {
		return nil
	}

	file, err := openFolder(dir.path)
	if errors.Is(err, os.ErrPermission) {
		t.area.Denied(dir.path)
		file, err = openFolder(dir.path)
	}
	if errors.Is(err, os.ErrPermission) {
		t.denied[dir.path] = true
	}
	if err != nil {
		return nil
	}
	defer file.Close()
	delete(t.denied, dir.path)

	if err := t.watch(dir); err != nil && dir.reach == Whole {
		t.Short = err
	}
	entries, _ := file.ReadDir(-1) // A folder that is removed meanwhile has no entries.
	return entries
}

func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}

// watch sets a watch on a folder. It returns an error only if a limit is in the way.
func (t *Tree) watch(dir folder) error {
	if t.inotify == nil {
		return nil
	}
	if dir.reach == Whole && len(t.watched)-t.spare >= maxWholeWatches {
		return errors.New("the project has over 10,000 folders")
	}

	id, err := unix.InotifyAddWatch(t.inotify.fd, dir.path, treeEvents)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
		return errors.New("the sysctl fs.inotify.max_user_watches is too low")
	}
	if err != nil {
		return nil //nolint:nilerr // The folder has just changed, which the watch on the folder above reports.
	}

	// A folder that has been moved keeps the number of its watch.
	t.forget(int32(id))
	t.watched[int32(id)] = dir
	if dir.reach != Whole {
		t.spare++
	}
	return nil
}

func (t *Tree) forget(id int32) {
	dir, known := t.watched[id]
	if known && dir.reach != Whole {
		t.spare--
	}
	delete(t.watched, id)
}
