package gitconfig

import (
	"strings"
)

// lfsFilter is the filter of Git LFS, which names no file of the project.
var LfsFilter = map[string]string{"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f", "process": "git-lfs filter-process"}

func IsLFSCommand(key, command string) bool {
	return LfsFilter[key] != "" && strings.Replace(command, " --skip", "", 1) == LfsFilter[key]
}

// FilteredPathspecs returns pathspecs for the files that have a filter other than Git LFS.
func (c Config) FilteredPathspecs() (specs []string) {
	for _, setting := range c {
		if section, filter, _ := SplitKey(setting.Key); section == "filter" && filter != "lfs" {
			specs = append(specs, ":(attr:filter="+filter+")")
		}
	}
	return specs
}
