package boundary

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/hostfs"
)

// This file reads the real machine's boundary. It finds the writable folders by itself, so no caller can forget one.

// DataHome is where all of the user's programs keep their data.
func DataHome() string { return xdgFolder("XDG_DATA_HOME", ".local/share") }

// DataFolder contains the keys, the wrappers and what direnv loads.
func DataFolder() string { return ownFolder(DataHome()) }

// StateFolder contains each project's record, home and drafts.
func StateFolder() string { return ownFolder(xdgFolder("XDG_STATE_HOME", ".local/state")) }

// ConfigFolder contains the user's settings.
func ConfigFolder() string { return ownFolder(xdgFolder("XDG_CONFIG_HOME", ".config")) }

// xdgFolder returns the folder that a variable names, or else the fallback in the user's home.
func xdgFolder(variable, fallback string) string {
	if folder := os.Getenv(variable); filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join("/", os.Getenv("HOME"), fallback)
}

// ownFolder returns the canonical path of boxenv's folder in base.
func ownFolder(base string) string { return hostfs.Tree{}.Canonical(filepath.Join(base, "boxenv")) }

// ExposedRecord is the folder, under the state folder, that has a link to each folder that a box has been able to
// write. The link is made before the box starts.
func ExposedRecord(state string) string { return filepath.Join(state, "exposed-v1") }

// Exposed returns the folders that a box of any project has been able to write.
func Exposed(state string) ([]string, error) {
	record := ExposedRecord(state)
	entries, err := os.ReadDir(record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which folders boxes have written: %w", err)
	}
	var folders []string
	for _, entry := range entries {
		folder, err := os.Readlink(filepath.Join(record, entry.Name()))
		if errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			continue // It is not one of our links, or the user has just deleted it.
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell which folders boxes have written: %w", err)
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// Variables returns this process's environment.
func Variables() map[string]string {
	all := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	return all
}

// Current returns the boundary as it is at this moment, so a run that lasts for hours knows of the projects that have
// had their first box meanwhile. The folders in also are distrusted too.
func Current(also []string) (Boundary, error) {
	state := StateFolder()
	exposed, err := Exposed(state)
	if err != nil {
		return Boundary{}, err
	}
	tree := hostfs.Tree{}.Snapshot()
	return Boundary{
		Tree: tree,
		Env:  Variables(),
		Home: tree.Canonical(filepath.Join("/", os.Getenv("HOME"))),
		// The state folder has the boxes' homes and drafts.
		// The data folder has the wrappers, which would start a box.
		Writable: slices.Concat(exposed, also, []string{state, DataFolder()}),
	}, nil
}

// CheckWay returns an error if a box could have made a link by which a path leads out of that box's folder.
// It is for a file that the user has named, or that boxenv is about to rewrite.
func CheckWay(path string) error {
	boundary, err := Current(nil)
	if err != nil {
		return err
	}
	_, err = boundary.Follow(path)
	if escape, ok := errors.AsType[*EscapeError](err); ok {
		return escape
	}
	return nil // Whoever opens the file says what else is wrong with it.
}

// MakeTemp makes a scratch folder that no box can write, wherever TMPDIR points.
func MakeTemp(pattern string) (string, error) {
	boundary, err := Current(nil)
	if err != nil {
		return "", err
	}
	for _, parent := range []string{os.TempDir(), "/tmp"} {
		if filepath.IsAbs(parent) && !boundary.LeadsIn(parent) {
			return os.MkdirTemp(parent, pattern)
		}
	}
	return "", errors.New("a box could write the folder for temporary files; point TMPDIR at another one")
}
