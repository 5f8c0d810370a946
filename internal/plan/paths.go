package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

// This file turns the patterns in rules and profiles into paths, and back.

// wildcards are the characters that make a name a pattern.
const wildcards = "*?["

// xdgDefaults are the XDG folders' places under the home.
var xdgDefaults = map[string]string{
	"XDG_CONFIG_HOME": ".config",
	"XDG_DATA_HOME":   ".local/share",
	"XDG_STATE_HOME":  ".local/state",
	"XDG_CACHE_HOME":  ".cache",
}

// split divides a rule's path into a folder and the pattern below it. The path starts at /, at ~, at a variable, or
// else at base. The folder is empty if the variable does not name one.
func (in Inputs) split(pattern, base string) (dir, rest string) {
	first, rest, _ := strings.Cut(pattern, "/")
	switch {
	case first == "":
		return "/", rest
	case first == "~":
		return in.Host.Env["HOME"], rest
	case !strings.HasPrefix(first, "$"):
		return base, pattern
	}

	dir = os.Expand(first, in.folderVariable)
	if !filepath.IsAbs(dir) {
		return "", rest
	}
	return dir, rest
}

// folderVariable returns a variable of the host's. An XDG variable that names no absolute path has its default.
func (in Inputs) folderVariable(name string) string {
	value := in.Host.Env[name]
	fallback, isXDG := xdgDefaults[name]
	if isXDG && !filepath.IsAbs(value) {
		return filepath.Join(in.Host.Env["HOME"], fallback)
	}
	return value
}

// place returns the path that a pattern without wildcards names, whether or not it exists.
func (in Inputs) place(pattern string) string {
	dir, rest := in.split(pattern, "/")
	return filepath.Join(dir, rest)
}

// placeInHome returns the box's place for a path that starts at ~ or at an XDG folder.
func (in Inputs) placeInHome(pattern string) string {
	rest, inHome := strings.CutPrefix(in.place(pattern), filepath.Clean(in.Host.Env["HOME"])+"/")
	// A box does not get an XDG variable that leads out of the home, so there the default counts.
	if !inHome {
		rest = os.Expand(pattern, func(name string) string { return xdgDefaults[name] })
	}
	return filepath.Join(in.Project.Dirs.Home, rest)
}

// expand returns the existing paths that patterns match, with their links unresolved.
func (in Inputs) expand(base string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		dir, rest := in.split(pattern, base)
		if dir != "" {
			paths = append(paths, in.Host.Tree.Glob(dir, rest)...)
		}
	}
	return paths
}

// canonical is expand with the links resolved.
func (in Inputs) canonical(base string, patterns ...string) []string {
	paths := in.expand(base, patterns...)
	for i, path := range paths {
		paths[i] = in.Host.Tree.Canonical(path)
	}
	return paths
}

// canonicalFolder resolves the links on the way to a path, but not the path itself if that is one.
func (in Inputs) canonicalFolder(path string) string {
	return filepath.Join(in.Host.Tree.Canonical(filepath.Dir(path)), filepath.Base(path))
}

// PathRule spells a path as a rule that matches it alone.
func (in Inputs) PathRule(path string) string {
	// A relative path that started with ~ or $ would be taken for the home or a variable.
	relative, inProject := strings.CutPrefix(path, in.Project.Root+"/")
	if inProject && !strings.ContainsAny(relative[:1], "~$") {
		return policy.Literal(relative)
	}
	if relative, inHome := strings.CutPrefix(path, in.Project.Dirs.Home+"/"); inHome {
		return policy.Literal("~/" + relative)
	}
	return policy.Literal(path)
}

// absolute returns a clean path for one that may be relative to dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// containsAny reports whether one of paths is dir, or lies under it.
func containsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return hostfs.Within(path, dir) })
}

// overlaps reports whether either path is the other, or lies under it.
func overlaps(a, b string) bool { return hostfs.Within(a, b) || hostfs.Within(b, a) }

// overlapsAny reports whether a path overlaps one of others.
func overlapsAny(path string, others []string) bool {
	return hostfs.WithinAny(path, others) || containsAny(path, others)
}

// isFileOrFolder reports what is no socket, pipe or device. Even a read-only mount lets a box use those.
func isFileOrFolder(info fs.FileInfo) bool { return info.IsDir() || info.Mode().IsRegular() }

// isExecutable reports a file that somebody may run.
func isExecutable(info fs.FileInfo) bool { return !info.IsDir() && info.Mode()&0o111 != 0 }
