package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
)

// This file says which of the host's folders boxes can write, and finds programs that lie in none of them.

// Writable lists the host's trees that the project's boxes can write when the gate lets them.
func (in Inputs) Writable() []string {
	return slices.Concat(in.Project.Trees(), in.canonical(in.Project.Root, ruleValues(in.Policy.Write)...))
}

// AgentDirs returns the host's folder of every agent that has a profile.
func (in Inputs) AgentDirs() []string {
	var folders []string
	for _, profile := range in.Policy.Profiles.Agents {
		folders = append(folders, in.Host.Tree.Canonical(in.agentDir(profile)))
	}
	return folders
}

// Untrusted lists what any box has been able to write, whatever today's config says, and what this project's next box
// could write.
func (in Inputs) Untrusted() []string {
	folders := slices.Concat(in.Host.Exposed, in.Writable(), in.Project.Dirs.Own())
	if in.Policy.SharedHome {
		return slices.Concat(folders, in.canonical("/", "$XDG_CACHE_HOME"), in.AgentDirs())
	}
	return folders
}

// Boundary divides the host into Untrusted and the rest.
func (in Inputs) Boundary() boundary.Boundary { return in.boundaryOf(in.Untrusted()) }

func (in Inputs) boundaryOf(writable []string) boundary.Boundary {
	return boundary.Boundary{Tree: in.Host.Tree, Env: in.Host.Env, Home: in.Project.Dirs.Home, Writable: writable}
}

// HostSearch finds the programs that boxenv runs on the host. It never finds a wrapper, nor a program that a box could
// have written.
func (in Inputs) HostSearch() hostfs.Search { return in.Boundary().Search() }

// FindAgent finds an agent's program. It also searches the agents' own folders, where an install is read-only even if
// the rest is shared, unless files.write names them.
func (in Inputs) FindAgent(name string) (string, error) {
	agentDirs := in.AgentDirs()
	avoid := slices.DeleteFunc(in.Untrusted(), func(dir string) bool { return slices.Contains(agentDirs, dir) })
	avoid = append(avoid, in.Writable()...)
	return in.FindProgram(in.Host.Tree.Search(in.Host.Env["PATH"], avoid), name)
}

// FindProgram is search.Find, with a *NotFoundError that gives the reason if that fails.
func (in Inputs) FindProgram(search hostfs.Search, name string) (string, error) {
	if path, ok := search.Find(name); ok {
		return path, nil
	}

	// The program may have been passed over because it lies in a folder that another project's box has written.
	avoid := slices.Concat(in.Project.Trees(), in.Project.Dirs.Own())
	path, _ := in.Host.Tree.Search(in.Host.Env["PATH"], avoid).Find(name)
	target, _ := in.Host.Tree.Resolve(filepath.Join("/", path))
	for _, dir := range in.Host.Exposed {
		if target.Touches([]string{dir}) {
			distrust := fmt.Sprintf("%s is only at %s, which a box could write; install it elsewhere, "+
				"or if no box is to write there again and you have checked %s, delete %s",
				name, path, dir, in.Project.Dirs.Exposure(dir))
			return "", &NotFoundError{Name: name, Distrust: distrust}
		}
	}
	return "", &NotFoundError{Name: name}
}

// NotFoundError reports a program that is not installed, or not where it can be trusted.
type NotFoundError struct {
	// Name is the program's name.
	Name string
	// Distrust, if it is not empty, says why the program that is installed is not used.
	Distrust string
}

func (e *NotFoundError) Error() string {
	if e.Distrust != "" {
		return e.Distrust
	}
	return e.Name + " is not installed: it is nowhere on PATH outside the project"
}
