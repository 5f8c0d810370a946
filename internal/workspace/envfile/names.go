// Package envfile finds a project's untracked env files, such as .env and .envrc.local, and works out what a box may
// see of each.
//
// It keeps the secrets in those files from a box. A statement is shown only if it is known to be plain, and whatever
// cannot be read or parsed is withheld.
package envfile

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/envrcfile"
)

// IsNamed reports whether a file's name makes it an env file. Those are .env and .envrc, their variants such as
// .env.local, and an editor's backups of them.
func IsNamed(path string) bool {
	name := filepath.Base(path)
	suffix, ok := strings.CutPrefix(name, ".env")
	if !ok || IsTemplate(name) {
		return false
	}
	suffix = strings.TrimPrefix(suffix, "rc")
	return suffix == "" || suffix == "~" || strings.HasPrefix(suffix, ".")
}

// IsTemplate reports whether a name is like .env.example. A box must be able to write and commit such a file.
func IsTemplate(name string) bool {
	return slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
}

// IsScript reports whether an env file is a bash script, rather than a list of NAME=value lines.
func IsScript(path string) bool {
	return strings.HasPrefix(filepath.Base(path), envrcfile.Name)
}
