package gitdir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
)

// writers are the commands that can wait in an editor, and then go on to write. Some hold no lock meanwhile.
var writers = strings.Fields("commit merge rebase cherry-pick revert am pull")

// BusyError reports a git of the user's that is at work in a repository.
type BusyError struct{ Process string }

func (e BusyError) Error() string {
	return fmt.Sprintf("git is still at work here, as process %s; let it finish, or end it", e.Process)
}

// CheckIdle looks for a git that writes this work tree, or with locked, for any in the repository.
// Git's locks do not say whose they are, and git closes them while it waits.
func (l Layout) CheckIdle(locked bool) error {
	dirs := []string{l.Root}
	if locked {
		dirs = append(dirs, l.Common, filepath.Dir(l.Common))
		for _, other := range l.Worktrees() {
			dirs = append(dirs, other.Root)
		}
	}
	commands := writers
	if locked {
		commands = nil
	}
	return findGit(dirs, commands)
}

// changers are the other commands that read or write the files of a work tree, in several steps.
var changers = strings.Fields("add apply bisect checkout mv reset restore rm stash submodule switch worktree")

// IsBusy reports that a git, on the host or in a box, may be in the middle of changing this work tree or one of those
// at nested. For quiet after the index has changed, the next of several commands counts as about to start.
func (l Layout) IsBusy(nested []string, quiet time.Duration) bool {
	if l.Dir == "" {
		return false
	}
	if (hostfs.Tree{}).Exists(filepath.Join(l.Dir, "index.lock")) || l.IndexChanged(time.Now().Add(-quiet)) {
		return true
	}
	return findGit(append([]string{l.Root}, nested...), slices.Concat(writers, changers)) != nil
}

// findGit returns a BusyError if one of commands runs in one of dirs. With no commands, any git counts.
func findGit(dirs, commands []string) error {
	isListed := func(arg string) bool { return slices.Contains(commands, arg) }
	for _, process := range (hostfs.Tree{}).Glob("/proc", "[0-9]*") {
		line, _ := os.ReadFile(process + "/cmdline") // It has ended.
		args := strings.Split(string(line), "\x00")
		onlyServes := slices.Contains(args, "fsmonitor--daemon") || slices.Contains(args, "cat-file")
		if filepath.Base(args[0]) != "git" || onlyServes || commands != nil && !slices.ContainsFunc(args, isListed) {
			continue
		}
		// A git in a draft has the same path, but another folder.
		at, err := os.Stat(process + "/cwd")
		if err == nil && slices.ContainsFunc(dirs, func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && os.SameFile(info, at)
		}) {
			return BusyError{filepath.Base(process)}
		}
	}
	return nil
}
