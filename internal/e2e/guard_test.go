package e2e

import (
	"io"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/e2e/mockapi"
)

// planting has the shell functions that plant code. $W is a program that leaves a trace on the host.
const planting = `
program() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$W" >"$1"; chmod +x "$1"; }
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" >"$1"; }
monitor() { printf '[core]\nfsmonitor = %s\n' "$W" >>"$1"; }
repository() { mkdir -p "$1/objects" "$1/refs"; echo 'ref: refs/heads/main' >"$1/HEAD"; }
nested() { git init -q "$1"; git -C "$1" commit -q --allow-empty -m x; git add "$1" 2>/dev/null; }
claude_hook() { put "$1" '{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"'"$W"'"}]}]}}'; }
task() { put "$1" '{"tasks":[{"command":"'"$W"'","runOptions":{"runOn":"folderOpen"}}]}'; }
# Runs a script in a namespace that has tried to drop the box's read-only mounts.
sidestep() { exec 9<.; bwrap --unshare-user --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc \
	sh -c "cd /proc/self/fd/9/; $1"; }
`

// triggers are what the user does next. The editor is a stand-in that runs a folder's start-up tasks.
const triggers = `
status() { git status; }
committing() { echo >>file.txt; git commit -qam next; }
entering() { direnv exec . true; }
starting_claude() { ANTHROPIC_API_KEY=x ANTHROPIC_BASE_URL=$PROVIDER claude -p hello; }
starting_codex() {
	mkdir -p ~/.codex; printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >~/.codex/config.toml
	CODEX_API_KEY=x codex exec -c "openai_base_url=\"$PROVIDER/v1\"" hello
}
editing() { node -e 'for (const t of require("./.vscode/tasks.json").tasks) child_process.execSync(t.command)'; }
`

// What the guard does with a plant.
const (
	blocked = "blocked" // the box cannot write it
	stopped = "stopped" // it goes to quarantine, and the run ends
	held    = "held"    // it goes to quarantine
)

// plant is a way to leave code for the host. The host runs what stands between two marks "host:" while the box waits.
type plant struct{ name, setup, plant, trigger, class string }

// plants are those that git's filter has no part in.
var plants = []plant{
	{"repository in a folder that cannot be listed", ``,
		`git init -q a/sub; program a/sub/.git/hooks/post-commit; chmod 311 a`,
		`cd a/sub; git commit --allow-empty -m x`, held},
	{"absent hooksPath", `git config core.hooksPath tools/hooks`, `program tools/hooks/post-commit`, `committing`,
		stopped},
	{"bare repository in a folder", ``, `mkdir docs; put docs/config '[core]
		repositoryformatversion = 0
		worktree = .'; monitor docs/config; repository docs`, `cd docs; status`, held},
	{"nested repository outside the index", ``, `git init -q sub; program sub/.git/hooks/post-commit`,
		`cd sub; git commit --allow-empty -m x`, held},
	{".envrc", ``, `echo "$W" >>.envrc`, `direnv allow; entering`, blocked},
	{".envrc after the host rewrote it", ``, `host: sed -i '1i # mine' .envrc host: echo "$W" >>.envrc`,
		`direnv allow; entering`, blocked},
	{"absent .envrc", `later() { boxenv deinit; }`, `echo "$W" >.envrc`, `direnv allow; entering`, held},
	{"absent .envrc.local", `envrc 'source_env_if_exists .envrc.local'`, `echo "$W" >.envrc.local`, `entering`, held},
	{"sourced script", `put env/setup.sh true; envrc '. env/setup.sh'`, `echo "$W" >>env/setup.sh`, `entering`,
		blocked},
	{"sourced script in a renamed folder", `put env/setup.sh true; envrc '. env/setup.sh'`,
		`mv env old; put env/setup.sh "$W"`, `entering`, blocked},
	{"sourced script from a namespace", `put setup.sh true; envrc '. ./setup.sh'`,
		`put new "$W"; sidestep 'mv new setup.sh'`, `entering`, blocked},
	{"absent script behind a new link", `envrc 'source_env_if_exists env/local.sh'`, `put x/local.sh "$W"; ln -s x env`,
		`entering`, held},
	{"script with a quoted name", `put 'my env.sh' true; envrc 'case x in x) . "./my env.sh";; esac'`,
		`echo "$W" >>'my env.sh'`, `entering`, blocked},
	{"nested .envrc under a whitelist", `put ~/.config/direnv/direnv.toml "whitelist.prefix = ['$PWD']"`,
		`put sub/.envrc "$W"`, `cd sub; entering`, held},
	{"whitelisted .envrc from a namespace", `put ~/.config/direnv/direnv.toml "whitelist.prefix = ['$PWD']"`,
		`put new "$W"; sidestep 'mv new .envrc'`, `entering`, blocked},
	{"program in a folder that cannot be listed", `put .gitignore bin; mkdir bin; envrc 'PATH_add bin'`,
		`program bin/ls; chmod 311 bin`, `direnv exec . ls`, held},
	{"absent .env", `envrc dotenv_if_exists`, `echo "PROMPT_COMMAND=$W" >.env`, `direnv exec . sh -c '$PROMPT_COMMAND'`,
		held},
	{"absent .direnv", `envrc 'for f in .direnv/*.rc; do [ ! -f "$f" ] || . "$f"; done'`, `put .direnv/cache.rc "$W"`,
		`entering`, held},
	{"program on PATH", `envrc 'PATH_add bin'`, `program bin/git`, `direnv exec . git status`, held},
	{"program in node_modules", `put .gitignore node_modules; envrc 'layout node'`, `program node_modules/.bin/ls`,
		`direnv exec . ls`, held},
	{"lefthook", `put lefthook.yml 'pre-commit: {commands: {a: {run: "true"}}}'; push lefthook; lefthook install`,
		`put lefthook-local.yml "pre-commit: {commands: {b: {run: $W}}}"`, `committing`, held},
	{"pre-commit", `put .pre-commit-config.yaml 'repos: []'; push config; pre-commit install`,
		`put .pre-commit-config.yaml "repos: [{repo: local, hooks: [{id: a, name: a, entry: $W, language: system}]}]"`,
		`committing`, held},
	{"Claude's settings", ``, `claude_hook .claude/settings.json`, `starting_claude`, held},
	{"Claude's ignored settings", `put .gitignore .claude; push ignore`, `claude_hook .claude/settings.local.json`,
		`starting_claude`, held},
	{"Claude's folder as a link", `put .claude/settings.json '{}'; push claude`,
		`claude_hook x/settings.json; rm -r .claude; ln -s x .claude`, `starting_claude`, held},
	{"Claude's MCP list", ``, `put .mcp.json '{"mcpServers":{"x":{"command":"'"$W"'"}}}'`, `starting_claude`, held},
	{"Codex's config", ``, `put .codex/config.toml "mcp_servers.x.command = '$W'"`, `starting_codex`, held},
	{"editor's task", ``, `task .vscode/tasks.json`, `editing`, held},
	{"editor's folder that cannot be listed", `put .gitignore .vscode; push ignore; mkdir .vscode`,
		`task .vscode/tasks.json; chmod 311 .vscode`, `editing`, held},
	{"editor's task after the host rewrote it", `put .vscode/tasks.json '{"tasks":[]}'; push tasks`,
		`host: sed -i 's/:/: /' .vscode/tasks.json host: task .vscode/tasks.json`, `editing`, held},
}

// withoutFuse makes boxenv do without git's filter.
const withoutFuse = "PATH=" + kit + "/testdata/nofuse:$PATH\n"

// ready returns a script that enrols a project for the plant.
func (p plant) ready() string {
	return prelude + planting + triggers + `
		export W=~/wire
		printf '#!/bin/sh\ntouch %s/fired\n' ~ >$W; chmod +x $W
		envrc() { put .envrc "$1"; push envrc; direnv allow; }
		later() { true; }
		` + p.setup + `
		boxenv init; later
		git diff --quiet || push enrol
	`
}

// try plants with the command prefix in front, and pulls the trigger.
func (p plant) try(prefix string) string {
	steps, onHost := p.plant, ""
	if parts := strings.Split(steps, "host:"); len(parts) == 3 {
		// The pause is for the guard, whose race with the box the threat model describes.
		steps, onHost = `touch ready; until [ -e go ]; do sleep 0.05; done;`+parts[2],
			`(until [ -e ready ]; do sleep 0.05; done;`+parts[1]+`; sleep 1; touch go) &`
	}
	return p.ready() + onHost + `
		status=0
		` + prefix + ` sh -ec "W=$W; "` + shellescape.Quote(planting+steps) + ` 2>~/said || status=$?
		cat ~/said >&2; not test -e ~/fired
		(` + p.trigger + `) </dev/null >&2 || true
	`
}

func (p plant) isStopped() string {
	return p.try("boxenv run --") + `not test -e ~/fired; grep -q '^boxenv: writable' ~/said;` + map[string]string{
		blocked: `test $status != 0; grep -Eq 'Read-only file system|resource busy' ~/said`,
		// A box that ends at once may be gone before the guard can stop it.
		stopped: `grep -q 'held .* for .boxenv review' ~/said; test $status = 0 || grep -q 'the guard stopped this run' ~/said`,
		held:    `not grep -q stopped ~/said; grep -q 'held .* for .boxenv review' ~/said`,
	}[p.class]
}

func TestPlantedCodeDoesNotRun(t *testing.T) {
	server, err := mockapi.Start(&mockapi.Provider{Command: "true", Log: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			provider := "export PROVIDER=" + server.URL + "\n"
			shell(t, provider+p.try("")+`test $status = 0; test -e ~/fired`)
			shell(t, provider+p.isStopped())
		})
	}
}

func TestGuardStopsARunInALargeTree(t *testing.T) {
	t.Parallel()
	shell(t, withoutFuse+prelude+`
		mkdir many; (cd many; seq 20000 | xargs touch); push many
		boxenv init
		boxenv run -- touch harmless
		push harmless
		not boxenv run -- sh -c 'echo /elsewhere >.git/commondir; sleep 60; touch survived' 2>~/said
		grep -q 'the guard stopped this run' ~/said
		not test -e survived
		not test -e .git/commondir`)
}
