package gitconfig

import "bytes"

// A remote that a box adds reaches the host with two more settings, which are its marks. A box neither sees nor
// changes them. They go when the user approves the remote.
const (
	// AddedMark tells the remote from the user's own.
	AddedMark = "addedbybox"
	// SkipMark keeps `git fetch --all`, `git remote update` and an editor's background fetch away from the remote.
	SkipMark = "skipfetchall"
)

// AddedRemotes returns the remotes that boxes have added, and that the user has not approved.
func (c Config) AddedRemotes() []string {
	var names []string
	for _, setting := range c {
		section, remote, name := SplitKey(setting.Key)
		if section == "remote" && name == AddedMark {
			names = append(names, remote)
		}
	}
	return names
}

// MayHaveMarks reports whether the text of a config file may contain marks. If not, git need not be started to
// parse it.
func MayHaveMarks(text []byte) bool { return bytes.Contains(bytes.ToLower(text), []byte(AddedMark)) }

// MarksOf returns the marks that remotes would have, and their keys.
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

// WithoutMarks returns the settings as a box sees them.
func (c Config) WithoutMarks() Config {
	_, keys := MarksOf(c.AddedRemotes())
	return c.Without(keys)
}
