// Package hooks holds boxenv's git hooks: how they join the hooks that are already there, and what they check.
package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/store"
)

// The hooks that boxenv installs.
const (
	PreCommit    = "pre-commit"
	PrePush      = "pre-push"
	PostCheckout = "post-checkout"
)

// Names lists them.
func Names() []string { return []string{PreCommit, PrePush, PostCheckout} }

const (
	begin = "# >>> boxenv >>>\n"
	end   = "# <<< boxenv <<<\n"
	// ownStart begins a file that Install created.
	ownStart = "#!/bin/sh\n# Created by boxenv.\n"
)

// ErrForeign reports a hook that Install leaves alone: a link, a disabled one, or one that is not a shell script.
var ErrForeign = errors.New("it is not a shell script that boxenv can join")

// lfsNote is for whoever runs `git lfs install`, which prints the hook that is in its way and suggests --force.
const lfsNote = `# Git LFS reports that this hook already exists. Do not use --force, which removes boxenv's checks.
# Its filters are set up all the same, and unless other lines are added here, pushing uploads its files.
`

// block runs the first of programs that exists. It leaves the arguments and the input for the lines after it.
func block(name string, programs []string) string {
	start, call := begin, `"$boxenv_program" hooks run `+name+` "$@"`
	switch name {
	case PrePush:
		start += lfsNote
		call = `boxenv_refs=$(cat)
    printf '%s\n' "$boxenv_refs" | ` + call + ` || exit
    if [ -n "$boxenv_refs" ]; then exec <<EOF
$boxenv_refs
EOF
    fi`
	case PostCheckout:
		call += " || true"
	default:
		call += " || exit"
	}
	return fmt.Sprintf("%sfor boxenv_program in %s; do\n  if [ -x \"$boxenv_program\" ]; then\n    %s\n    break\n  fi\ndone\n%s",
		start, shellescape.QuoteCommand(programs), call, end)
}

// Line is what to add by hand to a hook that Install leaves alone.
func Line(name string) string {
	return fmt.Sprintf(`if command -v boxenv >/dev/null; then boxenv hooks run %s "$@" || exit; fi`, name)
}

// Installed reports whether the hook at path calls boxenv.
func Installed(path string) bool {
	data, _ := store.Read(os.OpenFile, path, maxHook)
	return strings.Contains(string(data), " hooks run "+filepath.Base(path))
}

const maxHook = 1 << 20

// Install makes the hook at path call the first of programs that exists. In an
// existing hook it adds a marked block below the first line, and changes nothing else.
func Install(path string, programs ...string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Write(path, []byte(ownStart+block(filepath.Base(path), programs)), 0o755)
	}
	if err != nil {
		return err
	}
	data, err := store.Read(os.OpenFile, path, maxHook)
	first, rest, hasRest := strings.Cut(Without(string(data)), "\n")
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 || !hasRest ||
		!regexp.MustCompile(`^#!\s*\S*/(env\s+)?(ba|da|z|k)?sh( |$)`).MatchString(first) {
		return ErrForeign
	}
	if after, own := strings.CutPrefix(first+"\n"+rest, ownStart); own {
		first, rest = strings.TrimSuffix(ownStart, "\n"), after
	}
	return store.Ensure(path, []byte(first+"\n"+block(filepath.Base(path), programs)+rest), 0o755)
}

// Uninstall undoes Install.
func Uninstall(path string) error {
	data, err := store.Read(os.OpenFile, path, maxHook)
	if info, statErr := os.Lstat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // Install did not touch such a file.
	}
	if rest := Without(string(data)); rest != ownStart {
		return store.Ensure(path, []byte(rest), 0o755)
	}
	return os.Remove(path)
}

// Without returns a hook's text without what Install has added.
func Without(script string) string {
	before, rest, _ := strings.Cut(script, begin)
	if _, after, ok := strings.Cut(rest, end); ok {
		return before + after
	}
	return script
}

// Created reports a hook that Install made, and to which nothing has been added since.
func Created(path string) bool {
	data, _ := store.Read(os.OpenFile, path, maxHook)
	return Without(string(data)) == ownStart
}
