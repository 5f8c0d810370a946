package boundary

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// ErrNoProgram reports a name that no trusted folder on PATH has.
var ErrNoProgram = errors.New("no such program")

const installElsewhere = "install it outside the folders that boxes write"

// Program returns the path of a program that no box could have written. The name is an absolute path, or is
// searched for on PATH.
func (b Boundary) Program(name string) (string, error) {
	path := name
	if !filepath.IsAbs(name) {
		found, ok := b.Search().Find(name)
		if !ok {
			return "", ErrNoProgram
		}
		path = found
	}
	if b.LeadsIn(path) {
		return "", fmt.Errorf("a box could write %s; %s", path, installElsewhere)
	}
	interpreter := b.interpreter(path)
	if interpreter != "" && b.LeadsIn(interpreter) {
		return "", fmt.Errorf("%s is run by %s, which a box could write; %s", path, interpreter, installElsewhere)
	}
	return path, nil
}

// maxInterpreterLine is how much of a script's first line Linux reads.
const maxInterpreterLine = 256

// interpreter returns the absolute path that a script's #! line names, or "".
func (b Boundary) interpreter(program string) string {
	file, err := b.Tree.Open(b.Tree.Canonical(program))
	if err != nil {
		// A script that cannot be read cannot be run.
		return ""
	}
	defer file.Close()

	// After a failed read, the part that did arrive is still worth checking.
	start, _ := io.ReadAll(io.LimitReader(file, maxInterpreterLine))
	line, _, _ := strings.Cut(string(start), "\n")
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 || !filepath.IsAbs(words[0]) {
		return ""
	}
	return words[0]
}
