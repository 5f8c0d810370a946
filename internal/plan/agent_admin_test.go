package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

const dropIns = "/etc/claude-code/managed-settings.d/"

// agentOutcome is what a case must come to. Each text is a part of what is said, and an empty one stands for silence.
type agentOutcome struct {
	refusal  string
	gap      string
	readable string // paths
	passed   string // variables
	host     string // that an allowlist gains
	noLogin  bool
}

func (c agentCase) expect(t *testing.T, want agentOutcome) {
	t.Helper()
	c.edit = func(s *Inputs, _ *Run) {
		s.Policy.Net = netrule.Allowlist
		s.Policy.Agents = nil
	}
	p, err := c.build(t)
	if err != nil || want.refusal != "" {
		hinted, _ := errors.AsType[ui.HintedError](err)
		got := fmt.Sprint(err, hinted.Hint)
		if want.refusal == "" || !strings.Contains(got, want.refusal) || strings.Contains(got, "made-up") {
			t.Errorf("the refusal is %q, want %q", got, want.refusal)
		}
		return
	}
	// That an administrator's requirements.toml takes the place of the note is not the subject here.
	p.Gaps = slices.DeleteFunc(p.Gaps, func(g Gap) bool { return strings.Contains(g.Fact, "is not told of its box") })
	if got := said(p); !strings.Contains(got, want.gap) || want.gap == "" && got != "" {
		t.Errorf("it says %q, want %q", got, want.gap)
	}
	for file := range strings.FieldsSeq(want.readable) {
		if access, why := p.Access(path(file)); access != Readable {
			t.Errorf("%s is %s (%s)", file, access, why)
		}
	}
	for variable := range strings.FieldsSeq(want.passed) {
		if _, ok := p.Env[variable]; !ok {
			t.Errorf("the box has no %s", variable)
		}
	}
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
		gateway = `{"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`
		direct  = `{"env":{"ANTHROPIC_BASE_URL":"https://api.anthropic.com"}}`
		script  = "#!/bin/sh\n"

		codexGateway = "openai_base_url = 'https://gw.example.com'"
		codexHook    = "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = '~/bin/guard'\n"
	)
	guard := hook("PreToolUse", "~/bin/guard")
	refused := agentOutcome{refusal: "keys set ANTHROPIC_AUTH_TOKEN"}
	codexRefused := agentOutcome{refusal: "keys set CODEX_API_KEY"}
	brought := agentOutcome{readable: "~/bin/guard"}
	cases := []struct {
		name, command string
		files         files
		want          agentOutcome
	}{
		{"a gateway in a drop-in", "claude", files{dropIns + "a.json": gateway}, refused},
		{"a drop-in outranks the main file", "claude", files{main: direct, dropIns + "a.json": gateway}, refused},
		{"and an argument", "claude --settings " + direct, files{dropIns + "a.json": gateway}, refused},
		{"the last name wins", "claude", files{dropIns + "B.json": direct, dropIns + "a.json": gateway}, refused},
		{"and so again", "claude", files{dropIns + "B.json": gateway, dropIns + "a.json": direct}, agentOutcome{}},
		{"a hidden file is no drop-in", "claude", files{main: gateway, dropIns + ".a.json": direct}, refused},
		{"nor is a backup", "claude", files{main: gateway, dropIns + "a.json.bak": direct}, refused},
		{"a hook in a drop-in", "claude", files{dropIns + "a.json": guard}, brought},
		{
			"a drop-in that is a link", "claude",
			files{dropIns + "a.json": "-> ../../../srv/policy.json", "/srv/policy.json": guard},
			agentOutcome{readable: "/srv/policy.json ~/bin/guard"},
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
			agentOutcome{refusal: "Vertex AI"},
		},
		{
			"opencode's", "opencode", files{"/etc/opencode/opencode.json": "{}"},
			agentOutcome{readable: "/etc/opencode/opencode.json"},
		},
		{
			"copilot's policy", "copilot", files{"/etc/github-copilot/policy.d/a.json": "{}"},
			agentOutcome{gap: "!copilot does not follow the administrator's /etc/github-copilot/policy.d/a.json"},
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for _, program := range []string{"~/bin/guard", "/usr/bin/copilot", "/usr/bin/opencode"} {
				c.files[program] = script
			}
			agentCase{command: c.command, files: c.files}.expect(t, c.want)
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
		notice   = "claude gets CLAUDE_CODE_USE_ACME, which boxenv does not know"
	)
	type want = agentOutcome
	cases := []struct {
		name, env, keys string
		want            want
	}{
		{"Mantle alone", mantle, "", want{refusal: "Mantle, and the box has no AWS_BEARER_TOKEN_BEDROCK"}},
		{
			"Mantle and its key", mantle, "AWS_BEARER_TOKEN_BEDROCK",
			want{passed: "CLAUDE_CODE_USE_MANTLE AWS_REGION", host: "bedrock-mantle.eu-west-1.api.aws"},
		},
		{"a gateway to it", mantle + toMantle, "", want{passed: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", host: "gw.example.com"}},
		{"AWS and the shell's key", aws + "ANTHROPIC_AWS_API_KEY=made-up", "", want{refusal: "set ANTHROPIC_AWS_API_KEY"}},
		{
			"AWS and its key", aws, "ANTHROPIC_AWS_API_KEY",
			want{passed: "ANTHROPIC_AWS_WORKSPACE_ID", host: "aws-external-anthropic.eu-west-1.api.aws"},
		},
		{"Google", google, "", want{passed: "ANTHROPIC_GOOGLE_CLOUD_PROJECT", host: "claude.googleapis.com"}},
		{"with a file", google + "GOOGLE_APPLICATION_CREDENTIALS=~/data/file", "", want{refusal: "files.read ~/data/file"}},
		{"a feature", "CLAUDE_CODE_USE_NATIVE_FILE_SEARCH=1", "", want{passed: "CLAUDE_CODE_USE_NATIVE_FILE_SEARCH"}},
		{"an unknown switch", "CLAUDE_CODE_USE_ACME=1", "", want{passed: "CLAUDE_CODE_USE_ACME", gap: notice}},
		{"one that is off", "CLAUDE_CODE_USE_ACME=0 ANTHROPIC_ACME_API_KEY=made-up", "", want{}},
		{"an unknown provider", newer, "", want{refusal: "USE_ACME, and the box has no ANTHROPIC_ACME_API_KEY"}},
		{"that, with its key", newer, "ANTHROPIC_ACME_API_KEY", want{gap: notice, noLogin: true}},
		{"another login", "ANTHROPIC_PROFILE=work", "", want{gap: "!your shell's ANTHROPIC_PROFILE stays outside"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			agentCase{command: "claude", env: c.env, keys: c.keys}.expect(t, c.want)
		})
	}
	t.Run("an unknown provider in the settings", func(t *testing.T) {
		settings := files{dropIns + "a.json": `{"env":{"CLAUDE_CODE_USE_ACME":"1"}}`}
		c := agentCase{command: "claude", env: "ANTHROPIC_ACME_BASE_URL=https://gw.example.com", files: settings}
		c.expect(t, want{refusal: "no ANTHROPIC_ACME_BASE_URL"})
	})
}

func TestCopilotsHooksComeIn(t *testing.T) {
	const hooks = `{"version":1,"hooks":{"preToolUse":[{"bash":"~/bin/guard --strict","powershell":"x.ps1"}]}}`
	for file, want := range map[string]agentOutcome{
		"~/.copilot/hooks/a.json":    {readable: "~/.copilot/hooks/a.json ~/bin/guard"},
		"~/.copilot/settings.json":   {readable: "~/bin/guard"},
		"~/app/.github/hooks/a.json": {gap: "!copilot's hook preToolUse needs ~/bin/guard, which is not in the box"},
	} {
		t.Run(file, func(t *testing.T) {
			host := files{file: hooks, "~/bin/guard": "#!/bin/sh\n", "/usr/bin/copilot": "#!/bin/sh\n"}
			agentCase{command: "copilot", files: host}.expect(t, want)
		})
	}
}
