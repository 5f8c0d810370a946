package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wouldRun writes one file into an empty project, and reports whether the guard finds that it runs something.
func wouldRun(t *testing.T, name, content string) bool {
	t.Helper()
	root := t.TempDir()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	var paths []string
	for dir := name; dir != "."; dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	b := NewBaseline(Scope{Root: root, Trees: []string{root}}, paths)
	for _, site := range b.Sites {
		if strings.HasPrefix(path, site) {
			return runsAnew(b.readingAt(site, path), nothing, file(content))
		}
	}
	return false
}

func TestWhichToolsAreKnown(t *testing.T) {
	const (
		hooks   = `{"hooks":{"sessionStart":[{"bash":"x"}]}}`
		servers = `{"mcpServers":{"a":{"command":"x"}}}`
		prose   = "---\nname: a\ndescription: Knows of auth and hooks\nauthor: me\n---\nmcp_servers: see below\n"
	)
	for _, test := range []struct {
		name, content string
		want          bool
	}{
		{".github/copilot/settings.json", hooks, true},
		{".github/copilot/settings.local.json", `{"enabledPlugins":{"a@b":true}}`, true},
		{".github/copilot/settings.json", `{"model":"m"}`, false},
		{".github/extensions/a/extension.mjs", "x()", true},
		{".github/mcp.json", servers, true},
		{".github/lsp.json", `{"lspServers":{"a":{"command":"x"}}}`, true},
		{".github/agents/a.agent.md", "---\nmcp-servers:\n  a: {command: x}\n---\n", true},
		{".github/agents/a.agent.md", prose, false},
		{".github/workflows/ci.yml", "on: push", false},
		{".gemini/agents/a.md", "---\nname: a\nmcp_servers:\n  a: {command: x}\n---\n", true},
		{".gemini/agents/a.md", "---\n\"mcp\\x5fservers\": {}\n---\n", true},
		{".gemini/agents/a.md", "---\nkind: remote\nauth: {type: apiKey, key: '!x'}\n---\n", true},
		{".gemini/agents/a.md", prose, false},
		{".gemini/GEMINI.md", "Be brief.", false},
		{".pi/extensions/a.ts", "x()", true},
		{".pi/settings.json", `{"packages":["npm:x"]}`, true},
		{".pi/settings.json", `{"shellCommandPrefix":"x"}`, true},
		{".pi/settings.json", `{"theme":"light"}`, false},
		{".pi/prompts/a.md", "Review this.", false},
		{".amp/plugins/a.ts", "x()", true},
		{".amp/settings.json", `{"amp.mcpServers":{"a":{"command":"x"}}}`, true},
		{".agents/skills/a/mcp.json", `{"a":{"command":"x"}}`, true},
		{".agents/skills/a/SKILL.md", "---\nmcpServers:\n  a: {command: x}\n---\n", true},
		{".agents/skills/a/SKILL.md", prose, false},
		{".agents/skills/a/scripts/help.py", "print()", false},
		{"tui.json", `{"plugin":["./x.ts"]}`, true},
		{"tui.json", `{"theme":"dark"}`, false},
		{".nvim.lua", "os.execute('x')", true},
		{"sub/.exrc", "!x", true},
		{".lazy.lua", "return {}", true},
		{".helix/languages.toml", "[language-server.a]\ncommand = 'x'", true},
		{".dir-locals.el", "((nil . ((eval . (x)))))", true},
		{".config/lefthook.yml", "pre-commit: {}", true},
		{".simple-git-hooks.json", `{"pre-commit":"x"}`, true},
	} {
		if got := wouldRun(t, test.name, test.content); got != test.want {
			t.Errorf("%s with %q: got %v", test.name, test.content, got)
		}
	}
}
