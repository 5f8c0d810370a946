package gitfs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Filter is one box's view of the served folders: the host's files, under those that it has written aside.
// Its methods take the host's paths, and need mu unless the path is direct.
type Filter struct {
	gitrules.Rules

	git   git.Program
	aside Aside
	marks Marks

	mu      sync.Mutex
	closed  bool
	locks   map[string]*hostLock    // by the path of the lock
	writers map[string]int          // how often each file is open for writing
	waiting map[string]*waiting     // by config
	marked  map[string]bool         // the configs in views that have a remote which a box has added
	views   map[string]hostfs.Stamp // of each hidden file, and each index or config whose marks are hidden from the box
	plain   map[string]hostfs.Stamp // of each index that was last written with no new link
	buffer  []byte                  // a large index is read into the same memory each time
	had     map[version]bool        // the programs that the box has replaced or removed
}

// New returns a filter that keeps in aside what must not reach the host.
func New(rules gitrules.Rules, program git.Program, aside Aside, marks Marks) *Filter {
	return &Filter{
		Rules: rules, git: program, aside: aside, marks: marks, locks: map[string]*hostLock{}, writers: map[string]int{},
		waiting: map[string]*waiting{}, marked: map[string]bool{}, views: map[string]hostfs.Stamp{}, had: map[version]bool{},
		plain: map[string]hostfs.Stamp{},
	}
}

// Close comes once the box is gone, and frees the locks that its git has left.
func (f *Filter) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, held := range f.locks {
		_ = held.drop() // Git names one that stays.
	}
	clear(f.locks)
	f.judgeWaitingAgain()
	f.closed = true
}

// AddsNoLink reports whether this version of an index is the filter's, and links to no new repository.
func (f *Filter) AddsNoLink(index string, version hostfs.Stamp) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.plain[index] == version
}

// locate returns the file that the box sees at path.
func (f *Filter) locate(path string, kind class) (string, unix.Stat_t, error) {
	stat, err := lstat(path)
	if kind == hidden {
		if err != nil || !isRegular(stat) || !slices.Contains(f.Hidden, path) {
			return "", unix.Stat_t{}, unix.EACCES
		}
		return f.blank(path)
	}
	if kind.IsDirect() || kind == fixed || err == nil && isDir(stat) {
		return path, stat, err
	}
	f.follow(path)
	if own, err := lstat(f.aside.of(path)); err == nil && (!isDir(own) || !kind.TakesFolders()) {
		return f.aside.of(path), own, nil
	}
	if err == nil && (kind == index && f.hideMarks(path) || kind == config && f.hideRemoteMarks(path)) {
		stat, err = lstat(f.aside.view(path))
		return f.aside.view(path), stat, err
	}
	return path, stat, err
}

// blank returns the file that stands for a hidden one.
func (f *Filter) blank(path string) (string, unix.Stat_t, error) {
	place := f.aside.view(path)
	if now := hostfs.StampOf(path); now != f.views[path] {
		var shown []byte
		if f.ViewOfHidden != nil {
			shown = f.ViewOfHidden(path)
		}
		if f.aside.put(place, bytes.NewReader(shown), unix.Stat_t{Mode: 0o444}) == nil { // The next call reports it.
			f.views[path] = now
		}
	}
	stat, err := lstat(place)
	return place, stat, err
}

// hideMarks reports whether the box has a view of this index, which it brings up to date.
func (f *Filter) hideMarks(path string) bool {
	all, _ := f.marks.load() // Then the box sees the marks.
	marks, ok := all[path]
	if now := hostfs.StampOf(path); ok && now != f.views[path] {
		content, stat, err := read(path, index)
		if err != nil || marks.unmark(content) != nil || f.aside.put(f.aside.view(path), bytes.NewReader(content), stat) != nil {
			return false
		}
		f.views[path] = now
	}
	return ok
}

// own makes sure that what the box sees at path, if anything, lies aside.
func (f *Filter) own(path string, kind class) error {
	if kind == fixed || kind == hidden {
		return unix.EROFS
	}
	place, _, err := f.locate(path, kind)
	switch {
	case errors.Is(err, unix.ENOENT):
		return f.aside.makeParents(f.aside.of(path))
	case err != nil || place == f.aside.of(path):
		return err
	case kind == lock: // It is another git's.
		return unix.EPERM
	}
	file, stat, err := openRegular(place)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.aside.put(f.aside.of(path), file, stat)
}

// publish gives the host what it may have of a file that lies aside. It reports whether that is all of it.
func (f *Filter) publish(path string, kind class) (whole bool, _ error) {
	if !kind.IsChecked() {
		return false, nil
	}
	now, stat, err := readInto(map[class][]byte{index: f.buffer}[kind], f.aside.of(path), kind)
	if err != nil {
		return false, nil //nolint:nilerr // What cannot be read stays aside.
	}
	if kind == index {
		f.buffer = now
	}
	held, wasHeld := f.locks[path+".lock"]
	if delete(f.locks, path+".lock"); !wasHeld {
		if held, err = takeLock(path, 0o600); err != nil {
			return false, err
		}
	}
	var was []byte
	var old unix.Stat_t
	if kind != index {
		if was, old, err = read(path, kind); err != nil && !errors.Is(err, unix.ENOENT) {
			return false, held.drop()
		}
	}
	f.remember(path, kind, was)
	v := f.judge(path, kind, was, now)
	switch {
	case !v.passes && kind == todo: // The host's is out of date.
		dropErr := held.drop()
		removeErr := ignoreAbsent(unlink(path, 0))
		return false, errors.Join(dropErr, removeErr)
	case !v.passes:
		return false, held.drop()
	case kind == pointer:
		// Git writes it before it makes the repository, and the guard stops a run for one that leads nowhere.
		dir := gitrules.PointerTarget(path, now)
		if f.Classify(dir) == folder {
			_ = f.makeFolder(dir, folder, 0o777) // Mostly it is there.
		}
		if err := f.markAgain(filepath.Join(dir, "index")); err != nil {
			dropErr := held.drop()
			return false, errors.Join(err, dropErr)
		}
	}
	if was != nil && bytes.Equal(was, v.content) && old.Mode == stat.Mode {
		err = held.drop()
	} else {
		err = held.commit(v.content, stat)
	}
	if v.noLinks && err == nil {
		f.plain[path] = held.committed
	}
	if delete(f.views, path); v.differs {
		f.waiting[path].base = hostfs.StampOf(path)
	}
	return err == nil && !v.differs, err
}

// markAgain is for the index of a submodule that is checked out anew, whose own submodules a box could then write.
func (f *Filter) markAgain(path string) error {
	if _, err := lstat(path); err != nil || f.RootOf(filepath.Dir(path)) != "" {
		return nil //nolint:nilerr // It has none yet.
	}
	if err := f.own(path, index); err != nil {
		return err
	}
	return f.finish(path, index)
}

func (f *Filter) remember(path string, kind class, content []byte) {
	if kind == program && content != nil {
		f.had[version{path, sha256.Sum256(content)}] = true
	}
}

// finish publishes a file, and drops the box's copy if the host has it all. An index that cannot pass is an error:
// the box's git would go on committing from one that the host lacks.
func (f *Filter) finish(path string, kind class) error {
	whole, err := f.publish(path, kind)
	if kind == index && !whole {
		err = cmp.Or[error](err, unix.EPERM)
	}
	if (whole || kind == index) && f.writers[path] == 0 {
		_ = freeingLater(f.aside.of(path), func() error { return unlink(f.aside.of(path), 0) }) // If it stays, it is held.
	}
	return err
}

func (f *Filter) plainIndex(path string, why error) ([]byte, error) {
	if !errors.Is(why, gitindex.ErrNotPlain) {
		return nil, why
	}
	dir := filepath.Dir(path)
	return makePlain(f.git, gitdir.Layout{Root: cmp.Or(f.RootOf(dir), "/"), Dir: dir}, f.aside.of(path), string(f.aside))
}

// openToWrite returns a descriptor of the host's file if path is direct, and else of one that lies aside.
func (f *Filter) openToWrite(path string, kind class, flags int, mode uint32) (int, error) {
	if kind.IsDirect() {
		return openAsOwner(path, flags, mode)
	}
	if kind == lock && f.locks[path] == nil {
		held, err := tryLock(strings.TrimSuffix(path, ".lock"), 0o600)
		if err != nil {
			return -1, err
		}
		f.locks[path], err = held, f.aside.makeParents(f.aside.of(path))
		if err != nil {
			removeErr := f.remove(path, kind) // This gives the host's lock back.
			return -1, errors.Join(err, removeErr)
		}
	} else if _, _, err := f.locate(path, kind); err == nil && flags&unix.O_EXCL != 0 {
		return -1, unix.EEXIST
	} else if err := f.own(path, kind); err != nil {
		return -1, err
	}
	return open(f.aside.of(path), flags, mode)
}

// change calls do on the file or folder at path, by a name that leads nowhere else.
func (f *Filter) change(path string, kind class, do func(name string, stat unix.Stat_t) error) error {
	place, stat, err := f.locate(path, kind)
	switch {
	case err != nil:
		return err
	case kind == fixed || kind == hidden:
		return unix.EROFS
	case !kind.IsDirect() && !isDir(stat):
		if place, err = f.aside.of(path), f.own(path, kind); err != nil {
			return err
		}
	}
	err = using(place, func(fd int) error {
		var now unix.Stat_t
		if err := unix.Fstat(fd, &now); err != nil || now.Mode&unix.S_IFMT != stat.Mode&unix.S_IFMT {
			return unix.ESTALE
		}
		return do(byName(fd), now)
	})
	if err != nil || isDir(stat) {
		return err
	}
	return f.finish(path, kind)
}

// mayRemove is asked before a file of the host's goes.
func (f *Filter) mayRemove(path string, kind class) error {
	was, err := []byte(nil), error(nil)
	if kind == program || kind == config {
		was, _, err = read(path, kind)
		f.remember(path, kind, was)
	}
	switch {
	case kind == fixed || kind == hidden:
		return unix.EROFS
	case kind == free:
		return nil
	// The git that holds such a lock would put the box's empty one in the place of HEAD or the config.
	case f.MustStay(path), kind == lock && f.locks[path] == nil && filepath.Base(path) != "index.lock":
		return unix.EPERM
	case kind == config:
		if err != nil || !f.mayRemoveConfig(path, was) {
			return unix.EPERM
		}
	}
	return nil
}

// remove deletes a file, aside and on the host.
func (f *Filter) remove(path string, kind class) error {
	_, err := lstat(path)
	onHost := err == nil
	if onHost {
		if err := f.mayRemove(path, kind); err != nil {
			return err
		}
	}
	if kind.IsDirect() {
		return unlink(path, 0)
	}
	delete(f.waiting, path)
	err = unlink(f.aside.of(path), 0)
	if held := f.locks[path]; held != nil {
		delete(f.locks, path)
		return held.drop()
	}
	if onHost {
		return unlink(path, 0)
	}
	return err
}

func (f *Filter) makeFolder(path string, kind class, mode uint32) error {
	place := path
	if kind != free {
		mode |= 0o700
	}
	if !kind.TakesFolders() {
		if err := f.own(path, kind); err != nil {
			return err
		}
		place = f.aside.of(path)
	}
	return within(place, func(dir int, name string) error { return unix.Mkdirat(dir, name, mode&0o2777) })
}

func (f *Filter) removeFolder(path string, kind class) error {
	names, err := f.list(path)
	if len(names) > 0 {
		err = unix.ENOTEMPTY
	}
	if _, absent := lstat(path); err == nil && absent == nil {
		if err = f.mayRemove(path, kind); err == nil {
			err = unlink(path, unix.AT_REMOVEDIR)
		}
	}
	if err != nil || kind.IsDirect() {
		return err
	}
	aside := Aside(hostfs.Tree{}.Canonical(string(f.aside)))
	return ignoreAbsent(store.Under(string(aside), aside.of(path), (*os.Root).RemoveAll))
}

// list returns the type of each entry that the box sees in a folder.
func (f *Filter) list(path string) (map[string]os.FileMode, error) {
	entries := map[string]os.FileMode{}
	var failures []error
	for _, place := range []string{f.aside.of(path), path} {
		fd, err := open(place, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		dir := os.NewFile(uintptr(fd), place)
		found, err := dir.ReadDir(-1)
		if dir.Close(); err != nil {
			return nil, err
		}
		for _, entry := range found {
			if place == path || !entry.IsDir() || !f.Classify(filepath.Join(path, entry.Name())).TakesFolders() {
				entries[entry.Name()] = entry.Type()
			}
		}
	}
	if len(failures) == 2 {
		return nil, failures[1]
	}
	return entries, nil
}

// symlink makes none in git's folders on the host, whose git would write through it.
func (f *Filter) symlink(target, path string, kind class) error {
	if kind == inert || kind == lock {
		return unix.EPERM
	}
	if kind != free {
		if err := f.own(path, kind); err != nil {
			return err
		}
		path = f.aside.of(path)
	}
	return within(path, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

// rename moves a file of the host's only between direct paths. Otherwise its content moves, so that no descriptor
// that a box holds ever leads to a control.
func (f *Filter) rename(from, to string, flags uint) error {
	source, target := f.Classify(from), f.Classify(to)
	_, stat, err := f.locate(from, source)
	switch {
	case err != nil:
		return err
	case source == target && (source == free || source == inert && isRegular(stat) && flags&^unix.RENAME_NOREPLACE == 0):
		return between(from, to, func(fromDir int, from string, toDir int, to string) error {
			return unix.Renameat2(fromDir, from, toDir, to, flags)
		})
	case !isRegular(stat): // What is in a folder would change its class unseen. mv copies it.
		return unix.EXDEV
	case flags&^unix.RENAME_NOREPLACE != 0:
		return unix.EINVAL
	case target == lock:
		return unix.EPERM
	case target == fixed || target == hidden:
		return unix.EROFS
	}
	if _, onHost := lstat(from); onHost == nil {
		if err := f.mayRemove(from, source); err != nil {
			return err
		}
	}
	if err := f.own(from, source); err != nil {
		return err
	}
	if err := f.aside.makeParents(f.aside.of(to)); err != nil {
		return err
	}
	if target.IsDirect() {
		err = f.copyToHost(from, to)
	} else if err = between(f.aside.of(from), f.aside.of(to), unix.Renameat); err == nil {
		delete(f.writers, to)
		err = f.finish(to, target)
	}
	if source.IsDirect() {
		_ = unlink(f.aside.of(from), 0) // It has moved already, unless the target is direct too.
	}
	if err == nil && (source != lock || f.locks[from] != nil) {
		return ignoreAbsent(f.remove(from, source))
	}
	return err
}

func (f *Filter) copyToHost(from, to string) error {
	file, stat, err := openRegular(f.aside.of(from))
	if err != nil {
		return err
	}
	defer file.Close()
	return put(to, filepath.Join(filepath.Dir(to), store.TempName), io.LimitReader(file, stat.Size), stat)
}
