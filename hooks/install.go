// Package hooks has boxenv's git hooks: how they join the hooks that a repository already has (Install), and what they
// check (Check). They keep a key's value out of commits and pushes, and keep a box from destroying work on the remote.
package hooks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"boxenv/internal/base/store"
)

// These are the hooks that boxenv installs.
const (
	PreCommit    = "pre-commit"
	PrePush      = "pre-push"
	PostCheckout = "post-checkout"
)

// Names lists the hooks that boxenv installs.
func Names() []string { return []string{PreCommit, PrePush, PostCheckout} }

// ErrForeign reports a hook that Install leaves alone: a link, a disabled one, or one that is not a shell script.
var ErrForeign = errors.New("it is not a shell script that boxenv can join")

// maxHook is the size of the largest hook that is read, in bytes.
const maxHook = 1 << 20

// shellHeader is the pattern of a first line that names a shell in which the block works.
const shellHeader = `^#!\s*\S*/(env\s+)?(ba|da|z|k)?sh( |$)`

func readHook(path string) (string, error) {
	data, err := store.Read(os.OpenFile, path, maxHook)
	return string(data), err
}

// Installed reports whether the hook at path calls boxenv.
func Installed(path string) bool {
	script, err := readHook(path)
	if err != nil {
		return false
	}
	return strings.Contains(script, " hooks run "+filepath.Base(path))
}

// Created reports a hook that Install has made, and to which nothing has been added since.
func Created(path string) bool {
	script, err := readHook(path)
	if err != nil {
		return false
	}
	return Without(script) == ownHeader
}

// Install makes the hook at path call the first of programs that exists. In an existing hook it adds a marked block
// below the first line, and changes nothing else.
func Install(path string, programs ...string) error {
	added := block(filepath.Base(path), programs)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Write(path, []byte(ownHeader+added), 0o755)
	}
	if err != nil {
		return err
	}

	isExecutable := info.Mode()&0o100 != 0
	if !info.Mode().IsRegular() || !isExecutable {
		return ErrForeign
	}
	script, err := readHook(path)
	if err != nil {
		return ErrForeign
	}
	header, body, ok := cutHeader(Without(script))
	if !ok {
		return ErrForeign
	}
	return store.Ensure(path, []byte(header+added+body), 0o755)
}

// cutHeader splits a script at the place where the block belongs. It fails if the script is not for a shell.
func cutHeader(script string) (header, body string, ok bool) {
	if body, isOwn := strings.CutPrefix(script, ownHeader); isOwn {
		return ownHeader, body, true
	}
	first, body, found := strings.Cut(script, "\n")
	if !found || !regexp.MustCompile(shellHeader).MatchString(first) {
		return "", "", false
	}
	return first + "\n", body, true
}

// Uninstall undoes Install. It leaves alone a hook that Install would not have touched.
func Uninstall(path string) error {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	script, err := readHook(path)
	if err != nil {
		return nil
	}

	rest := Without(script)
	if rest == ownHeader {
		return os.Remove(path)
	}
	return store.Ensure(path, []byte(rest), 0o755)
}
