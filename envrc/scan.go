package envrc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// This file reads scripts without running them. Unlike a load, that finds what is absent or in a branch not taken.

// implied are the files behind direnv's own commands.
var implied = map[string][]string{
	"dotenv": {".env"}, "dotenv_if_exists": {".env"},
	"use flake":  {"flake.nix", "flake.lock"},
	"use nix":    {"shell.nix", "default.nix"},
	"use guix":   {"guix.scm", "manifest.scm"},
	"use devenv": {"devenv.nix", "devenv.yaml", "devenv.lock", "devenv.local.nix"},
	"use devbox": {"devbox.json"},
	"use mise":   {"mise.toml", ".mise.toml"},
}

var (
	prefixes     = []string{"builtin", "command", "exec", "env"} // They run the command that follows.
	shells       = []string{"sh", "bash", "zsh", "dash"}
	interpreters = []string{"python", "python3", "node", "ruby", "perl", "php"}
)

const (
	maxScript = 1 << 20
	// maxErrors is how often read goes on after a line that it cannot parse, and that bash might.
	maxErrors = 50
	// maxValues and maxWord bound what a word is taken to stand for.
	maxValues = 32
	maxWord   = 4096
	// unknown stands for the part of a word that only running the script would give.
	unknown = "\x00"
)

// scanner gathers the inputs of the project at root.
type scanner struct {
	Inputs

	root      string
	scanned   map[string]bool
	functions map[string]*syntax.Stmt // the bodies of those that have not been seen called
	moved     bool                    // A script has changed its folder, so a relative glob may be meant elsewhere.
}

func newScanner(root string) *scanner {
	return &scanner{
		Inputs: Inputs{Files: []string{filepath.Join(root, ".direnv")}},
		root:   root, scanned: map[string]bool{}, functions: map[string]*syntax.Stmt{},
	}
}

// isOwn reports a script that people write for the project. Others, such as nvm's, are full of paths that are not its.
func (s *scanner) isOwn(script string) bool {
	return hostfs.Within(script, s.root) && !hostfs.Within(script, filepath.Join(s.root, ".direnv"))
}

// place is where in a script a command is.
type place struct {
	dir    string              // the working folder
	script string              // the file
	values map[string][]string // what each variable can hold
	runs   bool                // It is in a script of the project's own, and in no function that is never called.
	isCode bool                // What it prints is run, or names variables.
	inner  bool                // It is in a command substitution, so its working folder is its own.
}

func (s *scanner) scan(dir, script string) {
	if s.scanned[script] {
		return
	}
	s.scanned[script] = true
	data, _ := store.Read(os.OpenFile, script, maxScript) // One that is absent loads nothing.
	s.read(dir, script, string(data))
}

// read visits every command of a script, whether or not it would run.
func (s *scanner) read(dir, script, text string) {
	at := place{dir: dir, script: script, values: map[string][]string{}, runs: s.isOwn(script)}
	text = strings.TrimPrefix(text, "\uFEFF")
	for range maxErrors {
		var problem syntax.ParseError
		for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
			if err == nil {
				s.walk(statement, at)
			} else {
				errors.As(err, &problem)
			}
		}
		if !problem.Pos.IsValid() {
			return
		}
		_, text, _ = strings.Cut(text[min(int(problem.Pos.Offset()), len(text)):], "\n")
	}
}

func (s *scanner) walk(top syntax.Node, at place) {
	asCode := at
	asCode.isCode = true
	syntax.Walk(top, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil && s.isOwn(at.script) {
				s.functions[node.Name.Value] = node.Body
			}
			uncalled := at
			uncalled.runs = false
			s.walk(node.Body, uncalled)
			return false
		case *syntax.CmdSubst:
			inner := at
			inner.inner = true
			for _, statement := range node.Stmts {
				s.walk(statement, inner)
			}
			return false
		case *syntax.WordIter:
			at.values[node.Name.Value] = at.expandAll(node.Items)
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				at.values[node.Name.Value] = at.expand(node.Value.Parts)
			} else if node.Value != nil { // This is `export $(…)`.
				s.walk(node.Value, asCode)
				return false
			}
		case *syntax.Redirect:
			if at.isCode && node.Op == syntax.RdrIn {
				s.addExisting(at, at.expand(node.Word.Parts))
			}
		case *syntax.CallExpr:
			name := s.call(node, at)
			if !at.isCode && (name == "eval" || name == "source" || name == ".") {
				for _, word := range node.Args {
					s.walk(word, asCode)
				}
				return false
			}
		}
		return true
	})
}

// call notes what one command takes, and returns its name.
func (s *scanner) call(call *syntax.CallExpr, at place) string {
	var words [][]string
	for _, word := range call.Args {
		values := at.expand(word.Parts)
		isPrefix := slices.Contains(prefixes, values[0]) || strings.Contains(values[0], "=")
		if len(words) > 0 || !isPrefix {
			words = append(words, values)
		}
	}
	if len(words) == 0 {
		return ""
	}
	name, args := words[0][0], words[1:]
	if at.isCode {
		s.addExisting(at, slices.Concat(args...))
	}
	if at.runs {
		s.program(at, words[0], slices.Concat(args...))
	}
	for _, group := range []string{"use", "layout"} {
		if kind, ok := strings.CutPrefix(name, group+"_"); ok {
			name, args = group, slices.Insert(args, 0, []string{kind})
		}
	}
	s.direnvCommand(at, name, args)
	return name
}

// program notes the function or the file that a command runs.
func (s *scanner) program(at place, names, args []string) {
	if body := s.functions[names[0]]; body != nil {
		delete(s.functions, names[0])
		s.walk(body, at)
	}
	for _, name := range names {
		if !strings.Contains(name, "/") {
			continue
		}
		for _, path := range s.paths(at, name) {
			if s.isOwn(path) {
				s.addFile(path)
				s.scanIfShell(at.dir, path)
			}
		}
	}
	program := filepath.Base(names[0])
	first := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if first < 0 || !slices.Contains(shells, program) && !slices.Contains(interpreters, program) {
		return
	}
	for _, script := range s.addExisting(at, args[first:first+1]) {
		if slices.Contains(shells, program) {
			s.scan(at.dir, script)
		}
	}
}

func (s *scanner) scanIfShell(dir, program string) {
	start, _ := store.ReadHead(os.OpenFile, program, 128) // One that is absent runs nothing.
	line, _, _ := strings.Cut(string(start), "\n")
	isShell := func(word string) bool { return slices.Contains(shells, filepath.Base(word)) }
	if strings.HasPrefix(line, "#!") && slices.ContainsFunc(strings.Fields(line), isShell) {
		s.scan(dir, program)
	}
}

// addExisting notes the words that name one of the project's files, where other words may be no names at all.
func (s *scanner) addExisting(at place, words []string) (added []string) {
	if !at.runs {
		return nil
	}
	for _, word := range words {
		if strings.Contains(word, "*") {
			continue
		}
		for _, path := range s.paths(at, word) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && s.isOwn(path) {
				s.addFile(path)
				added = append(added, path)
			}
		}
	}
	return added
}

// direnvCommand notes what `source` and direnv's own commands take.
func (s *scanner) direnvCommand(at place, name string, args [][]string) {
	words := slices.Concat(args...)
	command := name
	if len(words) > 0 {
		command += " " + words[0]
	}
	for _, file := range implied[command] {
		s.addFile(filepath.Join(at.dir, file))
	}
	switch name {
	case "PATH_add":
		for _, word := range words {
			s.Path = append(s.Path, s.paths(at, word)...)
		}
	case "layout":
		s.layout(at.dir, words)
	case "cd", "pushd":
		s.moved = s.moved || at.runs && !at.inner
	case "watch_file":
		for _, word := range words {
			if !strings.Contains(word, "*") { // A new match is not loaded.
				s.loaded(at, word)
			}
		}
	case "dotenv", "dotenv_if_exists":
		for _, word := range words {
			for _, path := range s.loaded(at, word) {
				if !strings.Contains(word, unknown) {
					s.addSettings(path, false)
				}
			}
		}
	case "source", ".", "source_env", "source_env_if_exists":
		if len(args) == 0 {
			return
		}
		for _, word := range args[0] {
			s.source(at, word, strings.HasPrefix(name, "source_env"))
		}
	}
}

func (s *scanner) layout(dir string, kinds []string) {
	if slices.Contains(kinds, "node") {
		s.Path = append(s.Path, filepath.Join(dir, "node_modules", ".bin"))
	}
	if slices.Contains(kinds, "python") || slices.Contains(kinds, "python3") {
		for _, env := range (hostfs.Tree{}).Glob(dir, ".direnv/python-*") {
			s.Envs = append(s.Envs, env)
			s.Path = append(s.Path, filepath.Join(env, "bin"))
		}
	}
}

// source follows a script. With changesFolder, that runs in its own folder.
func (s *scanner) source(at place, word string, changesFolder bool) {
	for _, path := range s.matches(at, word) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, FileName)
		}
		s.addFile(path)
		if !strings.Contains(word, unknown) {
			s.addSettings(path, true)
		}
		if changesFolder {
			s.scan(filepath.Dir(path), path)
		} else {
			s.scan(at.dir, path)
		}
	}
}

// loaded notes the files that a word names, and returns them.
func (s *scanner) loaded(at place, word string) []string {
	paths := s.matches(at, word)
	for _, path := range paths {
		s.addFile(path)
	}
	return paths
}

// matches is paths for a word that is certain to name something that is loaded. It may be a glob.
func (s *scanner) matches(at place, word string) (found []string) {
	paths := s.paths(at, word)
	if len(paths) == 0 && at.runs && strings.Contains(word, unknown) && word[0] != '~' {
		s.Incomplete = true
	}
	if !strings.Contains(word, "*") {
		return paths
	}
	if s.moved && len(paths) > 0 && !filepath.IsAbs(word) && !strings.HasPrefix(word, unknown) {
		s.Incomplete = true
		return nil
	}
	for _, path := range paths {
		if !s.isOwn(path) || path == s.root {
			continue
		}
		pattern := path[len(s.root)+1:]
		if _, err := filepath.Match(pattern, ""); err == nil && !slices.Contains(s.Patterns, pattern) {
			s.Patterns = append(s.Patterns, pattern)
		}
		found = append(found, hostfs.Tree{}.Glob(s.root, pattern)...)
	}
	return found
}

// paths returns what a word may name. One that starts with a folder which the script works out, as "$top/lib.sh" does,
// is taken to start at the project's root, and at the script's own folder.
func (s *scanner) paths(at place, word string) []string {
	rest, computed := strings.CutPrefix(word, unknown+"/")
	switch {
	case word == "" || word[0] == '~' || strings.Contains(rest, unknown), computed && !s.isOwn(at.script):
		return nil
	case computed:
		return slices.Compact([]string{filepath.Join(s.root, rest), filepath.Join(filepath.Dir(at.script), rest)})
	case filepath.IsAbs(word):
		return []string{filepath.Clean(word)}
	}
	return []string{filepath.Join(at.dir, word)}
}

var unescape = strings.NewReplacer(`\\`, `\`, `\`, "")

// expand returns at least one value of a word, without its quotes, and with the values that the script spells out.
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
	var source strings.Builder
	_ = syntax.NewPrinter().Print(&source, part) // Without it, the part is unknown.
	switch name := strings.Trim(source.String(), "${}"); {
	case name == "PWD" || name == "(pwd)":
		return []string{at.dir}
	case len(at.values[name]) > 0:
		return at.values[name]
	case name == "HOME" || strings.HasPrefix(name, "XDG_"):
		return []string{"~"}
	}
	return []string{unknown}
}
