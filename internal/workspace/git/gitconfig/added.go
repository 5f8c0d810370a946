package gitconfig

import (
	"bytes"
)

// A remote that a box adds reaches the host with two more settings, its marks. One tells it from the user's remotes.
// The other keeps `git fetch --all`, `git remote update` and an editor's background fetch away from it.
// A box neither sees nor changes the marks. They go when the user approves the remote.
const (
	AddedMark = "addedbybox"
	SkipMark  = "skipfetchall"
)

// AddedRemotes returns the remotes that boxes have added, and that the user has not approved.
func (c Config) AddedRemotes() (names []string) {
	for _, setting := range c {
		if section, remote, name := SplitKey(setting.Key); section == "remote" && name == AddedMark {
			names = append(names, remote)
		}
	}
	return names
}

// MayHaveMarks tells, without starting git, whether the text of a config file is worth giving to Unmark.
func MayHaveMarks(text []byte) bool { return bytes.Contains(bytes.ToLower(text), []byte(AddedMark)) }

// MarksOf returns the marks of remotes, and their keys.
func MarksOf(remotes []string) (marks Config, keys []string) {
	for _, remote := range remotes {
		for _, name := range []string{AddedMark, SkipMark} {
			key := "remote." + remote + "." + name
			marks = append(marks, Setting{Key: key, Value: "true", Local: true})
			keys = append(keys, key)
		}
	}
	return marks, keys
}

func (c Config) WithoutMarks() Config {
	_, keys := MarksOf(c.AddedRemotes())
	return c.Without(keys)
}
