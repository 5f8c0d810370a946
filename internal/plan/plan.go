// Package plan works out what a box holds. It sees the host only through the facts and the tree
// that it is given, changes nothing, holds no secret, and knows of no wall.
package plan

import (
	"errors"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/registry"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Paths that exist only in a box.
const (
	runDir = "/run/boxenv"
	// Self is boxenv's own program.
	Self = runDir + "/bin/boxenv"
	// ownFiles holds the files that are made for one run.
	ownFiles = runDir + "/files"
	// Secrets is what the git hooks recognise the project's keys by.
	Secrets = ownFiles + "/secrets.json"
)

// Empty returns the path in a box of a folder, or a file, that is empty and read-only.
func Empty(folder bool) string {
	if folder {
		return runDir + "/empty.d"
	}
	return runDir + "/empty"
}

// Inputs is where a box is made, and under which rules.
type Inputs struct {
	Host    boundary.Host
	Project project.Project
	Policy  policy.Policy
}

// Run is what one box is made for.
type Run struct {
	Command     []string
	ShowProgram bool // the command is a path of the host's that the box has to see
	AllAgents   bool // each agent gets what it would as the command
	Writable    bool
	Locked      bool // it is not writable, but may become so while it runs
	Routes      []gitconfig.Route
	Git         gitfacts.Facts
	Controls    gitfacts.Controls
	Filter      *gitrules.Rules     // nil if git's controls are only read-only and watched
	DirenvFiles []string            // what direnv and boxenv load from the project
	Envs        []string            // folders in those that stay writable
	Keys        []string            // names only
	Sealed      map[string][]string // the hosts of those that are sealed
	Draft       Draft               // if set, the project's trees are the draft's
	Folders     []Guarded           // the second folders
	Temp        string              // the host's folder that is its /tmp, if it has one
	Servers     []Server
	EnvSources  EnvSources

	KeyEquals func(key, value string) bool // whether a sealed key has a value
}

// Guarded is what the host runs from one folder that a box can write. Run describes the other fields.
type Guarded struct {
	Layout            gitdir.Layout
	Controls          gitfacts.Controls
	Filter            *gitrules.Rules
	DirenvFiles, Envs []string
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

// Var is a variable and the rule that asked for it. Its value is the key
// called Key, else the host's value if FromHost is set, else the proxy's URL if Proxy is, else Value.
type Var struct {
	Value    string
	FromHost bool
	Proxy    bool
	Key      string
	Rule     string
}

// Plan is everything that a box holds.
type Plan struct {
	Mounts []Mount  // parents first
	Pins   []string // folders that a box cannot rename or remove
	// A box sees these folders through git's filter, which also keeps the paths in them that are read-only or hidden.
	Filtered []string
	InFilter []Mount
	Locked   []string          // the read-only mounts that Unlock makes writable, or covers with the filter
	Routes   []gitconfig.Route // those that go through the host
	Env      map[string]Var
	Net      Net
	Inners   []Inner
	StandIns []string // the files and links in whose place a box finds Self

	Program string // empty if the box's PATH is to find it
	Args    []string
	Dir     string

	Agents    []Agent
	BilledKey string   // the key that pays for the command, if it is an agent
	Hidden    []string // the settings files that are, in whole or in part
	EnvFiles  []EnvFile
	EnvFilter EnvFilter
	Limits    policy.Limits
	Gaps      []Gap

	Registries []registry.Registry // those that the package managers' settings name

	LostDrivers []string // git's filters and drivers that are left out

	hides []hide
	open  *Plan // what a locked plan becomes
}

// builder gathers the rules for one plan.
type builder struct {
	Inputs
	Run

	plan      Plan
	mounts    []Mount
	hides     []hide
	writable  []string // every tree that this project's boxes can write, whatever the gate says now
	untrusted []string // those, and all that any box has been able to write
	secrets   []string
	err       error
}

// Build returns the plan for a run, or the reason why there can be none.
func Build(setting Inputs, run Run) (Plan, error) { return Begin(setting).Finish(run) }

// Half is the part of a plan that is the same for every run: the system, the home and the toolchains.
type Half struct {
	tools toolchains
	tree  hostfs.Tree
}

// Begin makes it, for one call of Finish.
func Begin(setting Inputs) Half {
	tree := setting.Host.Tree
	setting.Host.Tree = tree.Snapshot()
	b := &builder{Inputs: setting, writable: setting.Writable(), untrusted: setting.Untrusted()}
	b.plan = Plan{Env: map[string]Var{}, Limits: b.Policy.Limits, Dir: b.Host.Dir}
	b.addSecrets()
	b.addSystem()
	b.addHome()
	tools := b.addToolchains()
	tools.sources = tools.toolSources()
	return Half{tools, tree}
}

// Finish adds what depends on the run.
func (h Half) Finish(run Run) (Plan, error) {
	b := h.tools.builder
	b.Host.Tree, b.Run, b.plan.Args = h.tree.Snapshot(), run, run.Command
	if b.ShowProgram && filepath.IsAbs(b.Command[0]) {
		h.tools.addProgram(b.Command[0], "the command")
	}
	agents := b.addAgents()
	b.addRunsOwn()
	b.addProject()
	b.addUserRules()
	b.protectServers()
	b.addGitConfig(h.tools.addDrivers())
	b.addShares()
	h.tools.addInterpreters()
	b.addCaches()
	b.addEnvironment()
	b.addNetwork()
	if len(b.Sealed) > 0 && b.plan.Net.Mode.Filtered() && h.tools.hasJava() {
		b.trustInJava("JAVA_TOOL_OPTIONS", "the sealed keys")
	}
	h.tools.addRegistries()
	h.tools.finishAgents(agents)
	h.tools.addInners()
	b.addNotes(agents)
	b.plan.Mounts, b.plan.hides = b.finalMounts(), b.hides
	b.handOverToFilter()
	b.spareMountPoints()
	b.fillCovers()
	b.passExports()
	b.fillNotes()
	if _, ok := b.plan.Sees(b.Host.Dir); !ok {
		b.fail(errors.New("the working directory is hidden from the box; change to another one"))
	}
	if b.Locked {
		return b.plan.locked(), b.err
	}
	return b.plan, b.err
}

// fail keeps the first error.
func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}
