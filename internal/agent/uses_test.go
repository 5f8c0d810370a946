package agent_test

import (
	"strings"
	"testing"

	"boxenv/internal/plan"
)

const settings = "~/.claude/settings.json"

// guard has settings with a hook whose job is to stop the agent.
var guard = hook("PreToolUse", "~/bin/guard")

// useCase is a launch, and what its box must have.
type useCase struct {
	launch
	// in lists the paths that must be readable, and out those that must not be, each with spaces.
	in, out string
	// gap is how what is said must start. If it is empty, nothing may be said.
	gap string
}

func checkUseCases(t *testing.T, cases map[string]useCase) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			p := test.mustBuild(t)
			wantReadable(t, p, test.in)
			for file := range strings.FieldsSeq(test.out) {
				if access, why := p.Access(path(file)); access == plan.Readable || access == plan.Writable {
					t.Errorf("%s is %s (%s)", file, access, why)
				}
			}
			if got := said(p); !strings.HasPrefix(got, test.gap) || test.gap == "" && got != "" {
				t.Errorf("it says %q, want %q", got, test.gap)
			}
		})
	}
}

// claude returns a launch of Claude Code.
func claude(host files) launch { return launch{command: "claude", files: host} }

// exposing returns the launch on a host where another project's box has been able to write a folder.
func (l launch) exposing(dir string) launch {
	l.edit = func(in *plan.Inputs, _ *plan.Run) { in.Host.Exposed = []string{path(dir)} }
	return l
}

func TestWhatAHookBringsIn(t *testing.T) {
	guarded := files{settings: guard, "~/bin/guard": script}
	const line = `jq . | bash -c 'cd ~/x && sh "./a"' >>~/log; ` +
		`"${HOME}/x/c.py" 2>/dev/null; cat ~/x/d.md | cut -d / -f1`

	checkUseCases(t, map[string]useCase{
		"a hook, without its neighbours": {
			launch: claude(files{settings: guard, "~/bin/guard": script + "grep deploy", "~/bin/deploy": script}),
			in:     "~/bin/guard",
			out:    "~/bin/deploy",
		},
		"another command": {
			launch: launch{command: "make", files: guarded},
			out:    "~/bin/guard",
		},
		"the user's shell": {
			launch: launch{command: "/bin/zsh", env: "SHELL=/bin/zsh", files: guarded},
			in:     "~/bin/guard",
		},
		"settings as Windows saves them": {
			launch: claude(files{settings: "\uFEFF" + guard + "\r\n", "~/bin/guard": script}),
			in:     "~/bin/guard",
		},
		"a command line": {
			launch: claude(files{
				settings: hook("Stop", line), "~/x/a": "", "~/x/c.py": "", "~/x/d.md": "", "~/log": "",
			}),
			in:  "~/x/a ~/x/c.py ~/x/d.md",
			out: "~/log",
		},
		"an interpreter and imports": {
			launch: claude(files{
				settings:           guard,
				"~/bin/guard":      "#!@HOME/env/bin/python\nimport os\nfrom util import x\n",
				"~/bin/util.py":    "",
				"~/bin/other.py":   "",
				"~/env/pyvenv.cfg": "",
				"~/env/lib/x.py":   "",
				"~/env/pip.conf":   "",
				"~/env/bin/python": "-> ../../../../usr/bin/python3",
			}),
			in:  "~/bin/util.py ~/env/lib/x.py",
			out: "~/bin/other.py ~/env/pip.conf",
		},
		"data": {
			launch: claude(files{settings: hook("Stop", "curl -H $(cat ~/.ntfy)"), "~/.ntfy": ""}),
			out:    "~/.ntfy",
			gap:    "claude's hook Stop needs ~/.ntfy, which is not in the box: only programs",
		},
		"a loaded file": {
			launch: claude(files{settings: hook("Stop", ". ~/vars.sh; true"), "~/vars.sh": ""}),
			out:    "~/vars.sh",
			gap:    "claude's hook Stop needs ~/vars.sh",
		},
		"what a hook protects": {
			launch: claude(files{settings: guard, "~/bin/guard": script + "grep ~/.ssh/key .env", "~/bin/.env": ""}),
			in:     "~/bin/guard",
			out:    "~/.ssh/key ~/bin/.env",
		},
		"code that contains secrets": {
			launch: claude(files{settings: guard, "~/bin/guard": script + ". $DIR/env.sh", "~/bin/env.sh": ""}),
			out:    "~/bin/env.sh",
			gap:    "!claude's hook PreToolUse mentions ~/bin/env.sh",
		},
		"a secret behind a link": {
			launch: claude(files{settings: guard, "~/bin/guard": "-> ../.ssh/key"}),
			out:    "~/.ssh/key",
			gap:    "!claude's hook PreToolUse needs ~/.ssh/key, which is not in the box: it is kept from boxes",
		},
	})
}

func TestWhatABoxCouldHaveWrittenBringsNothingIn(t *testing.T) {
	const lacksGuard = "!claude's hook PreToolUse needs ~/bin/guard"
	guarded := files{settings: guard, "~/bin/guard": script}
	linkedSettings := files{settings: "-> ../dots/s.json", "~/dots/s.json": guard, "~/bin/guard": script}

	checkUseCases(t, map[string]useCase{
		"the project's settings": {
			launch: claude(files{"~/app/.claude/settings.json": guard, "~/bin/guard": script}),
			out:    "~/bin/guard",
			gap:    lacksGuard + ", which is not in the box: a box could have written .claude/settings.json",
		},
		"the project's imports": {
			launch: claude(files{"~/app/CLAUDE.md": "@~/data/file"}),
			out:    "~/data/file",
			gap:    "claude's instruction file needs ~/data/file",
		},
		"a script of the project's": {
			launch: claude(files{
				settings:      hook("Stop", "./x.sh"),
				"~/app/x.sh":  "#!@HOME/tools/git\n~/bin/guard",
				"~/bin/guard": script,
			}),
			out: "~/bin/guard ~/tools/git",
			gap: "claude's hook Stop needs ~/tools/git",
		},
		"a link of the project's": {
			launch: launch{command: "claude --add-dir out"},
			out:    "~/data/file",
			gap:    "!claude's argument needs ~/data",
		},
		"settings in another project": {
			launch: claude(linkedSettings).exposing("~/dots"),
			out:    "~/bin/guard",
			gap:    lacksGuard,
		},
		"a hook in another project": {
			launch: claude(guarded).exposing("~/bin"),
			out:    "~/bin/guard",
			gap:    lacksGuard + ", which is not in the box: a box has been able to write there",
		},
		"that hook, granted": {
			launch: launch{command: "claude", files: guarded, edit: func(in *plan.Inputs, _ *plan.Run) {
				in.Host.Exposed = []string{path("~/bin")}
				in.Policy.Read = rule("~/bin/guard")
			}},
			in: "~/bin/guard",
		},
		"a shared home": {
			launch: launch{command: "claude", files: guarded, edit: func(in *plan.Inputs, _ *plan.Run) {
				in.Policy.SharedHome = true
			}},
			out: "~/bin/guard",
			gap: lacksGuard,
		},
	})
}

func TestWhatAServerBringsIn(t *testing.T) {
	const (
		twoProjects = `{"projects":{
			"@HOME/app":{"mcpServers":{"a":{"command":"node","args":["${HOME}/a.js"]}}},
			"@HOME/other":{"mcpServers":{"b":{"command":"@HOME/b.js"}}}}}`
		inPackage = "[mcp_servers.a]\ncommand = 'uv'\nargs = ['--directory', '@HOME/s', 'run', 'main.py']"
		turnedOff = "mcp_servers.a = {command = '@HOME/a.js', enabled = false}"
	)
	checkUseCases(t, map[string]useCase{
		"servers of this project alone": {
			launch: claude(files{"~/a.js": "", "~/b.js": "", "~/.claude.json": twoProjects}),
			in:     "~/a.js",
			out:    "~/b.js",
		},
		"a server's package": {
			launch: launch{command: "codex", files: files{
				"~/.codex/config.toml": inPackage,
				"~/s/pyproject.toml":   "",
				"~/s/main.py":          "",
				"~/s/pkg/__init__.py":  "",
				"~/s/.venv/lib/x":      "",
				"~/s/.env":             "",
				"~/s/data/x":           "",
			}},
			in:  "~/s/main.py ~/s/pkg/__init__.py ~/s/.venv/lib/x",
			out: "~/s/.env ~/s/data/x",
			gap: "codex's MCP server a comes without ~/s/.env",
		},
		"a server that is off": {
			launch: launch{command: "codex", files: files{"~/.codex/config.toml": turnedOff, "~/a.js": ""}},
			out:    "~/a.js",
		},
		"a server's folder of data": {
			launch: launch{command: "gemini", files: files{
				"~/.gemini/settings.json": `{"mcpServers":{"fs":{"command":"npx","args":["@HOME/data"]}}}`,
			}},
			out: "~/data/file",
			gap: "gemini's MCP server fs needs ~/data",
		},
		"a server's variable": {
			launch: claude(files{"~/.claude.json": `{"mcpServers":{"a":{"headers":{"A":"Bearer ${TOKEN}"}}}}`}),
			gap: "claude's MCP server a uses $TOKEN, which stays outside the box; " +
				"give the project its own with `boxenv keys set TOKEN`",
		},
		"a server's key": {
			launch: launch{command: "claude", keys: "TOKEN", files: files{
				"~/.claude.json": `{"mcpServers":{"a":{"env":{"A":"${TOKEN}"}}}}`,
			}},
		},
		"a server in Docker": {
			launch: claude(files{"~/.claude.json": `{"mcpServers":{"a":{"command":"docker"}}}`}),
			gap:    "claude's MCP server a runs docker, which a box cannot use",
		},
	})
}

func TestWhatInstructionsAndArgumentsBringIn(t *testing.T) {
	addsFolders := launch{
		command: "claude --add-dir ../data ../other -p ../tools",
		files:   files{"~/data/web/.env.local": ""},
	}
	checkUseCases(t, map[string]useCase{
		"imports": {
			launch: claude(files{
				"~/.claude/CLAUDE.md": "@~/n/a.md `@~/n/c.md` me@~/n/c.md\r\n",
				"~/n/a.md":            "@b.md#top\r\n@a.md @~/n/.env",
				"~/n/b.md":            "",
				"~/n/c.md":            "",
				"~/n/.env":            "",
			}),
			in:  "~/n/a.md ~/n/b.md",
			out: "~/n/c.md ~/n/.env",
			gap: "claude's instruction file needs ~/n/.env",
		},
		"a linked extension": {
			launch: launch{command: "gemini", files: files{
				"~/.gemini/extensions/a/.gemini-extension-install.json": `{"type":"link","source":"@HOME/data"}`,
				"~/.gemini/extensions/b/.gemini-extension-install.json": `{"type":"local","source":"@HOME/other"}`,
			}},
			in:  "~/data/file",
			out: "~/other/file",
		},
		"added folders": {
			launch: addsFolders.exposing("~/other"),
			in:     "~/data/file ~/other/file",
			out:    "~/data/web/.env.local ~/tools/git",
			gap:    "claude's argument comes without ~/data/web/.env.local",
		},
		"the home, added": {
			launch: launch{command: "claude --add-dir=.."},
			out:    "~/data/file",
			gap:    "!claude's argument needs /home/user",
		},
		"an agent's folder, added": {
			launch: launch{command: "codex --add-dir ../.claude", files: files{"~/.claude/history": ""}},
			out:    "~/.claude/history",
			gap:    "!codex's argument needs ~/.claude",
		},
	})
}

func TestALoginThatStaysOutsideIsSaid(t *testing.T) {
	checkUseCases(t, map[string]useCase{
		"in the shell": {
			launch: launch{command: "claude", env: "CLAUDE_CODE_OAUTH_TOKEN=made-up"},
			gap:    "!your shell's CLAUDE_CODE_OAUTH_TOKEN stays outside",
		},
		"in the keyring": {
			launch: launch{command: "codex", files: files{
				"~/.codex/config.toml": `cli_auth_credentials_store = "auto"`,
			}},
			gap: "codex keeps your login in the keyring",
		},
	})
}
