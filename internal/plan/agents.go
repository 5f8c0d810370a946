package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"boxenv/internal/agent"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

// This file takes each agent through its steps. The agent package reads the agent's settings and says what they ask
// for. What a box gets of that is decided in agent_payment.go and agent_proposals.go.

// Agent is what the box's home gets for one agent.
type Agent struct {
	Profile policy.Agent
	// Running reports that the agent is the command.
	Running bool

	// Dir is the agent's folder, relative to the box's home.
	Dir string
	// Paths maps the real path of the host's folder to that of the box's, if a variable has moved it.
	Paths hostfs.Renames
	// Projects lists the paths under which the agent may file this project.
	Projects []string
	// History is the host's folder, if this project's earlier sessions are to come from it.
	History string

	// Copies lists the files to copy, such as the user's instructions.
	Copies []Transfer
	// Documents lists the settings files to merge.
	Documents []Document
	// ServerKeys names the keys that the agent's MCP servers get.
	ServerKeys []string

	// Login is the login file. It is zero if the box uses the host's own folder.
	Login Transfer
	// OwnKey reports that the box gets no login, because the project has a key for the agent or calls a gateway.
	OwnKey bool
}

// Transfer is a file of the host's, and its place in the box's home.
type Transfer struct {
	// From is the host's canonical path. It is empty if the host has no such file.
	From string
	// To is relative to the box's home.
	To string
}

// Document is a settings file to merge into the box's home.
type Document struct {
	Transfer
	policy.Document
}

// agentPlanner plans one agent's part of a box.
type agentPlanner struct {
	b *builder
	// Agent is the agent's part of the plan, which the planner fills in.
	Agent

	setup agent.Setup
	// rule is that of the agent's profile.
	rule Rule
	// billedKey names the project's key that pays for the agent by use, if there is one.
	billedKey string
}

// agentDir returns an agent's folder on the host, as the agent spells it.
func (in Inputs) agentDir(profile policy.Agent) string {
	dir := in.Host.Env[profile.DirVar]
	if dir == "" {
		return in.place(profile.Dir)
	}
	if profile.Under {
		dir += dirBelowHome(profile)
	}
	return absolute(in.Host.Dir, dir)
}

// dirBelowHome returns a profile's folder without the ~, as in /.claude.
func dirBelowHome(profile policy.Agent) string { return profile.Dir[len("~"):] }

// addAgents gives the command, if it is an agent, and each agent in the config its folder and its variables.
// finishAgents does the rest.
func (b *builder) addAgents() {
	command := filepath.Base(b.run.Command[0])
	_, hasProfile := b.Policy.Profiles.Agents[command]
	isAgent := hasProfile || slices.Contains(b.Policy.Agents, command)
	if isAgent && command == b.run.Command[0] {
		b.chooseAgentProgram(command)
	}

	names := append(slices.Clone(b.Policy.Agents), command)
	slices.Sort(names)
	host := b.hostForAgents()
	for _, name := range slices.Compact(names) {
		if profile, ok := b.Policy.Profiles.Agents[name]; ok {
			b.addAgent(profile, host, name == command)
		}
	}
}

// chooseAgentProgram finds the agent on the host, so that the box's PATH cannot lead to a file that a box has written.
// A run on another machine uses the agent that is installed there.
func (b *builder) chooseAgentProgram(name string) {
	if b.Project.IsForMachine() {
		b.plan.Program = name
		return
	}
	program, err := b.FindAgent(name)
	if err != nil {
		b.fail(err)
		return
	}
	b.plan.Program = program
}

// hostForAgents returns what the agent package is told of the host.
func (b *builder) hostForAgents() agent.Host {
	env := maps.Clone(b.Host.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return isNeverPassed(name) })
	return agent.Host{
		Tree:        b.Host.Tree,
		Env:         env,
		Home:        b.Project.Dirs.Home,
		SpelledHome: b.Host.Env["HOME"],
		Root:        b.Project.Root,
		Dir:         b.Host.Dir,
		Wrappers:    b.Project.Dirs.Own(),
	}
}

func (b *builder) addAgent(profile policy.Agent, host agent.Host, running bool) {
	a := &agentPlanner{b: b, rule: ByAgentProfile.For(profile.Name)}
	a.Agent = Agent{
		Profile:    profile,
		Running:    running,
		Projects:   []string{b.Project.Root, b.Project.Identity(), b.Host.Dir},
		ServerKeys: b.run.Keys,
	}

	b.pass(a.rule, profile.Env...)
	for name, value := range profile.Set {
		b.set(name, value, a.rule)
	}
	a.chooseKey()

	isUsersShell := len(b.run.Command) == 1 && b.run.Command[0] == b.Host.Env["SHELL"]
	a.setup = agent.Setup{
		Profile:  profile,
		Folder:   a.placeFolder(),
		Running:  running,
		Args:     b.run.Command[1:],
		Expected: running || b.run.AllAgents || isUsersShell,
		Projects: a.Projects,
		Host:     host,
		Policy:   &b.Policy,
		Box:      agentView{b: b, agent: profile.Name},
	}

	a.addDocuments()
	if b.Policy.SharedHome {
		a.shareFolder()
	} else {
		a.fillOwnFolder()
	}
	b.read(a.rule, b.expand("/", profile.System...)...)
	b.agents = append(b.agents, a)
}

// finishAgents comes after the other rules, because what an agent still lacks depends on what the box has.
func (b *builder) finishAgents() {
	for _, a := range b.agents {
		a.finish()
		b.plan.Agents = append(b.plan.Agents, a.Agent)
	}
}

func (a *agentPlanner) finish() {
	// Even an agent that is not expected may be started later, and its settings then decide where its login goes.
	setup := &a.setup
	mayHaveLogin := a.Login.From != "" || a.b.Policy.SharedHome
	if setup.Expected || mayHaveLogin {
		setup.ReadSettings()
	}

	var withheld []string
	if setup.Expected {
		withheld = a.passEnvFile()
	}
	if setup.CheckKeyring(a.OwnKey) {
		a.Login.From = ""
	}
	a.applyPayment(setup.ChoosePayment(a.OwnKey, withheld))
	if !setup.Expected {
		return
	}

	setup.ProposeUses()
	// This gap is in the choice of a shared home, and not in the agent's own set-up.
	if a.b.Policy.SharedHome && len(a.ServerKeys) > 0 {
		for _, finding := range setup.KeylessServers() {
			a.b.addGap(Gap{Fact: finding.Fact, Fix: finding.Fix})
		}
	}
	setup.SayIgnoredPolicy()
}
