package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

const (
	gatewayHost = "gw.example.com"
	// gatewaySettings send Claude Code to that host.
	gatewaySettings = `{"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`
	// setToken is how a refusal tells the user to store a key for it.
	setToken = "keys set ANTHROPIC_AUTH_TOKEN"
)

// paymentCase is a launch with an allowlist, and what must come of it.
type paymentCase struct {
	launch
	// refusal is a part of the error or of its hint. If it is empty, the run must not be refused.
	refusal string
	// passed lists variables that the box must have, with spaces.
	passed string
	// host is one that the allowlist must gain. If it is empty, it must gain none of the tests' own.
	host    string
	noLogin bool
}

func checkPaymentCases(t *testing.T, cases map[string]paymentCase) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, test.check)
	}
}

func (c paymentCase) check(t *testing.T) {
	l := c.launch
	l.edit = func(in *plan.Inputs, run *plan.Run) {
		in.Policy.Net = netrule.Allowlist
		if c.edit != nil {
			c.edit(in, run)
		}
	}
	if c.refusal != "" {
		_, err := l.build()
		wantRefusal(t, err, c.refusal)
		return
	}

	p := l.mustBuild(t)
	wantPassed(t, p, c.passed)
	allowed := fmt.Sprint(p.Net.Allow)
	if !strings.Contains(allowed, c.host) || c.host == "" && strings.Contains(allowed, "example") {
		t.Errorf("it allows %s", allowed)
	}
	if got := slices.ContainsFunc(p.Agents, func(a plan.Agent) bool { return a.OwnKey }); got != c.noLogin {
		t.Errorf("withholding the login is %v", got)
	}
}

func TestWhoPaysAGateway(t *testing.T) {
	const (
		gateway    = "ANTHROPIC_BASE_URL=https://user:made-up@gw.example.com "
		withHelper = `{"apiKeyHelper":"true","env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`
		withToken  = `{"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com","ANTHROPIC_AUTH_TOKEN":"x"}}`
	)
	sealedForMaker := func(_ *plan.Inputs, run *plan.Run) {
		run.Sealed = map[string][]string{"ANTHROPIC_AUTH_TOKEN": {"api.anthropic.com"}}
	}
	checkPaymentCases(t, map[string]paymentCase{
		"its own address": {
			launch: launch{command: "claude", env: "ANTHROPIC_BASE_URL=https://api.anthropic.com/"},
		},
		"that without TLS": {
			launch:  launch{command: "claude", env: "ANTHROPIC_BASE_URL=http://api.anthropic.com:443"},
			refusal: setToken,
		},
		"a gateway":           {launch: launch{command: "claude", env: gateway}, refusal: setToken},
		"a gateway, as a key": {launch: launch{command: "claude", keys: "ANTHROPIC_BASE_URL"}, refusal: setToken},
		"a gateway and its key": {
			launch: launch{command: "claude", env: gateway + "ANTHROPIC_API_KEY=made-up", keys: "ANTHROPIC_AUTH_TOKEN"},
			host:   gatewayHost, noLogin: true,
		},
		"a gateway and another key": {
			launch: launch{
				command: "claude", env: gateway + "ANTHROPIC_AUTH_TOKEN=made-up", keys: "ANTHROPIC_API_KEY",
			},
			refusal: setToken,
		},
		"a gateway and a sealed key": {
			launch:  launch{command: "claude", env: gateway, keys: "ANTHROPIC_AUTH_TOKEN", edit: sealedForMaker},
			refusal: "--host gw.example.com:443",
		},
		"a gateway and a helper": {launch: claude(files{settings: withHelper}), host: gatewayHost, noLogin: true},
		"a gateway in an argument": {
			launch:  launch{command: "claude --settings " + gatewaySettings},
			refusal: setToken,
		},
		"the project's gateway": {
			launch:  claude(files{"~/app/.claude/settings.json": gatewaySettings}),
			refusal: setToken,
		},
		"the project opens no host": {launch: claude(files{"~/app/.claude/settings.json": withToken})},
		"a quick call": {
			launch: launch{command: "claude --version", env: gateway},
			passed: "ANTHROPIC_AUTH_TOKEN", host: gatewayHost,
		},
		"a gemini gateway": {
			launch: launch{
				command: "gemini",
				env:     "GOOGLE_GEMINI_BASE_URL=https://gw.example.com",
				files:   files{"~/.gemini/.env": "GEMINI_API_KEY=made-up"},
			},
			refusal: "keys set GEMINI_API_KEY",
		},
	})
}

func TestWhoPaysACloud(t *testing.T) {
	const (
		bedrock     = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 "
		bedrockHost = "bedrock-runtime.eu-west-1.amazonaws.com"
		vertex      = "CLAUDE_CODE_USE_VERTEX=true GOOGLE_APPLICATION_CREDENTIALS=~/data/file"
	)
	awsConfig := files{"~/.aws/config": ""}
	readAWS := func(in *plan.Inputs, _ *plan.Run) { in.Policy.Read = rule("~/.aws") }

	checkPaymentCases(t, map[string]paymentCase{
		"Bedrock, off": {launch: launch{command: "claude", env: "CLAUDE_CODE_USE_BEDROCK=0"}},
		"Bedrock alone": {
			launch:  launch{command: "claude", env: bedrock, keys: "ANTHROPIC_API_KEY"},
			refusal: "no AWS_BEARER_TOKEN_BEDROCK",
		},
		"Bedrock and the shell's keys": {
			launch:  launch{command: "claude", env: bedrock + "AWS_ACCESS_KEY_ID=made-up AWS_SESSION_TOKEN=made-up"},
			refusal: "no AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY or AWS_SESSION_TOKEN",
		},
		"Bedrock and keys": {
			launch: launch{command: "claude", env: bedrock, keys: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"},
			passed: "CLAUDE_CODE_USE_BEDROCK AWS_REGION", host: bedrockHost,
		},
		"Bedrock and a profile": {
			launch:  launch{command: "claude", env: bedrock, files: awsConfig},
			refusal: "config add files.read ~/.aws",
		},
		"that, granted": {
			launch: launch{command: "claude", env: bedrock + "AWS_PROFILE=work", files: awsConfig, edit: readAWS},
			passed: "AWS_PROFILE", host: bedrockHost,
		},
		"the project's Bedrock": {
			launch: launch{
				command: "claude", env: "AWS_REGION=eu-west-1", keys: "AWS_BEARER_TOKEN_BEDROCK",
				files: files{"~/app/.claude/settings.json": `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`},
			},
			passed: "AWS_REGION",
		},
		"Vertex": {launch: launch{command: "claude", env: vertex}, refusal: "config add files.read ~/data/file"},
		"Foundry": {
			launch:  launch{command: "claude", env: "CLAUDE_CODE_USE_FOUNDRY=1"},
			refusal: "keys set ANTHROPIC_FOUNDRY_API_KEY",
		},
		"Bedrock for codex": {
			launch:  launch{command: "codex -c model_provider=amazon-bedrock"},
			refusal: "keys set AWS_BEARER_TOKEN_BEDROCK",
		},
		"Vertex for gemini": {
			launch:  launch{command: "gemini", env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=made-up"},
			refusal: "keys set GOOGLE_API_KEY",
		},
	})
}

func TestWhoPaysForCodex(t *testing.T) {
	const custom = "model_provider = 'my.gw'\n[model_providers.'my.gw']\nbase_url = 'https://gw.example.com/v1'\n"
	loggedIn := func(config string) files {
		return files{"~/.codex/config.toml": config, "~/.codex/auth.json": `{"tokens":{"access_token":"a"}}`}
	}
	checkPaymentCases(t, map[string]paymentCase{
		"its provider": {
			launch:  launch{command: "codex", files: loggedIn(custom + "env_key = 'GW_KEY'")},
			refusal: "keys set GW_KEY",
		},
		"that, with its key": {
			launch: launch{command: "codex", keys: "GW_KEY", files: loggedIn(custom + "env_key = 'GW_KEY'")},
			host:   gatewayHost,
		},
		"that, with the login": {
			launch:  launch{command: "codex", files: loggedIn(custom + "requires_openai_auth = true")},
			refusal: "keys set CODEX_API_KEY",
		},
		"in a shell": {
			launch:  launch{command: "sh", files: loggedIn("openai_base_url = 'https://gw.example.com'")},
			noLogin: true,
		},
		"a profile": {
			launch: launch{
				command: "codex exec -p gw",
				files:   files{"~/.codex/gw.config.toml": "chatgpt_base_url = 'https://gw.example.com'"},
			},
			refusal: "chatgpt_base_url",
		},
		"a login that is a key": {
			launch: launch{
				command: "codex -copenai_base_url=https://gw.example.com",
				files:   files{"~/.codex/auth.json": `{"OPENAI_API_KEY":"made-up"}`},
			},
			host: gatewayHost,
		},
	})
}

func TestEachAccountHasItsOwnFolder(t *testing.T) {
	for _, test := range []struct{ command, env, want string }{
		{"claude", "", ".claude"},
		{"claude", "CLAUDE_CONFIG_DIR=~/.claude-work/", ".claude-work"},
		{"claude", "CLAUDE_CONFIG_DIR=../.config/claude", ".config/claude"},
		{"claude", "CLAUDE_CONFIG_DIR=/srv/claude", ".accounts/"},
		{"claude", "CLAUDE_CONFIG_DIR=~/app/.claude", ".accounts/"},
		{"claude", "CLAUDE_CONFIG_DIR=~", ".accounts/"},
		{"gemini", "GEMINI_CLI_HOME=~/work", "work/.gemini"},
	} {
		p := launch{command: test.command, env: test.env}.mustBuild(t)
		running := p.Agents[slices.IndexFunc(p.Agents, func(a plan.Agent) bool { return a.Running })]
		if !strings.HasPrefix(running.Login.To, test.want) {
			t.Errorf("%s: the login goes to %s", test.env, running.Login.To)
		}

		// Gemini's variable names the folder above its own.
		variable, _, isSet := strings.Cut(test.env, "=")
		want := strings.TrimSuffix(home+"/"+running.Dir, "/.gemini")
		if got := p.Env[variable].Value; isSet && got != want {
			t.Errorf("%s: the variable is %q, want %q", test.env, got, want)
		}
	}
}
