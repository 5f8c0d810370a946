package envfile

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/base/dotenv"
	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
)

// View is what a box sees of an env file. Nothing in it is a secret.
type View struct {
	// Data is the file's plain statements, without its comments.
	Data []byte
	// Withheld lists the names of the other statements.
	Withheld []string
	// Nameless lists the line numbers of the withheld statements that have no name which is safe to show.
	Nameless []int
	// Problem says why none of the file is shown. It is empty if the file could be read.
	Problem string
	// Secret is set if what is left out could be a secret.
	Secret bool
}

// Read returns the view of the file at a canonical path. A value whose name is among keys is always withheld.
func Read(tree hostfs.Tree, path string, isScript bool, keys []string) View {
	source, err := readText(tree, path)
	if err != nil {
		return View{Problem: describeProblem(err, path), Secret: true}
	}

	var view View
	if isScript {
		source = withoutOwnBlock(source)
		view = viewOfScript(source, keys)
	} else {
		view = viewOfDotenv(source, keys)
	}

	withholds := len(view.Withheld) > 0 || len(view.Nameless) > 0
	if withholds || hasRiskyComment(source) {
		view.Secret = true
	}
	return view
}

func readText(tree hostfs.Tree, path string) (string, error) {
	data, err := tree.Read(path, text.MaxFile)
	if err != nil {
		return "", err
	}
	return text.Read(bytes.NewReader(data))
}

// describeProblem words an error for a sentence that has named the file already.
func describeProblem(err error, path string) string {
	message := err.Error()
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		message = pathErr.Err.Error()
	}
	return strings.Replace(message, path, "it", 1)
}

// withoutOwnBlock takes the lines that `boxenv init` has added out of a script. If their markers are damaged, it
// leaves them in, and they are judged like the user's own.
func withoutOwnBlock(source string) string {
	own, err := envrcfile.WithoutBlock(source)
	if err != nil {
		return source
	}
	return own
}

func viewOfDotenv(source string, keys []string) View {
	var view View
	for _, statement := range dotenv.Scan(source) {
		switch {
		case statement.Plain && !slices.Contains(keys, statement.Name):
			if statement.Export {
				view.Data = append(view.Data, "export "...)
			}
			view.Data = append(view.Data, statement.Name+"="+statement.Value+"\n"...)
		case plain.IsName(statement.Name):
			view.Withheld = append(view.Withheld, statement.Name)
		default:
			// What stands in the place of the name could be part of a secret, such as a line of base64.
			view.Nameless = append(view.Nameless, statement.Line)
		}
	}
	return view
}

// minKeyLength is the length from which a word in a comment could be a key.
const minKeyLength = 16

// hasRiskyComment reports whether a comment may contain a key: an old one that is commented out, or one that was pasted
// into a note.
func hasRiskyComment(source string) bool {
	unquote := strings.NewReplacer(`"`, "", "'", "", "`", "")
	for line := range strings.Lines(source) {
		_, comment, _ := strings.Cut(line, "#")
		for word := range strings.FieldsSeq(unquote.Replace(comment)) {
			word = strings.Trim(word, "#()<>.,:;=")
			couldBeKey := len(word) >= minKeyLength || strings.Contains(word, "=")
			if couldBeKey && !plain.Is("", word) {
				return true
			}
		}
	}
	return false
}
