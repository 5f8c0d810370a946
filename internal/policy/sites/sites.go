// Package sites describes the files and folders from which editors, agents and hook managers run things without
// being asked to, such as .vscode and .claude. Each is called a site.
//
// A box that could leave its own code at a site would get that code run on the host. This package only says where the
// sites are and which parts of their files matter. The guard acts on that.
package sites

import (
	_ "embed" // The variable builtInText is embedded.
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// Sites is what a user has added to the built-in sites. Its methods go by both, so the zero value stands for the
// built-in ones alone. It has the form of sites.toml, and is stored with each run under its field names.
type Sites struct {
	// Names lists patterns such as ".tool" or ".tool/hooks". Each counts at any depth of a work tree.
	Names []string `toml:"names"`
	// Readings lists the exceptions to the rule that every byte of a file at a site matters.
	Readings []Reading `toml:"readings"`
}

// Reading says which part of a file decides what runs. With the zero value, all of it does.
type Reading struct {
	// Files lists the files that the reading is for. The patterns are matched against the path from the last part of
	// the site's name on, and * also matches a slash.
	Files []string `toml:"files"`
	// Never is set if nothing in the file runs.
	Never bool `toml:"never"`
	// When is a regular expression. If it is set, the file runs something only if it matches this or FrontMatter.
	When string `toml:"when"`
	// FrontMatter is like When, but is matched against the front matter of a Markdown file.
	FrontMatter string `toml:"front_matter"`
	// Unless is a regular expression. A file that matches it runs nothing.
	Unless string `toml:"unless"`
	// Known lists the SHA-256 sums of contents that run nothing.
	Known []string `toml:"known"`
	// Parts is a regular expression. If it is set, only the text that matches it matters.
	Parts string `toml:"parts"`
	// Only lists patterns for the dotted keys that matter in a JSON file. If it is nil, all keys do.
	Only []string `toml:"only"`
	// Besides lists patterns for the dotted keys that do not matter in a JSON file.
	Besides []string `toml:"besides"`
}

//go:embed sites.toml
var builtInText []byte

var builtIn = sync.OnceValue(func() Sites {
	var s Sites
	if err := toml.Unmarshal(builtInText, &s); err != nil {
		panic(err)
	}
	return s
})

// Check returns an error if a pattern is broken, and so could match nothing.
func (s Sites) Check() error {
	for _, name := range s.Names {
		if !isValidName(name) {
			return fmt.Errorf("names holds %q, which is not a name such as .tool or .tool/hooks", name)
		}
	}

	var errs []error
	for _, r := range s.Readings {
		for _, pattern := range slices.Concat(r.Files, r.Only, r.Besides) {
			if !isValidPattern(pattern) {
				return fmt.Errorf("%q is a broken pattern", pattern)
			}
		}
		for _, expression := range []string{r.When, r.FrontMatter, r.Unless, r.Parts} {
			if _, err := regexp.Compile(expression); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// isValidName reports whether name is a pattern for a clean path below a work tree's root.
func isValidName(name string) bool {
	isBelowRoot := filepath.IsLocal(name) && name != "."
	isClean := name == path.Clean(strings.TrimSpace(name))
	return isValidPattern(name) && isBelowRoot && isClean
}

func isValidPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err == nil
}

// ReadingOf returns the first reading that is for a file, and tries the user's before the built-in ones.
//
// fromSite is the file's path from the last part of its site's name on, such as ".vscode/tasks.json". The folders above
// are left out so that a box cannot pick a milder reading by the name that it gives to one of them.
func (s Sites) ReadingOf(fromSite string) Reading {
	for _, r := range slices.Concat(s.Readings, builtIn().Readings) {
		if matchesAny(r.Files, fromSite) {
			return r
		}
	}
	return Reading{}
}

// SelectsKeys reports whether the file is read as JSON, of which only some keys matter.
func (r Reading) SelectsKeys() bool { return r.Only != nil || r.Besides != nil }

// KeyMatters reports whether the value under a dotted key of a JSON file can decide what runs.
func (r Reading) KeyMatters(key string) bool {
	if matchesAny(r.Besides, key) {
		return false
	}
	return r.Only == nil || matchesAny(r.Only, key)
}

// matches is like path.Match, but its wildcards also match a slash. A broken pattern matches nothing.
func matches(pattern, name string) bool {
	pattern = strings.ReplaceAll(pattern, "/", "\x00")
	name = strings.ReplaceAll(name, "/", "\x00")
	ok, _ := path.Match(pattern, name)
	return ok
}

func matchesAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if matches(pattern, name) {
			return true
		}
	}
	return false
}
