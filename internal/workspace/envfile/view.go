// Package envfile finds a project's untracked settings files, .env and its kin, and works out what a box may see of each.
package envfile

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/dotenv"
	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
)

// View is what a box sees of a file. Nothing in it is a secret.
type View struct {
	Data     []byte   // the plain statements, without comments
	Withheld []string // the names of the others
	Nameless []int    // the lines of those that have no name to show
	Problem  string   // why none of the file is shown
	Secret   bool     // what is left out could be a secret
}

// Read returns the view of the file at a canonical path. A value that has one of keys as its name is always withheld.
func Read(tree hostfs.Tree, path string, isScript bool, keys []string) View {
	data, err := tree.Read(path, text.MaxFile)
	source := ""
	if err == nil {
		source, err = text.Read(bytes.NewReader(data))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return View{Problem: strings.Replace(err.Error(), path, "it", 1), Secret: true}
	}
	view := ofDotenv
	if isScript {
		view = ofScript
		if own, err := envrcfile.WithoutBlock(source); err == nil {
			source = own
		}
	}
	v := view(source, keys)
	v.Secret = v.Secret || len(v.Withheld)+len(v.Nameless) > 0 || hasRiskyComment(source)
	return v
}

func ofDotenv(source string, keys []string) (v View) {
	for _, s := range dotenv.Scan(source) {
		switch {
		case s.Plain && !slices.Contains(keys, s.Name):
			if s.Export {
				v.Data = append(v.Data, "export "...)
			}
			v.Data = append(v.Data, s.Name+"="+s.Value+"\n"...)
		case plain.IsName(s.Name):
			v.Withheld = append(v.Withheld, s.Name)
		default:
			v.Nameless = append(v.Nameless, s.Line)
		}
	}
	return v
}

// hasRiskyComment finds an old key that is commented out, or pasted into a note.
func hasRiskyComment(source string) bool {
	for line := range strings.Lines(source) {
		_, comment, _ := strings.Cut(line, "#")
		for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "", "`", "").Replace(comment)) {
			word = strings.Trim(word, "#()<>.,:;=")
			if (len(word) >= 16 || strings.Contains(word, "=")) && !plain.Is("", word) {
				return true
			}
		}
	}
	return false
}

// IsNamed reports whether a file's name makes it a settings file.
func IsNamed(path string) bool {
	name := filepath.Base(path)
	rest, ok := strings.CutPrefix(name, ".env")
	rest = strings.TrimPrefix(rest, "rc")
	return ok && (rest == "" || rest == "~" || rest[0] == '.') && !IsTemplate(name)
}

// IsTemplate reports a file such as .env.example, which a box must be able to write and commit.
func IsTemplate(name string) bool {
	return slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
}

// IsScript reports whether a settings file is one for bash.
func IsScript(path string) bool { return strings.HasPrefix(filepath.Base(path), ".envrc") }
