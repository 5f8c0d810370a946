package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// Git waits for good when it opens a named pipe, and a box can leave one wherever git reads. The check after each run
// removes those that it sees. This file stops a git that is led to one all the same, such as through a link.
//
// A deadline cannot do that, since a healthy git may take any time. Nor can a search beforehand, which would cost each
// launch a walk through the whole work tree. So the kernel is asked what a slow git is waiting for.

const (
	// pipeCheckInterval is long enough that most runs of git end before the first check.
	pipeCheckInterval = 500 * time.Millisecond
	// pipeSearchTime bounds the search for the pipe's name.
	pipeSearchTime = 400 * time.Millisecond
)

// pipeWaits are the kernel's functions in which opening a pipe sleeps. Which is shown depends on how it was built.
var pipeWaits = []string{"wait_for_partner", "fifo_open"}

// stopAtPipe calls cancel once the process pid, or one that it has started, waits to open a named pipe.
// It returns when ctx is done.
func stopAtPipe(ctx context.Context, pid int, layout gitdir.Layout, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(pipeCheckInterval)
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}

		for _, process := range hostfs.Descendants(pid) {
			for _, thread := range (hostfs.Tree{}).Glob(fmt.Sprintf("/proc/%d/task", process), "*") {
				if err := checkThread(thread, layout); err != nil {
					cancel(err)
					return
				}
			}
		}
	}
}

// checkThread returns an error if a thread waits to open a named pipe. It takes the thread's folder in /proc.
func checkThread(thread string, layout gitdir.Layout) error {
	function := firstWord(thread + "/wchan")
	// The compiler may add a suffix to a function's name, such as ".isra.0".
	function, _, _ = strings.Cut(function, ".")
	isSure := slices.Contains(pipeWaits, function)

	// Some kernels name no function. There a thread that sleeps in opening a file counts if a pipe is found.
	isUnnamed := function == "" || function == "0"
	isSuspect := isUnnamed && firstWord(thread+"/syscall") == strconv.Itoa(unix.SYS_OPENAT)
	if !isSure && !isSuspect {
		return nil
	}

	// The thread may be in a draft's box, so the files are reached through its own root.
	if pipes := findPipes(thread+"/root", layout); len(pipes) > 0 {
		return fmt.Errorf("would wait for good on %s, which is a named pipe; remove it", strings.Join(pipes, " or "))
	}
	if isSure {
		return errors.New("would wait for good on a named pipe; remove it")
	}
	return nil
}

// firstWord returns the first word of a file in /proc, or "" if the process has ended.
func firstWord(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	word, _, _ := strings.Cut(string(content), " ")
	return strings.TrimSpace(word)
}

// findPipes returns some of the named pipes that git could be reading in the repository at layout, as that is seen
// under the folder root. Those in the work tree are relative to it.
func findPipes(root string, layout gitdir.Layout) []string {
	const maxNamed = 3

	var queue []string
	// Git is given the work tree "/" when it is to see none.
	if layout.Root != "/" {
		queue = append(queue, layout.Root)
	}
	if layout.Common != "" && (len(queue) == 0 || !hostfs.Within(layout.Common, layout.Root)) {
		queue = append(queue, layout.Common)
	}

	// The search goes level by level, because a link can lead it into a tree of any size.
	var pipes []string
	deadline := time.Now().Add(pipeSearchTime)
	for len(queue) > 0 && len(pipes) < maxNamed && time.Now().Before(deadline) {
		dir := queue[0]
		queue = queue[1:]

		// Git gets no further in a folder that cannot be read.
		entries, _ := os.ReadDir(root + dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			isGits := layout.IsGitsFile(path)

			kind := entry.Type()
			if isGits && kind == fs.ModeSymlink {
				kind = typeBehind(root + path)
			}
			switch {
			case kind.IsDir():
				queue = append(queue, path)
			case isGits && kind == fs.ModeNamedPipe:
				pipes = append(pipes, strings.TrimPrefix(path, layout.Root+"/"))
			}
		}
	}
	return pipes[:min(len(pipes), maxNamed)]
}

// typeBehind returns the type of the file that a link leads to, or that of a link if it leads nowhere.
func typeBehind(link string) fs.FileMode {
	info, err := os.Stat(link)
	if err != nil {
		return fs.ModeSymlink
	}
	return info.Mode().Type()
}
