package envrc

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
)

// Inputs is what direnv takes from a project. The paths are absolute, and need not exist.
type Inputs struct {
	Files []string // it loads these, and asks for no approval
	Path  []string // it puts these folders on PATH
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
	if packed, err := base64.URLEncoding.DecodeString(watches); err == nil {
		if reader, err := zlib.NewReader(bytes.NewReader(packed)); err == nil {
			_ = json.NewDecoder(reader).Decode(&watched) // Without it, the scan still stands.
		}
	}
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

func (in *Inputs) scan(dir, script string) {
	data, _ := store.Read(os.OpenFile, script, 1<<20)
	in.read(dir, string(data))
}

func (in *Inputs) read(dir, text string) {
	plain := strings.NewReplacer(`"`, "", `'`, "", "${PWD}/", "", "$PWD/", "", "$(pwd)/", "", "use_", "use ").Replace(text)
	for command := range strings.FieldsFuncSeq(plain, func(r rune) bool { return strings.ContainsRune("\r\n;&|", r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && slices.Contains([]string{"if", "then", "else", "do", "{"}, words[0]) {
			words = words[1:]
		}
		if at := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); at >= 0 {
			words = words[:at]
		}
		if len(words) > 0 {
			in.command(dir, words)
		}
	}
}

func (in *Inputs) command(dir string, words []string) {
	var paths []string
	for _, word := range words[1:] {
		if strings.ContainsAny(word, "$`~<>*") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		paths = append(paths, word)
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
	case "dotenv", "dotenv_if_exists", "watch_file":
		for _, path := range paths {
			in.addFile(path)
		}
	case "source", ".", "source_env", "source_env_if_exists":
		for _, path := range paths[:min(1, len(paths))] {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, FileName)
			}
			if strings.HasPrefix(words[0], "source_env") {
				dir = filepath.Dir(path)
			}
			if in.addFile(path) {
				in.scan(dir, path)
			}
		}
	}
}
