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

// This file tells whether a git is at work in a repository. It searches the running processes, because git's lock
// files do not say whose they are, and git closes them while it waits.

// editorCommands can wait in an editor and then go on to write. Some have no lock meanwhile.
var editorCommands = []string{"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull"}

// treeCommands are the other commands that read or write the files of a work tree in several steps.
var treeCommands = []string{
	"add", "apply", "bisect", "checkout", "mv", "reset", "restore", "rm", "stash", "submodule", "switch", "worktree",
}

// serverCommands only answer questions, and editors keep them running for hours.
var serverCommands = []string{"fsmonitor--daemon", "cat-file"}

// BusyError reports a git of the user's that is at work in a repository.
type BusyError struct {
	// Process is the ID of that git's process.
	Process string
}

func (e BusyError) Error() string {
	return fmt.Sprintf("git is still at work here, as process %s; let it finish, or end it", e.Process)
}

// CheckNoWriter returns a BusyError if a git that may be waiting in an editor is going to write this work tree.
func (l Layout) CheckNoWriter() error {
	return findGit([]string{l.Root}, editorCommands)
}

// CheckNoGit returns a BusyError if any git runs in the repository or in one of its work trees.
// If none does, the lock files in the repository belong to nobody.
func (l Layout) CheckNoGit() error {
	dirs := []string{l.Root, l.Common, filepath.Dir(l.Common)}
	for _, other := range l.Worktrees() {
		dirs = append(dirs, other.Root)
	}
	return findGit(dirs, nil)
}

// IsBusy reports that a git, on the host or in a box, may be in the middle of changing this work tree or one of those
// at nested. A script may run several commands in a row, so it also reports the time quiet after the index has changed.
func (l Layout) IsBusy(nested []string, quiet time.Duration) bool {
	if l.Dir == "" {
		return false
	}
	if exists(filepath.Join(l.Dir, "index.lock")) || l.IndexChanged(time.Now().Add(-quiet)) {
		return true
	}

	dirs := append([]string{l.Root}, nested...)
	return findGit(dirs, slices.Concat(editorCommands, treeCommands)) != nil
}

// findGit returns a BusyError if git runs one of commands in one of dirs. If commands is nil, any command counts.
func findGit(dirs, commands []string) error {
	for _, process := range (hostfs.Tree{}).Glob("/proc", "[0-9]*") {
		if runsGit(process, commands) && worksIn(process, dirs) {
			return BusyError{Process: filepath.Base(process)}
		}
	}
	return nil
}

// runsGit takes a process's folder in /proc.
func runsGit(process string, commands []string) bool {
	line, err := os.ReadFile(process + "/cmdline")
	if err != nil {
		// The process has ended.
		return false
	}

	args := strings.Split(string(line), "\x00")
	if filepath.Base(args[0]) != "git" || containsAny(args, serverCommands) {
		return false
	}
	return commands == nil || containsAny(args, commands)
}

func containsAny(args, words []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
}

// worksIn reports whether a process's working folder is one of dirs. It compares the folders and not their paths,
// because a git in a draft works in another folder with the same path.
func worksIn(process string, dirs []string) bool {
	working, err := os.Stat(process + "/cwd")
	if err != nil {
		return false
	}

	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err == nil && os.SameFile(info, working) {
			return true
		}
	}
	return false
}
