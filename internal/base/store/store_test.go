package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"boxenv/internal/base/testkit"

	"github.com/gofrs/flock"

	"boxenv/internal/base/store"
)

func TestAFullDiskLeavesTheOldFileWhole(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	large := strings.Repeat("x", 8<<10)
	writers := map[string]func(path string) error{
		"Write":        func(path string) error { return store.Write(path, []byte(large), 0o600) },
		"Ensure":       func(path string) error { return store.Ensure(path, []byte(large), 0o600) },
		"Save":         func(path string) error { return store.Save(path, 1, large) },
		"SaveUnsynced": func(path string) error { return store.SaveUnsynced(path, 1, large) },
		"Put": func(path string) error {
			return store.Put(filepath.Dir(path), path, 0o600, strings.NewReader(large))
		},
		"WriteIn": func(path string) error {
			return store.Under(filepath.Dir(path), path, func(root *os.Root, name string) error {
				return store.WriteIn(root, name, []byte(large), 0o600)
			})
		},
		"PutSynced": func(path string) error {
			return store.Under(filepath.Dir(path), path, func(root *os.Root, name string) error {
				return store.PutSynced(root, name, 0o600, []byte(large))
			})
		},
	}
	for name, write := range writers {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, files{"file": "old"})
			path := filepath.Join(dir, "file")
			err := testkit.OnFullDisk(t, 1<<10, func() error { return write(path) })
			if !errors.Is(err, syscall.EFBIG) {
				t.Errorf("got %v, want the disk's error", err)
			}
			wantFiles(t, dir, files{"file": "old"})

			testkit.Must(t, write(path))
			if !strings.Contains(filesIn(t, dir)["file"], large) {
				t.Error("with room on the disk, the file is not written either")
			}
		})
	}
}

func TestWriteKeepsALinkAndAMode(t *testing.T) {
	dir := folderWith(t, files{"dotfiles/rc": "old", "rc": "-> dotfiles/rc"})
	testkit.Must(t, os.Chmod(dir+"/dotfiles/rc", 0o750))
	testkit.Must(t, store.Write(dir+"/rc", []byte("new"), 0o600))
	wantFiles(t, dir, files{"dotfiles/rc": "new", "rc": "-> dotfiles/rc"})
	wantMode(t, dir+"/dotfiles/rc", 0o750)
}

func TestWriteMakesPrivateFoldersButReplacesNoFileWithOne(t *testing.T) {
	dir := folderWith(t, files{"notes": "mine"})
	if err := store.Write(dir+"/notes/file", []byte("new"), 0o600); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("writing under a file gives %v", err)
	}
	testkit.Must(t, store.Write(dir+"/state/file", []byte("new"), 0o600))
	wantFiles(t, dir, files{"notes": "mine", "state/file": "new"})
	wantMode(t, dir+"/state", 0o700)
}

func TestEnsureReplacesOnlyAFileThatDiffers(t *testing.T) {
	dir := folderWith(t, files{"file": "old"})
	before, err := os.Stat(dir + "/file")
	testkit.Must(t, err)
	testkit.Must(t, store.Ensure(dir+"/file", []byte("old"), 0o600))
	after, err := os.Stat(dir + "/file")
	testkit.Must(t, err)
	if !os.SameFile(before, after) {
		t.Error("a file that was right has been replaced")
	}
	testkit.Must(t, store.Ensure(dir+"/file", []byte("new"), 0o600))
	wantFiles(t, dir, files{"file": "new"})
}

func TestPlaceRenamesNothingAfterAFailure(t *testing.T) {
	endings := map[string]func(*os.File) error{
		"the writer fails": func(*os.File) error { return syscall.EIO },
		"the close fails":  (*os.File).Close,
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, files{"file": "old"})
			err := store.Place(dir, func(file *os.File) (string, error) {
				_, err := file.WriteString("half")
				testkit.Must(t, err)
				return dir + "/file", end(file)
			})
			if err == nil {
				t.Error("the failure is not reported")
			}
			wantFiles(t, dir, files{"file": "old"})
		})
	}
}

func TestReadTakesOnlyASmallRegularFile(t *testing.T) {
	dir := folderWith(t, files{"fits": "1234", "large": "12345", "folder/file": ""})
	testkit.Must(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	if data, err := store.Read(os.OpenFile, dir+"/fits", 4); err != nil || string(data) != "1234" {
		t.Errorf("a file of the largest size gives %q, %v", data, err)
	}
	for _, name := range []string{"large", "folder", "pipe", "absent"} {
		if data, err := store.Read(os.OpenFile, dir+"/"+name, 4); err == nil || len(data) > 0 {
			t.Errorf("%s gives %q, %v", name, data, err)
		}
	}
}

func TestRemovingTakesOnlyWhatIsNamed(t *testing.T) {
	dir := folderWith(t, files{"tree/shut/link": "-> ../../kept", "kept/file": "mine", "single": "text"})
	testkit.Must(t, os.Chmod(dir+"/tree/shut", 0))
	testkit.Must(t, store.RemoveAll(dir+"/tree"))
	testkit.Must(t, store.Remove(dir+"/single"))
	testkit.Must(t, store.Remove(dir+"/never-there"))
	if store.Remove(dir+"/kept") == nil {
		t.Error("Remove reports no error for a folder that holds a file")
	}
	wantFiles(t, dir, files{"kept/file": "mine"})
}

func TestRemoveEmptyStopsAtContentAndAtTheTop(t *testing.T) {
	top := folderWith(t, files{"a/file": "mine"})
	testkit.Must(t, os.MkdirAll(top+"/a/b/c", 0o700))
	store.RemoveEmpty(top+"/a/b/c", top)
	wantFiles(t, top, files{"a/file": "mine"})
	if _, err := os.Stat(top + "/a/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder is left: %v", err)
	}

	testkit.Must(t, os.Remove(top+"/a/file"))
	store.RemoveEmpty(top+"/a/b/c", top)
	if entries, err := os.ReadDir(top); err != nil || len(entries) > 0 {
		t.Errorf("the top should stay, empty, but gives %v, %v", entries, err)
	}
}

func TestALockIsTakenJustWhileItsWorkRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "lock")
	isFree := func() bool {
		other := flock.New(path)
		defer other.Close()
		free, err := other.TryLock()
		testkit.Must(t, err)
		return free
	}
	err := store.Locked(path, func() error {
		if isFree() {
			t.Error("a second holder can take the lock")
		}
		return syscall.EIO
	})
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v, want the work's error", err)
	}
	if !isFree() {
		t.Error("the lock is still held after a failure")
	}
}
