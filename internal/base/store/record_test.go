package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"

	"boxenv/internal/base/store"
)

func TestAStoredValueComesBackWholeOrNotAtAll(t *testing.T) {
	formats := []struct {
		name, file, value string
		save              func(path string, version int, value string) error
	}{
		{"JSON", "file.json", "s3cret", store.Save[string]},
		{"gob", "file", "s3cret\xff", store.Save[string]},
		{"unsynced gob", "file", "s3cret\xff", store.SaveUnsynced[string]},
	}
	for _, format := range formats {
		t.Run(format.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state", format.file)
			testkit.Must(t, format.save(path, 2, format.value))
			wantMode(t, path, 0o600)
			if got, err := store.Load[string](path, 2); err != nil || got != format.value {
				t.Errorf("got %q, %v", got, err)
			}

			// Callers may delete a damaged file, so one from a newer boxenv must not count as damaged.
			_, err := store.Load[string](path, 1)
			if err == nil || errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), "upgrade") {
				t.Errorf("a newer format gives %v", err)
			}

			info, err := os.Stat(path)
			testkit.Must(t, err)
			for size := info.Size() - 1; size >= 0; size-- {
				testkit.Must(t, os.Truncate(path, size))
				_, err := store.Load[string](path, 2)
				if !errors.Is(err, store.ErrDamaged) || strings.Contains(err.Error(), "s3cret") {
					t.Errorf("cut to %d bytes, it gives %v", size, err)
				}
			}
		})
	}
}

func TestOnlyAnAbsentFileLoadsAsEmpty(t *testing.T) {
	dir := t.TempDir()
	if got, err := store.Load[string](dir+"/absent", 1); got != "" || err != nil {
		t.Errorf("an absent file gives %q, %v", got, err)
	}
	if _, err := store.Load[string](dir, 1); err == nil {
		t.Error("what cannot be read passes for empty")
	}
	if _, err := store.LoadExisting[string](dir+"/absent", 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file that has to exist gives %v", err)
	}
}

func TestAValueThatCannotBeEncodedReplacesNothing(t *testing.T) {
	dir := folderWith(t, files{"file": "old"})
	savers := []func(string, int, chan int) error{
		store.Save[chan int], store.SaveUnsynced[chan int],
	}
	for i, save := range savers {
		if save(dir+"/file", 1, make(chan int)) == nil {
			t.Errorf("saver %d reports no error", i)
		}
	}
	wantFiles(t, dir, files{"file": "old"})
}

func TestTheNameOfARecordGivesItsEncoding(t *testing.T) {
	dir := folderWith(t, files{"old.json": `{"version":1,"data":"kept"}`})
	if got, err := store.Load[string](dir+"/old.json", 1); got != "kept" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}

	testkit.Must(t, store.Save(dir+"/new.json", 1, "kept"))
	wantFiles(t, dir, files{"old.json": `{"version":1,"data":"kept"}`, "new.json": `{"version":1,"data":"kept"}`})
}
