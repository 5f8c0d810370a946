package plan

import (
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Inputs is what all of a project's boxes are planned from: where they are made, and under which rules.
type Inputs struct {
	Host    boundary.Host
	Project project.Project
	Policy  policy.Policy
}

// Run is what one box is made for.
type Run struct {
	// Command is the program and its arguments.
	Command []string
	// ShowProgram says that the program is a path of the host's, which the box has to see.
	ShowProgram bool
	// AllAgents gives each agent what it would get as the command.
	AllAgents bool

	// Writable says that the gate lets the box write.
	Writable bool
	// Locked says that the box is not writable, but may become so while it runs.
	Locked bool
	// Draft, if it is not nil, takes the writes to the project's trees.
	Draft Draft
	// Temp is the host's folder that is the box's /tmp, if it has one.
	Temp string

	// Git describes the project's repository.
	Git gitfacts.Facts
	// Routes lists the remotes of that repository, and of those nested in it.
	Routes []gitconfig.Route

	// Controls, Filter, DirenvFiles and Envs are for the project what Guarded describes for a second folder.
	Controls    gitfacts.Controls
	Filter      *gitrules.Rules
	DirenvFiles []string
	Envs        []string
	// Folders lists the second folders, which are those in files.write.
	Folders []Guarded
	// Servers lists the host's processes that have data open in those folders or in the project.
	Servers []Server
	// EnvSources says where the project's own variables come from.
	EnvSources EnvSources

	// Keys names the project's keys.
	Keys []string
	// Sealed has the hosts of each key that is sealed.
	Sealed map[string][]string
	// KeyEquals reports whether a sealed key has a certain value.
	KeyEquals func(key, value string) bool
}

// Guarded lists what the host would run from one folder that a box can write.
type Guarded struct {
	// Layout says where the folder is, and where its repository is if it has one.
	Layout gitdir.Layout
	// Controls lists the repository's config files and hooks.
	Controls gitfacts.Controls
	// Filter has the rules of git's filter. If it is nil, the controls are only read-only and watched.
	Filter *gitrules.Rules
	// DirenvFiles lists the files and folders that direnv and boxenv load.
	DirenvFiles []string
	// Envs lists the folders inside those that stay writable, such as a virtual environment.
	Envs []string
}

// Draft stands in for the project's trees.
type Draft interface {
	// Layer returns the folder that takes the writes to a tree. Unless that is a whole copy, it has a work folder.
	Layer(tree string) (dir, work string)
	// Shadows reports whether the draft has put something of its own at, or in the way of, a path.
	Shadows(path string) bool
	// Stranded returns the hidden paths that only the draft's copy still has, each with whether it is a folder.
	Stranded() (map[string]bool, error)
}
