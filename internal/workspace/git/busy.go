package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// writers are the commands that can wait in an editor, and then go on to write. Some hold no lock meanwhile.
var writers = strings.Fields("commit merge rebase cherry-pick revert am pull")

// BusyError reports a git of the user's that is at work in a repository.
type BusyError struct{ Process string }

func (e BusyError) Error() string {
	return fmt.Sprintf("git is still at work here, as process %s; let it finish, or end it", e.Process)
}

// checkIdle looks for a git that writes this work tree, or with locked, for any in the repository.
// Git's locks do not say whose they are, and git closes them while it waits.
func (l Layout) checkIdle(locked bool) error {
	dirs := []string{l.Root}
	if locked {
		dirs = append(dirs, l.Common, filepath.Dir(l.Common))
		for _, other := range l.Worktrees() {
			dirs = append(dirs, other.Root)
		}
	}
	for _, process := range (hostfs.Tree{}).Glob("/proc", "[0-9]*") {
		line, _ := os.ReadFile(process + "/cmdline") // It has ended.
		args := strings.Split(string(line), "\x00")
		if filepath.Base(args[0]) != "git" || slices.Contains(args, "fsmonitor--daemon") || slices.Contains(args, "cat-file") ||
			!locked && !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(writers, arg) }) {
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
