package gitfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"boxenv/internal/base/testkit"

	"golang.org/x/sys/unix"
)

func TestAFailedPutKeepsTheOldContent(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	const old, replacement = "old\n", "the new content, which is longer\n"
	failsHalfway := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(unix.EIO))
	cases := []struct {
		name    string
		room    uint64 // how many bytes the kernel lets a file have
		content io.Reader
		wantErr error
		want    string
	}{
		{"there is room", 1 << 30, strings.NewReader(replacement), nil, replacement},
		{"the room runs out", 8, strings.NewReader(replacement), unix.EFBIG, old},
		{"the source fails", 1 << 30, failsHalfway, unix.EIO, old},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			dir := testkit.TempDir(t)
			path := filepath.Join(dir, "packed-refs")
			temporary := filepath.Join(dir, "partial")
			testkit.Must(t, os.WriteFile(path, []byte(old), 0o644))

			err := testkit.OnFullDisk(t, c.room, func() error {
				return put(path, temporary, c.content, unix.Stat_t{Mode: 0o644})
			})

			if !errors.Is(err, c.wantErr) {
				t.Errorf("put returned %v, want %v", err, c.wantErr)
			}
			if got, err := os.ReadFile(path); err != nil || string(got) != c.want {
				t.Errorf("the file contains %q (%v), want %q", got, err, c.want)
			}
			if _, err := os.Lstat(temporary); err == nil {
				t.Error("the temporary file is left")
			}
		})
	}
}
