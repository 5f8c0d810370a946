package child

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"

	"golang.org/x/sys/unix"
)

const here = ^uintptr(-unix.AT_FDCWD - 1)

func TestAScriptRunsUntilACallFails(t *testing.T) {
	dir := t.TempDir()
	s := &Script{}
	s.Add(unix.SYS_CHDIR, s.Text(dir))
	for range 2 {
		s.AddUnlessThere(unix.SYS_MKDIRAT, here, s.Text("folder"), 0o700)
	}
	s.Add(unix.SYS_OPENAT, here, s.Text("folder/file"), unix.O_WRONLY|unix.O_CREAT, 0o600)
	s.Add(unix.SYS_WRITE, Opened, s.Bytes([]byte("content")), 7)
	s.Add(unix.SYS_CLOSE, Opened)
	s.Add(unix.SYS_RENAMEAT2, here, s.Text("folder/file"), here, s.Text("file"), unix.RENAME_NOREPLACE)

	s.Path = "the last"
	s.Add(unix.SYS_RENAMEAT2, here, s.Text("file"), here, s.Text("folder"), unix.RENAME_NOREPLACE)
	s.Add(unix.SYS_UNLINKAT, here, s.Text("file"))

	if err := s.Run(); !errors.Is(err, unix.EEXIST) || !strings.HasPrefix(err.Error(), "the last: ") {
		t.Errorf("the error is %v", err)
	}
	if content, err := os.ReadFile(filepath.Join(dir, "file")); string(content) != "content" {
		t.Errorf("the file holds %q: %v", content, err)
	}
	if own, _ := os.Getwd(); own == dir {
		t.Error("the child has changed this process's folder")
	}
}

func TestCloseLastKeepsOnlyWhatItIsGiven(t *testing.T) {
	var given, other [2]int
	testkit.Must(t, unix.Pipe2(given[:], unix.O_NONBLOCK))
	testkit.Must(t, unix.Pipe2(other[:], unix.O_NONBLOCK))

	// This closes this process's end for writing, and reports whether that was the last.
	isClosed := func(pipe [2]int) bool {
		unix.Close(pipe[1])
		size, _ := unix.Read(pipe[0], []byte{0})
		return size == 0
	}

	CloseLast(func() {
		if ours, theirs := isClosed(given), isClosed(other); ours || !theirs {
			t.Errorf("closed: the given one %v, another %v", ours, theirs)
		}
	}, uintptr(given[1]))
	if _, err := io.ReadAll(os.NewFile(uintptr(given[0]), "given")); err != nil {
		t.Errorf("the child has not let go: %v", err)
	}
}
