package learn

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const trace = `7 openat(AT_FDCWD<\x2f\x64>, "\x61", O_RDONLY) = -1 ENOENT (No such file or directory)
7   access("\x62", R_OK) = -1 ENOENT (No such file or directory)
8 openat(3<\x2f\x64>, "\x2f\x63", O_WRONLY|O_CREAT, 0666) = -1 EROFS (Read-only file system)
8 readlink("\x2f\x65", 0x7ffc, 1023) = -1 EINVAL (Invalid argument)
7 openat(AT_FDCWD<\x2f\x64>, "\x61", O_RDONLY) = -1 ENOENT (No such file or directory)
`

func TestRead(t *testing.T) {
	if got := Read(strings.NewReader(trace), "/start"); !slices.Equal(got, []Miss{{"/start/b", false}, {"/c", true}, {"/d/a", false}}) {
		t.Errorf("got %v", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(trace)
	f.Fuzz(func(t *testing.T, trace string) {
		for _, miss := range Read(strings.NewReader(trace), "/start") {
			if !filepath.IsAbs(miss.Path) || filepath.Clean(miss.Path) != miss.Path {
				t.Errorf("got %q", miss.Path)
			}
		}
	})
}
