package envrc

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
)

// This file works out what a word of a script can stand for, and which files it then names.

const (
	// maxValues and maxWord bound the number and the length of the values that a word is taken to have.
	maxValues = 32
	maxWord   = 4096
	// unknown stands for the part of a word that only running the script would give.
	unknown = "\x00"
)

// unescape removes the backslashes by which a shell quotes single characters.
var unescape = strings.NewReplacer(`\\`, `\`, `\`, "")

// expand returns the values that a word can have, of which there is at least one. Quotes are removed, and variables
// are replaced by the values that the script spells out for them.
func (at place) expand(parts []syntax.WordPart) []string {
	words := []string{""}
	for _, part := range parts {
		var longer []string
		for _, value := range at.valuesOf(part) {
			for _, word := range words {
				if len(longer) < maxValues && len(word)+len(value) < maxWord {
					longer = append(longer, word+value)
				}
			}
		}
		if len(longer) == 0 {
			return []string{unknown}
		}
		words = longer
	}
	return words
}

func (at place) expandAll(words []*syntax.Word) (values []string) {
	for _, word := range words {
		values = append(values, at.expand(word.Parts)...)
	}
	return values
}

func (at place) valuesOf(part syntax.WordPart) []string {
	switch part := part.(type) {
	case *syntax.Lit:
		return []string{unescape.Replace(part.Value)}
	case *syntax.SglQuoted:
		return []string{part.Value}
	case *syntax.DblQuoted:
		return at.expand(part.Parts)
	}

	// What is left is an expansion such as $NAME, ${NAME} or $(pwd), which is easiest to recognise by its text.
	var source strings.Builder
	if err := syntax.NewPrinter().Print(&source, part); err != nil {
		return []string{unknown}
	}
	name := strings.Trim(source.String(), "${}")
	switch {
	case name == "PWD" || name == "(pwd)":
		return []string{at.dir}
	case len(at.values[name]) > 0:
		return at.values[name]
	case name == "HOME" || strings.HasPrefix(name, "XDG_"):
		// All that matters of these is that they lie outside the project.
		return []string{"~"}
	}
	return []string{unknown}
}

// loaded notes the files that a word names, and returns them.
func (s *scanner) loaded(at place, word string) []string {
	paths := s.matches(at, word)
	for _, path := range paths {
		s.addFile(path)
	}
	return paths
}

// matches returns the files that a word names, for a word that is certain to name something that is loaded. The word
// may be a glob. If the files cannot be worked out, the scan is marked as incomplete.
func (s *scanner) matches(at place, word string) []string {
	paths := s.paths(at, word)
	isComputed := strings.Contains(word, unknown)
	if len(paths) == 0 && at.runs && isComputed && !strings.HasPrefix(word, "~") {
		s.Incomplete = true
	}
	if !strings.Contains(word, "*") {
		return paths
	}

	isRelative := !filepath.IsAbs(word) && !strings.HasPrefix(word, unknown)
	if s.changedFolder && isRelative && len(paths) > 0 {
		s.Incomplete = true
		return nil
	}
	var found []string
	for _, path := range paths {
		if !s.isOwn(path) || path == s.root {
			continue
		}
		pattern := strings.TrimPrefix(path, s.root+"/")
		s.addPattern(pattern)
		found = append(found, hostfs.Tree{}.Glob(s.root, pattern)...)
	}
	return found
}

// addPattern notes a glob, unless it is malformed.
func (s *scanner) addPattern(pattern string) {
	if _, err := filepath.Match(pattern, ""); err != nil {
		return
	}
	if !slices.Contains(s.Patterns, pattern) {
		s.Patterns = append(s.Patterns, pattern)
	}
}

// paths returns what a word may name. One that starts with a folder which the script works out, as "$top/lib.sh" does,
// is taken to start at the project's root, and at the script's own folder.
func (s *scanner) paths(at place, word string) []string {
	rest, computed := strings.CutPrefix(word, unknown+"/")
	switch {
	case word == "" || word[0] == '~' || strings.Contains(rest, unknown):
		return nil
	case computed && !s.isOwn(at.script):
		return nil
	case computed:
		fromRoot := filepath.Join(s.root, rest)
		fromScript := filepath.Join(filepath.Dir(at.script), rest)
		return slices.Compact([]string{fromRoot, fromScript})
	case filepath.IsAbs(word):
		return []string{filepath.Clean(word)}
	}
	return []string{filepath.Join(at.dir, word)}
}
