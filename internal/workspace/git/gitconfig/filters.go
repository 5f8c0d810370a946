package gitconfig

import "strings"

// LFSCommand returns the command that Git LFS installs as filter.lfs.NAME, or "" if name is not clean, smudge or
// process. None of these commands names a file of the project.
func LFSCommand(name string) string {
	switch name {
	case "clean":
		return "git-lfs clean -- %f"
	case "smudge":
		return "git-lfs smudge -- %f"
	case "process":
		return "git-lfs filter-process"
	}
	return ""
}

// IsLFSCommand reports whether command is LFSCommand(name). It may have the option that leaves files as pointers.
func IsLFSCommand(name, command string) bool {
	usual := LFSCommand(name)
	return usual != "" && strings.Replace(command, " --skip", "", 1) == usual
}

// FilteredPathspecs returns pathspecs for the files that have a filter other than Git LFS.
func (c Config) FilteredPathspecs() []string {
	var pathspecs []string
	for _, setting := range c {
		section, filter, _ := SplitKey(setting.Key)
		if section == "filter" && filter != "lfs" {
			pathspecs = append(pathspecs, ":(attr:filter="+filter+")")
		}
	}
	return pathspecs
}
