package inner

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Behind returns how to start the program for which boxenv may stand in at a path.
func (r Rules) Behind(path string, args []string) (string, []string) {
	resolved, _ := filepath.EvalSymlinks(path)
	standIn := r.StandIns[resolved]
	if standIn.Target != "" {
		path, standIn = standIn.Target, r.StandIns[standIn.Target]
	}
	if standIn.Copy == "" || sameFile(path, standIn.Copy) {
		return path, args
	}
	// A shell script may look for its files beside $0.
	head := make([]byte, 128)
	if file, err := os.Open(standIn.Copy); err == nil {
		_, _ = file.Read(head) // Then it is no script.
		file.Close()
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if line, isScript := bytes.CutPrefix(line, []byte("#!")); isScript {
		if words := strings.Fields(string(line)); slices.ContainsFunc(words, isShell) {
			return words[0], slices.Concat(words, []string{"-c", ". '" + strings.ReplaceAll(standIn.Copy, "'", `'\''`) + "'", path}, args[1:])
		}
	}
	return standIn.Copy, args
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash"}, filepath.Base(word))
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
