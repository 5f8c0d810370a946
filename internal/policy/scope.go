package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/project"
)

// FileName is the name of the project's config, at the root of its work tree.
const FileName = ".boxenv.toml"

// Scope is one of the three config files.
type Scope int

// These are the configs, in the order in which they apply.
const (
	// Global is the user's config for every project.
	Global Scope = iota + 1
	// Committed is the project's own, FileName. It is the only one that a box can write.
	Committed
	// Local is the user's config for one project, LocalFile.
	Local
)

// LocalFile returns the path of the user's own config for one project. No box can write it, so it needs no approval,
// and changing it does not close the gate.
func LocalFile(proj project.Project) string {
	return filepath.Join(proj.Dirs.Config, "projects", proj.ID()+".toml")
}

// Path returns where the config is.
func (s Scope) Path(proj project.Project) string {
	switch s {
	case Global:
		return proj.Dirs.ConfigFile()
	case Committed:
		return filepath.Join(proj.Root, FileName)
	case Local:
	}

	return LocalFile(proj)
}

// Origin returns what rules and messages call the config.
func (s Scope) Origin(proj project.Project) string {
	switch s {
	case Global:
		return s.Path(proj)
	case Committed:
		return FileName
	case Local:
	}

	return "your settings for this project"
}

// Read returns the config's text, as UTF-8 with plain line ends. An absent config is empty.
func (s Scope) Read(proj project.Project) (content string, exists bool, err error) {
	return readText(s.Path(proj))
}

// layer returns a text as that of this config.
func (s Scope) layer(proj project.Project, content string) layer {
	return layer{scope: s, content: content, name: s.Origin(proj)}
}

// readText reads a file that the user types. A link that leads nowhere is an error, and does not count as absent.
func readText(path string) (content string, exists bool, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}

	data, err := store.Read(os.OpenFile, path, text.MaxFile)
	if err != nil {
		return "", true, err
	}

	content, err = text.Read(bytes.NewReader(data))
	if err != nil {
		return "", true, inFile(path, err)
	}

	return content, true, nil
}

// inFile puts a file's name in front of an error.
func inFile(name string, err error) error { return fmt.Errorf("%s: %w", name, err) }
