package agent

import (
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

// Folder is the folder in which an agent keeps its settings and its login, such as ~/.claude.
type Folder struct {
	// OnHost is the host's folder, as the agent spells it.
	OnHost string
	// InBox is the folder that takes its place in a box.
	InBox string
	// Moved reports that a variable has chosen another folder than the usual one.
	Moved bool
	// Shared reports that a box uses the host's own folder, so that InBox is of no account.
	Shared bool
}

// BoxPath spells a path of the host's as a box does. Only a path in the agent's folder can differ.
func (f Folder) BoxPath(hostPath string) string {
	if f.Shared || !hostfs.Within(hostPath, f.OnHost) {
		return hostPath
	}
	return filepath.Join(f.InBox, hostPath[len(f.OnHost):])
}

// HostPath undoes BoxPath.
func (f Folder) HostPath(boxPath string) string {
	if f.Shared || !hostfs.Within(boxPath, f.InBox) {
		return boxPath
	}
	return f.OnHost + boxPath[len(f.InBox):]
}

// IsBeside reports a document that lies in the home folder and not in the agent's, as ~/.claude.json does until a
// variable moves the agent's folder.
func (f Folder) IsBeside(document policy.Document) bool {
	return document.BesideDir && !f.Moved
}

// absolute returns a clean path for one that may be relative to dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
