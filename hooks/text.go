package hooks

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

const (
	// blockBegin and blockEnd are the lines around what Install adds to a hook.
	blockBegin = "# >>> boxenv >>>\n"
	blockEnd   = "# <<< boxenv <<<\n"

	// ownHeader begins a hook that Install has created.
	ownHeader = "#!/bin/sh\n# Created by boxenv.\n"
)

// lfsNote is for whoever runs `git lfs install`, which prints the hook that is in its way and suggests --force.
const lfsNote = `# Git LFS reports that this hook already exists. Do not use --force, which removes boxenv's checks.
# Its filters are set up all the same, and unless other lines are added here, pushing uploads its files.
`

// loopFormat runs a command with the first program of a list that exists.
const loopFormat = `for boxenv_program in %s; do
  if [ -x "$boxenv_program" ]; then
    %s
    break
  fi
done
`

// prePushFormat runs a command on the hook's input, and then puts that input back for the rest of the hook.
const prePushFormat = `boxenv_refs=$(cat)
    printf '%%s\n' "$boxenv_refs" | %s || exit
    if [ -n "$boxenv_refs" ]; then exec <<EOF
$boxenv_refs
EOF
    fi`

// block returns the lines that make a hook call the first of programs that exists. They leave the hook's arguments and
// input for the lines after them.
func block(name string, programs []string) string {
	call := `"$boxenv_program" hooks run ` + name + ` "$@"`
	note := ""
	switch name {
	case PrePush:
		note = lfsNote
		call = fmt.Sprintf(prePushFormat, call)
	case PostCheckout:
		// The checkout has already happened, so a failure has nothing left to prevent.
		call += " || true"
	default:
		call += " || exit"
	}
	loop := fmt.Sprintf(loopFormat, shellescape.QuoteCommand(programs), call)
	return blockBegin + note + loop + blockEnd
}

// Line returns what to add by hand to a hook that Install leaves alone.
func Line(name string) string {
	return fmt.Sprintf(`if command -v boxenv >/dev/null; then boxenv hooks run %s "$@" || exit; fi`, name)
}

// Without returns a hook's text without the block that Install has added.
func Without(script string) string {
	before, rest, _ := strings.Cut(script, blockBegin)
	_, after, found := strings.Cut(rest, blockEnd)
	if !found {
		return script
	}
	return before + after
}
