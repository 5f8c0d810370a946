package e2e

import "testing"

// manyRunsWords are the words of the tests of many runs. start leaves the run's ID in $id, once its command has begun.
const manyRunsWords = asking + `
start() {
	box "echo begun; $1" "${@:2}"; until grep -qs begun ~/out; do kill -0 $box || fail "$(cat ~/err)"; sleep 0.01; done
	id=$(boxenv log --brief -n 1 | awk '{ print $2 }')
}
said() { grep -Eq -- "$1" ~/said || fail "$1: $(cat ~/said)"; }
`

func TestList(t *testing.T) {
	once(t)
	each(t, manyRunsWords, map[string]string{
		"what needs the user comes first": `says 'no project' boxenv list; boxenv init
			for name in closed holds waits $'odd\e[2J'; do project "$name"; boxenv init; done
			cd ~/closed; touch u; cd ~/holds; draft idea 'touch d'; run 'echo "{\"x\":1}" >.mcp.json'
			cd ~/waits; touch u; start 'boxenv request write'; next write; cd /; boxenv list >~/said
			is <(grep -o '^~/[a-z]*' ~/said) '~/waits ~/holds ~/app ~/closed ~/odd'; not grep $'\e' ~/said
			said '^~/app +writable'; said '^~/closed +closed: 1 file'; said "request +bash .* asks: write.*answer $q"
			said 'held +.mcp.json'; said 'drafts +idea'; said "running +$id +bash .* read-only"
			boxenv list --json | python3 -c 'import json, sys; l = json.load(sys.stdin)
assert l[0]["runs"][0]["id"] == sys.argv[1] and l[1]["drafts"] == ["idea"] and l[2]["gate"]["clean"], l' $id
			boxenv answer $q --allow; ends; says waits boxenv list; not grep running ~/said`,
		"a project that is broken or gone hides no other": `boxenv init; for name in broken gone; do project $name; boxenv init; done
			cd; rm -rf gone; echo '[' >broken/.boxenv.toml; boxenv list >~/said; said '^~/app +writable'; said '^~/gone +gone'; said '^~/broken +unknown'`,
		"it runs nothing of a project's": `boxenv init; tripwire; git config core.fsmonitor ~/wire; boxenv list; not test -e ~/tripped
			git status </dev/null; test -e ~/tripped`,
	})
}

func TestStop(t *testing.T) {
	once(t)
	each(t, manyRunsWords, map[string]string{
		"from any folder, by part of the ID": `start 'trap "touch tidied; exit 3" TERM; echo "{\"x\":1}" >.mcp.json; sleep 60 & wait'
			until test -e .mcp.json; do sleep 0.01; done; cd /; says "^$id" boxenv __complete stop ''; says "^$id" boxenv __complete shell --run ''
			says 'no run zzzz' boxenv stop zzzz; boxenv stop ${id: -4}; not wait $box; cd ~/app; test -e tidied; not test -e .mcp.json
			says "^run $id .* bash .* writable .* exit .*1 file held" boxenv log --brief; not boxenv stop $id
			for command in diff undo log; do says "^$id" boxenv __complete $command --run ''; done`,
		"a suspended one that ignores the signal": `start 'trap "" TERM; sleep 60'; kill -STOP $box; says "suspended +$id" boxenv list
			boxenv stop $id; not wait $box; says 'no project' boxenv list`,
		"only the one that is meant": `start 'sleep 60'; a=$id first=$box; rm ~/out; start 'sleep 60'; says '2 runs' boxenv stop ${id:0:2}
			boxenv stop $id; not wait $box; kill -0 $first; boxenv stop $a; not wait $first`,
	})
}

func TestAShellInARunningBox(t *testing.T) {
	each(t, manyRunsWords+`visit() { SHELL=/bin/bash boxenv shell --run $id <<<"set -e; $1"; }; `, map[string]string{
		"has its view, keys, ports and confinement": `echo made-up-secret | boxenv keys set TOKEN; echo private >~/private; touch u; mkdir sub
			start 'grep -E "^(Cap|Seccomp|NoNew)" /proc/self/status >/tmp/mine; python3 -m http.server 7301 -b 127.0.0.1' --net none
			cd sub; HOSTS_OWN=1 visit 'grep -E "^(Cap|Seccomp|NoNew)" /proc/self/status | cmp - /tmp/mine; test $TOKEN = made-up-secret -a -z "$HOSTS_OWN"
				until curl -sf 127.0.0.1:7301/file.txt; do sleep 0.05; done; pwd; ls /proc/self/fd; cat ~/private || touch a || echo confined' >~/said
			is ~/said "hello $HOME/app/sub 0 1 2 3 confined"; visit 'exit 7' || test $? = 7; says ' shell' boxenv log; boxenv stop $id`,
		"ends with it, and what it wrote is the run's": `start 'until test -e a; do sleep 0.01; done'
			says 'has ended' visit 'echo "{\"x\":1}" >.mcp.json; touch a; sleep 60'; ends; not test -e .mcp.json; boxenv undo --yes; not test -e a`,
		"a box cannot open one": `start 'sleep 60'; first=$box; inside "not boxenv shell --run $id; not boxenv stop $id"; visit true; boxenv stop $id; not wait $first`,
	})
}
