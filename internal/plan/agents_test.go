package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
)

type files = map[string]string

// agentCase is a run of an agent on the made-up machine.
type agentCase struct {
	command string
	files   files // content that starts with "-> " is a link, and with "#!" a program
	env     string
	keys    string
	edit    func(*Inputs, *Run)
}

func (c agentCase) build(t *testing.T) (Plan, error) {
	t.Helper()
	setting, run := machine(t)
	tree, _ := setting.Host.Tree.FS.(fstest.MapFS)
	for _, name := range []string{"claude", "codex", "gemini", "node", "python3", "docker"} {
		tree["usr/bin/"+name] = &fstest.MapFile{Mode: 0o755}
	}
	for name, content := range c.files {
		file := &fstest.MapFile{Mode: 0o644, Data: []byte(strings.ReplaceAll(content, "@HOME", home))}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			file = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
		} else if strings.HasPrefix(content, "#!") {
			file.Mode = 0o755
		}
		tree[path(name)[1:]] = file
	}
	for pair := range strings.FieldsSeq(c.env) {
		name, value, _ := strings.Cut(pair, "=")
		setting.Host.Env[name] = path(value)
	}
	if run.Command, run.Keys = strings.Fields(c.command), strings.Fields(c.keys); c.edit != nil {
		c.edit(&setting, &run)
	}
	return Build(setting, run)
}

// said is a plan's gaps, with ! before one that repeats.
func said(p Plan) (all string) {
	for _, gap := range p.Gaps {
		if text := gap.Fact + "; " + gap.Fix; slices.ContainsFunc(p.Agents, func(a Agent) bool { return strings.Contains(text, a.Profile.Name) }) {
			all += map[bool]string{true: "!"}[gap.Repeat] + text + "\n"
		}
	}
	return all
}

func hook(event, command string) string {
	return fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":%q}]}]}}`, event, command)
}

func TestWhatAnAgentsSetUpBringsIn(t *testing.T) {
	const settings, script = "~/.claude/settings.json", "#!/bin/sh\n"
	guard := hook("PreToolUse", "~/bin/guard")
	exposed := func(dir string) func(*Inputs, *Run) {
		return func(s *Inputs, _ *Run) { s.Host.Exposed = []string{path(dir)} }
	}
	for name, test := range map[string]struct {
		agentCase
		in, out, gap string
	}{
		"a hook, without its neighbours": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script + "grep deploy", "~/bin/deploy": script}},
			in:        "~/bin/guard", out: "~/bin/deploy",
		},
		"another command": {agentCase: agentCase{command: "make", files: files{settings: guard, "~/bin/guard": script}}, out: "~/bin/guard"},
		"the user's shell": {
			agentCase: agentCase{command: "/bin/zsh", env: "SHELL=/bin/zsh", files: files{settings: guard, "~/bin/guard": script}}, in: "~/bin/guard",
		},
		"settings as Windows saves them": {
			agentCase: agentCase{command: "claude", files: files{settings: "\uFEFF" + guard + "\r\n", "~/bin/guard": script}}, in: "~/bin/guard",
		},
		"a command line": {
			agentCase: agentCase{command: "claude", files: files{
				settings: hook("Stop", `jq . | bash -c 'cd ~/x && sh "./a"' >>~/log; "${HOME}/x/c.py" 2>/dev/null; cat ~/x/d.md | cut -d / -f1`),
				"~/x/a":  "", "~/x/c.py": "", "~/x/d.md": "", "~/log": "",
			}}, in: "~/x/a ~/x/c.py ~/x/d.md", out: "~/log",
		},
		"an interpreter and imports": {
			agentCase: agentCase{command: "claude", files: files{
				settings: guard, "~/bin/guard": "#!@HOME/env/bin/python\nimport os\nfrom util import x\n", "~/bin/util.py": "", "~/bin/other.py": "",
				"~/env/pyvenv.cfg": "", "~/env/lib/x.py": "", "~/env/pip.conf": "", "~/env/bin/python": "-> ../../../../usr/bin/python3",
			}}, in: "~/bin/util.py ~/env/lib/x.py", out: "~/bin/other.py ~/env/pip.conf",
		},
		"data": {
			agentCase: agentCase{command: "claude", files: files{settings: hook("Stop", "curl -H $(cat ~/.ntfy)"), "~/.ntfy": ""}},
			out:       "~/.ntfy", gap: `claude's hook Stop needs ~/.ntfy, which is not in the box: only programs`,
		},
		"a loaded file": {
			agentCase: agentCase{command: "claude", files: files{settings: hook("Stop", ". ~/vars.sh; true"), "~/vars.sh": ""}},
			out:       "~/vars.sh", gap: "claude's hook Stop needs ~/vars.sh",
		},
		"what a hook protects": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script + "grep ~/.ssh/key .env", "~/bin/.env": ""}},
			in:        "~/bin/guard", out: "~/.ssh/key ~/bin/.env",
		},
		"code that holds secrets": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script + ". $DIR/env.sh", "~/bin/env.sh": ""}},
			out:       "~/bin/env.sh", gap: "!claude's hook PreToolUse mentions ~/bin/env.sh",
		},
		"a secret behind a link": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": "-> ../.ssh/key"}},
			out:       "~/.ssh/key", gap: "!claude's hook PreToolUse needs ~/.ssh/key, which is not in the box: it is kept from boxes",
		},
		"the project's settings": {
			agentCase: agentCase{command: "claude", files: files{"~/app/.claude/settings.json": guard, "~/bin/guard": script}},
			out:       "~/bin/guard", gap: "!claude's hook PreToolUse needs ~/bin/guard, which is not in the box: a box could have written .claude/settings.json",
		},
		"the project's imports": {
			agentCase: agentCase{command: "claude", files: files{"~/app/CLAUDE.md": "@~/data/file"}},
			out:       "~/data/file", gap: "claude's instruction file needs ~/data/file",
		},
		"a script of the project's": {
			agentCase: agentCase{command: "claude", files: files{settings: hook("Stop", "./x.sh"), "~/app/x.sh": "#!@HOME/tools/git\n~/bin/guard", "~/bin/guard": script}},
			out:       "~/bin/guard ~/tools/git", gap: "claude's hook Stop needs ~/tools/git",
		},
		"a link of the project's": {
			agentCase: agentCase{command: "claude --add-dir out"}, out: "~/data/file", gap: "!claude's argument needs ~/data",
		},
		"settings in another project": {
			agentCase: agentCase{command: "claude", files: files{settings: "-> ../dots/s.json", "~/dots/s.json": guard, "~/bin/guard": script}, edit: exposed("~/dots")},
			out:       "~/bin/guard", gap: "!claude's hook PreToolUse needs ~/bin/guard",
		},
		"a hook in another project": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script}, edit: exposed("~/bin")},
			out:       "~/bin/guard", gap: "!claude's hook PreToolUse needs ~/bin/guard, which is not in the box: a box has been able to write there",
		},
		"that hook, granted": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script}, edit: func(s *Inputs, _ *Run) {
				s.Host.Exposed, s.Policy.Read = []string{path("~/bin")}, rule("~/bin/guard")
			}}, in: "~/bin/guard",
		},
		"a shared home": {
			agentCase: agentCase{command: "claude", files: files{settings: guard, "~/bin/guard": script}, edit: func(s *Inputs, _ *Run) { s.Policy.SharedHome = true }},
			out:       "~/bin/guard", gap: "!claude's hook PreToolUse needs ~/bin/guard",
		},
		"servers of this project alone": {
			agentCase: agentCase{command: "claude", files: files{"~/a.js": "", "~/b.js": "", "~/.claude.json": `{"projects":{
				"@HOME/app":{"mcpServers":{"a":{"command":"node","args":["${HOME}/a.js"]}}},"@HOME/other":{"mcpServers":{"b":{"command":"@HOME/b.js"}}}}}`}},
			in: "~/a.js", out: "~/b.js",
		},
		"a server's package": {
			agentCase: agentCase{command: "codex", files: files{
				"~/.codex/config.toml": "[mcp_servers.a]\ncommand = 'uv'\nargs = ['--directory', '@HOME/s', 'run', 'main.py']",
				"~/s/pyproject.toml":   "", "~/s/main.py": "", "~/s/pkg/__init__.py": "", "~/s/.venv/lib/x": "", "~/s/.env": "", "~/s/data/x": "",
			}}, in: "~/s/main.py ~/s/pkg/__init__.py ~/s/.venv/lib/x", out: "~/s/.env ~/s/data/x", gap: "codex's MCP server a comes without ~/s/.env",
		},
		"a server that is off": {
			agentCase: agentCase{command: "codex", files: files{"~/.codex/config.toml": "mcp_servers.a = {command = '@HOME/a.js', enabled = false}", "~/a.js": ""}},
			out:       "~/a.js",
		},
		"a server's folder of data": {
			agentCase: agentCase{command: "gemini", files: files{"~/.gemini/settings.json": `{"mcpServers":{"fs":{"command":"npx","args":["@HOME/data"]}}}`}},
			out:       "~/data/file", gap: "gemini's MCP server fs needs ~/data",
		},
		"a server's variable": {
			agentCase: agentCase{command: "claude", files: files{"~/.claude.json": `{"mcpServers":{"a":{"headers":{"A":"Bearer ${TOKEN}"}}}}`}},
			gap:       "claude's MCP server a uses $TOKEN, which stays outside the box; give the project its own with `boxenv keys set TOKEN`",
		},
		"a server's key": {agentCase: agentCase{command: "claude", keys: "TOKEN", files: files{"~/.claude.json": `{"mcpServers":{"a":{"env":{"A":"${TOKEN}"}}}}`}}},
		"a server in Docker": {
			agentCase: agentCase{command: "claude", files: files{"~/.claude.json": `{"mcpServers":{"a":{"command":"docker"}}}`}},
			gap:       "claude's MCP server a runs docker, which a box cannot use",
		},
		"imports": {
			agentCase: agentCase{command: "claude", files: files{
				"~/.claude/CLAUDE.md": "@~/n/a.md `@~/n/c.md` me@~/n/c.md\r\n", "~/n/a.md": "@b.md#top\r\n@a.md @~/n/.env", "~/n/b.md": "", "~/n/c.md": "", "~/n/.env": "",
			}}, in: "~/n/a.md ~/n/b.md", out: "~/n/c.md ~/n/.env", gap: "claude's instruction file needs ~/n/.env",
		},
		"a linked extension": {
			agentCase: agentCase{command: "gemini", files: files{
				"~/.gemini/extensions/a/.gemini-extension-install.json": `{"type":"link","source":"@HOME/data"}`,
				"~/.gemini/extensions/b/.gemini-extension-install.json": `{"type":"local","source":"@HOME/other"}`,
			}}, in: "~/data/file", out: "~/other/file",
		},
		"added folders": {
			agentCase: agentCase{command: "claude --add-dir ../data ../other -p ../tools", files: files{"~/data/web/.env.local": ""}, edit: exposed("~/other")},
			in:        "~/data/file ~/other/file", out: "~/data/web/.env.local ~/tools/git", gap: "claude's argument comes without ~/data/web/.env.local",
		},
		"the home, added":   {agentCase: agentCase{command: "claude --add-dir=.."}, out: "~/data/file", gap: "!claude's argument needs /home/user"},
		"its folder, added": {agentCase: agentCase{command: "codex --add-dir ../.claude", files: files{"~/.claude/history": ""}}, out: "~/.claude/history", gap: "!codex's argument needs ~/.claude"},
		"the shell's login": {
			agentCase: agentCase{command: "claude", env: "CLAUDE_CODE_OAUTH_TOKEN=made-up"}, gap: "!your shell's CLAUDE_CODE_OAUTH_TOKEN stays outside",
		},
		"a login in the keyring": {
			agentCase: agentCase{command: "codex", files: files{"~/.codex/config.toml": `cli_auth_credentials_store = "auto"`}},
			gap:       "codex keeps your login in the keyring",
		},
	} {
		p, err := test.build(t)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for file := range strings.FieldsSeq(test.in + " " + test.out) {
			access, why := p.Access(path(file))
			if want := slices.Contains(strings.Fields(test.in), file); (access == Readable) != want || access == Writable {
				t.Errorf("%s: %s is %s (%s)", name, file, access, why)
			}
		}
		if got := said(p); !strings.HasPrefix(got, test.gap) || test.gap == "" && got != "" {
			t.Errorf("%s: it says %q, want %q", name, got, test.gap)
		}
	}
}

func TestWhoPays(t *testing.T) {
	const gateway, bedrock = "ANTHROPIC_BASE_URL=https://user:made-up@gw.example.com ", "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 "
	codex := func(config string) files {
		return files{"~/.codex/config.toml": config, "~/.codex/auth.json": `{"tokens":{"access_token":"a"}}`}
	}
	custom := "model_provider = 'my.gw'\n[model_providers.'my.gw']\nbase_url = 'https://gw.example.com/v1'\n"
	for name, test := range map[string]struct {
		agentCase
		refusal string // part of the error, or of its hint
		passed  string
		host    string // that an allowlist gains
		noLogin bool
	}{
		"its own address":     {agentCase: agentCase{command: "claude", env: "ANTHROPIC_BASE_URL=https://api.anthropic.com/"}},
		"that without TLS":    {agentCase: agentCase{command: "claude", env: "ANTHROPIC_BASE_URL=http://api.anthropic.com:443"}, refusal: "keys set ANTHROPIC_AUTH_TOKEN"},
		"a gateway":           {agentCase: agentCase{command: "claude", env: gateway}, refusal: "keys set ANTHROPIC_AUTH_TOKEN"},
		"a gateway, as a key": {agentCase: agentCase{command: "claude", keys: "ANTHROPIC_BASE_URL"}, refusal: "keys set ANTHROPIC_AUTH_TOKEN"},
		"a gateway and its key": {
			agentCase: agentCase{command: "claude", env: gateway + "ANTHROPIC_API_KEY=made-up", keys: "ANTHROPIC_AUTH_TOKEN"}, host: "gw.example.com", noLogin: true,
		},
		"a gateway and another key": {
			agentCase: agentCase{command: "claude", env: gateway + "ANTHROPIC_AUTH_TOKEN=made-up", keys: "ANTHROPIC_API_KEY"}, refusal: "keys set ANTHROPIC_AUTH_TOKEN",
		},
		"a gateway and a sealed key": {
			agentCase: agentCase{command: "claude", env: gateway, keys: "ANTHROPIC_AUTH_TOKEN", edit: func(_ *Inputs, r *Run) {
				r.Sealed = map[string][]string{"ANTHROPIC_AUTH_TOKEN": {"api.anthropic.com"}}
			}}, refusal: "--host gw.example.com:443",
		},
		"a gateway and a helper": {
			agentCase: agentCase{command: "claude", files: files{"~/.claude/settings.json": `{"apiKeyHelper":"true","env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`}},
			host:      "gw.example.com", noLogin: true,
		},
		"a gateway in an argument": {
			agentCase: agentCase{command: `claude --settings {"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`}, refusal: "keys set ANTHROPIC_AUTH_TOKEN",
		},
		"the project's gateway": {
			agentCase: agentCase{command: "claude", files: files{"~/app/.claude/settings.json": `{"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com"}}`}},
			refusal:   "keys set ANTHROPIC_AUTH_TOKEN",
		},
		"the project opens no host": {agentCase: agentCase{command: "claude", files: files{
			"~/app/.claude/settings.json": `{"env":{"ANTHROPIC_BASE_URL":"https://gw.example.com","ANTHROPIC_AUTH_TOKEN":"x"}}`,
		}}},
		"a quick call":  {agentCase: agentCase{command: "claude --version", env: gateway}, passed: "ANTHROPIC_AUTH_TOKEN", host: "gw.example.com"},
		"Bedrock, off":  {agentCase: agentCase{command: "claude", env: "CLAUDE_CODE_USE_BEDROCK=0"}},
		"Bedrock alone": {agentCase: agentCase{command: "claude", env: bedrock, keys: "ANTHROPIC_API_KEY"}, refusal: "no AWS_BEARER_TOKEN_BEDROCK"},
		"Bedrock and the shell's keys": {
			agentCase: agentCase{command: "claude", env: bedrock + "AWS_ACCESS_KEY_ID=made-up AWS_SESSION_TOKEN=made-up"},
			refusal:   "no AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY or AWS_SESSION_TOKEN",
		},
		"Bedrock and keys": {
			agentCase: agentCase{command: "claude", env: bedrock, keys: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"},
			passed:    "CLAUDE_CODE_USE_BEDROCK AWS_REGION", host: "bedrock-runtime.eu-west-1.amazonaws.com",
		},
		"Bedrock and a profile": {agentCase: agentCase{command: "claude", env: bedrock, files: files{"~/.aws/config": ""}}, refusal: "config add files.read ~/.aws"},
		"that, granted": {
			agentCase: agentCase{command: "claude", env: bedrock + "AWS_PROFILE=work", files: files{"~/.aws/config": ""}, edit: func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/.aws") }},
			passed:    "AWS_PROFILE", host: "bedrock-runtime.eu-west-1.amazonaws.com",
		},
		"Vertex": {
			agentCase: agentCase{command: "claude", env: "CLAUDE_CODE_USE_VERTEX=true GOOGLE_APPLICATION_CREDENTIALS=~/data/file"}, refusal: "config add files.read ~/data/file",
		},
		"the project's Bedrock": {agentCase: agentCase{
			command: "claude", env: "AWS_REGION=eu-west-1", keys: "AWS_BEARER_TOKEN_BEDROCK",
			files: files{"~/app/.claude/settings.json": `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`},
		}, passed: "AWS_REGION"},
		"Foundry":            {agentCase: agentCase{command: "claude", env: "CLAUDE_CODE_USE_FOUNDRY=1"}, refusal: "keys set ANTHROPIC_FOUNDRY_API_KEY"},
		"Bedrock for codex":  {agentCase: agentCase{command: "codex -c model_provider=amazon-bedrock"}, refusal: "keys set AWS_BEARER_TOKEN_BEDROCK"},
		"Vertex for gemini":  {agentCase: agentCase{command: "gemini", env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=made-up"}, refusal: "keys set GOOGLE_API_KEY"},
		"a gemini gateway":   {agentCase: agentCase{command: "gemini", env: "GOOGLE_GEMINI_BASE_URL=https://gw.example.com", files: files{"~/.gemini/.env": "GEMINI_API_KEY=made-up"}}, refusal: "keys set GEMINI_API_KEY"},
		"codex's provider":   {agentCase: agentCase{command: "codex", files: codex(custom + "env_key = 'GW_KEY'")}, refusal: "keys set GW_KEY"},
		"that, with its key": {agentCase: agentCase{command: "codex", keys: "GW_KEY", files: codex(custom + "env_key = 'GW_KEY'")}, host: "gw.example.com"},
		"that, with the login": {
			agentCase: agentCase{command: "codex", files: codex(custom + "requires_openai_auth = true")}, refusal: "keys set CODEX_API_KEY",
		},
		"codex in a shell": {agentCase: agentCase{command: "sh", files: codex("openai_base_url = 'https://gw.example.com'")}, noLogin: true},
		"a profile": {
			agentCase: agentCase{command: "codex exec -p gw", files: files{"~/.codex/gw.config.toml": "chatgpt_base_url = 'https://gw.example.com'"}}, refusal: "chatgpt_base_url",
		},
		"a login that is a key": {
			agentCase: agentCase{command: "codex -copenai_base_url=https://gw.example.com", files: files{"~/.codex/auth.json": `{"OPENAI_API_KEY":"made-up"}`}},
			host:      "gw.example.com",
		},
	} {
		edit := test.edit
		test.edit = func(s *Inputs, r *Run) {
			if s.Policy.Net = netrule.Allowlist; edit != nil {
				edit(s, r)
			}
		}
		p, err := test.build(t)
		if hinted, _ := errors.AsType[ui.HintedError](err); err != nil || test.refusal != "" {
			if got := fmt.Sprint(err, hinted.Hint); test.refusal == "" || !strings.Contains(got, test.refusal) || strings.Contains(got, "made-up") {
				t.Errorf("%s: the refusal is %q, want %q", name, got, test.refusal)
			}
			continue
		}
		for variable := range strings.FieldsSeq(test.passed) {
			if _, ok := p.Env[variable]; !ok {
				t.Errorf("%s: the box has no %s", name, variable)
			}
		}
		if allowed := fmt.Sprint(p.Net.Allow); !strings.Contains(allowed, test.host) || test.host == "" && strings.Contains(allowed, "example") {
			t.Errorf("%s: it allows %s", name, allowed)
		}
		if got := slices.ContainsFunc(p.Agents, func(a Agent) bool { return a.OwnKey }); got != test.noLogin {
			t.Errorf("%s: withholding the login is %v", name, got)
		}
	}
}

func TestEachAccountHasItsOwnFolder(t *testing.T) {
	for env, want := range map[string]string{
		"":                                    ".claude",
		"CLAUDE_CONFIG_DIR=~/.claude-work/":   ".claude-work",
		"CLAUDE_CONFIG_DIR=../.config/claude": ".config/claude",
		"CLAUDE_CONFIG_DIR=/srv/claude":       ".accounts/",
		"CLAUDE_CONFIG_DIR=~/app/.claude":     ".accounts/",
		"CLAUDE_CONFIG_DIR=~":                 ".accounts/",
		"GEMINI_CLI_HOME=~/work":              "work/.gemini",
	} {
		variable, _, _ := strings.Cut(env, "=")
		p, err := agentCase{command: map[bool]string{true: "gemini", false: "claude"}[variable == "GEMINI_CLI_HOME"], env: env}.build(t)
		if err != nil {
			t.Fatal(err)
		}
		agent := p.Agents[slices.IndexFunc(p.Agents, func(a Agent) bool { return a.Running })]
		if value := p.Env[variable].Value; !strings.HasPrefix(agent.Login.To, want) || env != "" && value != strings.TrimSuffix(home+"/"+agent.Dir, "/.gemini") {
			t.Errorf("%s: the login goes to %s, and the variable is %q", env, agent.Login.To, value)
		}
	}
}
