package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Remove deletes a file that may already be gone.
func Remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveAll is like os.RemoveAll, but also works on a tree in which a box has taken permissions away.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}

	// Errors are dropped here, because the second attempt reports whatever is still in the way.
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, privateFolder)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// RemoveEmpty removes a folder and then those above it, for as long as they are empty and lie below top.
func RemoveEmpty(dir, top string) {
	for strings.HasPrefix(dir, top+"/") {
		err := syscall.Rmdir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
		dir = filepath.Dir(dir)
	}
}
