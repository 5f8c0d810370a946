package e2e

import (
	"path/filepath"
	"testing"
)

// hosted has the words for a remote that no box can see.
const hosted = `boxenv run -- true
remote_has() { is <(git -C ~/remotes/app.git log -1 --format=%s "${2:-main}") "$1"; }
refs() { git -C ~/remotes/app.git for-each-ref; }
`

func TestFetchThroughTheHost(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"pull, tags and other refs": hosted +
			`(clone; push teammate; git tag -am V v1; git push -q origin v1; commit request; git push -q origin HEAD:refs/pull/1/head)
			inside 'not ls ~/remotes; git pull -q; git fetch; git describe; git fetch -q origin pull/1/head; git log -1 --format=%s FETCH_HEAD
				git remote set-head origin -a >/dev/null; git remote get-url origin; git fsck --no-dangling'
			is ~/out "v1 request $HOME/remotes/app.git"; mv ~/remotes ~/away; boxenv status`,
		"shallow and partial clones": `push two; push three; git -C ~/remotes/app.git config uploadpack.allowFilter true; clone --depth 1 --filter=blob:none
			inside 'git fetch -q --deepen 1; git rev-list --count HEAD; git fetch -q --unshallow; git show HEAD~2:file.txt'; is ~/out '2 hello'`,
		"a worktree and a submodule": `submodule; git worktree add -qb topic ../tree; (cd ~/lib; push newer); teammate
			inside 'git -C lib pull -q; git -C lib log -1 --format=%s; git -C lib reset -q --hard HEAD~'; is ~/out newer
			cd ../tree; inside 'git fetch -q; git log -1 --format=%s origin/main'; is ~/out teammate`,
		"sha256": `cd; git init -q --bare --object-format=sha256 long.git; git init -q --object-format=sha256 long; cd long; git remote add origin ~/long.git
			commit one; box 'git push -qu origin main; git fetch' --on-dirty write; allow push; ends; git -C ~/long.git log -1 main`,
		"off": hosted + `inside 'not git fetch; not git push' --net none; told git.fetch\|'does not appear'
			config 'git.fetch = true'; inside 'git fetch; not git push' --net none; told 'because of git.push'
			config 'git.fetch = false'; inside 'not git fetch'; told 'because of git.fetch'`,
		"a remote that a box has added": hosted +
			`(project secret); inside 'git remote add x ~/remotes/secret.git; not git fetch x'
			box 'not git fetch x'; deny 'use the remote x .*secret.git'; ends; box 'git fetch x'; allow 'use the remote'; ends; inside 'git fetch x'`,
		"no other URL": hosted + `(project secret); inside 'not git fetch ~/remotes/secret.git; not git fetch boxenv::$HOME/remotes/secret.git
			not git -c url.$HOME/remotes/secret.insteadOf=$HOME/remotes/app fetch; git fetch'; told 'only to the URLs'`,
		"no program of the box's": hosted +
			`printf '#!/bin/sh\ntouch ~/tripped\n' >wire; chmod +x wire; push wire; git remote add far nowhere.test:x
			git config core.sshCommand ~/app/wire; inside 'git fetch --upload-pack=$PWD/wire origin || true; git fetch far || true; git fetch origin'
			told 'core.sshcommand names a folder'; not test -e ~/tripped`,
	})
}

func TestPushThroughTheHost(t *testing.T) {
	once(t)
	const unasked = hosted + `git tag v1; git push -q origin v1 main:topic; config 'git.push = "branches"'; refs >~/refs; `
	const unchanged = `; refs | diff ~/refs -`
	each(t, asking, map[string]string{
		"asks, and counts for the gate": hosted +
			`printf '#!/bin/sh\necho see the request\n' >~/remotes/app.git/hooks/post-receive; chmod +x ~/remotes/app.git/hooks/*
			box 'git commit -qm One --allow-empty; not git push; git push'; deny push; grep -q 'branch main gets 1 commit' ~/asked; grep -q One ~/asked
			remote_has 'First commit'; next push; not boxenv answer $q --allow --save; allow push; ends; remote_has One; told 'remote: see the request'
			not grep 'not pushed' ~/err; mv ~/remotes ~/away; boxenv status; boxenv log | grep -q 'push .*refs/heads/main to'`,
		"branches": hosted + `box 'git switch -qc topic; git commit -qm One --allow-empty; git push -u origin topic; git commit -qm Two --allow-empty'
			allow push --save; ends; box 'git push; not git push origin topic:main; git tag v1; not git push origin v1' --on-dirty write
			deny push; grep -q 'branch main gets 2' ~/asked; deny push; grep -q 'the new tag v1' ~/asked; ends; remote_has Two topic; remote_has 'First commit'`,
		"a read-only run always asks": unasked + `commit mine; box 'not git push origin main:topic'; deny push; ends` +
			unchanged,
		"no force, deletion or moved tag": unasked +
			`inside 'git commit -q --amend -m Other; not git push -f --no-verify origin main:topic; not git push --no-verify origin :topic
				git replace --graft HEAD origin/topic; not git push --no-verify origin main:topic; git replace -d HEAD
				git reset -q origin/topic; git commit -qm Next --allow-empty; git tag -f v1; not git push -f --no-verify origin v1
				not git push --no-verify origin main:refs/meta/config; not git push --mirror --no-verify'
			told 'may not force-push refs/heads/topic'; told 'may not delete'; told 'may not force-push refs/tags/v1'; told 'only branches and tags'` + unchanged + `
			inside 'git push origin main:topic' --on-dirty write; remote_has Next topic`,
		"no key": unasked + `echo made-up-secret | boxenv keys set TOKEN; send='git push --no-verify origin HEAD:topic'
			inside "echo \$TOKEN >k; git add k; git commit -qnm Key; git rm -q k; git commit -qnm Gone; not $send; git reset -q --hard origin/main
				git commit -qnm \$TOKEN --allow-empty; not $send; git reset -q --hard origin/main; not $send-\$TOKEN"
			told 'k holds the value of TOKEN'; told 'message of commit .* holds'; told 'name of a ref holds'` + unchanged + `
			not grep -r made-up ~/.local/state/boxenv/projects/*/log; test -z "$(find ~/.local/state -name 'incoming-*')"; inside "$send-fine"`,
		"keys that cannot be read": unasked + `echo made-up-secret | boxenv keys set TOKEN
			box 'touch ready; until test -e go; do sleep 0.01; done; not git push origin main:new'; until test -e ready; do sleep 0.01; done
			: >~/.local/share/boxenv/keys/identity; touch go; ends; told 'cannot be checked'` + unchanged,
		"no option or program": unasked +
			`tripwire; git config --global core.hooksPath ~/hooks; mkdir ~/hooks; cp ~/wire ~/hooks/pre-push; config 'git.push = "branches"' 'files.hide = ["~/hooks"]'
			inside 'not git push -o x origin main:new; git push --receive-pack=$HOME/wire origin main:refs/heads/--force; not git archive --remote=origin main'
			remote_has 'First commit' refs/heads/--force; not test -e ~/tripped`,
		"a remote that is only for fetching": `git remote set-url --push origin nowhere.test:x; config 'git.push = "branches"'
			inside 'git fetch; not git -c remote.x.url=$HOME/remotes/app.git -c remote.x.vcs=boxenv push x main:new; git remote add x ~/remotes/app.git'
			told 'only to the URLs'; box 'git push x main:new'; allow 'use the remote x'; ends`,
		"over HTTP, with a credential helper": `python3 ` + kit +
			`/testdata/githttp.py 7471 made-up-password &>/dev/null & trap "kill $!" EXIT
			until dial tcp 127.0.0.1:7471; do sleep 0.05; done; git remote set-url origin http://127.0.0.1:7471/app.git; teammate
			inside 'not git fetch' --net allowlist; told 'the host cannot reach origin'
			git config --global credential.helper store; echo http://me:made-up-password@127.0.0.1:7471 >~/.git-credentials
			box 'git pull -q; git commit -qm One --allow-empty; git push; not grep -rs made-up-pass ~ /run/boxenv/files /proc/self/environ' --net allowlist
			allow push; ends; git -C ~/remotes/app.git log -1 | grep -q One; not grep -r made-up-pass ~/err ~/asked ~/.local/state`,
		"a large one": hosted + `config 'git.push = "branches"'; (clone; head -c 30M /dev/urandom >theirs; push large)
			inside 'git pull -q; head -c 30M /dev/urandom >ours; git add ours; git commit -qm Ours; git push -q origin main:topic'; remote_has Ours topic`,
		"a push that is given up": hosted +
			`box 'git commit -qm One --allow-empty; git push & until test -e go; do sleep 0.01; done; pkill -x git; pkill git-remote || true
			until test -e end; do sleep 0.01; done'; next push; touch go; while boxenv answer 2>&1 | grep -q asks; do sleep 0.05; done; touch end; ends
			remote_has 'First commit'`,
		"what the remote refuses": unasked +
			`printf '#!/bin/sh\necho protected; false\n' >~/remotes/app.git/hooks/pre-receive; chmod +x ~/remotes/app.git/hooks/*
			inside 'git commit -qm One --allow-empty; not git push origin main:topic'; told 'remote: protected'; told 'hook declined'; not boxenv status`,
	})
}

func TestTheNewestGitGoesThroughTheHost(t *testing.T) {
	once(t)
	installs := must(filepath.Glob(kit + "/tools/git-*/env"))
	if len(installs) == 0 {
		t.Skip("they come from micromamba")
	}
	each(t, withGit(installs[len(installs)-1])+asking, map[string]string{
		"with reftable": hosted + `clone --ref-format=reftable; (cd ~/app; push more)
			box 'git pull -q; git commit -qm One --allow-empty; git push'; allow push; ends; remote_has One; mv ~/remotes ~/away; boxenv status`,
	})
}

func TestWhichRemotesTheGateAsks(t *testing.T) {
	once(t)
	const says = `says() { "${@:2}" &>~/said || true; grep -Eq -- "$1" ~/said || fail "$1: $(cat ~/said)"; }
		`
	const forge = `git commit -qm One --allow-empty; git update-ref refs/remotes/far/main HEAD`
	each(t, asking, map[string]string{
		"not one that a box has added": hosted + says +
			`python3 -m http.server 7472 -b 127.0.0.1 &>~/log & trap "kill $!" EXIT
			until dial tcp 127.0.0.1:7472; do sleep 0.05; done; says 'no new remote' boxenv allow --remotes
			inside 'git remote add far http://127.0.0.1:7472/smuggled; ` + forge + `' --net none
			says 'a box may have added it.*boxenv allow --remotes' boxenv status; boxenv run -- true; boxenv allow --yes
			says 'far .http://127.0.0.1:7472/smuggled' boxenv allow --remotes; not boxenv status; not grep smuggled ~/log
			boxenv allow --remotes --yes; not boxenv status; grep smuggled ~/log`,
		"nor is its word taken": hosted + says + `commit mine; git clone -q --bare . ~/copy.git
			inside 'git config remote.far.url ~/copy.git' --on-dirty write; says 'a box may have added it' boxenv status; not boxenv status
			boxenv allow --remotes --yes; boxenv status`,
		"a submodule that a box has cloned": `submodule; clone; config 'files.read = ["~/remotes/lib.git"]'
			inside 'git -c protocol.file.allow=always submodule -q update --init'; boxenv status`,
		"no ssh command from the project": says +
			`put .venv/bin/ssh false; chmod +x .venv/bin/ssh; push .venv .gitignore; git remote add far nowhere.test:x
			git config core.sshCommand ~/app/.venv/bin/ssh; inside 'echo "touch ~/tripped" >.venv/bin/ssh; ` + forge + `'
			says 'core.sshcommand names a folder' boxenv status
			git config core.sshCommand .venv/bin/ssh; says 'cannot ask the remote far' boxenv status
			not test -e ~/tripped; not git fetch far; test -e ~/tripped`,
	})
}
