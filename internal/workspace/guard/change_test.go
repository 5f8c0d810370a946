package guard

import (
	"io/fs"
	"strings"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
)

var (
	dir    = Copy{Mode: fs.ModeDir}
	link   = Copy{Mode: fs.ModeSymlink, Data: []byte("elsewhere")}
	opaque = Copy{Opaque: hostfs.Stamp{Size: 1 << 30}}
)

func file(content string) Copy { return Copy{Mode: 0o644, Data: []byte(content)} }

func TestObjections(t *testing.T) {
	old, edited := file("old"), file("new")
	for name, test := range map[string]struct {
		change

		want string // part of the objection
	}{
		"an unknown class":   {change{was: old, now: edited}, "decides what git runs"},
		"a harmless setting": {change{class: config, was: old, now: edited, parsed: true}, ""},
		"a setting that runs": {
			change{class: config, now: edited, parsed: true, risky: []string{"core.pager"}},
			"changed core.pager",
		},
		"a config that git rejects":  {change{class: config, was: old, now: edited}, "git cannot read it"},
		"a config that is too large": {change{class: config, was: old, now: opaque, parsed: true}, "was replaced"},
		"a config that is a link":    {change{class: config, was: nothing, now: link, parsed: true}, "appeared"},
		"a link that is replaced": {
			change{class: config, was: link, now: edited, parsed: true},
			"the link was replaced",
		},
		"a new pointer": {change{class: pointer, was: nothing, now: edited}, "appeared, and it decides"},
		"hooks that cannot be listed": {
			change{class: hooks, was: nothing, now: Copy{Mode: fs.ModeDir, Opaque: opaque.Opaque}},
			"appeared",
		},
		"hooks as a link":           {change{class: hooks, was: dir, now: link}, "was replaced"},
		"a new repository":          {change{class: folder, was: nothing, now: dir}, ""},
		"a repository as a link":    {change{class: folder, was: dir, now: link}, "was replaced"},
		"a new worktree":            {change{class: commondir, was: nothing, now: edited, leadsToGuarded: true}, ""},
		"one that is being made":    {change{class: commondir, was: nothing, now: file("")}, ""},
		"one of another repository": {change{class: commondir, was: nothing, now: edited}, "appeared"},
		"a file called HEAD":        {change{class: strayHead, was: nothing, now: edited}, ""},
		"a HEAD that git accepts": {
			change{class: strayHead, was: nothing, now: edited, isRepository: true},
			"for a repository",
		},
		"the user's edit of .envrc": {change{class: approved, was: old, now: edited, unmounted: true}, ""},
		"a new .envrc": {
			change{class: approved, was: nothing, now: edited},
			"appeared, and your shell loads it",
		},
		".envrc as a link":            {change{class: approved, was: old, now: link}, "was replaced, and your shell"},
		"the user's edit of a script": {change{class: loaded, was: old, now: edited}, ""},
		"one that may be a box's": {
			change{class: loaded, was: old, now: edited, unmounted: true},
			"was replaced, and your shell",
		},
		"a new script": {change{class: loaded, was: nothing, now: edited}, "appeared, and your shell"},
	} {
		if got := test.objection(); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatRunsAnew(t *testing.T) {
	const hook = `{"hooks":{"Stop":"x"}}`
	for _, test := range []struct {
		path     string
		was, now Copy
		want     bool
	}{
		{".mcp.json", nothing, file(`{"a":1}`), true},
		{".mcp.json", file(`{"a":1}`), nothing, false},
		{".claude/settings.json", nothing, file(`{"permissions":{"allow":["Bash"]}}`), false},
		{".claude/settings.json", nothing, file(hook), true},
		{".claude/settings.json", nothing, file("\uFEFF" + hook), true},
		{".claude/settings.json", file(hook), file(`{"model":"m", "hooks": {"Stop": "x"}}`), false},
		{".claude/settings.json", file(hook), file(`{"hooks":{"Stop":"y"}}`), true},
		{".claude/settings.json", nothing, file("not JSON"), true},
		{".claude/settings.json", nothing, link, true},
		{".claude/settings.json", nothing, opaque, true},
		{".claude/commands/a.md", nothing, file("Review the code."), false},
		{".claude/commands/a.md", nothing, file("!`make`"), true},
		{".vscode/settings.json", nothing, file("// mine\r\n{\"editor.tabSize\": 2,}"), false},
		{".vscode/settings.json", nothing, file(`{"git.path":"./x"}`), true},
		{".vscode/extensions.json", nothing, file(`{"a":1}`), false},
		{"package.json", file(`{}`), file(`{"scripts":{"test":"x"}}`), false},
		{"package.json", file(`{}`), file(`{"lint-staged":{"*":"x"}}`), true},
		{
			".claude/agents/a.md", nothing,
			file("---\ndescription: Fix git hooks & more\n---\nhooks: see below\n"), false,
		},
		{".claude/agents/a.md", nothing, file("---\ndescription: Fix git hooks\n---\nhooks: see below\n"), false},
		{".claude/agents/a.md", nothing, file("About hooks: text\n---\nmcpServers: too\n---\n"), false},
		{".claude/agents/a.md", nothing, file("\uFEFF---\r\nhooks:\r\n  Stop: x\r\n---\r\n"), true},
		{".claude/agents/a.md", nothing, file("---\n---\n'mcpServers' : x\n---\n"), true},
		{".claude/agents/a.md", nothing, file("---\n\"h\\x6foks\": x\n---\n"), true},
		{".claude/agents/a.md", nothing, file("---\n? hooks\n: x\n---\n"), true},
		{".claude/agents/a.md", nothing, file("---\na: &k hooks\n*k : x\n---\n"), true},
		{".claude/agents/a.md", nothing, file("-\x00-\x00-\x00"), true},
		{"mise.toml", nothing, file("# Ours\r\n[tools]\r\nnode = \"22\"\r\n"), false},
		{"mise.toml", nothing, file("[tools]\nnode = \"path:./x\"\n"), true},
		{"mise.toml", nothing, file("[tools]\n[env]\nLD_PRELOAD = \"x.so\"\n"), true},
		{"mise.toml", nothing, file("env_path = \"bin\"\n"), true},
		{"config.toml", nothing, file("[ui]\npager = \"x\"\n"), true},
		{".aider.conf.yml", nothing, file("model: sonnet\r\ndark-mode: true"), false},
		{".aider.conf.yml", nothing, file("model: sonnet\nlint-cmd: x\n"), true},
		{"opencode.json", nothing, file(`{"model":"a/b"}`), false},
		{"opencode.jsonc", nothing, file(`{"mcp":{"a":{"command":["x"]}}}`), true},
		{".gemini/settings.json", nothing, file(`{"ui":{"theme":"Dark"}}`), false},
		{".gemini/settings.json", nothing, file(`{"tools":{"discoveryCommand":"x"}}`), true},
		{".cursor/rules/a.mdc", nothing, file("Use hooks."), false},
		{".cursor/hooks.json", nothing, file(hook), true},
		{".zed/settings.json", nothing, file(`{"languages":{"Go":{"tab_size":4}}}`), false},
		{".zed/tasks.json", nothing, file(`[{"command":"x"}]`), true},
		{".idea/workspace.xml", nothing, file(`<option name="RECENT" value="a&#10;b"/>`), false},
		{".idea/workspace.xml", nothing, file(`<option value="./x" name="PATH_TO_GIT"/>`), true},
		{".idea/workspace.xml", nothing, file(`<option name="PATH_TO_G&#73;T" value="./x"/>`), true},
		{".idea/workspace.xml", file(`<o name="PATH_TO_GIT"/><a/>`), file(`<o name="PATH_TO_GIT"/><b/>`), false},
		{".vscode", nothing, Copy{Mode: fs.ModeDir, Opaque: opaque.Opaque}, true},
		{".husky/pre-commit", file("x"), Copy{Mode: 0o755, Data: []byte("x")}, true},
	} {
		if got := runsAnew((sites.Sites{}).ReadingOf(test.path), test.was, test.now); got != test.want {
			t.Errorf("%s, from %q to %q: got %v", test.path, test.was.Data, test.now.Data, got)
		}
	}
}
