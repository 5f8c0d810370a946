package envrc

import (
	"os"
	"path/filepath"
	"strings"
)

// LoaderProblem is empty if the script that the block loads is whole. direnv says nothing of one that is cut short.
func (i Install) LoaderProblem() string {
	path := filepath.Join(i.Dir, loaderName)
	if data, _ := os.ReadFile(path); strings.HasSuffix(string(data), "\nunset boxenv_wrappers\n") { // What cannot be read is not whole.
		return ""
	}
	return path + " is damaged or gone, so direnv does NOT box your agents; run `boxenv init`"
}
