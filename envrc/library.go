package envrc

import (
	_ "embed"
	"errors"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// learning is the part of the library that records what a load takes.
//
//go:embed learn.sh
var learning string

// library is loaded by direnv ahead of every .envrc. It has the guard check the project, and notes what .envrc loads.
// If .envrc ends before the block, it does the block's work, unless the loader calls that off. direnv reports the
// variables from a trap on EXIT, in front of which the library puts its own.
var library = "# Written by boxenv.\n" + learning + `
if boxenv_enrolled; then
  boxenv_check=${XDG_DATA_HOME:-$HOME/.local/share}/boxenv/` + checkName + `
  if [ -f "$boxenv_check" ]; then . "$boxenv_check"; fi
  # If a .envrc returns or exits before its boxenv block, this runs the block anyway.
  if boxenv_has_block "$boxenv_dir"; then
    boxenv_pending() {
      local loader=${XDG_DATA_HOME:-$HOME/.local/share}/boxenv/` + loaderName + `
      if [ -f "$loader" ] && cd "$boxenv_dir"; then . "$loader"; fi
    }
  fi
  boxenv_at_exit() {
    local status=$?
    boxenv_end_learning
    if declare -F boxenv_pending >/dev/null; then boxenv_pending; fi
    return $status
  }
  boxenv_trap() { if [ $# = 4 ]; then trap "boxenv_at_exit && :; $3" EXIT; fi; }
  boxenv_begin_learning
  eval "boxenv_trap $(trap -p EXIT)"
  set -o functrace
  trap '{ boxenv_step "$_"; } 2>/dev/null' DEBUG # It stays out of a trace by set -x.
fi
`

func libraryIn(config string) string { return filepath.Join(config, "lib", "boxenv.sh") }

// WriteLibrary puts the library into direnv's config folder. That folder may be read-only, as with Home Manager, so a
// failure is an error only if script, a project's .envrc, is seen to need the library.
func WriteLibrary(config, script string) error {
	err := store.Ensure(libraryIn(config), []byte(library), 0o644)
	if err != nil && endsEarly(script) {
		return errors.New(".envrc can return or exit before boxenv's block, which would leave agents WITHOUT a box, " +
			"and what prevents that cannot be written: " + err.Error() +
			"; make that folder writable, or take the return or exit out")
	}
	return nil
}

// UpdateLibrary replaces the library of an earlier boxenv. It puts none where there is none.
func UpdateLibrary(config string) error {
	path := libraryIn(config)
	if !(hostfs.Tree{}).Exists(path) {
		return nil
	}
	return store.Ensure(path, []byte(library), 0o644)
}

// RemoveLibrary undoes WriteLibrary, and removes the folders below home that are then empty.
func RemoveLibrary(config, home string) error {
	path := libraryIn(config)
	if !(hostfs.Tree{}).Exists(path) {
		return nil
	}
	if err := store.Remove(path); err != nil {
		return err
	}
	store.RemoveEmpty(filepath.Dir(path), home)
	return nil
}

// endsEarly reports a script with an exit, or with a return outside its functions.
func endsEarly(script string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		// Bash may run what this parser cannot read, so the words alone count.
		return strings.Contains(script, "return") || strings.Contains(script, "exit")
	}

	// Nodes come in the order of the text, so a command before this offset is inside a function.
	var functionEnd uint
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			functionEnd = max(functionEnd, node.End().Offset())
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				continue
			}
			command := node.Args[0].Lit()
			inFunction := node.Pos().Offset() < functionEnd
			if command == "exit" || (command == "return" && !inFunction) {
				return true
			}
		}
	}
	return false
}
