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
	Home   string
	Config string // config.toml
	Data   string // keys, wrappers and what direnv loads
	State  string // each project's record, approvals and home
}

// UserDirs finds the folders from HOME and the XDG variables.
func UserDirs() (Dirs, error) {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) || filepath.Clean(home) == "/" {
		return Dirs{}, errors.New("HOME must be the absolute path of your home folder")
	}
	return Dirs{
		Home:   hostfs.Tree{}.Canonical(home),
		Config: boundary.ConfigFolder(),
		Data:   boundary.DataFolder(),
		State:  boundary.StateFolder(),
	}, nil
}

// Own lists boxenv's folders, which no box may see.
func (d Dirs) Own() []string { return []string{d.Config, d.Data, d.State} }

// ConfigFile is the user's configuration.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.toml") }

// Keys is the folder of the key stores.
func (d Dirs) Keys() string { return filepath.Join(d.Data, "keys") }

// States returns the state folder of every project.
func (d Dirs) States() []string { return hostfs.Tree{}.Glob(d.State, "projects/*") }

// Staged is the folder of the copies that boxes have as /etc.
func (d Dirs) Staged() string { return filepath.Join(d.State, "etc") }

// Exposure is the link that notes, for good, that a box has been able to write dir. What a box left
// there outlasts the rule that let it, so this is not worked out from the config.
func (d Dirs) Exposure(dir string) string {
	return filepath.Join(boundary.ExposedRecord(d.State), shortName(dir))
}

// Expose notes folders before a box can write them.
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
