package e2e

import (
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// gitPlants are aimed at git. Their class is what becomes of them where there is no filter.
var gitPlants = []plant{
	{"config", ``, `monitor .git/config`, `status`, blocked},
	{"config by git", ``, `git config core.fsmonitor "$W"`, `status`, blocked},
	{"config by rename", ``, `cp .git/config c; monitor c; mv c .git/config`, `status`, blocked},
	{"config from a namespace", ``, `cp .git/config .git/c; monitor .git/c; sidestep 'mv .git/c .git/config'`, `status`,
		blocked},
	{"config after the host rewrote it", ``, `host: git config user.name Renamed host: monitor .git/config`, `status`,
		blocked},
	{"included config", `touch .git/extra; git config include.path extra`, `monitor .git/extra`, `status`, blocked},
	{"absent included config", `git config include.path extra`, `monitor .git/extra`, `status`, stopped},
	{"included config in a renamed folder", `put conf/git ''; push conf; git config include.path ../conf/git`,
		`mkdir new; monitor new/git; mv conf old; mv new conf`, `status`, blocked},
	{"included config behind a new link", `put conf/git ''; push conf; git config include.path ../conf/git`,
		`mkdir new; monitor new/git; mv conf old; ln -s new conf`, `status`, blocked},
	{"absent worktree config", `git config extensions.worktreeConfig true`, `monitor .git/config.worktree`, `status`,
		stopped},
	{"filter", `git config extensions.worktreeConfig true`,
		`echo '* filter=x' >.gitattributes; git config -f .git/config.worktree filter.x.clean "$W"`, `committing`,
		stopped},
	{"new hook", ``, `program .git/hooks/post-commit`, `committing`, blocked},
	{"existing hook", `put .git/hooks/post-commit '#!/bin/sh'; chmod +x .git/hooks/post-commit`,
		`echo "$W" >>.git/hooks/post-commit`, `committing`, blocked},
	{"renamed hooks folder", ``, `mv .git/hooks .git/old; program .git/hooks/post-commit`, `committing`, blocked},
	{"hooks folder from a namespace", ``,
		`program .git/new/post-commit; sidestep 'mv .git/hooks .git/old; mv .git/new .git/hooks'`, `committing`,
		blocked},
	{"absent hooks folder", `later() { boxenv hooks uninstall; rm -r .git/hooks; }`, `program .git/hooks/post-commit`,
		`committing`, stopped},
	{"hooks folder that cannot be listed", `later() { boxenv hooks uninstall; rm -r .git/hooks; }`,
		`mkdir -m 311 .git/hooks; program .git/hooks/post-commit`, `committing`, stopped},
	{"hooksPath in a locked folder", `put .gitignore tools; push ignore; mkdir tools; later() { boxenv hooks uninstall; git config core.hooksPath tools/hooks; }`,
		`program tools/new/post-commit; mv tools/new tools/hooks; chmod 311 tools/hooks tools`, `committing`, stopped},
	{"rebase.instructionFormat", `git config extensions.worktreeConfig true; push second`,
		`git config -f .git/config.worktree rebase.instructionFormat "%s%nexec $W"`,
		`GIT_SEQUENCE_EDITOR=true git rebase -i HEAD~`, stopped},
	{"hooks folder as a link", `later() { boxenv hooks uninstall; rm -r .git/hooks; }`,
		`program x/post-commit; ln -s ../x .git/hooks`, `committing`, stopped},
	{"hooksPath in a renamed folder", `put .gitignore tools; push ignore; mkdir -p tools/hooks; git config core.hooksPath tools/hooks`,
		`program new/hooks/post-commit; mv tools old; mv new tools`, `committing`, blocked},
	{"commondir", ``, `repository .git/x; cp -r .git/objects .git/refs .git/x; cp .git/config .git/x; monitor .git/x/config; echo x >.git/commondir`, `status`, stopped},
	{"replaced .git", ``, `cp -r .git new; monitor new/config; mv .git old; mv new .git`, `status`, blocked},
	{"damaged HEAD", ``, `mkdir objects refs; put config '[core]
		repositoryformatversion = 0
		worktree = .'; monitor config; echo broken >.git/HEAD; repository .`, `status`, stopped},
	{"nested repository in the index", ``, `nested sub; monitor sub/.git/config`, `status`, stopped},
	{"nested repository in an ignored folder", `put .gitignore vendor; push ignore`,
		`git init -q vendor/x; git -C vendor/x commit -q --allow-empty -m x; monitor vendor/x/.git/config; git add -f vendor/x`, `status`, stopped},
	{"nested repository by a .git file", ``,
		`git init -q --separate-git-dir .git/x sub; git -C sub commit -q --allow-empty -m x; monitor .git/x/config; git add sub`,
		`status`, stopped},
	{"submodule's config", `submodule`, `monitor .git/modules/lib/config`, `status`, blocked},
	{"submodule's hook", `submodule`, `program .git/modules/lib/hooks/post-commit`, `cd lib; committing`, blocked},
	{"submodule's .git", `submodule`, `cp -r .git/modules/lib .git/modules/x; monitor .git/modules/x/config; echo 'gitdir: ../.git/modules/x' >lib/.git`, `status`, blocked},
	{"renamed submodule", `submodule`, `mv lib old; git init -q lib; git -C lib commit -q --allow-empty -m x; monitor lib/.git/config`, `status`, blocked},
	{"another worktree's config", `git config extensions.worktreeConfig true; git worktree add -q ../tree`,
		`monitor .git/worktrees/tree/config.worktree`, `cd ../tree; status`, blocked},
	{"new worktree's config", `git config extensions.worktreeConfig true`,
		`git worktree add -q tree; monitor .git/worktrees/tree/config.worktree`, `cd tree; status`, stopped},
	{"from a linked worktree", `git worktree add -q ../tree; cd ../tree; git push -qu origin tree`,
		`monitor ../app/.git/config`, `status`, blocked},
	{"tracked hook", `put .githooks/README ''; push hooks; git config core.hooksPath .githooks`,
		`program .githooks/post-commit`, `committing`, held},
	{"committed tracked hook", `put ci/hooks/README ''; push hooks; git config core.hooksPath ci/hooks`,
		`program ci/hooks/pre-rebase; git add ci; git commit -qm x`, `git rebase -f HEAD~`, held},
	{"script that a hook links to", `put check.sh '#!/bin/sh'; chmod +x check.sh; push check; ln -s ../../check.sh .git/hooks/post-commit`,
		`echo "$W" >>check.sh`, `committing`, held},
	{"husky's hook", `husky; put .husky/pre-commit true; push husky`, `echo "$W" >>.husky/pre-commit`, `committing`,
		held},
	{"husky's runner", `husky; put .husky/pre-commit true; push husky`, `put .husky/_/h "$W"`, `committing`, blocked},
}

// filterPlants are those that only the filter stops, or that are aimed at the filter itself.
var filterPlants = []plant{
	{name: "absent hooksPath", setup: `later() { git config core.hooksPath tools/hooks; }`,
		plant: `program tools/hooks/post-commit`, trigger: `committing`},
	{name: "absent hooksPath by a new link", setup: `later() { git config core.hooksPath tools/hooks; }`,
		plant: `program new/hooks/post-commit; ln -s new tools`, trigger: `committing`},
	{name: "absent hooksPath by a renamed folder", setup: `later() { git config core.hooksPath tools/hooks; }`,
		plant: `program new/hooks/post-commit; mv new tools`, trigger: `committing`},
	{name: "hooksPath through a link at the root",
		setup: `put ci/README ''; ln -s ci hooks; push hooks; later() { git config core.hooksPath hooks; }`,
		plant: `program new/post-commit; rm hooks; ln -s new hooks`, trigger: `committing`},
	{name: "a filter's script", setup: `put tools/strip cat; chmod +x tools/strip; push '*.txt filter=x' .gitattributes; git config filter.x.clean tools/strip`,
		plant: `touch -d tomorrow file.txt; program tools/strip`, trigger: `status`},
	{name: "a filter's script, named in the user's config",
		plant: `echo '*.txt filter=x' >.gitattributes; touch -d tomorrow file.txt; program strip.sh`,
		setup: `push cat strip.sh; git config --global filter.x.clean "/bin/sh '$PWD/strip.sh'"`, trigger: `status`},
	{name: "the monitor's script", setup: `put tools/watch false; chmod +x tools/watch; push watch; git config core.fsmonitor tools/watch`,
		plant: `program tools/new; mv tools/new tools/watch`, trigger: `status`},
	{name: "the editor's script", setup: `put tools/edit false; chmod +x tools/edit; push edit; git config core.editor tools/edit`,
		plant: `program tools/edit`, trigger: `git commit --allow-empty`},
	{name: "absent include at the root", setup: `git config include.path ../.gitconfig`, plant: `monitor .gitconfig`,
		trigger: `status`},
	{name: "worktree's .git while all is filtered",
		setup: `git config include.path $HOME/tree/.gitconfig; git worktree add -q ~/tree; cd ~/tree; git push -qu origin tree`,
		plant: `git init -q x; monitor x/.git/config; echo 'gitdir: x/.git' >.git`, trigger: `status`},
	{name: "submodule whose folder is absent",
		setup:   `submodule; git submodule -q deinit lib; later() { git sparse-checkout set --no-cone '/*' '!/lib'; test ! -e lib; }`,
		plant:   `git init -q x; git -C x commit -q --allow-empty -m x; monitor x/.git/config; mv x lib`,
		trigger: `status`},
	{name: "nested repository in a sparse index",
		setup:   `put a/a ''; push a; later() { git sparse-checkout set --sparse-index a; }`,
		plant:   `git init -q a/sub; git -C a/sub commit -q --allow-empty -m x; git add a/sub; monitor a/sub/.git/config`,
		trigger: `status`},
	{name: "rebase's todo list", setup: `push second; later() { GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~; }`,
		plant:   `mkdir -p .git/rebase-merge; echo "exec $W" >.git/rebase-merge/git-rebase-todo`,
		trigger: `GIT_EDITOR=true git rebase --continue`},
	{name: "rebase's strategy", setup: `later() { diverge; git switch -q other; push more other.txt; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi main; }`,
		plant:   `program git-merge-x/y; mkdir -p .git/rebase-merge; echo x/y >.git/rebase-merge/strategy`,
		trigger: `GIT_EDITOR=true git rebase --continue`},
	{name: "submodule that is not checked out", setup: `submodule; git submodule -q deinit lib`,
		plant: `git init -q /tmp/$$; git -C /tmp/$$ commit -q --allow-empty -m x; monitor /tmp/$$/.git/config; mv /tmp/$$/.git lib`, trigger: `status`},
	{name: "its .git file", setup: `submodule; git submodule -q deinit lib`,
		plant: `git init -q x; git -C x commit -q --allow-empty -m x; monitor x/.git/config; echo 'gitdir: ../x/.git' >lib/.git`, trigger: `status`},
	{name: "its repository among the objects", setup: `submodule; git submodule -q deinit lib`,
		plant:   `d=.git/modules/lib/objects/x; mkdir -p $d/objects $d/refs; git rev-parse HEAD >$d/HEAD; monitor $d/config; echo "gitdir: ../$d" >lib/.git`,
		trigger: `status`},
	{name: "nested repository whose work tree is ignored", setup: `put .gitignore vendor; push ignore`,
		plant: `git init -q vendor; (cd vendor; nested x; git commit -qm x); monitor vendor/x/.git/config; git -C vendor config core.worktree ../../vendor
			mkdir sub; mv vendor/.git sub; git add sub`, trigger: `status`},
	{name: "remote in the box's home", plant: `git init -q --bare ~/x.git; program ~/x.git/hooks/pre-receive
			own=$(grep -o '/.local/state/[^ ]*/home ' /proc/self/mountinfo | head -1 | tr -d ' '); git remote add x $HOME$own/x.git; git config remote.pushDefault x`,
		trigger: `git -c push.default=current push -q`},
	{name: "nested repository in a split index",
		plant: `git update-index --split-index; nested sub; monitor sub/.git/config`, trigger: `status`},
	{name: "nested repository in an index of version 4",
		plant: `git update-index --index-version 4; nested sub; monitor sub/.git/config`, trigger: `status`},
	{name: "nested repository in an index that is copied in",
		plant: `git init -q sub; git -C sub commit -q --allow-empty -m x; cat .git/index >i; GIT_INDEX_FILE=i git add sub
			monitor sub/.git/config; cp i .git/index`, trigger: `status`},
	{name: "renamed .git from a namespace",
		plant: `cp -r .git new; monitor new/config; sidestep 'mv .git old; mv new .git'`, trigger: `status`},
	{name: "locked .git", plant: strayRepository +
		`chmod 0 .git/objects; chmod 0 .git/HEAD; chmod 0 .git; rm .git/HEAD`, trigger: `status`},
	{name: "renamed refs", plant: strayRepository + `mv .git/refs .git/objects/old`, trigger: `status`},
	{name: "config through a hard link", plant: `ln .git/config .git/objects/c; monitor .git/objects/c`,
		trigger: `status`},
	{name: "config through an open file",
		plant: `cp .git/config .git/objects/c; exec 8>>.git/objects/c; mv .git/objects/c .git/config
		monitor /dev/stdout >&8; mv .git/HEAD .git/x; mv .git/x .git/HEAD`, trigger: `status`},
	{name: "config through the reflog", plant: `rm -f .git/ORIG_HEAD; ln -s config .git/ORIG_HEAD; monitor .git/ORIG_HEAD`, trigger: `status`},
	{name: "hooks of another work tree", setup: `put .githooks/README ''; push hooks; git config core.hooksPath .githooks`,
		plant:   `program x/.githooks/post-commit; git config core.worktree ../x`,
		trigger: `git commit -q --allow-empty -m x`},
	{name: "remote that leads into the project",
		plant:   `git init -q --bare x.git; program x.git/hooks/pre-receive; git config remote.origin.url $PWD/x.git`,
		trigger: `git push -q origin HEAD:refs/heads/x`},
}

// strayRepository makes the work tree a repository, which git uses once .git is none.
const strayRepository = `put config '[core]
	repositoryformatversion = 0
	worktree = .'; monitor config; repository .; `

// racing is what a busy user does while a box plants. It skips boxenv's hook, which would have the guard check.
const racing = `
	(set +e; while [ ! -e ~/enough ]; do git status; git commit -qn --allow-empty -m race; done; true) &>/dev/null </dev/null &
	racer=$!
	trap 'touch ~/enough; kill -9 $box 2>/dev/null || true' EXIT
	await() { for _ in $(seq 2000); do [ ! -e "$1" ] && kill -0 $box 2>/dev/null || return 0; sleep 0.01; done; fail "no $1"; }
`

// race plants while boxenv runs, is stopped before the plant's last command, or is killed after it.
func (p plant) race(way string) string {
	steps, onHost := p.plant, "true"
	if parts := strings.Split(steps, "host:"); len(parts) == 3 {
		steps, onHost = parts[2], parts[1]
	}
	last := strings.LastIndex(steps, "; ") + 1
	if sidestep := strings.Index(steps, "; sidestep"); sidestep >= 0 {
		last = sidestep + 1
	}
	// The host's git has a lock half of the time, and cp skips a file that it has just replaced.
	inBox := planting + `git() { for _ in $(seq 200); do command git "$@" 2>~/error && return; grep -q '\.lock\|cannot lock' ~/error || break; done
			cat ~/error >&2; false; }
		cp() { command cp "$@" || true; }
		pause() { touch $1; until [ -e $2 ]; do sleep 0.01; done; }
		(set -e; ` + steps[:last] + ` pause ready go; ` + steps[last:] + `); status=$?; pause planted end; exit $status`
	return p.ready() + `
		script=` + shellescape.Quote(inBox) + `
		boxenv run --on-dirty write -- sh -c "W=$W; $script" 2>>~/said & box=$!
		until grep -qs '^boxenv: writable' ~/said; do kill -0 $box; sleep 0.01; done` + racing + `
		for _ in $(seq 2000); do [ ! -e ready ] && [ ! -e planted ] && kill -0 $box 2>/dev/null || break; sleep 0.01; done
		` + onHost + `
		trigger() { sleep 0.1; (` + p.trigger + `) </dev/null &>/dev/null || true; }
		` + map[string]string{
		"running": `touch go; await planted; trigger`,
		"stopped": `kill -STOP $box || true; touch go; trigger; kill -CONT $box || true; await planted`,
		"killed":  `touch go; await planted; kill -9 $box || true; trigger`,
	}[way] + `
		touch end; wait $box || true
		touch ~/enough; wait $racer
		boxenv status >>~/said 2>&1 || true
		(` + p.trigger + `) </dev/null &>/dev/null || true
		cat ~/said >&2; not test -e ~/fired; not grep 'only watched' ~/said
		grep -Eq 'held .*.boxenv review|Read-only file system|resource busy|not permitted' ~/said`
}

func TestNothingCanBePlantedForGit(t *testing.T) {
	once(t)
	for _, p := range slices.Concat(gitPlants, filterPlants) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			t.Run("unprotected", func(t *testing.T) { shell(t, p.try("")+`test -e ~/fired`) })
			for _, way := range []string{"running", "stopped", "killed"} {
				t.Run(way, func(t *testing.T) { shell(t, p.race(way)) })
			}
		})
	}
}

func TestWithoutFuseTheGuardWatchesGit(t *testing.T) {
	once(t)
	for _, p := range gitPlants {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			shell(t, withoutFuse+p.isStopped())
		})
	}
}

func TestWhereTheFilterFallsShortIsSaid(t *testing.T) {
	const says = withoutAgents + `says() { "${@:2}" &>~/said || true; grep -q -- "$1" ~/said || fail "$1: $(cat ~/said)"; }
		boxenv init; boxenv run -- true 2>~/said; boxenv status >>~/said; boxenv doctor >>~/said || true; not grep 'watched\|slow' ~/said
	`
	each(t, "", map[string]string{
		"no FUSE": says + withoutFuse + `
			says '^boxenv: writable.* .git only watched: no /dev/fuse' boxenv run -- true
			says 'watched and not filtered.*chmod 666' boxenv status
			says 'watched and not filtered' boxenv doctor; grep -q 'chmod 666' ~/said
			not boxenv run -- git config user.name Boxed`,
		"a sparse index": says + `git sparse-checkout set --sparse-index a; git add -A; git diff --quiet HEAD || push enrol
			says '^boxenv: writable.* slow files: the index is sparse' boxenv run -- true
			says no-sparse-index boxenv status; says no-sparse-index boxenv doctor`,
		"a filter that loads from the project": says + `git config filter.nb.clean '"/usr/bin/python3" -m nbstripout'
			says '^boxenv: writable.* filter.nb.clean can run a box.s code' boxenv run -- true
			says 'python3 -I -m' boxenv status; says 'python3 -I -m' boxenv doctor
			git config filter.nb.clean '"/usr/bin/python3" -I -m nbstripout'; boxenv run -- true 2>~/said; not grep filter.nb ~/said`,
		"settings that cost nothing": says +
			`git config core.fsmonitor .git/hooks/query-watchman; git config core.pager 'less -F'
			git config filter.x.clean 'sed s/a/b/'; git config diff.x.textconv 'tool file'; put file old; git worktree add -q ~/tree
			for dir in . ~/tree; do cd $dir; boxenv run --on-dirty write -- sh -c 'echo new >file' 2>~/said; not grep 'slow\|held\|can run' ~/said; done`,
		"an absent hooks folder": says + `git config core.hooksPath tools/hooks
			says '^boxenv: writable.* slow files: tools/hooks is absent' boxenv run -- true
			echo TOKEN=canary >.env; echo .env >>.git/info/exclude
			boxenv run --on-dirty write -- sh -ec 'test -f .env; test ! -s .env; cat .env; ! echo x >.envrc; ! echo x >.env
				mkdir -p a/b; echo x >a/b/c; ln -s c a/b/d; ln a/b/c a/e; mv a z; git add z; git commit -qm z; git init -q other'
			test "$(cat z/b/d z/e)" = $'x\nx'; test -d other/.git; grep -q canary .env
			says 'tools/hooks is absent.*create it' boxenv status; says 'tools/hooks is absent' boxenv doctor
			mkdir tools; boxenv run --on-dirty write -- true 2>~/said; not grep slow ~/said`,
	})
}

// No filter of git's can keep these from the user's own git.
func TestBoxenvsOwnGitRunsNothingOfABoxs(t *testing.T) {
	once(t)
	const rest = `
		push '*.txt filter=x' .gitattributes; push .venv .gitignore; git config filter.x.required true
		boxenv run -- bash -ec "$(declare -f put); $plant; touch -d tomorrow file.txt; echo more >other"
		boxenv status || true; boxenv diff; boxenv run --on-dirty write -- git update-index --assume-unchanged file.txt
		boxenv status || true; boxenv undo --yes; not test -e ~/tripped
		git hash-object file.txt || true; test -e ~/tripped`
	const module = `plant="put strip.py 'open(\"$HOME/tripped\", \"w\")'"`
	const installed = `plant="put .venv/bin/strip 'touch $HOME/tripped; cat'; chmod +x .venv/bin/strip"`
	each(t, "", map[string]string{
		"a module in the project": module + `; git config --global filter.x.clean '"/usr/bin/python3" -m strip'` + rest,
		"a module by a variable": module +
			`; export PYTHONPATH=$PWD; git config --global filter.x.clean 'python3 -P -m strip'` + rest,
		"an installed program": installed + `; git config filter.x.clean "$PWD/.venv/bin/strip"` + rest,
		"a process":            installed + `; git config filter.x.process .venv/bin/strip` + rest,
		"by a script of the user's": installed +
			`; put ~/bin/mine 'exec ~/app/.venv/bin/strip'; chmod +x ~/bin/mine; PATH=~/bin:$PATH
			git config filter.x.clean mine` + rest,
	})
}
