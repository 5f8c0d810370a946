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

// Inputs is what direnv takes from a project. The paths are absolute, and need not exist.
type Inputs struct {
	Files []string // it loads these, and asks for no approval
	Path  []string // it puts these folders on PATH
	Envs  []string // the virtual environments of `layout python`, in which it loads nothing

	Settings map[string]bool // those of Files from which it takes variables, and whether each is a script
}

// implied are the files behind direnv's own commands.
var implied = map[string][]string{
	"dotenv": {".env"}, "dotenv_if_exists": {".env"},
	"use flake": {"flake.nix", "flake.lock"}, "use nix": {"shell.nix", "default.nix"}, "use guix": {"guix.scm", "manifest.scm"},
	"use devenv": {"devenv.nix", "devenv.yaml", "devenv.lock", "devenv.local.nix"}, "use devbox": {"devbox.json"},
	"use mise": {"mise.toml", ".mise.toml"},
}

// Reads works out what direnv takes from the project at root. watches is the
// value of DIRENV_WATCHES, which knows computed names but not a plain `source`;
// so the scripts are read too, for the names that they spell out.
func Reads(root, watches string) Inputs {
	in := Inputs{Files: []string{filepath.Join(root, ".direnv")}}
	in.scan(root, filepath.Join(root, FileName))
	var watched []struct{ Path string }
	_ = unpack(watches, &watched) // Without it, the scan still stands.
	for _, file := range watched {
		in.addFile(file.Path)
	}
	return in
}

func (in *Inputs) addFile(path string) bool {
	isNew := !slices.Contains(in.Files, path)
	if isNew {
		in.Files = append(in.Files, path)
	}
	return isNew
}

func (in *Inputs) addSettings(path string, isScript bool) {
	if in.Settings == nil {
		in.Settings = map[string]bool{}
	}
	in.Settings[path] = isScript
}

func (in *Inputs) scan(dir, script string) {
	data, _ := store.Read(os.OpenFile, script, 1<<20)
	in.read(dir, string(data))
}

// maxErrors is how often read goes on after a line that it cannot parse, and that bash might.
const maxErrors = 50

// read visits every command of a script, whether or not it would run.
func (in *Inputs) read(dir, text string) {
	values := map[string]string{}
	visit := func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				values[node.Name.Value] = literal(node.Value.Parts, dir, values)
			}
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, literal(word.Parts, dir, values))
			}
			for len(words) > 0 && (words[0] == "builtin" || words[0] == "command") {
				words = words[1:]
			}
			if len(words) > 0 {
				name := strings.NewReplacer("use_", "use ", "layout_", "layout ").Replace(words[0])
				in.command(dir, slices.Concat(strings.SplitN(name, " ", 2), words[1:]))
			}
		}
		return true
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	for range maxErrors {
		var problem syntax.ParseError
		for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
			if errors.As(err, &problem); err == nil {
				syntax.Walk(statement, visit)
			}
		}
		if !problem.Pos.IsValid() {
			return
		}
		_, text, _ = strings.Cut(text[min(int(problem.Pos.Offset()), len(text)):], "\n")
	}
}

// unknown stands for the part of a word that only running the script would give.
const unknown = "\x00"

var unescape = strings.NewReplacer(`\\`, `\`, `\`, "", "*", unknown)

// literal returns a word without its quotes, and with the values that the script itself spells out.
func literal(parts []syntax.WordPart, dir string, values map[string]string) string {
	var word strings.Builder
	for _, part := range parts {
		text := unknown
		switch part := part.(type) {
		case *syntax.Lit:
			text = unescape.Replace(part.Value)
		case *syntax.SglQuoted:
			text = part.Value
		case *syntax.DblQuoted:
			text = literal(part.Parts, dir, values)
		default:
			var source strings.Builder
			_ = syntax.NewPrinter().Print(&source, part) // Without it, the part is unknown.
			if name := strings.Trim(source.String(), "${}"); name == "PWD" || name == "(pwd)" {
				text = dir
			} else if value, ok := values[name]; ok && word.Len()+len(value) < 4096 {
				text = value
			}
		}
		word.WriteString(text)
	}
	return word.String()
}

func (in *Inputs) command(dir string, words []string) {
	var paths []string
	for _, word := range words[1:] {
		if word == "" || word[0] == '~' || strings.Contains(word, unknown) {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		paths = append(paths, filepath.Clean(word))
	}
	for _, name := range implied[strings.Join(words[:min(2, len(words))], " ")] {
		in.addFile(filepath.Join(dir, name))
	}
	switch words[0] {
	case "PATH_add":
		in.Path = append(in.Path, paths...)
	case "layout":
		if slices.Contains(words, "node") {
			in.Path = append(in.Path, filepath.Join(dir, "node_modules", ".bin"))
		}
		if slices.Contains(words, "python") || slices.Contains(words, "python3") {
			for _, env := range (hostfs.Tree{}).Glob(dir, ".direnv/python-*") {
				in.Envs, in.Path = append(in.Envs, env), append(in.Path, filepath.Join(env, "bin"))
			}
		}
	case "dotenv", "dotenv_if_exists", "watch_file":
		for _, path := range paths {
			if in.addFile(path); words[0] != "watch_file" {
				in.addSettings(path, false)
			}
		}
	case "source", ".", "source_env", "source_env_if_exists":
		for _, path := range paths[:min(1, len(paths))] {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, FileName)
			}
			if strings.HasPrefix(words[0], "source_env") {
				dir = filepath.Dir(path)
			}
			if in.addSettings(path, true); in.addFile(path) {
				in.scan(dir, path)
			}
		}
	}
}
