package plan

import "boxenv/internal/base/hostfs"

// These paths exist only in a box.
const (
	// runDir contains all that boxenv itself puts into a box.
	runDir = "/run/boxenv"

	// Self is boxenv's own program.
	Self = runDir + "/bin/boxenv"
	// Browser is a link to Self, under which it opens a URL on the host.
	Browser = runDir + "/bin/xdg-open"
	// Tunnel is a link to Self, under which it carries ssh's connections to the proxy.
	Tunnel = runDir + "/bin/boxenv-tunnel"
	// GitRemote is a link to Self, under which it has the host fetch and push for the box's git.
	GitRemote = runDir + "/bin/git-remote-boxenv"

	// ownFiles contains the files that are made for one run.
	ownFiles = runDir + "/files"
	// Secrets is the file by which the git hooks recognise the values of the project's keys.
	Secrets = ownFiles + "/secrets.json"
	// gitConfigFile is the system config of the box's git.
	gitConfigFile = ownFiles + "/gitconfig"
	// toolFiles contains the copies of the package managers' settings. It is writable, as tools expect of those.
	toolFiles = ownFiles + "/tools"

	// MachineJournal is the folder in which a box on another machine records what it has copied.
	MachineJournal = runDir + "/books"
)

// Temp is the box's own folder for temporary files. It is in memory, unless the run has a folder for it.
const Temp = "/tmp"

// Hostname is every box's name.
const Hostname = "boxenv"

// Empty returns the path in a box of a folder, or of a file, that is empty and read-only.
func Empty(folder bool) string {
	if folder {
		return runDir + "/empty.d"
	}
	return runDir + "/empty"
}

// TooWide reports a path whose mount would replace the box's home or one of its private folders.
func (in Inputs) TooWide(path string) bool {
	private := []string{in.Project.Dirs.Home, runDir, Temp, "/var/tmp"}
	return containsAny(path, private) || hostfs.WithinAny(path, []string{"/proc", "/dev", runDir})
}
