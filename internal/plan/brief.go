package plan

import (
	"fmt"
	"maps"
	"slices"

	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// This file words a plan for the agent that runs in the box.

// maxBriefGaps bounds how much of an agent's context the gaps take up.
const maxBriefGaps = 10

const briefRequests = "For more, run `boxenv request write | read PATH | host HOST | port N --why REASON`. " +
	"It waits up to 5 minutes for the user, and exits with 0 if granted. " +
	"`boxenv status` shows all this as it is now, and `boxenv explain PATH` says why a path is missing."

var briefPushes = map[policy.Push]string{
	policy.PushAsk:      "push waits for the user to agree, and is never forced.",
	policy.PushBranches: "push is never forced, and waits for the user if it is to the default branch or a tag.",
	policy.PushNo:       "push is off.",
}

// Brief says in a few lines what a box can do, and how it asks for more.
func (in Inputs) Brief(p Plan, run Run) []string {
	lines := []string{"Files: " + in.briefFiles(run), "Network: " + briefNetwork(p.Net)}
	if len(p.Routes) > 0 {
		lines = append(lines, "Git: "+in.briefRemotes())
	}

	if len(run.Keys) > 0 {
		lines = append(lines, "Keys, as variables: "+fewOf(run.Keys)+".")
	}
	if len(run.Sealed) > 0 {
		sealed := fewOf(slices.Sorted(maps.Keys(run.Sealed)))
		lines = append(lines, "Sealed: "+sealed+". Each holds a placeholder that works at its own hosts.")
	}
	if len(p.Hidden) > 0 {
		lines = append(lines, "Hidden: "+fewOf(p.Hidden)+".")
	}
	if len(p.Inners) > 0 {
		lines = append(lines, briefInners(p.Inners))
	}

	for _, gap := range p.Gaps[:min(len(p.Gaps), maxBriefGaps)] {
		lines = append(lines, "Unlike the host: "+gap.Fact+".")
	}
	return append(lines, briefRequests)
}

func (in Inputs) briefFiles(run Run) string {
	root := in.Project.Root
	readOnly := root + " is READ-ONLY, because the user has work that is not pushed. "

	var files string
	switch {
	case run.Draft != nil:
		files = "this is a draft: writes to " + root + " work, and stay aside until the user applies them."
	case run.Writable:
		files = fewOf(in.Writable()) + " can be written; the user can undo that. " +
			"What the host would run by itself, such as git hooks, .envrc and editor tasks, is read-only, " +
			"or is taken back within seconds to wait for their review."
	case in.Policy.GVisor:
		files = readOnly + "Only a new run can change it."
	default:
		files = readOnly + "Run `boxenv request write` before you change it."
	}

	if in.Project.IsForMachine() {
		files += " It runs on another machine, from which what git ignores does not come back."
	}
	return files + " Your home is this project's own, and the user's other files are absent."
}

func briefNetwork(net Net) string {
	if net.Mode == netrule.Open {
		return "open."
	}
	if net.Mode == netrule.None {
		return "none."
	}

	var allowed []string
	if net.Mode == netrule.Public {
		allowed = append(allowed, "public hosts")
	}
	for _, rule := range net.Allow {
		allowed = append(allowed, rule.String())
	}
	for _, port := range net.HostPorts {
		allowed = append(allowed, fmt.Sprint("the host's port ", port))
	}
	if len(allowed) == 0 {
		allowed = []string{"the hosts that the user allows"}
	}
	return "only " + fewOf(allowed) + ", by TCP. Any other name does not resolve."
}

func (in Inputs) briefRemotes() string {
	fetch := "fetch is off"
	if in.Policy.Fetches() {
		fetch = "fetch and pull work through the host"
	}
	return fetch + "; " + briefPushes[in.Policy.Pushes()]
}

func briefInners(inners []Inner) string {
	var programs []string
	for _, one := range inners {
		if len(one.Commands) > 0 {
			programs = append(programs, one.Name+" when it installs")
		} else {
			programs = append(programs, one.Name)
		}
	}
	return "In an inner box, with fewer keys and hosts and a loopback of its own: " + fewOf(programs) + "."
}
