package survey

import (
	"os"
	"path/filepath"
	"slices"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/project"
	"boxenv/internal/session/failure"
)

// This file finds what direnv takes from a folder that a box can write, since the user's shell runs all of that.

// direnvInputs returns what direnv takes from the project or a second folder. borrowed lists those of the files that
// another folder's .envrc loads. The guard cannot withdraw that one's approval, so they stay read-only.
func (s Surveyor) direnvInputs(p project.Project) (inputs envrc.Inputs, borrowed []string) {
	// The records that can be read are used even if another is damaged.
	loads, err := envrc.Install{Dir: s.Project.Dirs.Data}.Loads()
	failure.Warn(s.UI, err)

	// The shell's list of watched files is about the project, in which the user is.
	watches := os.Getenv("DIRENV_WATCHES")
	var others []envrc.Inputs
	if p.Root == s.Project.Root {
		inputs = envrc.ReadsWith(p.Root, watches, LoadsOf(p, loads))
	} else {
		inputs = envrc.ReadsWith(p.Root, "", LoadsOf(p, loads))
		others = append(others, envrc.ReadsWith(s.Project.Root, watches, nil))
	}
	for _, load := range loads {
		if load.Dir != p.Root {
			others = append(others, takenByAnother(p, load))
		}
	}

	for _, other := range others {
		borrowed = append(borrowed, other.Files...)
		inputs.Path = append(inputs.Path, other.Path...)
	}
	borrowed = append(borrowed, linkTargets(loads, p.Root)...)
	inputs.Files = append(inputs.Files, borrowed...)
	return inputs, borrowed
}

// takenByAnother returns what the .envrc of another folder may take from a project.
func takenByAnother(p project.Project, load envrc.Load) envrc.Inputs {
	if hostfs.Within(load.Dir, p.Root) {
		return takenFromBelow(p, load)
	}

	// What is plainly elsewhere is left out, which saves each launch from resolving it.
	var inputs envrc.Inputs
	for _, file := range load.Files() {
		isItsOwn := hostfs.Within(file, load.Dir) && !hostfs.Within(file, p.Root)
		if !isItsOwn {
			inputs.Files = append(inputs.Files, file)
		}
	}
	for _, dir := range load.Path {
		if hostfs.Within(dir, p.Root) {
			inputs.Path = append(inputs.Path, dir)
		}
	}
	return inputs
}

// takenFromBelow returns what the .envrc of a folder inside a project loads.
func takenFromBelow(p project.Project, load envrc.Load) envrc.Inputs {
	if isWorkTreeOf(p, load.Dir) {
		return envrc.Inputs{} // That work tree has a guard of its own.
	}

	// That .envrc itself needs no guard, because direnv asks again when it changes.
	approved := filepath.Join(load.Dir, envrc.FileName)
	inputs := envrc.ReadsWith(load.Dir, "", []envrc.Load{load})
	inputs.Files = slices.DeleteFunc(inputs.Files, func(path string) bool { return path == approved })
	return inputs
}

// linkTargets returns the targets of the loaded scripts outside root that are links. direnv's own config is often a
// link into a repository of dotfiles, which may be the project.
func linkTargets(loads []envrc.Load, root string) []string {
	var targets []string
	seen := map[string]bool{}
	for _, load := range loads {
		for _, script := range load.Scripts {
			if seen[script] || hostfs.Within(script, root) {
				continue
			}
			seen[script] = true
			if _, err := os.Readlink(script); err == nil {
				targets = append(targets, hostfs.Tree{}.Canonical(script))
			}
		}
	}
	return targets
}

// LoadsOf returns those of all recorded loads that are of a project's .envrc. The loads in its other work trees count
// as if they had been in this one, which direnv may not have loaded yet.
func LoadsOf(p project.Project, all []envrc.Load) []envrc.Load {
	var loads []envrc.Load
	for _, load := range all {
		if isWorkTreeOf(p, load.Dir) {
			loads = append(loads, load.In(p.Root))
		}
	}
	return loads
}

// isWorkTreeOf reports whether dir is the root of a project, or of another of its enrolled work trees.
func isWorkTreeOf(p project.Project, dir string) bool {
	if dir == p.Root {
		return true
	}
	return slices.ContainsFunc(p.Record.Trees, func(tree project.Enrolment) bool { return string(tree.Root) == dir })
}
