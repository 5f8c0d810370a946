package policy

import "errors"

// settings has one entry for each setting. Reading a config, checking it, merging it with the others, flags and
// variables, the question that approves a project's config, and `boxenv config` all go by this table. So a new setting
// takes an entry here, a field of Policy for its value, and a row in docs/configuration.md.
//
// The order is that of `boxenv config list`. The settings with a NAME in them come last, each family together.
var settings = []Setting{
	{
		Name: "agents", shape: replacingList, Default: []string{"claude", "codex"},
		apply: setAgents,
		rank:  10, grants: grantedAgents,
	},
	{
		Name: "home", kind: wordKind, Default: []string{"project"},
		apply: func(p *Policy, a assignment) error { return a.either(&p.SharedHome, "project", "shared") },
		rank:  20,
		grants: func(c change) []string {
			return switched(c.before.SharedHome, c.after.SharedHome,
				"write your agents' own folders and ~/.cache", "keep a home of its own")
		},
	},
	{
		Name: "caches", kind: wordKind, Default: []string{"host"},
		apply: func(p *Policy, a assignment) error { return a.either(&p.ColdCaches, "host", "own") },
		rank:  130,
		grants: func(c change) []string {
			return switched(c.before.ColdCaches, c.after.ColdCaches,
				"not see your package caches", "read your package caches")
		},
	},
	{
		Name: "wall", kind: wordKind, Default: []string{Bubblewrap},
		apply:          func(p *Policy, a assignment) error { return a.either(&p.GVisor, Bubblewrap, GVisor) },
		projectMayOnly: GVisor,
		flag:           &flag{name: "wall", given: func(f Flags) []string { return []string{f.Wall} }},
		rank:           30,
		grants: func(c change) []string {
			return lineIf(c.after.GVisor && !c.before.GVisor, "run under gVisor")
		},
	},
	{
		Name: "share", kind: wordKind, shape: addingList,
		apply: addShares,
		rank:  180, grants: grantedShares,
	},

	{
		Name: "gate.on_dirty", kind: wordKind, Default: []string{string(Ask)},
		apply: func(p *Policy, a assignment) error {
			return choose(&p.OnDirty, a, Ask, ReadOnly, Write, Draft, Refuse)
		},
		flag: &flag{name: "on-dirty", given: func(f Flags) []string { return []string{f.OnDirty} }},
		rank: 60,
		grants: func(c change) []string {
			return lineIf(c.after.OnDirty != c.before.OnDirty, "when work is unsaved: "+string(c.after.OnDirty))
		},
	},
	{
		Name: "gate.verify", kind: wordKind, Default: []string{"local"},
		apply: func(p *Policy, a assignment) error { return a.either(&p.AskRemote, "local", "remote") },
		rank:  40,
		grants: func(c change) []string {
			return switched(c.before.AskRemote, c.after.AskRemote,
				"ask the remote at every launch", "trust remote-tracking branches")
		},
	},

	{
		Name: "files.read", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Read, checkFilePattern) },
		flag: &flag{
			name:  "read",
			given: func(f Flags) []string { return f.Read },
			apply: func(p *Policy, a assignment) error { return p.grantOnce(&p.Read, a, "reads") },
		},
		rank: 220, grants: func(c change) []string { return ruleLines("read", c.alone.Read) },
	},
	{
		Name: "files.write", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Write, checkFilePattern) },
		flag: &flag{
			name:  "write",
			given: func(f Flags) []string { return f.Write },
			apply: func(p *Policy, a assignment) error { return p.grantOnce(&p.Write, a, "may write") },
		},
		rank: 230, grants: func(c change) []string { return ruleLines("write", c.alone.Write) },
	},
	{
		Name: "files.hide", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Hide, checkFilePattern) },
		rank:  240, grants: func(c change) []string { return ruleLines("hide", c.alone.Hide) },
	},
	{
		Name: "files.show", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Show, checkFilePattern) },
		rank:  250, grants: func(c change) []string { return ruleLines("show", c.alone.Show) },
	},
	{
		Name: "files.git", kind: wordKind, Default: []string{"write"},
		apply: func(p *Policy, a assignment) error { return a.either(&p.GitReadOnly, "write", "read-only") },
		rank:  50,
		grants: func(c change) []string {
			return switched(c.before.GitReadOnly, c.after.GitReadOnly, "keep .git read-only", "write .git")
		},
	},

	{
		Name: "env.pass", shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Pass, checkVariablePattern) },
		rank:  260, grants: func(c change) []string { return ruleLines("get your variable", c.alone.Pass) },
	},
	{
		Name: "env.settings", kind: wordKind, Default: []string{"plain"},
		apply: func(p *Policy, a assignment) error { return a.either(&p.NoEnvFiles, "plain", "none") },
		rank:  120,
		grants: func(c change) []string {
			return switched(c.before.NoEnvFiles, c.after.NoEnvFiles,
				"get nothing from .envrc and .env files", "get the plain settings of .envrc and .env files")
		},
	},

	{
		Name: "net.mode", kind: wordKind, Default: []string{string(NetOpen)},
		apply: setNet,
		flag:  &flag{name: "net", given: func(f Flags) []string { return []string{f.Net} }},
		rank:  70,
		grants: func(c change) []string {
			return lineIf(c.after.Net != c.before.Net, "network: "+string(c.after.Net))
		},
	},
	{
		Name: "net.allow", kind: wordKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addHosts(&p.NetAllow, p.Profiles.Network) },
		rank:  190, grants: func(c change) []string { return hostLines("reach", c.alone.NetAllow) },
	},
	{
		Name: "net.deny", kind: wordKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addHosts(&p.NetDeny, p.Profiles.Network) },
		rank:  200, grants: func(c change) []string { return hostLines("not reach", c.alone.NetDeny) },
	},
	{
		Name: "net.host_ports", kind: numberKind, shape: addingList,
		apply: addPorts,
		flag:  &flag{name: "port", given: func(f Flags) []string { return f.Ports }, apply: addPortsOnce},
		rank:  210, grants: grantedPorts,
	},
	{
		Name: "net.ask", kind: boolKind, Default: []string{"false"},
		apply: func(p *Policy, a assignment) error { return a.setBool(&p.NetAsk) },
		rank:  80,
		grants: func(c change) []string {
			return switched(c.before.NetAsk, c.after.NetAsk,
				"ask you about unknown hosts", "refuse unknown hosts at once")
		},
	},

	{
		Name: "git.fetch", kind: boolKind, Default: []string{"true"}, offlineDefault: []string{"false"},
		apply: setFetch,
		rank:  90, grants: grantedFetch,
	},
	{
		Name: "git.push", kind: wordKind, Default: []string{string(PushAsk)}, offlineDefault: []string{string(PushNo)},
		apply: func(p *Policy, a assignment) error { return choose(&p.push, a, PushAsk, PushBranches, PushNo) },
		rank:  100, grants: grantedPush,
	},

	{
		Name: "keys.seal", kind: boolKind, Default: []string{"false"},
		apply: func(p *Policy, a assignment) error { return a.setBool(&p.SealKeys) },
		rank:  110,
		grants: func(c change) []string {
			return switched(c.before.SealKeys, c.after.SealKeys, "have new keys sealed", "have new keys NOT sealed")
		},
	},

	{
		Name: "packages.confine", kind: boolKind, Default: []string{"false"},
		apply: func(p *Policy, a assignment) error { return a.setBool(&p.ConfinePackages) },
		rank:  150,
		grants: func(c change) []string {
			return switched(c.before.ConfinePackages, c.after.ConfinePackages,
				"install packages in an inner box", "install packages WITHOUT an inner box")
		},
	},
	{
		Name: "packages.keys", shape: addingList,
		apply: forPackages(addProgramKeys),
		// This one line also names the hosts of packages.net.
		rank: 160, grants: grantedToPackages,
	},
	{Name: "packages.net", shape: addingList, apply: forPackages(addProgramHosts)},
	{Name: "packages.hide", kind: pathKind, shape: addingList, apply: forPackages(addProgramHides)},

	{
		Name: "guard.allow", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.GuardAllow, checkGuardAllow) },
		rank:  270,
		grants: func(c change) []string {
			return ruleLines("edit, with no review, what the host runs from", c.alone.GuardAllow)
		},
	},

	{
		Name: "checkpoint.include", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Include, checkProjectPath) },
		rank:  280, grants: func(c change) []string { return ruleLines("have checkpoints of", c.alone.Include) },
	},
	{
		Name: "checkpoint.exclude", kind: pathKind, shape: addingList,
		apply: func(p *Policy, a assignment) error { return a.addRules(&p.Exclude, checkProjectPath) },
		rank:  290,
		grants: func(c change) []string {
			return ruleLines("change, with no way to undo it, the ignored", c.alone.Exclude)
		},
	},

	{
		Name:  "limits.memory",
		apply: setMemoryLimit,
		// This one line names all the limits.
		rank: 140, grants: grantedLimits,
	},
	{Name: "limits.processes", kind: numberKind, apply: setProcessLimit},
	{Name: "limits.time", apply: setTimeLimit},

	{
		Name: "env.set.NAME", mayBeSecret: true,
		apply: setVariable,
		rank:  300, grants: grantedVariables,
	},

	{
		Name: "programs.NAME", shape: namedTable,
		apply: declareProgram,
		// The line for a program also names its keys and hosts.
		rank: 170, grants: grantedToPrograms,
	},
	{Name: "programs.NAME.keys", shape: addingList, apply: forProgram(addProgramKeys)},
	{Name: "programs.NAME.net", shape: addingList, apply: forProgram(addProgramHosts)},
	{Name: "programs.NAME.hide", kind: pathKind, shape: addingList, apply: forProgram(addProgramHides)},

	{
		Name: "machines.NAME", shape: namedTable,
		apply: declareMachine,
		// A key under this table implies the table, so this keeps all of them out of a project's config.
		refusedInProject: errors.New("a machine's command runs on the host, so only your own config can name one"),
	},
	{Name: "machines.NAME.connect", shape: commandLine, apply: setMachineCommand},
	{Name: "machines.NAME.box", kind: boolKind, apply: setMachineBox},
	{Name: "machines.NAME.limit", apply: setMachineLimit},
}
