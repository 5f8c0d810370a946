// Package plan works out what a box holds. It sees the host only through the
// facts it is given, changes nothing, and holds no secret.
package plan

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
)

// Paths that exist only in a box.
const (
	runDir = "/run/boxenv"
	// Self is boxenv's own program.
	Self = runDir + "/bin/boxenv"
	// Late is the folder of the files that depend on the keys. It is filled once the box is made,
	// so that bubblewrap need not wait for the keyring.
	Late = runDir + "/late"
	// Secrets is what the git hooks recognise the project's keys by.
	Secrets = Late + "/secrets.json"
)

// Empty returns the path in a box of a folder, or a file, that is empty and read-only.
func Empty(folder bool) string {
	if folder {
		return runDir + "/empty.d"
	}
	return runDir + "/empty"
}

// Host is the machine and the user.
type Host struct {
	Tree     hostfs.Tree
	Env      map[string]string
	User     string
	UID, GID int
	Self     string // boxenv's program, canonical
	Dir      string // the working directory, canonical
}

// Setting is where a box is made, and under which rules.
type Setting struct {
	Host    Host
	Project project.Project
	Policy  policy.Policy
}

// Run is what one box is made for.
type Run struct {
	Command     []string
	ShowProgram bool // the command is a path of the host's that the box has to see
	Writable    bool
	Git         git.Facts
	Controls    git.Controls
	Shell       []string            // what direnv and boxenv load from the project
	Keys        []string            // names only
	Sealed      map[string][]string // the hosts of those that are sealed
	Draft       Draft               // if set, the project's trees are the draft's
}

// Draft stands in for the project's trees.
type Draft interface {
	// Mount returns what to put in a tree's place.
	Mount(tree string) bwrap.Mount
	// Shadows reports whether the draft has put something of its own at, or in the way of, a path.
	Shadows(path string) bool
}

// Mount is a mount and the rule that asked for it.
type Mount struct {
	bwrap.Mount

	Rule string
	// A File or Cover starts with the host's file Source, if that is set. With
	// Key set, it is instead a JSON object with that key's value in KeyField.
	Key, KeyField string
	Authority     bool   // the File ends with the certificate of the run's CA
	Cookies       string // the File is an X authority file, cut down to this display

	// An Overlay of one of the host's caches has that one's name, and no layer yet.
	Cache string
	Omit  []string

	explicit bool // the user's config names it
	drafted  bool // it stands in for the host's tree
	pinned   bool // it is there so that its path cannot be renamed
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
	Mounts []Mount // parents first
	Env    map[string]Var
	Net    Net

	Program string // empty if the box's PATH is to find it
	Args    []string
	Dir     string

	Agents    []Agent
	BilledKey string   // the key that pays for the command, if it is an agent
	Hidden    []string // the project's .env files that are hidden
	Writable  bool     // the project is
	Limits    policy.Limits

	hides []hide
}

// builder gathers the rules for one plan.
type builder struct {
	Setting
	Run

	plan     Plan
	mounts   []Mount
	hides    []hide
	writable []string // every tree that this project's boxes can write, whatever the gate says now
	secrets  []string
	err      error
}

// Build returns the plan for a run, or the reason why there can be none.
func Build(setting Setting, run Run) (Plan, error) { return Begin(setting, run).Build(run) }

// Start is the part of a plan that needs neither git nor the keys, and so can be made while they are read.
type Start struct{ b builder }

// Begin uses only the run's command.
func Begin(setting Setting, run Run) Start {
	setting.Host.Tree = setting.Host.Tree.Snapshot()
	b := &builder{Setting: setting, Run: run, writable: setting.Writable()}
	b.plan = Plan{Env: map[string]Var{}, Limits: b.Policy.Limits, Args: run.Command, Dir: b.Host.Dir}
	b.addSecrets()
	b.addSystem()
	b.addHome()
	b.addToolchains()
	return Start{*b}
}

// NeedsKeys reports whether the keys decide more of the mounts than the files in Late and the links in the project's home.
func (s Setting) NeedsKeys() bool { return s.Policy.SharedHome }

// Build finishes a plan. It can be called more than once, but not at once.
func (s Start) Build(run Run) (Plan, error) {
	b := &s.b
	b.Run, b.mounts, b.hides, b.plan.Env = run, slices.Clone(b.mounts), slices.Clone(b.hides), maps.Clone(b.plan.Env)
	b.plan.Writable = b.gated() == bwrap.Writable
	b.addAgents()
	b.addGitConfig()
	b.addProject()
	b.addUserRules()
	b.addShares()
	b.addCaches()
	b.addEnvironment()
	b.addNetwork()
	b.plan.Mounts, b.plan.hides = b.settle(), b.hides
	b.spareMountPoints()
	if _, ok := b.plan.Sees(b.Host.Dir); !ok {
		b.fail(errors.New("the working directory is hidden from the box; change to another one"))
	}
	return b.plan, b.err
}

// fail keeps the first error.
func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Sees returns the mount through which a box sees the host's file at a canonical path.
func (p Plan) Sees(path string) (Mount, bool) {
	mount := enclosing(p.Mounts, path)
	return mount, mount.showsHost() || mount.drafted || mount.Kind == bwrap.File && mount.Source == path
}

// showsHost reports whether the mount shows the host's own files at its path.
func (m Mount) showsHost() bool {
	return (m.Kind == bwrap.ReadOnly || m.Kind == bwrap.Writable) && m.Source == m.Path
}

// IsLate reports a file in Late.
func (m Mount) IsLate() bool { return m.Kind == bwrap.File && hostfs.Within(m.Path, Late) }

// Copyable reports a mount for which a copy, made at the launch, would do.
func (m Mount) Copyable() bool {
	return !m.explicit && m.Key == "" && (m.Kind == bwrap.File || m.Kind == bwrap.Symlink || m.Kind == bwrap.ReadOnly && m.showsHost() && m.Path != "/etc")
}

// enclosing returns the deepest of mounts at or above path. Among equals, the last wins.
func enclosing(mounts []Mount, path string) Mount {
	found := &Mount{}
	for i := range mounts {
		if mount := &mounts[i]; len(mount.Path) >= len(found.Path) && hostfs.Within(path, mount.Path) {
			found = mount
		}
	}
	return *found
}

// Overlaid returns the mounts that protect or hide a path inside a folder of the host's.
func (p Plan) Overlaid() []Mount {
	return slices.DeleteFunc(slices.Clone(p.Mounts), func(m Mount) bool {
		parent := p.Parent(m)
		hides := m.Kind == bwrap.EmptyDir || m.Kind == bwrap.Cover && m.Key == ""
		return !parent.showsHost() || !hides && (m.Kind != bwrap.ReadOnly || !m.showsHost())
	})
}

// Parent returns the mount in which m's mount point is made.
func (p Plan) Parent(m Mount) Mount { return enclosing(p.Mounts, filepath.Dir(m.Path)) }
