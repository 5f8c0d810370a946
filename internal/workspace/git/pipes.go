package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
)

// stopAtPipe cancels a git that waits on a pipe, however it was led there.
func stopAtPipe(ctx context.Context, pid int, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		if pipe := awaitedPipe(strconv.Itoa(pid)); pipe != "" {
			cancel(fmt.Errorf("would wait for good on %s, which is a named pipe; remove it", pipe))
		}
	}
}

// awaitedPipe returns the pipe that a process, or one that it has started, is trying to open.
func awaitedPipe(pid string) string {
	for _, task := range (hostfs.Tree{}).Glob("/proc/"+pid+"/task", "*") {
		call, _ := os.ReadFile(task + "/syscall")
		words, name := append(strings.Fields(string(call)), "", "", ""), make([]byte, 4096)
		for _, argument := range words[1:3] { // The path is the first argument of open, and the second of openat.
			address, _ := strconv.ParseInt(argument, 0, 64)
			memory, _ := os.Open(task + "/mem") // If it has ended, nothing is read.
			n, _ := memory.ReadAt(name, address)
			memory.Close()
			path, _, _ := strings.Cut(string(name[:n]), "\x00")
			from := map[bool]string{true: "/root", false: "/cwd/"}[filepath.IsAbs(path)]
			if info, err := os.Stat(task + from + path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
				return path
			}
		}
		children, _ := os.ReadFile(task + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if pipe := awaitedPipe(child); pipe != "" {
				return pipe
			}
		}
	}
	return ""
}
