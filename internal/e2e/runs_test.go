package e2e

import (
	"strings"
	"testing"
)

// killed runs a script in a box, and then kills its boxenv, which has seen nothing of it. Git's filter would hold the
// box up.
const killed = `
killed() {
	cp ` + kit + `/testdata/hold.sh .git
	` + kit + `/testdata/nofuse/boxenv run -- sh .git/hold.sh "$1; touch .git/done.txt; sleep 60" &
	until [ -e .git/ready.txt ]; do sleep 0.05; done
	kill -STOP $!; touch .git/go.txt
	until [ -e .git/done.txt ]; do sleep 0.05; done
	kill -KILL $!; wait $! || rm .git/done.txt
}
`

func TestNoProgramIsTakenFromWhereABoxCouldWrite(t *testing.T) {
	const plant = `
		mkdir -p ~/bin ~/.config/boxenv; config=~/.config/boxenv/config.toml; PATH=~/bin:$PATH
		boxenv init; echo made-up-value | boxenv keys set TOKEN
		plant() { "$@" sh -c 'for name in git bwrap direnv claude; do printf "#!/bin/sh\ntouch ~/fired\n" >$0/$name; chmod +x $0/$name; done' $where
			boxenv review --yes; } # The guard holds them in a second folder.
		try() {
			boxenv diff || true; boxenv status || true; boxenv undo --yes || true; boxenv init || true
			boxenv hooks run pre-commit || true; boxenv run -- claude --version || true
		}
		where=~/bin
	`
	for name, script := range map[string]string{
		"the config gets a typo": `echo 'files.write = ["~/bin"]' >$config; plant boxenv run --; echo 'typo = 1' >>$config
			not boxenv diff 2>~/said; grep -q 'config.toml: line 2: there is no setting called typo' ~/said`,
		"the project's config gets one": `echo 'files.write = ["~/bin"]' >.boxenv.toml; push config; boxenv allow --yes
			plant boxenv run --; echo 'typo = 1' >>.boxenv.toml
			boxenv diff 2>~/said; grep -q '.boxenv.toml is not approved' ~/said`,
		"the rule is taken out":   `echo 'files.write = ["~/bin"]' >$config; plant boxenv run --; rm $config`,
		"it is another project's": `mkdir bin; where=$PWD/bin; plant boxenv run --; project other; PATH=$where:$PATH`,
		"the home was shared": `mkdir -p ~/.cache/bin; where=~/.cache/bin; echo 'home = "shared"' >$config
			plant boxenv run --; rm $config; PATH=$where:$PATH`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+plant+script+`
				test -x $where/git; try; not test -e ~/fired
				# It is the note that protects, and deleting it is how the user trusts a folder again.
				rm -rf ~/.local/state/boxenv/exposed-v1 $config .boxenv.toml; try; test -e ~/fired`)
		})
	}
}

func TestADamagedJournalCostsOnlyItsProject(t *testing.T) {
	t.Parallel()
	shell(t, prelude+killed+`
		damage() { killed true; echo garbage | tee ~/.local/state/boxenv/runs/*/entry; }
		damage
		(project other; boxenv run -- true 2>~/said; test "$(wc -l <~/said)" = 1)
		boxenv unboxed claude --version 2>~/said | grep -q 'Claude Code'
		grep -q 'record is damaged' ~/said
		damage
		not boxenv run -- true 2>~/said; grep -q 'record is damaged' ~/said
		boxenv run -- true

		# This one can be read, and not finished.
		killed 'touch new'
		lock=$(echo ~/.local/state/boxenv/projects/*/guard.lock); rm $lock; mkdir $lock; chmod 0 $lock
		not boxenv status 2>~/said; grep -q 'cannot check .*/app after a run' ~/said
		(project third; boxenv run -- true 2>~/said; test "$(wc -l <~/said)" = 1)
		rmdir $lock; not boxenv status 2>~/said; grep -q 'was cut short' ~/said`)
}

func TestASignalEndsTheCheck(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		cp `+kit+`/testdata/hold.sh .git
		boxenv run -- sh .git/hold.sh 'echo {\"a\":1} >.mcp.json' 2>~/said &
		until [ -e .git/ready.txt ]; do sleep 0.05; done
		# The check has to wait for this lock.
		exec 9<"$(echo ~/.local/state/boxenv/projects/*/checkpoints/*/lock)"; flock 9
		touch .git/go.txt
		for child in $(cat /proc/$!/task/*/children); do while grep -qs '^State:.[^Z]' /proc/$child/status; do sleep 0.05; done; done
		sleep 0.5; kill -HUP $!; sleep 1.5; kill -TERM $!
		SECONDS=0 status=0; wait $! || status=$?
		test $status = 143; ((SECONDS < 15)); grep -q 'check after this run is not finished' ~/said
		exec 9<&-; test -e .mcp.json
		boxenv status 2>~/said; grep -q 'held 1 file' ~/said; not test -e .mcp.json`)
}

func TestNoPipeHangsTheHost(t *testing.T) {
	const setup = `
		mkdir -p sub data; echo data >.gitignore; echo '*.x -text' >.gitattributes; touch sub/file data/ignored; push files
		boxenv init; snapshot >~/want
		pipe() { mkdir -p "$(dirname $1)"; rm -f $1; mkfifo $1; }
		boxenv() { local status=0; timeout 60 boxenv "$@" || status=$?; test $status != 124 || fail hung; return $status; }
	`
	for path, plant := range map[string]string{
		".gitignore": ``, ".gitattributes": ``, "sub/.gitignore": ``, "new/.gitignore": ``, ".git/HEAD": ``,
		".git/index":        ``,
		".git/info/exclude": ``, ".git/refs/heads/main": ``, ".git/packed-refs": ``, ".git/info/attributes": ``,
		".git/objects/": `pipe .git/objects/$(git rev-parse HEAD | sed "s,..,&/,")`,
		".git/shallow":  `pipe data/pipe; ln -s ../data/pipe .git/shallow`,
		".git/refs/x":   `ln -s /dev/zero .git/refs/x`,
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			if plant == "" {
				plant = "pipe " + path
			}
			machine := ""
			if strings.HasPrefix(path, ".git/") { // The filter lets no pipe in.
				machine = withoutFuse
			}
			shell(t, machine+prelude+snapshot+setup+`
				boxenv run -- bash -ec "$(declare -f pipe)"'; echo more >>file.txt; `+plant+`' 2>~/said
				grep -A1 'removed 1 pipe' ~/said | grep -qF '  `+path+`'
				boxenv undo --yes; rm -f data/pipe; snapshot | diff ~/want -`)
		})
	}
	for name, script := range map[string]string{
		"after kill -9": `killed 'rm .gitignore; mkfifo .gitignore'
			(project other; boxenv run -- true)
			boxenv undo --yes 2>~/said; grep -q 'removed 1 pipe' ~/said; snapshot | diff ~/want -`,
		"through git's filter": `not boxenv run -- mkfifo .git/shallow; not boxenv run -- ln -s ../data/pipe .git/shallow
			snapshot | diff ~/want -`,
		"where only git would find it": withoutFuse + `
			boxenv run -- bash -ec "$(declare -f pipe)"'; pipe data/o/exclude; rm -r .git/info; ln -s ../data/o .git/info'
			not boxenv status >~/said; grep -q '.git/info/exclude, which is a named pipe' ~/said`,
		"in a draft": `boxenv run --draft -- bash -ec "$(declare -f pipe); pipe .gitignore" 2>~/said
			grep -q '.gitignore, which is a named pipe' ~/said
			boxenv draft discard --yes; snapshot | diff ~/want -`,
		"the user's own stays": `mkfifo .git/mine; sleep 0.1; boxenv run -- sh -c 'mkfifo queue; touch new'; test -p .git/mine -a -p queue`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "after kill -9" {
				script = "unset -f boxenv; " + script
			}
			shell(t, prelude+snapshot+killed+setup+script)
		})
	}
}
