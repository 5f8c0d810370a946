package gitconfig

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Setting is one line of git's configuration.
type Setting struct {
	Key, Value string
	Local      bool // it comes from the repository, not from the user or the system
	// File names the repository's own file that has the line, as Repo.Config found it. It is empty for all others,
	// included files too.
	File string
	// Bare is set by ParseConfig for a line without "=", whose Value is "true".
	Bare bool
}

// Config is the configuration in effect, includes followed, weakest first.
type Config []Setting

func ParseSetting(record string, local bool) Setting {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return Setting{Key: key, Value: value, Local: local}
}

// Get returns the value in effect for key, which is spelled as git lists it.
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// Values returns all of key's, weakest first.
func (c Config) Values(key string) (values []string) {
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// Only returns the settings with one of keys, and without returns the others.
func (c Config) Only(keys []string) Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return !slices.Contains(keys, s.Key) })
}

func (c Config) Without(keys []string) Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return slices.Contains(keys, s.Key) })
}

// Encode returns c as a config file.
func (c Config) Encode() []byte {
	var out bytes.Buffer
	for _, setting := range c {
		out.WriteString(setting.header())
		out.WriteString(setting.line())
	}
	return out.Bytes()
}

var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// header returns the line that starts the setting's section in a config file.
func (s Setting) header() string {
	section, subsection, _ := SplitKey(s.Key)
	if subsection == "" {
		return "[" + section + "]\n"
	}
	return "[" + section + ` "` + quoting.Replace(subsection) + "\"]\n"
}

// line returns the setting's own line in a config file.
func (s Setting) line() string {
	_, _, name := SplitKey(s.Key)
	if s.Bare {
		return "\t" + name + "\n"
	}
	return "\t" + name + ` = "` + quoting.Replace(s.Value) + "\"\n"
}

func SplitKey(key string) (section, subsection, name string) {
	section, name, _ = strings.Cut(key, ".")
	if at := strings.LastIndexByte(name, '.'); at >= 0 {
		subsection, name = name[:at], name[at+1:]
	}
	return section, subsection, name
}

func (c Config) byKey() map[string]Config {
	grouped := map[string]Config{}
	for _, setting := range c {
		grouped[setting.Key] = append(grouped[setting.Key], setting)
	}
	return grouped
}

// Names returns keys without their subsections, each of which may be a URL with a token.
func Names(keys []string) (names []string) {
	for _, key := range keys {
		section, _, name := SplitKey(key)
		names = append(names, section+"."+name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Differing returns the keys that do not have the same values in both.
func (c Config) Differing(other Config) []string {
	ours, theirs := c.byKey(), other.byKey()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(slices.Concat(c, other).byKey())), func(key string) bool {
		return slices.Equal(ours[key], theirs[key])
	})
}
