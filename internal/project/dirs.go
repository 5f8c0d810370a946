package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
)

// Dirs are the user's home and boxenv's own folders, as canonical paths.
type Dirs struct {
	Home string
	// Config has the user's settings.
	Config string
	// Data has the keys, the wrappers and the scripts that direnv loads.
	Data string
	// State has a folder for each project, with its record, approvals, checkpoints and the boxes' home.
	State string
}

// UserDirs finds the folders from HOME and the XDG variables.
func UserDirs() (Dirs, error) {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) || filepath.Clean(home) == "/" {
		return Dirs{}, errors.New("HOME must be the absolute path of your home folder")
	}
	return Dirs{
		Home:   disk.Canonical(home),
		Config: boundary.ConfigFolder(),
		Data:   boundary.DataFolder(),
		State:  boundary.StateFolder(),
	}, nil
}

// Own lists boxenv's folders, which no box may see.
func (d Dirs) Own() []string { return []string{d.Config, d.Data, d.State} }

// ConfigFile returns the path of the user's configuration.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.toml") }

// Keys returns the folder of the key stores.
func (d Dirs) Keys() string { return filepath.Join(d.Data, "keys") }

// States lists the state folder of every project.
func (d Dirs) States() []string { return disk.Glob(d.State, "projects/*") }

func (d Dirs) stateOf(id string) string { return filepath.Join(d.State, "projects", id) }

// Staged returns the folder of the copies that boxes have as /etc.
func (d Dirs) Staged() string { return filepath.Join(d.State, "etc") }

// FromHome spells a path for the user, with ~ for their home.
func (d Dirs) FromHome(path string) string {
	if hostfs.Within(path, d.Home) {
		return "~" + path[len(d.Home):]
	}
	return path
}

// Exposure returns the path of the link that notes, for good, that a box has been able to write dir. What a box left
// there outlasts the rule that let it write, so this cannot be worked out from the config. The note is a link
// because that is made whole in one system call, and so needs no lock.
func (d Dirs) Exposure(dir string) string {
	return filepath.Join(boundary.ExposedRecord(d.State), hashName(dir))
}

// Expose notes folders as exposed. It has to succeed before a box can write them.
func (d Dirs) Expose(dirs []string) error {
	for _, dir := range dirs {
		if err := os.MkdirAll(boundary.ExposedRecord(d.State), 0o700); err != nil {
			return err
		}
		err := os.Symlink(dir, d.Exposure(dir))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
