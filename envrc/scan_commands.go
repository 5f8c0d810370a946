package envrc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// This file knows which files each command of a script loads or runs.

// implied lists the files that direnv's own commands load without being given their names.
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
	// prefixes are the commands that run the command which follows them.
	prefixes     = []string{"builtin", "command", "exec", "env"}
	shells       = []string{"sh", "bash", "zsh", "dash"}
	interpreters = []string{"python", "python3", "node", "ruby", "perl", "php"}
)

// call notes what one command takes, and returns its name.
func (s *scanner) call(call *syntax.CallExpr, at place) string {
	// Each word is the list of the values that it can have.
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

	name := words[0][0]
	args := words[1:]
	if at.isCode {
		s.addExisting(at, slices.Concat(args...))
	}
	if at.runs {
		s.program(at, words[0], slices.Concat(args...))
	}

	// direnv runs `use flake` as the function use_flake, which a script may also call itself.
	for _, group := range []string{"use", "layout"} {
		if kind, ok := strings.CutPrefix(name, group+"_"); ok {
			name = group
			args = slices.Insert(args, 0, []string{kind})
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
	s.interpreted(at, filepath.Base(names[0]), args)
}

// interpreted notes the script that a shell or an interpreter is given: its first argument that is not an option.
func (s *scanner) interpreted(at place, program string, args []string) {
	isShell := slices.Contains(shells, program)
	if !isShell && !slices.Contains(interpreters, program) {
		return
	}
	first := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if first < 0 {
		return
	}
	for _, script := range s.addExisting(at, args[first:first+1]) {
		if isShell {
			s.scan(at.dir, script)
		}
	}
}

// maxFirstLine is how much of a program is read to find its #! line.
const maxFirstLine = 128

// scanIfShell reads a program if its #! line names a shell.
func (s *scanner) scanIfShell(dir, program string) {
	start, err := store.ReadHead(os.OpenFile, program, maxFirstLine)
	if err != nil {
		return
	}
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
			info, err := os.Stat(path)
			if err != nil || !info.Mode().IsRegular() || !s.isOwn(path) {
				continue
			}
			s.addFile(path)
			added = append(added, path)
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
		if at.runs && !at.inSubshell {
			s.changedFolder = true
		}
	case "watch_file":
		for _, word := range words {
			// A glob is passed over, since direnv would not load a new file that matches it.
			if !strings.Contains(word, "*") {
				s.loaded(at, word)
			}
		}
	case "dotenv", "dotenv_if_exists":
		for _, word := range words {
			s.dotenv(at, word)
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

// dotenv notes an env file. One whose name is partly a guess is guarded, but is not taken for a source of variables.
func (s *scanner) dotenv(at place, word string) {
	for _, path := range s.loaded(at, word) {
		if !strings.Contains(word, unknown) {
			s.addVariableSource(path, false)
		}
	}
}

// layout notes the folders that direnv's `layout` command puts on PATH.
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
			s.addVariableSource(path, true)
		}
		if changesFolder {
			s.scan(filepath.Dir(path), path)
		} else {
			s.scan(at.dir, path)
		}
	}
}
