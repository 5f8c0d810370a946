package plan

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"boxenv/internal/agent"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
)

// These tests stand in for an agent package that has gone wrong, and asks for what it should not.

// plannerForClaude returns a builder that has come as far as hearing from the agent, which is the command.
func plannerForClaude(f *fixture) (*builder, *agentPlanner) {
	f.run.Command = []string{"claude"}
	f.Host.Env["PATH"] = path("~/tools:/usr/bin")
	b, _ := newBuilder(f.Inputs, f.run)
	b.addHostBasics()
	b.addAgents()
	b.addProject()
	b.addUserGrants()
	b.addProtections()
	b.addNetwork()
	return b, b.agents[0]
}

func TestNoProposalBringsInWhatThePlanKeepsOut(t *testing.T) {
	kinds := []agent.ProposalKind{
		agent.ShowFile, agent.ShowTree, agent.ShowLinks, agent.ShowToolchain, agent.ShowLibraries, agent.Redirect,
		agent.LeaveOut,
	}
	fromProject := []hostfs.Resolved{{Path: app + "/.claude/settings.json"}}
	for name, test := range map[string]struct {
		path  string
		chain []hostfs.Resolved
	}{
		"a credential file":          {path: "~/.ssh/key"},
		"a file with a secret name":  {path: "~/data/auth.json"},
		"a file in files.hide":       {path: "~/data/private"},
		"boxenv's state":             {path: "~/.local/state/boxenv/x"},
		"the home":                   {path: "~"},
		"the agent's own folder":     {path: "~/.claude"},
		"a socket":                   {path: "~/data/socket"},
		"another project":            {path: "~/other/file"},
		"a link that a box can make": {path: "~/app/out/file"},
		"what a box could name":      {path: "~/data/file", chain: fromProject},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			f.write(files{"~/data/auth.json": ""})
			f.disk[path("~/data/socket")[1:]] = &fstest.MapFile{Mode: fs.ModeSocket}
			f.Host.Exposed = []string{path("~/other")}
			f.Policy.Hide = rule("~/data/private")
			b, claude := plannerForClaude(f)

			before := len(b.mounts)
			for _, kind := range kinds {
				need := agent.Need{What: "a hook", NamedIn: app + "/.claude/settings.json", Chain: test.chain}
				claude.setup.Box.Propose(agent.Proposal{Need: need, Kind: kind, Path: path(test.path)})
			}
			for _, mount := range b.mounts[before:] {
				if mount.Kind != Link {
					t.Errorf("it mounts %+v", mount)
				}
			}
		})
	}
}

func TestAProposalThatPassesIsReadOnly(t *testing.T) {
	b, claude := plannerForClaude(newFixture())
	if !claude.setup.Box.Propose(agent.Proposal{Kind: agent.ShowFile, Path: path("~/data/file")}) {
		t.Fatalf("it is refused: %v", b.plan.Gaps)
	}
	b.settleMounts()
	wantAccess(t, b.plan, Readable, "~/data/file")
	wantAccess(t, b.plan, Absent, "~/data/private")
}

func TestAPaymentGetsOnlyWhatTheProfileLists(t *testing.T) {
	f := newFixture()
	f.Host.Env["AWS_REGION"] = "eu-west-1"
	f.Policy.Net = netrule.Allowlist
	b, claude := plannerForClaude(f)

	before := len(b.plan.Net.Allow)
	claude.applyPayment(agent.Payment{
		Pass:     []string{"AWS_REGION", "TOKEN", "*"},
		StandIns: []string{"LD_PRELOAD"},
		Hosts:    []string{"gw.example.com:443", "10.0.0.1:443"},
	})

	if !b.isSet("AWS_REGION") || b.isSet("TOKEN") || b.isSet("LD_PRELOAD") {
		t.Errorf("the variables are %v", b.plan.Env)
	}
	var hosts []string
	for _, allowed := range b.plan.Net.Allow[before:] {
		hosts = append(hosts, allowed.String())
	}
	if !slices.Equal(hosts, []string{"gw.example.com:443"}) {
		t.Errorf("it allows %q", hosts)
	}
}
