package store

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strconv"
)

// fileSystem is where a replacement takes place: under an [os.Root], or on the whole disk.
type fileSystem interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Rename(from, to string) error
	Remove(name string) error
}

// wholeDisk is the fileSystem of ordinary paths.
type wholeDisk struct{}

func (wholeDisk) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, mode)
}

func (wholeDisk) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

func (wholeDisk) Rename(from, to string) error { return os.Rename(from, to) }

func (wholeDisk) Remove(name string) error { return os.Remove(name) }

// A replacement is the one atomic writer. A file is written in full under a temporary name and then renamed, so a
// reader finds the old content or the new and never a part. Each method removes the temporary file if it fails.
type replacement struct {
	files     fileSystem
	temporary string
}

// write creates the temporary file, has fill write it, and closes it. The umask applies to mode.
// A file that has to be whole after a power cut is synced by fill.
func (r replacement) write(mode fs.FileMode, fill func(*os.File) error) error {
	file, err := r.files.OpenFile(r.temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}

	fillErr := fill(file)
	closeErr := file.Close()
	if err := errors.Join(fillErr, closeErr); err != nil {
		return r.abandon(err)
	}
	return nil
}

// commit gives the temporary file its final name.
func (r replacement) commit(path string) error {
	if err := r.files.Rename(r.temporary, path); err != nil {
		return r.abandon(err)
	}
	return nil
}

// abandon removes the temporary file, and returns the error that was the cause.
func (r replacement) abandon(cause error) error {
	err := r.files.Remove(r.temporary)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(cause, err)
	}
	return cause
}

// uniqueName returns prefix with a random number, so that writers who work at the same time do not meet.
func uniqueName(prefix string) string {
	return prefix + strconv.FormatInt(rand.Int64(), 10)
}
