package plan

import (
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/policy"
)

// xdgDefaults are the XDG folders' places under the home.
var xdgDefaults = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CACHE_HOME": ".cache",
}

// split turns a path from a rule into a folder and the pattern below it. It
// starts at ~, at a variable, at / or else at base. The folder is empty if the variable is unset.
func (s Inputs) split(pattern, base string) (dir, rest string) {
	first, rest, _ := strings.Cut(pattern, "/")
	switch {
	case first == "":
		return "/", rest
	case first == "~":
		return s.Host.Env["HOME"], rest
	case !strings.HasPrefix(first, "$"):
		return base, pattern
	}
	dir = os.Expand(first, func(name string) string {
		if fallback, ok := xdgDefaults[name]; ok && !filepath.IsAbs(s.Host.Env[name]) {
			return filepath.Join(s.Host.Env["HOME"], fallback)
		}
		return s.Host.Env[name]
	})
	if !filepath.IsAbs(dir) {
		return "", rest
	}
	return dir, rest
}

// place returns the path that a rule without wildcards names, whether or not it exists.
func (s Inputs) place(pattern string) string {
	dir, rest := s.split(pattern, "/")
	return filepath.Join(dir, rest)
}

// expand returns the existing paths that patterns match, with their links unresolved.
func (s Inputs) expand(base string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		if dir, rest := s.split(pattern, base); dir != "" {
			paths = append(paths, s.Host.Tree.Glob(dir, rest)...)
		}
	}
	return paths
}

// canonical is expand with links resolved.
func (s Inputs) canonical(base string, patterns ...string) []string {
	paths := s.expand(base, patterns...)
	for i, path := range paths {
		paths[i] = s.Host.Tree.Canonical(path)
	}
	return paths
}

// PathRule spells a path as a rule that matches it alone.
func (s Inputs) PathRule(path string) string {
	if rest, ok := strings.CutPrefix(path, s.Project.Root+"/"); ok && !strings.ContainsAny(rest[:1], "~$") {
		path = rest
	} else if rest, ok := strings.CutPrefix(path, s.Project.Dirs.Home+"/"); ok {
		path = "~/" + rest
	}
	return policy.Literal(path)
}
