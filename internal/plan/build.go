package plan

import (
	"errors"
	"path/filepath"
)

// builder gathers the rules for one plan.
type builder struct {
	// Inputs has only those of the host's variables that a plan may know. See withoutSecrets.
	Inputs
	run Run

	// writable lists every tree that this project's boxes can write, whatever the gate says now.
	writable []string
	// untrusted lists those, and all that any box has been able to write.
	untrusted []string
	// secretPaths lists the credential files and boxenv's own folders, which no profile may show or copy.
	secretPaths []string

	// mounts are in the order of their rules. Of two at the same path, the later one counts.
	mounts []Mount
	// hides are applied once all the mounts are known.
	hides hideList

	tools  toolchains
	agents []*agentPlanner

	plan Plan
	// err is the first reason why there can be no such box.
	err error
}

// Build returns the plan for a run, or the reason why there can be none. With an error, the plan is as complete as it
// could be made. It is then good for a report, and must not be run.
//
// The order of the steps matters: each sees what the earlier ones have put into the box, and may replace it.
func Build(in Inputs, run Run) (Plan, error) {
	b, secrets := newBuilder(in, run)

	b.addHostBasics()
	toolSources := b.findToolSources()
	if run.ShowProgram && filepath.IsAbs(run.Command[0]) {
		b.addProgram(run.Command[0], ByCommand.Rule())
	}
	b.addAgents()

	b.addTempFolder()
	b.addProject()
	b.addUserGrants()
	b.addProtections()

	b.addGitConfig(secrets)
	b.addShares()
	b.addInterpreters()
	b.addCaches()
	b.addEnvironment()
	b.addNetwork()
	b.addRegistries(toolSources, secrets)
	b.finishAgents()
	b.addInners()
	b.addNotes()

	// From here on the mounts are settled, and the steps work on the plan itself.
	b.settleMounts()
	b.spareMountPoints()
	b.fillEnvFiles()
	b.passExports(secrets)
	b.fillNotes()
	if _, visible := b.plan.sees(b.Host.Dir); !visible {
		b.fail(errors.New("the working directory is hidden from the box; change to another one"))
	}

	if run.Locked {
		return b.plan.locked(), b.err
	}
	return b.plan, b.err
}

// newBuilder returns a builder without the secrets that no box may get, and the means to ask about those.
func newBuilder(in Inputs, run Run) (*builder, hostSecrets) {
	// With a snapshot, each path is examined once, and all the steps agree on what it is.
	in.Host.Tree = in.Host.Tree.Snapshot()

	b := &builder{
		Inputs:    in.withoutSecrets(),
		run:       run,
		writable:  in.Writable(),
		untrusted: in.Untrusted(),
		plan:      Plan{Env: map[string]Var{}, Limits: in.Policy.Limits, Args: run.Command, Dir: in.Host.Dir},
	}
	return b, hostSecrets{in: in}
}

// addHostBasics adds what does not depend on the run: the system, the home and the toolchains.
func (b *builder) addHostBasics() {
	b.hideHostSecrets()
	b.addSystem()
	b.addHome()
	b.addToolchains()
}

// fail notes a reason why there can be no such box. Only the first is reported.
func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}
