package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// xdgDefaults are the XDG folders' places under the home.
var xdgDefaults = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CACHE_HOME": ".cache",
}

// split turns a path from a rule into a folder and the pattern below it. It
// starts at ~, at a variable, at / or else at base. The folder is empty if the variable is unset.
func (s Setting) split(pattern, base string) (dir, rest string) {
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
func (s Setting) place(pattern string) string {
	dir, rest := s.split(pattern, "/")
	return filepath.Join(dir, rest)
}

// expand returns the existing paths that patterns match, with their links unresolved.
func (s Setting) expand(base string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		if dir, rest := s.split(pattern, base); dir != "" {
			paths = append(paths, s.Host.Tree.Glob(dir, rest)...)
		}
	}
	return paths
}

// canonical is expand with links resolved.
func (s Setting) canonical(base string, patterns ...string) []string {
	paths := s.expand(base, patterns...)
	for i, path := range paths {
		paths[i] = s.Host.Tree.Canonical(path)
	}
	return paths
}

// Writable lists the host's trees that the project's boxes can write when the gate lets them.
func (s Setting) Writable() []string {
	trees := s.Project.Trees()
	for _, rule := range s.Policy.Write {
		trees = append(trees, s.canonical(s.Project.Root, rule.Value)...)
	}
	return trees
}

// AgentSearch finds agents: never a wrapper, nor a program that a box could have written.
func (s Setting) AgentSearch() hostfs.Search {
	return s.Host.Tree.Search(s.Host.Env["PATH"], slices.Concat(s.Writable(), s.Project.Dirs.Own()))
}

// HostSearch finds the programs that boxenv runs on the host. It also avoids
// the shared folders, in which only an agent's own install is read-only.
func (s Setting) HostSearch() hostfs.Search {
	return s.Host.Tree.Search(s.Host.Env["PATH"], slices.Concat(s.Writable(), s.Project.Dirs.Own(), s.sharedFolders()))
}

func (s Setting) sharedFolders() []string {
	if !s.Policy.SharedHome {
		return nil
	}
	return append(s.canonical("/", "$XDG_CACHE_HOME"), s.AgentDirs()...)
}

// AgentDirs returns the host's folder of every agent that has a profile.
func (s Setting) AgentDirs() []string {
	var folders []string
	for _, agent := range s.Policy.Profiles.Agents {
		folders = append(folders, s.Host.Tree.Canonical(s.agentDir(agent)))
	}
	return folders
}

// PathRule spells a path as a rule that matches it alone.
func (s Setting) PathRule(path string) string {
	if rest, ok := strings.CutPrefix(path, s.Project.Root+"/"); ok && !strings.ContainsAny(rest[:1], "~$") {
		path = rest
	} else if rest, ok := strings.CutPrefix(path, s.Project.Dirs.Home+"/"); ok {
		path = "~/" + rest
	}
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(path)
}
