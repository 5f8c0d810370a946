package guard

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for builtInText
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/pretty"
)

// Sites says where things are run from. sites.toml describes its fields.
type Sites struct {
	Names    []string  `toml:"names"`
	Readings []Reading `toml:"readings"`
}

// Reading says which part of a file decides what runs. With the zero value, all of it does.
type Reading struct {
	Files       []string `toml:"files"`
	Never       bool     `toml:"never"`
	When        string   `toml:"when"`
	FrontMatter string   `toml:"front_matter"`
	Unless      string   `toml:"unless"`
	Known       []string `toml:"known"`
	Parts       string   `toml:"parts"`
	Only        []string `toml:"only"`
	Besides     []string `toml:"besides"`
}

//go:embed sites.toml
var builtInText []byte

var builtIn = sync.OnceValue(func() (s Sites) {
	if err := toml.Unmarshal(builtInText, &s); err != nil {
		panic(err)
	}
	return s
})

// Check reports a pattern that could match nothing, because it is broken.
func (s Sites) Check() (err error) {
	for _, name := range s.Names {
		if _, bad := path.Match(name, ""); bad != nil || !filepath.IsLocal(name) || name == "." ||
			name != path.Clean(strings.TrimSpace(name)) {
			return fmt.Errorf("names holds %q, which is not a name such as .tool or .tool/hooks", name)
		}
	}
	for _, r := range s.Readings {
		for _, pattern := range slices.Concat(r.Files, r.Only, r.Besides) {
			if _, bad := path.Match(pattern, ""); bad != nil {
				return fmt.Errorf("%q is a broken pattern", pattern)
			}
		}
		for _, expression := range []string{r.When, r.FrontMatter, r.Unless, r.Parts} {
			_, bad := regexp.Compile(expression)
			err = errors.Join(err, bad)
		}
	}
	return err
}

// finder returns a function that says what to look for under a file or folder with a name: "" for that itself.
// It is asked about every path of a work tree, so it tries only the patterns that start and end like the name.
func (s Sites) finder() func(name string) (below []string) {
	var byStart [256][]string
	for _, pattern := range slices.Concat(s.Names, builtIn().Names) {
		start := pattern[0]
		if strings.IndexByte(`*?[\`, start) >= 0 {
			start = 0
		}
		byStart[start] = append(byStart[start], pattern)
	}
	return func(name string) (below []string) {
		for _, patterns := range [][]string{byStart[0], byStart[name[0]]} {
			for _, pattern := range patterns {
				first, rest, _ := strings.Cut(pattern, "/")
				if end := first[len(first)-1]; end != name[len(name)-1] && end != '*' && end != '?' && end != ']' {
					continue
				}
				if ok, _ := path.Match(first, name); ok {
					below = append(below, rest)
				}
			}
		}
		return below
	}
}

// readingOf takes a path from the name of its site on, so that no folder above can pass for another site.
func (s Sites) readingOf(fromSite string) Reading {
	for _, r := range slices.Concat(s.Readings, builtIn().Readings) {
		if matchesAny(r.Files, fromSite) {
			return r
		}
	}
	return Reading{}
}

// runsAnew reports whether a file would now run something that it did not.
func (r Reading) runsAnew(was, now Copy) bool { return r.runs(now) != "" && r.runs(now) != r.runs(was) }

// runs describes what a file would run. It is empty if that is nothing.
func (r Reading) runs(c Copy) string {
	found := func(expression string, in []byte) bool {
		return expression != "" && regexp.MustCompile(expression).Match(in)
	}
	switch {
	case c.Mode == absent || r.Never, c.isText() && slices.Contains(r.Known, fmt.Sprintf("%x", sha256.Sum256(c.Data))):
		return ""
	case !c.isText() || bytes.IndexByte(c.Data, 0) >= 0: // It may be UTF-16, in which no pattern matches.
		return fmt.Sprint(c)
	case r.When+r.FrontMatter != "" && !found(r.When, c.Data) && !found(r.FrontMatter, frontMatter(c.Data)), found(r.Unless, c.Data):
		return ""
	case r.Parts != "":
		return string(bytes.Join(regexp.MustCompile(r.Parts).FindAll(c.Data, -1), nil))
	case r.Only != nil || r.Besides != nil:
		leaves := map[string]string{}
		if flatten(leaves, "", pretty.Spec(bytes.TrimPrefix(c.Data, []byte("\uFEFF")))) {
			maps.DeleteFunc(leaves, func(key, _ string) bool {
				return matchesAny(r.Besides, key) || r.Only != nil && !matchesAny(r.Only, key)
			})
			if len(leaves) == 0 {
				return ""
			}
			return fmt.Sprintf("%q", leaves)
		}
		if r.Only != nil { // Hook managers read it strictly.
			return ""
		}
	}
	return fmt.Sprint(c.Mode&0o100, string(c.Data))
}

// frontMatter returns what lies between a first line of three dashes and the next, or the end.
func frontMatter(markdown []byte) []byte {
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(markdown, "\uFEFF \t\r\n"), []byte("---"))
	if !ok {
		return nil
	}
	// A parser may skip blank lines before it looks for the end.
	rest = bytes.TrimSpace(rest)
	if end := regexp.MustCompile(`\n---\r?\n`).FindIndex(rest); end != nil {
		return rest[:end[0]]
	}
	return rest
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// flatten adds the values in a JSON object under their dotted keys.
func flatten(leaves map[string]string, prefix string, data []byte) bool {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if strings.Count(prefix, ".") > 16 || !flatten(leaves, prefix+key+".", object[key]) {
			leaves[prefix+key] += string(pretty.Ugly(object[key]))
		}
	}
	return true
}
