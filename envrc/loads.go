package envrc

import (
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// Inputs is what direnv takes from a project. The paths are absolute, and need not exist.
type Inputs struct {
	// Files lists what direnv loads or runs without asking for approval.
	Files []string
	// Path lists the folders that direnv puts on PATH.
	Path []string
	// Envs lists the virtual environments of `layout python`, from which direnv itself loads nothing.
	Envs []string
	// Settings has those of Files from which direnv takes variables. The value is true for a script, and false for
	// an env file.
	Settings map[string]bool
	// Patterns lists the globs, relative to the project, of which direnv loads every match. Files has today's matches.
	Patterns []string
	// Incomplete is set if a script loads a name that only running it would give, and no load has been seen.
	Incomplete bool
}

// Reads works out what direnv takes from the project at root. watches is the
// value of DIRENV_WATCHES, which knows computed names but not a plain `source`;
// so the scripts are read too, for the names that they spell out.
func Reads(root, watches string) Inputs { return ReadsWith(root, watches, nil) }

// ReadsWith is Reads, with what loads of the project's .envrc have been seen to take.
func ReadsWith(root, watches string, loads []Load) Inputs {
	s := newScanner(root)
	s.scan(root, filepath.Join(root, FileName))

	// If direnv has not loaded the project, there are no watches, and the scan stands alone.
	var watched []struct{ Path string }
	_ = unpack(watches, &watched)
	for _, file := range watched {
		s.addFile(file.Path)
	}

	for _, load := range loads {
		for _, file := range load.Files() {
			s.addFile(file)
		}
		for _, script := range load.Scripts {
			// On another day the script may take a branch that this load did not.
			if s.isOwn(script) {
				s.scan(root, script)
			}
		}
		s.Path = append(s.Path, load.Path...)
	}
	if len(loads) > 0 {
		s.Incomplete = false
	}
	return s.Inputs
}

func (in *Inputs) addFile(path string) {
	if !slices.Contains(in.Files, path) {
		in.Files = append(in.Files, path)
	}
}

func (in *Inputs) addVariableSource(path string, isScript bool) {
	if in.Settings == nil {
		in.Settings = map[string]bool{}
	}
	in.Settings[path] = isScript
}

// rebase moves a path from under one folder to the same place under another. A path elsewhere stays as it is.
func rebase(path, from, to string) string {
	if !hostfs.Within(path, from) {
		return path
	}
	return filepath.Join(to, path[len(from):])
}
