package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Merge moves a file or folder to another path, by renames alone. It replaces nothing: an entry whose name is taken
// stays at from. It follows no link in either tree, but no box may be able to write them meanwhile.
// If it is cut short, it can be run again.
func Merge(from, to string) error { return merger{}.merge(from, to) }

// MergeSets is like Merge, but if one file of a folder has to stay, then all the files of that folder do.
// They may belong together, like a database and its log.
func MergeSets(from, to string) error { return merger{keepSets: true}.merge(from, to) }

type merger struct {
	// keepSets makes the files of a folder move all or not at all.
	keepSets bool
}

func (m merger) merge(from, to string) error {
	if from == to {
		return nil
	}
	source, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	target, err := os.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		makeWritable(from, source)
		if err := os.MkdirAll(filepath.Dir(to), privateFolder); err != nil {
			return err
		}
		return os.Rename(from, to)
	}
	if err != nil {
		return err
	}

	if !source.IsDir() || !target.IsDir() {
		return nil
	}
	makeWritable(from, source)
	makeWritable(to, target)
	return m.mergeFolders(from, to)
}

func (m merger) mergeFolders(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}

	filesStay := m.keepSets && anyFileNameTaken(entries, to)
	for _, entry := range entries {
		if filesStay && !entry.IsDir() {
			continue
		}
		if err := m.merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}

	_ = syscall.Rmdir(from) // This fails if an entry has stayed, and then the folder has to stay too.
	return nil
}

// anyFileNameTaken reports whether dir has something with the name of one of the files among entries.
func anyFileNameTaken(entries []fs.DirEntry, dir string) bool {
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, entry.Name())); err == nil {
			return true
		}
	}
	return false
}

// makeWritable gives a folder's owner all permissions. A read-only folder, as in Go's cache, can neither move nor
// take entries.
func makeWritable(path string, info fs.FileInfo) {
	if info.IsDir() && info.Mode()&ownerAll != ownerAll {
		_ = os.Chmod(path, info.Mode()|ownerAll) // If this fails, the rename reports it.
	}
}
