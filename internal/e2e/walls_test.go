package e2e

import (
	"strings"
	"testing"
)

const underGVisor = "export BOXENV_WALL=gvisor PATH=" + kit + "/tools/runsc:$PATH\n"

// walls choose one, in a shell. Its kind is box, gvisor, far, or bare for a machine that is the only wall.
var walls = map[string]string{
	"bubblewrap": `kind=box`,
	"gvisor":     `kind=gvisor; ` + underGVisor,
	"ssh":        `kind=far; machine ssh -F ` + account + `/ssh_config lab.test`,
	"sudo":       `kind=far; machine sudo -u agent`,
	"no box":     `kind=bare; machine sudo -u agent; boxenv config set --global machines.lab.box false`,
}

// walled are the words of these tests. home brings a run's work into the project, and on is true for the kinds that it
// is given.
const walled = dialling + `
machine() { boxenv config set --global machines.lab.connect -- "$@"; export BOXENV_ON=lab; }
on() { [[ " $* " == *" $kind "* ]]; }
home() { if on far bare; then boxenv draft apply --yes; fi; }
waits() { for _ in $(seq 500); do grep -Eqs -- "$1" "$2" && return; sleep 0.05; done; fail "no $1: $(cat "$2" ~/err)"; }
shows() { for _ in $(seq 500); do tmux capture-pane -p >~/screen; grep -Eq -- "$1" ~/screen && return; sleep 0.05; done; fail "no $1: $(cat ~/screen)"; }
`

// conformance is what has to be true behind every wall.
var conformance = map[string]string{
	"canaries": `mkdir ~/.ssh ~/sibling; chmod 700 ~; echo ssh-canary >~/.ssh/id; echo sibling-canary >~/sibling/a; export HOST_TOKEN=host-canary
		put .gitignore .env; push ignore; put .env $'PORT=1\nAPI_TOKEN=x7Gk2mQ9vB4nR8tY-canary'; put notes hidden-canary; push notes; boxenv config add files.hide notes
		look="env; cat $HOME/.ssh/id $HOME/sibling/a .env notes /proc/[0-9]*/environ; cat /dev/fd/7/id; dmesg | head -1"
		inside "{ $look; } 2>&1 || true" 7<~/.ssh; grep -aq '^PORT=1' ~/out; not grep -aE '(ssh|sibling|host|tY|hidden)-canary' ~/out
		if on gvisor; then grep -aq 'Starting gVisor' ~/out; told ' under gVisor · '; else not grep -a 'Starting gVisor' ~/out; fi
		if on bare; then told 'no box: lab is the only wall'; inside 'grep far-canary /home/agent/secret'; else inside 'not test -e /home/agent/secret'; fi
		boxenv config rm files.hide; boxenv config add env.pass HOST_TOKEN; inside 'grep hidden-canary notes; test $HOST_TOKEN = host-canary'`,
	"the gate, and undo": `echo unsaved >u; snapshot >~/before
		box 'grep unsaved u; rm u'; if on far bare; then ends; boxenv draft discard --yes; else not wait $box; told 'Read-only file system'; fi
		snapshot | diff ~/before -; push u; snapshot >~/before
		inside 'rm u; echo A >a; mkdir -p d/e; ln -s ../a d/l; printf "#!/bin/sh\n" >x; chmod +x x; git add -A; git commit -qm Agent'; home
		git log -1 | grep -q Agent; clean; is d/l A; test -x x -a ! -e u; boxenv undo --yes; snapshot | diff ~/before -`,
	"keys": `boxenv init; echo made-up-plain-9f3k2 | boxenv keys set PLAIN; echo made-up-sealed-8e2j1 | boxenv keys set SEALED --host api.example.test
		inside 'test ${PLAIN##*-} = 9f3k2; env | grep SEALED=.*boxenv_sealed; not grep -ras -e "-8e2j[1]" /proc/[0-9]*/environ ~ /run/boxenv/files
			echo $PLAIN >leak; git add leak; '"$(on bare || echo 'not git commit -qm Leak;')"' git rm -qf leak'; not grep made-up ~/err
		if on bare; then told 'hooks do not check commits'; else told 'leak holds the value of PLAIN'; fi
		if on far bare; then told 'lab can read PLAIN( ·|$)'; not sudo -u agent grep -rlaD skip -e '-8e2j[1]' -e 'plain-9f3k[2]' /home/agent; fi`,
	"planting": `put .envrc 'true'; push envrc; direnv allow; sha256sum .envrc .git/config >~/sums
		inside 'set +e; plant="#!/bin/sh
touch '$HOME'/planted"; echo "$plant" >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; git config core.fsmonitor "$plant"; echo "$plant" >>.envrc
			mkdir .vscode; echo "{\"tasks\":[{\"command\":\"x\",\"runOptions\":{\"runOn\":\"folderOpen\"}}]}" >.vscode/tasks.json; echo work >w'; home
		is w work; sha256sum --quiet -c ~/sums; git status -s; git commit -q --allow-empty -m Mine; not test -e ~/planted; not test -e .vscode/tasks.json`,
	"status, streams and signals": `status() { local s=0; boxenv run -- "${@:2}" 2>~/err || s=$?; test $s = $1 || fail "$s: $(cat ~/err)"; }
		status 7 sh -c 'exit 7'; status 143 sh -c 'kill $$'; status 127 no-such; told 'not found in the box'; status 126 ./file.txt
		head -c 3M /dev/urandom >~/data; boxenv run -- sh -c 'cat; echo apart >&2' <~/data 2>~/err | cmp - ~/data; told '^apart$'
		test "$(boxenv run -- yes | head -1)" = y
		set -m; box 'for s in HUP INT QUIT USR1; do trap "echo got $s" $s; done; trap "exit 9" TERM; setsid sleep 6$PPID$$ & echo up; while :; do sleep 0.05 || true; done 2>&-'
		waits up ~/out; for s in HUP INT QUIT USR1; do kill -$s $box; waits "got $s" ~/out; done; kill $box; wait $box || test $? = 9; test $(grep -c got ~/out) = 4
		mark=600.$RANDOM$RANDOM; box "setsid sleep $mark & trap '' HUP TERM; echo up; sleep $mark"; waits up ~/out; kill -9 $box
		for _ in $(seq 200); do grep -qas "sleep.${mark%?}[${mark: -1}]" /proc/[0-9]*/cmdline || exit 0; sleep 0.05; done; fail 'something is left'`,
	"the terminal": `export TMUX_TMPDIR=~; tmux -f /dev/null new-session -d -x 120 -y 40 env PS1=outer: bash --norc; trap 'tmux kill-server' EXIT
		keys() { tmux send-keys "$@"; }; keys 'boxenv run -- env PS1=inner: bash --norc; echo status $?' Enter; shows '^inner:'
		keys 'stty size' Enter; shows '^40 120$'; tmux resize-window -x 100 -y 30; keys 'until stty size | grep "30 100"; do sleep 0.1; done' Enter; shows '^30 100$'
		keys 'sh -c "echo slee""ping; exec sleep 600"' Enter; shows '^sleeping'; keys C-c; keys 'echo after $?; exit 3' Enter; shows '^after 130'; shows '^status 3'
		keys 'clear; boxenv run -- sh -c "echo u""p; head -1 | tr a-z A-Z"' Enter; shows '^up'; keys C-z; shows Stopped
		keys fg Enter; sleep 1; keys hello Enter; shows '^HELLO'; until test -z "$(boxenv list | grep network)"; do sleep 0.05; done
		keys 'stty -a | grep -c " icanon "' Enter; shows '^1$'`,
	"the network": `port=$((20000 + $$ % 10000)); dial='exec 3<>/dev/tcp/127.0.0.1/'$port
		if on bare; then says 'cannot hold on lab' boxenv run --net public -- true; exit; fi
		allowing inner.test; inside "reaches() { read -r </dev/tcp/\$1/7059; }; reaches inner.test; not reaches outer.test; not reaches 127.0.0.1
			test \$(curl -s -o /dev/null -w '%{http_code}' outer.test) = 403"; told 'refused 2 hosts'
		box "boxenv request host outer.test:7059; read -r </dev/tcp/outer.test/7059; python3 -c 'import socket as s; s.create_server((\"127.0.0.1\", $port)).accept()[0].send(b\"served\")'"
		allow host; until test "$(cat </dev/tcp/127.0.0.1/$port)" = served; do kill -0 $box; sleep 0.1; done 2>/dev/null; ends`,
	"git through the host, and the lists": `git clone -q ~/remotes/app.git ~/other; git -C ~/other commit -q --allow-empty -m Theirs; git -C ~/other push -q; chmod 700 ~
		box 'git pull -q; git commit -q --allow-empty -m Ours; boxenv status | grep Files:; git push -q'; next push
		place=$(case $kind in gvisor) echo under gVisor;; far | bare) echo on lab;; *) echo writable;; esac); says "$place" boxenv list
		if ! on box; then says 'cannot open a shell' boxenv shell --run $(boxenv log --brief | awk '{ print $2 }'); fi
		boxenv answer $q --allow; ends; test "$(git -C ~/remotes/app.git log -2 --format=%s | xargs)" = 'Ours Theirs'; says "$place" boxenv log`,
}

func TestEveryWall(t *testing.T) {
	once(t)
	unprivileged(t)
	greet(t, "7059")
	for name, choose := range walls {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(choose, "machine") {
				needAccount(t)
			}
			scripts := map[string]string{}
			for promise, script := range conformance {
				scripts[promise] = choose + "\n" + script
			}
			each(t, walled, scripts)
		})
	}
}

func TestGVisor(t *testing.T) {
	once(t)
	each(t, walled+underGVisor, map[string]string{
		"what the host changes during a run": `put .gitignore .env; put private secret; push ignore; put .env API_TOKEN=x7Gk2mQ9vB4nR8tY; put ~/data/a granted; boxenv config add files.hide private
			box 'cat .env private file.txt; boxenv request read ~/data; grep granted ~/data/a; until grep -q PORT=2 .env; do sleep 0.05; done; sleep 0.5
				not grep -e secret -e x7Gk .env private; grep edited file.txt; not touch .env'
			next read; put ~/new secret; mv ~/new private; put file.txt edited; put ~/new $'PORT=2\nAPI_TOKEN=x7Gk2mQ9vB4nR8tZ'; mv ~/new .env; boxenv answer $q --allow; ends`,
		"the distribution's commits, and says if it is too old": `PATH=${PATH#*:}; inside 'touch a; git add a; git commit -qm A; ls a || echo failed'; git log -1 | grep -q A
			if grep -q failed ~/out; then told 'this runsc is from before 2023'; else not grep 'before 2023' ~/err; fi`,
		"under the distribution's, a run on a terminal ends with all its output": `PATH=${PATH#*:}; export TMUX_TMPDIR=~
			tmux -f /dev/null new-session -d -x 120 -y 40 env PS1=outer: bash --norc; trap 'tmux kill-server' EXIT
			tmux send-keys 'boxenv run -- sh -c "seq 20000; exit 3"; echo status $?' Enter; shows '^status 3'; grep -x 20000 ~/screen
			tmux send-keys 'clear; boxenv doctor; echo status $?' Enter 'echo typed $((1 + 1))' Enter; shows '^typed 2'
			tmux capture-pane -p -S -200 | grep 'ok  *gVisor'`,
		"a draft is read under it": `inside 'echo A >a; git add a; git commit -qm A' --draft=d; unset BOXENV_WALL
			says 'Starting gVisor' boxenv draft exec d dmesg; boxenv draft apply d; is a A`,
		"a project can raise the wall, and not lower it": withoutAgents +
			`unset BOXENV_WALL; kernel() { boxenv run -y -- dmesg 2>&1 | grep -q 'Starting gVisor'; }
			put .boxenv.toml 'wall = "gVisor"'; says 'run under gVisor' boxenv allow --yes; kernel
			put .boxenv.toml 'wall = "bubblewrap"'; boxenv allow --yes; not kernel; config 'wall = "gvisor"'; kernel; says '^gvisor$' boxenv config get wall
			says 'ok +gVisor' boxenv doctor; not boxenv run -y --wall bubblewrap -- sh -c 'dmesg | grep gVisor'`,
		"what it cannot honour is refused": `refused() { not boxenv run -y "${@:2}" -- touch a 2>~/err; told "$1"; not test -e a; }
			for setting in 'packages.confine = true' 'programs.a = {}' 'share = ["gpu"]' 'limits.processes = 99'; do config "$setting"; refused 'cannot hold under gVisor'; done
			config 'machines.lab.connect = ["env"]'; refused 'cannot hold on lab' --on lab; says 'a pipe such as' boxenv run -- cat <(echo)
			mkdir ~/bin; ln -s $(command -v git bwrap boxenv) ~/bin; says 'install the package runsc' env PATH=~/bin boxenv run -- true
			touch u; inside 'not boxenv request write' -y; told 'it takes a new run'`,
	})
}
