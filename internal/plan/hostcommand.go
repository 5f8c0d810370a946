package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// HostCommand returns the variables with which a key's or a machine's command may run on the host, in the user's home, or why it may not.
// Nothing that it names, or that a variable would have it load, lies where a box could write.
func (s Setting) HostCommand(command string) (env []string, problem error) {
	script, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, errors.New("its command is not one that sh can read") // The parser's message may quote a secret.
	}
	untrusted, search, home := s.Untrusted(), s.HostSearch(), s.Project.Dirs.Home
	exposed := func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(home, path)
		}
		// A box could make one that is absent.
		resolved, err := s.Host.Tree.Resolve(path)
		for ; err != nil && path != "/"; resolved, err = s.Host.Tree.Resolve(path) {
			path = filepath.Dir(path)
		}
		return resolved.Touches(untrusted)
	}
	var all []string
	for _, name := range slices.Sorted(maps.Keys(s.Host.Env)) {
		value := s.Host.Env[name]
		all = append(all, name+"="+value)
		if name != "PATH" && !slices.ContainsFunc(pieces(value), func(piece string) bool { return filepath.IsAbs(piece) && exposed(piece) }) {
			env = append(env, name+"="+value)
		}
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok {
			text, _ := expand.Literal(&expand.Config{Env: expand.ListEnviron(all...)}, word) // The walk comes to a command inside it.
			for _, piece := range append(pieces(text), text) {
				onPath := func(dir string) bool { return exposed(filepath.Join(dir, piece)) }
				if strings.Contains(piece, "/") && exposed(piece) || !strings.Contains(piece, "/") && slices.ContainsFunc(search.Dirs, onPath) {
					problem = fmt.Errorf("its command names %s, which a box could write", piece)
				}
			}
		}
		return problem == nil
	})
	return append(env, "PATH="+strings.Join(search.Dirs, ":")), problem
}

// pieces returns the parts of a value that could each be a path.
func pieces(value string) []string {
	return append(strings.Split(value, ":"), strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":= \t,", r) })...)
}
