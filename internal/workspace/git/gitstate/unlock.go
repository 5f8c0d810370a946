package gitstate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// lockGrace is how long a git that is at work gets to give up a lock file.
const lockGrace = 500 * time.Millisecond

// Unlock clears what a box may have left in git's way: lock files, missing permissions, pipes, and links through which
// git would write outside the repository. If a git is at work there, it keeps the locks and returns a gitdir.BusyError.
func Unlock(repo git.Repo) error {
	// The locks that the walk has found are cleared even if it ends early.
	locks, walkErr := clearObstacles(repo.Layout)

	if len(locks) > 0 {
		time.Sleep(lockGrace)
		locks = slices.DeleteFunc(locks, func(lock string) bool { return !hostfs.Tree{}.Exists(lock) })
	}

	// A lock could be any git's. Without one, only a git that is going to write this work tree matters.
	checkIdle := repo.CheckNoWriter
	if len(locks) > 0 {
		checkIdle = repo.CheckNoGit
	}
	if err := checkIdle(); err != nil {
		return err
	}

	errs := []error{walkErr}
	for _, lock := range locks {
		errs = append(errs, os.RemoveAll(lock))
	}
	return errors.Join(errs...)
}

var (
	// writtenByGit names the places in a git folder where git would write through a link.
	writtenByGit = []string{"logs", "refs", "objects", "packed-refs"}
	// leftAlone names the folders that belong to the user, to submodules and to Git LFS.
	leftAlone = []string{"hooks", "modules", "lfs"}
)

// clearObstacles walks the git folder. It removes pipes and harmful links, gives back permissions, and returns the lock
// files that it meets.
func clearObstacles(layout gitdir.Layout) (locks []string, err error) {
	const (
		ownerAll   = 0o700
		ownerReads = 0o400
	)

	err = filepath.WalkDir(layout.Common, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			// The file has gone since its folder was listed.
			return nil
		}

		relative := strings.TrimPrefix(path, layout.Common+"/")
		top, _, _ := strings.Cut(relative, "/")
		isOwnWorktrees := layout.Linked() && hostfs.Within(path, layout.Dir)
		isOtherWorktrees := top == "worktrees" && !isOwnWorktrees

		switch {
		case entry.Type() == fs.ModeNamedPipe:
			return os.Remove(path)
		case entry.Type() == fs.ModeSymlink && slices.Contains(writtenByGit, top):
			return os.Remove(path)
		case entry.IsDir() && slices.Contains(leftAlone, relative):
			return fs.SkipDir
		case entry.IsDir() && info.Mode()&ownerAll != ownerAll:
			return os.Chmod(path, info.Mode()|ownerAll)
		case entry.Type().IsRegular() && info.Mode()&ownerReads == 0:
			return os.Chmod(path, info.Mode()|ownerReads)
		case strings.HasSuffix(path, ".lock") && !isOtherWorktrees:
			locks = append(locks, path)
		}
		return nil
	})
	return locks, err
}
