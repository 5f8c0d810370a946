package boundary

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// This file checks the commands that the user has written into a setting, such as a key's command or git's ssh command.

// errSyntax stands in for the parser's message, which may quote a secret.
var errSyntax = errors.New("its command is not one that sh can read")

// CheckCommand returns an error if a shell command names something that a box could write. The command is to start in
// dir. What the programs that it names go on to load is beyond this check.
func (b Boundary) CheckCommand(command, dir string) error {
	script, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(command), "")
	if err != nil {
		return errSyntax
	}
	var variables []string
	for name, value := range b.Env {
		variables = append(variables, name+"="+value)
	}
	config := &expand.Config{Env: expand.ListEnviron(variables...)}
	var problem error
	syntax.Walk(script, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if !isWord || problem != nil {
			return problem == nil
		}
		// A word that contains a command cannot be expanded, but the walk comes to the words of that command.
		expanded, _ := expand.Literal(config, word)
		if path := b.named(expanded, dir); path != "" {
			problem = fmt.Errorf("its command names %s, which a box could write", path)
		}
		return true
	})
	return problem
}

// Names reports whether a setting, which may be a command or a path, names something that a box could write. Relative
// paths in it start at /.
func (b Boundary) Names(setting string) bool {
	if b.named(setting, "/") != "" {
		return true
	}
	err := b.CheckCommand(setting, "/")
	return err != nil && !errors.Is(err, errSyntax)
}

// named returns a file or a program in a text that a box could write, or "". Relative paths start at dir.
func (b Boundary) named(words, dir string) string {
	if path := b.absolutePathIn(words); path != "" {
		return path
	}
	for _, piece := range pieces(words) {
		switch {
		case strings.HasPrefix(piece, "~/"), strings.HasPrefix(piece, "$HOME/"), strings.HasPrefix(piece, "${HOME}/"):
			// These are absolute, and have been checked.
		case strings.Contains(piece, "/"):
			if b.leadsInFrom(dir, piece) {
				return piece
			}
		case b.onPathFromBox(piece):
			return piece
		}
	}
	// A relative path may contain a separator too.
	if dir != Anywhere && strings.Contains(words, "/") && b.leadsInFrom(dir, words) {
		return words
	}
	return ""
}

// onPathFromBox reports a name that a trusted folder on PATH has as a link to a box's file, or as a script for a box's
// interpreter. Package managers make both when they install from a working copy.
func (b Boundary) onPathFromBox(name string) bool {
	return slices.ContainsFunc(b.Search().Dirs, func(dir string) bool {
		_, err := b.Program(filepath.Join(dir, name))
		return err != nil
	})
}
