package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

const dropIns = "/etc/claude-code/managed-settings.d/"

// outcome is what a launch with an allowlist and no other agent must come to.
type outcome struct {
	// refusal and gap are each a part of what is said. An empty one stands for silence.
	refusal, gap string
	// readable lists paths, and passed lists variables, each with spaces.
	readable, passed string
	// host is one that the allowlist must gain.
	host    string
	noLogin bool
}

func (l launch) expect(t *testing.T, want outcome) {
	t.Helper()
	l.edit = func(in *plan.Inputs, _ *plan.Run) {
		in.Policy.Net = netrule.Allowlist
		in.Policy.Agents = nil
	}
	if want.refusal != "" {
		_, err := l.build()
		wantRefusal(t, err, want.refusal)
		return
	}
	p := l.mustBuild(t)

	// That an administrator's requirements.toml takes the place of the note is not the subject here.
	p.Gaps = slices.DeleteFunc(p.Gaps, func(g plan.Gap) bool {
		return strings.Contains(g.Fact, "is not told of its box")
	})
	if got := said(p); !strings.Contains(got, want.gap) || want.gap == "" && got != "" {
		t.Errorf("it says %q, want %q", got, want.gap)
	}
	wantReadable(t, p, want.readable)
	wantPassed(t, p, want.passed)
	if allowed := fmt.Sprint(p.Net.Allow); !strings.Contains(allowed, want.host) {
		t.Errorf("it allows %s", allowed)
	}
	if got := p.Agents[0].OwnKey; got != want.noLogin {
		t.Errorf("withholding the login is %v", got)
	}
}

func TestAnAdministratorsFilesCount(t *testing.T) {
	const (
		main    = "/etc/claude-code/managed-settings.json"
		gateway = gatewaySettings
		direct  = `{"env":{"ANTHROPIC_BASE_URL":"https://api.anthropic.com"}}`

		codexGateway = "openai_base_url = 'https://gw.example.com'"
		codexHook    = "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = '~/bin/guard'\n"
	)
	refused := outcome{refusal: setToken}
	codexRefused := outcome{refusal: "keys set CODEX_API_KEY"}
	brought := outcome{readable: "~/bin/guard"}
	cases := []struct {
		name, command string
		files         files
		want          outcome
	}{
		{"a gateway in a drop-in", "claude", files{dropIns + "a.json": gateway}, refused},
		{"a drop-in outranks the main file", "claude", files{main: direct, dropIns + "a.json": gateway}, refused},
		{"and an argument", "claude --settings " + direct, files{dropIns + "a.json": gateway}, refused},
		{"the last name wins", "claude", files{dropIns + "B.json": direct, dropIns + "a.json": gateway}, refused},
		{"and so again", "claude", files{dropIns + "B.json": gateway, dropIns + "a.json": direct}, outcome{}},
		{"a hidden file is no drop-in", "claude", files{main: gateway, dropIns + ".a.json": direct}, refused},
		{"nor is a backup", "claude", files{main: gateway, dropIns + "a.json.bak": direct}, refused},
		{"a hook in a drop-in", "claude", files{dropIns + "a.json": guard}, brought},
		{
			"a drop-in that is a link", "claude",
			files{dropIns + "a.json": "-> ../../../srv/policy.json", "/srv/policy.json": guard},
			outcome{readable: "/srv/policy.json ~/bin/guard"},
		},
		{
			"a managed server", "claude",
			files{"/etc/claude-code/managed-mcp.json": `{"mcpServers":{"a":{"command":"@HOME/bin/guard"}}}`}, brought,
		},
		{"a policy helper", "claude", files{main: `{"policyHelper":{"path":"@HOME/bin/guard"}}`}, brought},
		{"a managed import", "claude", files{"/etc/claude-code/CLAUDE.md": "@~/bin/guard"}, brought},

		{
			"codex's managed config outranks a flag", "codex -c openai_base_url=https://api.openai.com/v1",
			files{"/etc/codex/managed_config.toml": codexGateway}, codexRefused,
		},
		{
			"a gateway in codex's requirements", "codex",
			files{"/etc/codex/requirements.toml": "chatgpt_base_url = 'https://gw.example.com'"}, codexRefused,
		},
		{"a hook in codex's config", "codex", files{"/etc/codex/config.toml": codexHook}, brought},
		{"in its managed config", "codex", files{"/etc/codex/managed_config.toml": codexHook}, brought},
		{"in its requirements", "codex", files{"/etc/codex/requirements.toml": codexHook}, brought},
		{"in its hooks.json", "codex", files{"/etc/codex/hooks.json": guard}, brought},

		{
			"gemini's defaults", "gemini",
			files{"/etc/gemini-cli/system-defaults.json": `{"security":{"auth":{"selectedType":"vertex-ai"}}}`},
			outcome{refusal: "Vertex AI"},
		},
		{
			"opencode's", "opencode", files{"/etc/opencode/opencode.json": "{}"},
			outcome{readable: "/etc/opencode/opencode.json"},
		},
		{
			"copilot's policy", "copilot", files{"/etc/github-copilot/policy.d/a.json": "{}"},
			outcome{gap: "!copilot does not follow the administrator's /etc/github-copilot/policy.d/a.json"},
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.files["~/bin/guard"] = script
			launch{command: c.command, files: c.files}.expect(t, c.want)
		})
	}
}

func TestNoProviderIsDroppedUnsaid(t *testing.T) {
	const (
		mantle   = "CLAUDE_CODE_USE_MANTLE=1 AWS_REGION=eu-west-1 "
		toMantle = "CLAUDE_CODE_SKIP_MANTLE_AUTH=1 ANTHROPIC_BEDROCK_MANTLE_BASE_URL=https://gw.example.com"
		aws      = "CLAUDE_CODE_USE_ANTHROPIC_AWS=1 AWS_REGION=eu-west-1 ANTHROPIC_AWS_WORKSPACE_ID=wrkspc_01 "
		google   = "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD=1 ANTHROPIC_GOOGLE_CLOUD_PROJECT=mine "
		newer    = "CLAUDE_CODE_USE_ACME=1 ANTHROPIC_ACME_API_KEY=made-up "
		feature  = "CLAUDE_CODE_USE_NATIVE_FILE_SEARCH"
		notice   = "claude gets CLAUDE_CODE_USE_ACME, which boxenv does not know"
	)
	cases := []struct {
		name, env, keys string
		want            outcome
	}{
		{"Mantle alone", mantle, "", outcome{refusal: "Mantle, and the box has no AWS_BEARER_TOKEN_BEDROCK"}},
		{
			"Mantle and its key", mantle, "AWS_BEARER_TOKEN_BEDROCK",
			outcome{passed: "CLAUDE_CODE_USE_MANTLE AWS_REGION", host: "bedrock-mantle.eu-west-1.api.aws"},
		},
		{
			"a gateway to it", mantle + toMantle, "",
			outcome{passed: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", host: gatewayHost},
		},
		{
			"AWS and the shell's key", aws + "ANTHROPIC_AWS_API_KEY=made-up", "",
			outcome{refusal: "set ANTHROPIC_AWS_API_KEY"},
		},
		{
			"AWS and its key", aws, "ANTHROPIC_AWS_API_KEY",
			outcome{passed: "ANTHROPIC_AWS_WORKSPACE_ID", host: "aws-external-anthropic.eu-west-1.api.aws"},
		},
		{"Google", google, "", outcome{passed: "ANTHROPIC_GOOGLE_CLOUD_PROJECT", host: "claude.googleapis.com"}},
		{
			"with a file", google + "GOOGLE_APPLICATION_CREDENTIALS=~/data/file", "",
			outcome{refusal: "files.read ~/data/file"},
		},
		{"a feature", feature + "=1", "", outcome{passed: feature}},
		{"an unknown switch", "CLAUDE_CODE_USE_ACME=1", "", outcome{passed: "CLAUDE_CODE_USE_ACME", gap: notice}},
		{"one that is off", "CLAUDE_CODE_USE_ACME=0 ANTHROPIC_ACME_API_KEY=made-up", "", outcome{}},
		{"an unknown provider", newer, "", outcome{refusal: "USE_ACME, and the box has no ANTHROPIC_ACME_API_KEY"}},
		{"that, with its key", newer, "ANTHROPIC_ACME_API_KEY", outcome{gap: notice, noLogin: true}},
		{"another login", "ANTHROPIC_PROFILE=work", "", outcome{gap: "!your shell's ANTHROPIC_PROFILE stays outside"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			launch{command: "claude", env: c.env, keys: c.keys}.expect(t, c.want)
		})
	}

	t.Run("an unknown provider in the settings", func(t *testing.T) {
		l := claude(files{dropIns + "a.json": `{"env":{"CLAUDE_CODE_USE_ACME":"1"}}`})
		l.env = "ANTHROPIC_ACME_BASE_URL=https://gw.example.com"
		l.expect(t, outcome{refusal: "no ANTHROPIC_ACME_BASE_URL"})
	})
}

func TestCopilotsHooksComeIn(t *testing.T) {
	const hooks = `{"version":1,"hooks":{"preToolUse":[{"bash":"~/bin/guard --strict","powershell":"x.ps1"}]}}`
	for file, want := range map[string]outcome{
		"~/.copilot/hooks/a.json":    {readable: "~/.copilot/hooks/a.json ~/bin/guard"},
		"~/.copilot/settings.json":   {readable: "~/bin/guard"},
		"~/app/.github/hooks/a.json": {gap: "!copilot's hook preToolUse needs ~/bin/guard, which is not in the box"},
	} {
		t.Run(file, func(t *testing.T) {
			launch{command: "copilot", files: files{file: hooks, "~/bin/guard": script}}.expect(t, want)
		})
	}
}
