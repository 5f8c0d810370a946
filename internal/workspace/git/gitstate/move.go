package gitstate

import (
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// Renamed returns the state as it reads once folders have been renamed.
func (s State) Renamed(renames hostfs.Renames) State {
	renamed := func(files map[string]git.File) map[string]git.File {
		all := make(map[string]git.File, len(files))
		for path, file := range files {
			if name := filepath.Base(path); name == ".git" || name == "gitdir" || name == "commondir" {
				file.Data = []byte(renames.Pointer(string(file.Data)))
			}
			all[renames.Apply(path)] = file
		}
		return all
	}
	s.Layout = gitdir.Layout{Root: renames.Apply(s.Layout.Root), Dir: renames.Apply(s.Layout.Dir), Common: renames.Apply(s.Layout.Common)}
	s.Files, s.Fixtures = renamed(s.Files), renamed(s.Fixtures)
	return s
}
