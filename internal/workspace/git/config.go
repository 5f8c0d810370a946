package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"boxenv/internal/base/store"
)

// Setting is one line of git's configuration.
type Setting struct {
	Key, Value string
	Local      bool // it comes from the repository, not from the user or the system
}

// Config is the configuration in effect, includes followed, weakest first.
type Config []Setting

// Config asks git for the repository's configuration.
func (r Repo) Config(ctx context.Context) (Config, error) {
	out, err := r.output(ctx, "", "config", "--list", "--show-scope", "-z")
	if err != nil {
		return nil, err
	}
	var all Config
	for pair := range slices.Chunk(records(out, "\x00"), 2) {
		if len(pair) < 2 || pair[0] == "command" {
			continue
		}
		all = append(all, parseSetting(pair[1], pair[0] == "local" || pair[0] == "worktree"))
	}
	return all, nil
}

func parseSetting(record string, local bool) Setting {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return Setting{key, value, local}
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

// Encode returns c as a config file.
func (c Config) Encode() []byte {
	var out bytes.Buffer
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, setting := range c {
		section, subsection, name := splitKey(setting.Key)
		if subsection != "" {
			section += ` "` + quote(subsection) + `"`
		}
		fmt.Fprintf(&out, "[%s]\n\t%s = \"%s\"\n", section, name, quote(setting.Value))
	}
	return out.Bytes()
}

func splitKey(key string) (section, subsection, name string) {
	section, name, _ = strings.Cut(key, ".")
	if at := strings.LastIndexByte(name, '.'); at >= 0 {
		subsection, name = name[:at], name[at+1:]
	}
	return section, subsection, name
}

// configuredRoot returns the work tree that a submodule's repository names as its own.
func configuredRoot(dir string) string {
	for _, name := range []string{"config.worktree", "config"} {
		data, err := store.Read(os.OpenFile, filepath.Join(dir, name), 1<<20)
		parsed := config.New()
		if err != nil || config.NewDecoder(bytes.NewReader(data)).Decode(parsed) != nil {
			continue
		}
		if root := parsed.Section("core").Option("worktree"); root != "" {
			root, _ = filepath.EvalSymlinks(absolute(dir, root))
			return root
		}
	}
	return ""
}

func (r Repo) withConfig(c Config) Repo {
	r.overrides = slices.Concat(r.overrides, c)
	return r
}

// variables passes settings to git, and keeps them off its command line.
func (c Config) variables() []string {
	variables := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(c))}
	for i, s := range c {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.Value))
	}
	return variables
}

// ParseConfig has git itself read the text of a config file, outside any repository and without its includes.
func (p Program) ParseConfig(ctx context.Context, text []byte) (Config, error) {
	out, err := p.Repo(Layout{Root: "/"}).with("GIT_DIR=/dev/null").
		output(ctx, string(text)+"\n", "config", "--file=-", "--no-includes", "--list", "-z")
	var all Config
	for _, record := range records(out, "\x00") {
		all = append(all, parseSetting(record, true))
	}
	return all, err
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
		section, _, name := splitKey(key)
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
