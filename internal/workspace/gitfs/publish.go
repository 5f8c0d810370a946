package gitfs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// This file is the only way by which the content of a checked file reaches the host. The content is read once, judged,
// and written from memory, so that a box cannot change it between the judgement and the write.

// verdict is what the host gets of a file that a box has written. With the zero value, it gets nothing.
type verdict struct {
	passes bool
	// content is what the host's file is to contain.
	content []byte
	// isPartial is set for a config of which some settings are left out, so that the box must go on seeing its own.
	isPartial bool
	// isVerbatim is set for an index that the host gets exactly as the box wrote it.
	isVerbatim bool
}

// publishAndTidy publishes a file, and removes the box's own version if that is no longer needed.
//
// An index that cannot pass is an error, and is removed too. The box's git would otherwise go on committing from an
// index that the host does not have.
func (f *Filter) publishAndTidy(path string, class gitrules.Class) error {
	whole, err := f.publish(path, class)

	isIndex := class == gitrules.Index
	if (whole || isIndex) && f.writers[path] == 0 {
		_ = unlink(f.aside.of(path)) // If it stays, it is among the leftovers after the run.
	}
	if isIndex && !whole && err == nil {
		return unix.EPERM
	}
	return err
}

// publish gives the host what it may have of the file that lies aside for path. It reports whether the host has all of
// it then. It is no error for a file to stay aside.
func (f *Filter) publish(path string, class gitrules.Class) (whole bool, _ error) {
	if !class.IsChecked() {
		return false, nil
	}
	now, stat, err := read(f.aside.of(path), class)
	if err != nil {
		return false, nil //nolint:nilerr // What cannot be read stays aside.
	}

	lock, err := f.lockToPublish(path)
	if err != nil {
		return false, err
	}
	was, oldStat, err := readOld(path, class)
	if err != nil {
		// Without the host's version the change cannot be judged, so it stays aside.
		return false, lock.drop()
	}

	v := f.judge(path, class, was, now)
	if !v.passes {
		return false, reject(lock, class)
	}
	if class == gitrules.Pointer {
		if err := f.prepareSubmodule(gitrules.PointerTarget(path, now)); err != nil {
			dropErr := lock.drop()
			return false, errors.Join(err, dropErr)
		}
	}

	isUnchanged := was != nil && bytes.Equal(was, v.content) && oldStat.Mode == stat.Mode
	if isUnchanged {
		err = lock.drop()
	} else {
		err = lock.commit(v.content, stat)
	}

	// Whether or not that has worked, the box's view now has to start from whatever the host has.
	delete(f.views, path)
	if v.isPartial {
		f.waiting[path].base = hostfs.StampOf(path)
	}
	if err != nil {
		return false, err
	}
	if v.isVerbatim {
		f.verbatim[path] = lock.committed
	}
	return !v.isPartial, nil
}

// lockToPublish returns git's lock on the host's file at path, which the caller has to end. If the box's git has taken
// that lock, it is the one that is used.
func (f *Filter) lockToPublish(path string) (*hostLock, error) {
	lock, taken := f.locks[path+lockSuffix]
	if !taken {
		return waitForLock(path, 0o600)
	}
	delete(f.locks, path+lockSuffix)
	return lock, nil
}

// readOld returns the host's version of a checked file, or nil if there is none. It is also nil for an index, which is
// large and is judged without it.
func readOld(path string, class gitrules.Class) ([]byte, unix.Stat_t, error) {
	if class == gitrules.Index {
		return nil, unix.Stat_t{}, nil
	}
	content, stat, err := read(path, class)
	return content, stat, ignoreAbsent(err)
}

// reject ends the lock on a file that has not passed. The host's todo list is then out of date, so it is removed: the
// host's git would otherwise repeat steps that the box has done.
func reject(lock *hostLock, class gitrules.Class) error {
	dropErr := lock.drop()
	if class != gitrules.Todo {
		return dropErr
	}
	removeErr := ignoreAbsent(unlink(lock.path))
	return errors.Join(dropErr, removeErr)
}

// prepareSubmodule comes before the host gets a submodule's .git file, which leads to the git folder dir.
func (f *Filter) prepareSubmodule(dir string) error {
	// Git writes that file before it makes the folder, and the guard would stop the run for one that leads nowhere.
	if f.Classify(dir) == gitrules.Folder {
		_ = f.makeFolder(dir, gitrules.Folder, 0o777) // This fails if the folder exists, as it mostly does.
	}

	// If the submodule was not checked out at the launch, it may have an old index. The host's git would now follow
	// that index's links into folders that the box can write, so the index has to pass as if the box had written it.
	index := filepath.Join(dir, "index")
	if !exists(index) || f.RootOf(dir) != "" {
		return nil
	}
	if err := f.copyAside(index, gitrules.Index); err != nil {
		return err
	}
	return f.publishAndTidy(index, gitrules.Index)
}

// judge decides on a change of a checked file from was to now. was is nil if the host has no such file.
func (f *Filter) judge(path string, class gitrules.Class, was, now []byte) verdict {
	switch class { //nolint:exhaustive // The rules judge the other classes.
	case gitrules.Config:
		return f.judgeConfig(path, was, now)
	case gitrules.Index:
		return f.judgeIndex(path, now)
	case gitrules.Program:
		return f.judgeProgram(path, was, now)
	}
	return verdict{passes: f.Accepts(path, class, was, now), content: now}
}

// programVersion is one content of the program at a path.
type programVersion struct {
	path string
	sum  [sha256.Size]byte
}

func versionOf(path string, content []byte) programVersion {
	return programVersion{path: path, sum: sha256.Sum256(content)}
}

// rememberProgram notes content that the host has at path, before the box replaces or removes it.
func (f *Filter) rememberProgram(path string, content []byte) {
	f.formerPrograms[versionOf(path, content)] = true
}

func (f *Filter) judgeProgram(path string, was, now []byte) verdict {
	if was != nil {
		f.rememberProgram(path, was)
		if hooks.Without(string(was)) == string(now) {
			// A hook manager has written its hook again, and knows nothing of the lines that boxenv has added to it.
			return verdict{passes: true, content: was}
		}
	}
	return verdict{passes: f.isTrustedProgram(path, was, now), content: now}
}

// isTrustedProgram reports whether the content now is known not to be a box's own.
func (f *Filter) isTrustedProgram(path string, was, now []byte) bool {
	if f.formerPrograms[versionOf(path, now)] {
		return true
	}
	if f.RepositoryOf(path) != "" {
		// No commit has the files in a git folder. Git LFS may install its own hook where there is none.
		return len(was) == 0 && len(now) > 0 && git.IsLFSHook(now)
	}
	return f.Trusts(context.Background(), strings.TrimPrefix(path, f.Project.Root+"/"), now)
}
