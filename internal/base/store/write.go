package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The modes of what only the user may read.
const (
	privateFile   = 0o600
	privateFolder = 0o700
)

// Write replaces the file at path in one step, and waits until the content is on the disk. It makes the folder if
// need be. An existing file keeps its mode, and a link to it stays a link.
func Write(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), privateFolder); err != nil {
		return err
	}
	return write(wholeDisk{}, path, data, mode)
}

// WriteIn is like Write for a path under root. The folder has to exist, and a link at path is replaced.
func WriteIn(root *os.Root, path string, data []byte, mode fs.FileMode) error {
	return write(root, path, data, mode)
}

func write(files fileSystem, path string, data []byte, mode fs.FileMode) error {
	old, err := files.Lstat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	keepMode := err == nil && old.Mode().IsRegular()
	if keepMode {
		mode = old.Mode()
	}

	dir, name := filepath.Split(path)
	r := replacement{files: files, temporary: dir + uniqueName("."+name)}
	err = r.write(mode.Perm(), func(file *os.File) error {
		if keepMode {
			if err := undoUmask(file, mode.Perm()); err != nil {
				return err
			}
		}
		if _, err := file.Write(data); err != nil {
			return err
		}
		return file.Sync()
	})
	if err != nil {
		return err
	}
	return r.commit(path)
}

// undoUmask gives a new file the mode that it was created with. It calls chmod only if that changes something,
// because some file systems refuse the call.
func undoUmask(file *os.File, mode fs.FileMode) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Mode().Perm() == mode {
		return nil
	}
	return file.Chmod(mode)
}

// Ensure is like Write, but leaves the file alone if it already contains data.
func Ensure(path string, data []byte, mode fs.FileMode) error {
	old, err := os.ReadFile(path)
	if err == nil && bytes.Equal(old, data) {
		return nil
	}
	return Write(path, data, mode)
}

// TempPrefix starts the name of a file that Place is writing, or was writing when it was killed.
const TempPrefix = ".partial-"

// Place has fill write a private temporary file in dir, and renames that to the path which fill returns.
// It is for content that is large, or whose name is known only once it is written. It does not sync the file.
func Place(dir string, fill func(*os.File) (string, error)) error {
	if err := os.MkdirAll(dir, privateFolder); err != nil {
		return err
	}

	var path string
	r := replacement{files: wholeDisk{}, temporary: filepath.Join(dir, uniqueName(TempPrefix))}
	err := r.write(privateFile, func(file *os.File) error {
		var err error
		path, err = fill(file)
		return err
	})
	if err != nil {
		return err
	}
	return r.commit(path)
}
