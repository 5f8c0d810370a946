package inner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/plan/innerbox"
)

// maxInterpreterLine is how much of a script is read to find its #! line.
const maxInterpreterLine = 128

// RealCommand returns the program and the arguments that really start the program at path. They differ from those
// given if boxenv stands in for the program there.
func RealCommand(rules innerbox.Rules, path string, args []string) (string, []string) {
	// A path that cannot be resolved is no stand-in, and starting it will say what is wrong.
	resolved, _ := filepath.EvalSymlinks(path)
	standIn := rules.StandIns[resolved]
	if standIn.Target != "" {
		path = standIn.Target
		standIn = rules.StandIns[path]
	}

	// In the program's own inner box, the real file is mounted back in its place.
	if standIn.Copy == "" || isSameFile(path, standIn.Copy) {
		return path, args
	}

	interpreter := interpreterOf(standIn.Copy)
	if !slices.ContainsFunc(interpreter, isShell) {
		return standIn.Copy, args
	}

	// A shell script may search for its own files beside $0. So the shell reads the copy, with the usual path as $0.
	readCopy := ". '" + strings.ReplaceAll(standIn.Copy, "'", `'\''`) + "'"
	return interpreter[0], slices.Concat(interpreter, []string{"-c", readCopy, path}, args[1:])
}

// interpreterOf returns the words of a script's #! line, or nil if the file is no script or cannot be read.
func interpreterOf(path string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()

	head := make([]byte, maxInterpreterLine)
	size, _ := file.Read(head)

	firstLine, _, _ := strings.Cut(string(head[:size]), "\n")
	interpreter, isScript := strings.CutPrefix(firstLine, "#!")
	if !isScript {
		return nil
	}
	return strings.Fields(interpreter)
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash"}, filepath.Base(word))
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	if err != nil {
		return false
	}
	return os.SameFile(first, second)
}
