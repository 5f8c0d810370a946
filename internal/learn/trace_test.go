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
7 connect(3<\x73>, {sa_family=AF_INET, sin_port=htons(5432), sin_addr=inet_addr("\x31\x32\x37\x2e\x30\x2e\x30\x2e\x31")}, 16) = -1 ECONNREFUSED (Connection refused)
7 connect(3<\x73>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.1")}, 16) = -1 ECONNREFUSED (Connection refused)
`

func TestRead(t *testing.T) {
	got, ports := Read(strings.NewReader(trace), "/start")
	if !slices.Equal(got, []Miss{{"/start/b", false}, {"/c", true}, {"/d/a", false}}) ||
		!slices.Equal(ports, []string{"5432"}) {
		t.Errorf("got %v and %v", got, ports)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(trace)
	f.Fuzz(func(t *testing.T, trace string) {
		misses, _ := Read(strings.NewReader(trace), "/start")
		for _, miss := range misses {
			if !filepath.IsAbs(miss.Path) || filepath.Clean(miss.Path) != miss.Path {
				t.Errorf("got %q", miss.Path)
			}
		}
	})
}
