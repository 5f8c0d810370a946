package plain

import (
	"path/filepath"
	"slices"
)

var codeExtensions = []string{
	".sh", ".bash", ".zsh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts",
	".rb", ".pl", ".php", ".lua", ".jar", ".awk", ".jq", ".go", ".rs",
}

// IsCodeFile reports a file that is named like a program's code. A file such as credentials.py is then taken to deal
// with secrets, and not to contain them.
func IsCodeFile(path string) bool {
	return slices.Contains(codeExtensions, filepath.Ext(path))
}
