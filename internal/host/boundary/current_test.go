package boundary

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReadingTheExposedFolders(t *testing.T) {
	state := t.TempDir()
	record := ExposedRecord(state)
	if err := os.Mkdir(record, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("/home/u/app", filepath.Join(record, "link")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(record, "stray"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	folders, err := Exposed(state)
	if err != nil || !slices.Equal(folders, []string{"/home/u/app"}) {
		t.Errorf("got %q, %v", folders, err)
	}

	// Permissions do not stop root, so the rest shows something only to another user.
	if os.Getuid() == 0 {
		return
	}
	if err := os.Chmod(record, 0o400); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod(record, 0o700) })
	if folders, err := Exposed(state); err == nil {
		t.Errorf("links that cannot be read gave %q and no error", folders)
	}
}
