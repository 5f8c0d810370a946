// Package envrc connects a project to direnv: the block in .envrc, the script
// that the block loads, and the wrappers that this script puts on PATH.
package envrc

import (
	"boxenv/internal/base/envrcfile"
)

// FileName is the file that direnv loads.
const FileName = envrcfile.Name

// block is what Add puts into a .envrc. It may be committed, so it names no path of one user's. It does not search
// PATH for boxenv, since PATH may have folders that a box can write.
const block = envrcfile.BlockBegin + `
# Runs coding agents in a sandbox. Keep this block last.
if [ -f "${XDG_DATA_HOME:-$HOME/.local/share}/boxenv/` + loaderName + `" ]; then
  # shellcheck disable=SC1091
  . "${XDG_DATA_HOME:-$HOME/.local/share}/boxenv/` + loaderName + `"
else
  echo "boxenv is not set up, so coding agents run here WITHOUT a sandbox; install it and run: boxenv init" >&2
fi
` + envrcfile.BlockEnd + "\n"

// Add returns content with the block at its end, where no later line can outrank the wrappers.
func Add(content string) (string, error) {
	content, err := Remove(content)
	if err != nil {
		return "", err
	}
	if content == "" {
		return block, nil
	}
	return content + "\n" + block, nil
}

// Remove returns content as it was before Add.
func Remove(content string) (string, error) { return envrcfile.WithoutBlock(content) }

// HasBlock reports whether the .envrc in dir has boxenv's block.
func HasBlock(dir string) bool { return envrcfile.HasBlock(dir) }
