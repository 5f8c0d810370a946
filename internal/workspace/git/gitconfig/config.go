// Package gitconfig has git's settings as plain data, and what follows from them: a repository's remotes, the marks on
// those that a box has added, and the record of which ones are approved.
//
// It never starts git, and parses no config file: package git has git itself do that.
package gitconfig

import (
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitindex"
)

// Setting is one key and value of git's configuration. Settings are stored.
type Setting struct {
	// Key is spelled as git lists it: the section and the name are in lower case, and a subsection is as written.
	Key   string
	Value string
	// Local says that the setting comes from the repository, and not from the user or the system.
	Local bool
	// File is gitdir.SharedConfig or gitdir.WorktreeConfig for a setting that git found in that file of the
	// repository. It is empty for all others, those of included files too.
	File string
	// Bare says that the line had no "=", which git reads as true. Only git.Program.ParseConfig sets it.
	Bare bool
}

// Config is a list of settings, weakest first.
type Config []Setting

// SplitKey returns the parts of a key. The subsection may contain dots, and is empty if there is none.
func SplitKey(key string) (section, subsection, name string) {
	section, rest, _ := strings.Cut(key, ".")
	lastDot := strings.LastIndexByte(rest, '.')
	if lastDot < 0 {
		return section, "", rest
	}
	return section, rest[:lastDot], rest[lastDot+1:]
}

// Name returns a key without its subsection, such as remote.url.
func Name(key string) string {
	section, _, name := SplitKey(key)
	return section + "." + name
}

// Names returns the Name of each key, once and sorted. These may be shown, unlike a subsection, which can be a URL
// with a token in it.
func Names(keys []string) []string {
	var names []string
	for _, key := range keys {
		names = append(names, Name(key))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Get returns the value in effect for key, or "" if it is not set.
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// Values returns all the values of key, weakest first.
func (c Config) Values(key string) []string {
	var values []string
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// Where returns a new list of the settings for which keep is true.
func (c Config) Where(keep func(Setting) bool) Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return !keep(s) })
}

// Only returns the settings that have one of keys.
func (c Config) Only(keys []string) Config {
	return c.Where(func(s Setting) bool { return slices.Contains(keys, s.Key) })
}

// Without returns the settings that have none of keys.
func (c Config) Without(keys []string) Config {
	return c.Where(func(s Setting) bool { return !slices.Contains(keys, s.Key) })
}

// In returns the settings whose File is file.
func (c Config) In(file string) Config {
	return c.Where(func(s Setting) bool { return s.File == file })
}

// Differing returns the keys that do not have the same values in both lists, sorted.
func (c Config) Differing(other Config) []string {
	ours := c.byKey()
	theirs := other.byKey()

	var keys []string
	for key := range slices.Concat(c, other).byKey() {
		if !slices.Equal(ours[key], theirs[key]) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (c Config) byKey() map[string]Config {
	groups := map[string]Config{}
	for _, setting := range c {
		groups[setting.Key] = append(groups[setting.Key], setting)
	}
	return groups
}

// IndexFormat returns what the settings say of how to read the repository's index.
func (c Config) IndexFormat() gitindex.IndexFormat {
	sparse := strings.ToLower(c.Get("index.sparse"))
	return gitindex.IndexFormat{
		Hash:   c.Get("extensions.objectformat"),
		Sparse: slices.Contains([]string{"true", "yes", "on", "1"}, sparse),
	}
}

// UsesReftable reports a repository that keeps its refs in a reftable, and not in files of their own.
func (c Config) UsesReftable() bool { return c.Get("extensions.refstorage") == "reftable" }
