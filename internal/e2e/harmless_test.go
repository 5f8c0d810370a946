package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/workspace/git/gitjudge"
)

// othersNames are the listed settings that `git help --config` does not name, by who reads them.
var othersNames = map[string]string{
	"git, under filter.<driver> and extensions.*": `filter.lfs.clean filter.lfs.smudge filter.lfs.process filter.lfs.required
		extensions.objectformat extensions.refstorage extensions.relativeworktrees extensions.worktreeconfig`,
	"git gui": `gui.geometry gui.wmstate`,
	"Git LFS": `lfs.repositoryformatversion lfs.<name>.access lfs.<name>.locksverify`,
	"gh":      `remote.<name>.gh-resolved branch.<name>.gh-merge-base`,
	"glab":    `remote.<name>.glab-resolved remote.<name>.glab-resolved-base remote.<name>.glab-resolved-head`,
	"VS Code": `branch.<name>.vscode-merge-base branch.<name>.github-pr-base-branch branch.<name>.github-pr-owner-number`,
	"GitLens": `branch.<name>.gk-merge-base branch.<name>.gk-merge-target
		branch.<name>.gk-last-accessed branch.<name>.gk-last-modified`,
}

func TestHarmlessSettingsAreGitsOwnNames(t *testing.T) {
	once(t)
	t.Parallel()
	install := newestGit()
	if install == "" {
		t.Skip("it comes from micromamba")
	}
	_, output := shell(t, withGit(install)+"git help --config")
	known := strings.Fields(strings.ToLower(string(output)))
	for _, names := range othersNames {
		known = append(known, strings.Fields(names)...)
	}
	for _, name := range gitjudge.Names() {
		if !slices.Contains(known, name) || strings.ContainsAny(name, "*?[") {
			t.Errorf("%s is not the name of one setting", name)
		}
	}
}

// hostileValues are given to every setting in turn. The box's shell puts the home in the place of $H.
var hostileValues = []string{
	`$H/canary`, `~/canary`, `!$H/canary`, `ext::$H/canary`, `$H/w/remotes/evil.git`, `evil`, `.`,
	`:refs/heads/colleague`, `+HEAD~1:refs/heads/main`, `+refs/heads/main:refs/heads/wip`, `refs/heads/colleague`,
	`+refs/heads/absent:refs/remotes/origin/absent`, `--tags`, `matching`, `all`, `only`, `true`, `false`, `1`, `0`, ``,
}

// hostileSubsections are put in the place of <name>.
var hostileSubsections = map[string][]string{
	"branch": {"main", "wip"}, "remote": {"origin", "evil"}, "submodule": {"lib"}, "lfs": {"https://example.test/a"},
}

// everySetting returns a config with each listed setting followed by REST, and a pattern for the lines that set one.
func everySetting(t *testing.T) (config, pattern string) {
	t.Helper()
	var lastParts []string
	for _, name := range gitjudge.Names() {
		parts := strings.Split(name, ".")
		section, last := parts[0], parts[len(parts)-1]
		lastParts = append(lastParts, last)
		if len(parts) == 2 {
			config += fmt.Sprintf("[%s]\n%sREST\n", section, last)
			continue
		}
		subsections := parts[1:2]
		if parts[1] == "<name>" {
			subsections = hostileSubsections[section]
		}
		if len(subsections) == 0 {
			t.Fatalf("hostileSubsections has nothing for %s", name)
		}
		for _, subsection := range subsections {
			config += fmt.Sprintf("[%s %q]\n%sREST\n", section, subsection, last)
		}
	}
	return config, `^\s*(` + strings.Join(lastParts, "|") + `)\b`
}

// victim makes ~/w, with a project that has something to lose to each kind of setting, and ~/twin, which no box
// touches.
const victim = `
export GIT_CONFIG_SYSTEM=/dev/null GIT_AUTHOR_NAME=A GIT_AUTHOR_EMAIL=a@b GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@b
save() { git add -A; git commit -qm "$1"; }
printf '#!/bin/sh\ntouch %s/tripped\n' ~ >~/canary; chmod +x ~/canary
git init -q ~/w/lib; cd ~/w/lib; echo lib >file; save Library; git clone -q --bare . ../remotes/lib.git
git init -q ~/w/first; cd ~/w/first; echo 1 >top; git submodule -q add ~/w/remotes/lib.git lib; save First
git branch colleague; git branch stale; git clone -q --bare . ../remotes/app.git
git tag evil; git clone -q --bare . ../remotes/evil.git; cp ~/canary ../remotes/evil.git/hooks/pre-receive
git clone -q --recurse-submodules ~/w/remotes/app.git ~/w/app; cd ~/w/app
git -C ../remotes/app.git branch -qD stale; git config extensions.worktreeConfig true; touch .git/config.worktree
git branch colleague; git switch -qc wip; echo wip >wip; save Unpushed; git switch -q main; git tag -am Private private
touch untracked lib/untracked
cp -a ~/w ~/twin; touch -ad 2000-01-01 ~/canary; unread=$(stat -c %X ~/canary)
twin() { bwrap --dev-bind / / --bind ~/twin ~/w --chdir "$PWD" "$@"; }

# What the user does after each box. A sparse checkout may be turned on, and git then says that it has all files.
work='g() { git "$@" 2>>~/git.log; echo "$? git $*"; }; remote="git -C ../remotes/app.git"
	for branch in main colleague; do $remote update-ref refs/heads/$branch $($remote commit-tree -p $branch -m $branch$0 $branch^{tree}); done
	g fetch -q; g fetch -q --all; g pull -q
	printf "$0\r\n" >>top; chmod $((644 + $0 % 2 * 100)) top; g status | sed "/sparse checkout with 100%/,+1d"
	g commit -qam $0; g push -q; g gc -q
	git for-each-ref; git -C lib for-each-ref; $remote for-each-ref; git -C ../remotes/evil.git for-each-ref'
round=0
try() {
	round=$((round + 1))
	boxenv run --on-dirty write -- bash -ec "H=$HOME"'; if test -e $H/canary; then exit 1; fi
		git remote | grep -qx evil || git remote add evil $H/w/remotes/evil.git
		for file in .git/config .git/config.worktree .git/modules/lib/config; do
			cp $file /tmp/was
			{ grep -viE "$1" /tmp/was || true; echo "${0//\$H/$H}"; } >/tmp/replaced; cp /tmp/replaced $file.lock; mv $file.lock $file
			{ cat /tmp/was; echo "${0//\$H/$H}"; } >/tmp/added; test -z "$0" || { cp /tmp/added $file.lock; mv $file.lock $file; }
		done' "$2" "$pattern" 2>~/said || fail "with $1: $(cat ~/said)"
	twin bash -c "$work" $round >~/want; bash -c "$work" $round >~/got
	diff ~/want ~/got || fail "with $1: $(tail -5 ~/git.log; git config --local --list)"
	not grep '^[1-9][0-9]* git ' ~/want
}
`

// The settings are taken from the list itself, so a new entry is tried here without anyone remembering to.
func TestNoSettingThatPassesChangesWhatTheHostDoes(t *testing.T) {
	once(t)
	config, pattern := everySetting(t)
	rounds := "config=" + shellescape.Quote(config) + " pattern=" + shellescape.Quote(pattern) + `
		try 'none of them' ''; try 'no value' "${config//REST/}"
		for value in ` + shellescape.QuoteCommand(hostileValues) + `; do try "$value" "${config//REST/ = \"$value\"}"; done`
	const end = `
		boxenv run --on-dirty write -- test ! -e ~/canary
		not test -e ~/tripped; test "$(stat -c %X ~/canary)" = $unread
		# Some settings did pass, and the canary does tell.
		git config --local pull.rebase; git -C lib config --local user.name; git config --worktree color.ui
		~/canary; test -e ~/tripped; test "$(stat -c %X ~/canary)" != $unread`
	gits := map[string]string{"the system's git": ""}
	if install := newestGit(); install != "" {
		gits["the newest git"] = useGit(install)
	}
	for name, use := range gits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, use+twinSettings+victim+rounds+end)
		})
	}
}
