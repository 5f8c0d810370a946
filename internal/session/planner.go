package session

import (
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/envrc"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/secrets"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall/remote"
	"boxenv/internal/workspace/envfile"
)

// planner has those inputs of a run's plan that stay the same for the whole run. The others, which are the gate's
// decision and the trees, change when the box is granted write access, and the plan is then built again.
type planner struct {
	session *Session
	request Request
	keys    secrets.Keys
	// temp is the host's folder that is the box's /tmp, or "" for one in memory.
	temp string
	// draft is nil unless the run works in one.
	draft *runDraft
}

// purpose describes the run to the plan. It has the keys' names, and none of their values.
func (p planner) purpose(decision gate.Decision, trees survey.Trees) plan.Run {
	own := trees.Project
	purpose := plan.Run{
		Command:     p.request.Command,
		ShowProgram: p.request.ShowProgram,
		Writable:    decision.Access == gate.Write,
		Locked:      decision.Grantable,

		Git:         own.Facts,
		Routes:      trees.Routes(),
		Controls:    own.Scope.Controls,
		Filter:      own.Filter,
		DirenvFiles: own.Scope.DirenvFiles(),
		Envs:        own.Scope.Envs,
		EnvSources:  p.session.envSources(own.Scope.Loaded),

		Keys:      p.keys.Names(),
		Sealed:    p.keys.SealedHosts(),
		KeyEquals: p.keys.Equals,

		Temp:    p.temp,
		Servers: p.session.surveyor().Servers(),
	}
	if p.draft != nil {
		purpose.Draft = p.draft.Draft
	}
	for _, t := range trees.Folders {
		purpose.Folders = append(purpose.Folders, plan.Guarded{
			Layout:      t.Folder.Layout(),
			Controls:    t.Scope.Controls,
			Filter:      t.Filter,
			DirenvFiles: t.Scope.DirenvFiles(),
			Envs:        t.Scope.Envs,
		})
	}
	return purpose
}

// build returns the plan of the run's box.
func (p planner) build(decision gate.Decision, trees survey.Trees) (plan.Plan, error) {
	return plan.Build(p.session.Inputs, p.purpose(decision, trees))
}

// specify builds the plan for a launch, and returns all that its box is made from. machine is nil for a local run.
func (p planner) specify(
	decision gate.Decision, trees survey.Trees, place placement, machine *remote.Connection,
) (boxSpec, error) {
	boxPlan, err := p.build(decision, trees)
	if err != nil {
		return boxSpec{}, err
	}
	boxPlan.Gaps = append(boxPlan.Gaps, place.fds.gaps()...)

	spec := boxSpec{
		wall:       place.wall,
		plan:       boxPlan,
		keys:       p.keys,
		stderr:     stderrOr(p.request.Stderr),
		tracer:     p.request.Tracer,
		pipes:      place.fds.pipes,
		isWritable: decision.Access == gate.Write,
	}
	if machine != nil {
		return p.session.onMachine(spec, machine, p.draft.Draft)
	}
	if p.draft != nil && p.session.Policy.GVisor {
		if err := p.draft.NeedGVisor(); err != nil {
			return boxSpec{}, err
		}
	}
	return spec, nil
}

// envSources says where the project's own variables come from. loaded has the files that direnv loads from it.
func (s *Session) envSources(loaded []string) plan.EnvSources {
	sources := plan.EnvSources{Wanted: true, Earlier: monitor.WithheldEarlier(s.Project)}
	_, sources.Exports, sources.Unknown = s.Exports()

	// The plan finds env files by their names. .envrc is read again only if it loads a file with another name.
	hasOtherName := func(path string) bool { return !envfile.IsNamed(path) && filepath.Base(path) != ".direnv" }
	if slices.ContainsFunc(loaded, hasOtherName) {
		sources.Loaded = envrc.Reads(s.Project.Root, "").Settings
	}
	return sources
}

// descriptors has the file descriptors that a command's arguments name, as the shell's <(…) does with /dev/fd/63.
type descriptors struct {
	// pipes are passed into the box.
	pipes []int
	// others stay out of it, because a file or a folder would be a way to the host.
	others []int
}

func descriptorsOf(command []string) descriptors {
	pipes, others := guest.NamedPipes(command)
	return descriptors{pipes: pipes, others: others}
}

// gaps names the descriptors that the command will not get.
func (d descriptors) gaps() []plan.Gap {
	var gaps []plan.Gap
	for _, fd := range d.others {
		gaps = append(gaps, plan.Gap{
			Fact:   fmt.Sprintf("descriptor %d is no pipe, so it stays out of the box", fd),
			Fix:    "pass its content as <(cat FILE)",
			Repeat: true,
		})
	}
	return gaps
}
