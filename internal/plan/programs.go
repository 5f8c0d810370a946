package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
)

// Writable lists the host's trees that the project's boxes can write when the gate lets them.
func (s Inputs) Writable() []string {
	trees := s.Project.Trees()
	for _, rule := range s.Policy.Write {
		trees = append(trees, s.canonical(s.Project.Root, rule.Value)...)
	}
	return trees
}

// AgentDirs returns the host's folder of every agent that has a profile.
func (s Inputs) AgentDirs() []string {
	var folders []string
	for _, agent := range s.Policy.Profiles.Agents {
		folders = append(folders, s.Host.Tree.Canonical(s.agentDir(agent)))
	}
	return folders
}

// Untrusted lists what a box has been able to write, whatever today's config says, and what this project's next one could.
func (s Inputs) Untrusted() []string {
	folders := slices.Concat(s.Host.Exposed, s.Writable(), s.Project.Dirs.Own())
	if s.Policy.SharedHome {
		return slices.Concat(folders, s.canonical("/", "$XDG_CACHE_HOME"), s.AgentDirs())
	}
	return folders
}

// Boundary divides the host by Untrusted.
func (s Inputs) Boundary() boundary.Boundary {
	return boundary.Boundary{Tree: s.Host.Tree, Env: s.Host.Env, Home: s.Project.Dirs.Home, Writable: s.Untrusted()}
}

// HostSearch finds the programs that boxenv runs on the host: never a wrapper, nor one that a box could have written.
func (s Inputs) HostSearch() hostfs.Search {
	return s.Boundary().Search()
}

// FindAgent also looks in the agents' own folders, where an install is read-only even if the rest is shared.
func (s Inputs) FindAgent(name string) (string, error) {
	own := s.AgentDirs()
	avoid := slices.DeleteFunc(s.Untrusted(), func(dir string) bool { return slices.Contains(own, dir) })
	return s.FindProgram(s.Host.Tree.Search(s.Host.Env["PATH"], append(avoid, s.Writable()...)), name)
}

// FindProgram is search.Find, with the reason if that fails.
func (s Inputs) FindProgram(search hostfs.Search, name string) (string, error) {
	if path, ok := search.Find(name); ok {
		return path, nil
	}
	path, _ := s.Host.Tree.Search(s.Host.Env["PATH"], append(s.Project.Trees(), s.Project.Dirs.Own()...)).Find(name)
	target, _ := s.Host.Tree.Resolve(filepath.Join("/", path))
	for _, dir := range s.Host.Exposed {
		if target.Touches([]string{dir}) {
			return "", &NotFoundError{name, fmt.Sprintf("%s is only at %s, which a box could write; install it elsewhere, or if "+
				"no box is to write there again and you have checked %s, delete %s", name, path, dir, s.Project.Dirs.Exposure(dir))}
		}
	}
	return "", &NotFoundError{Name: name}
}

// NotFoundError reports a program that is not installed, or not where it can be trusted.
type NotFoundError struct{ Name, Distrust string }

func (e *NotFoundError) Error() string {
	return cmp.Or(e.Distrust, e.Name+" is not installed: it is nowhere on PATH outside the project")
}
