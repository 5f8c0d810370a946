package e2e

import "testing"

// confining makes the command tool, which runs its argument as a script. within RULE SCRIPT runs that through it in a
// box.
const confining = dialling + `
mkdir -p ~/bin ~/opt; PATH=~/bin:$PATH; ln -s /bin/bash ~/bin/other
printf '#!/bin/bash\n%s; eval "set -e; $1"\n' "$(declare -f reaches not fail | sed s/7055/7057/)" >~/bin/tool; chmod +x ~/bin/tool
reaches() { bash ~/bin/tool "reaches $*"; }
within() { boxenv run "${@:2}" -- tool "$1" >~/out 2>~/err || fail "$(cat ~/out ~/err)"; }
`

func TestInnerBoxes(t *testing.T) {
	once(t)
	unprivileged(t)
	greet(t, "7057")
	const keys = `for name in GIVEN OTHER; do echo made-up-$name-9f3k2 | boxenv keys set $name; done; `
	each(t, confining, map[string]string{
		"only the keys that are given": keys +
			`export PASSED=x7Gk2mQ9vB4nR8tY; config 'env.pass = ["PASSED"]' 'programs.tool.keys = ["GIVEN"]'
			inside 'COPY="a $OTHER" MY_TOKEN=abcdefgh FLAGS="-O2 is not plain at all" tool "cat /proc/[0-9]*/environ; test \"\$FLAGS\"" 2>/dev/null || true'
			grep -qa GIVEN=made-up ~/out; grep -qa FLAGS= ~/out; not grep -a -e made-up-OTHER -e abcdefgh -e $PASSED ~/out
			says 'tool \(programs.tool in' boxenv explain; said '^    GIVEN; 0 hosts$'`,
		"only the hosts that are given": `config 'programs.tool.net = ["inner.test"]'
			for net in open public; do
				within 'reaches inner.test; not reaches outer.test; not reaches 203.0.113.53; not reaches 127.0.0.1; not boxenv-tunnel outer.test 7057' --net $net
				told 'config add programs.tool.net outer.test'; says 'allowed +inner.test:7057 .* from tool' boxenv log -n 1
			done
			within 'not reaches inner.test' --net none; within 'not reaches inner.test' --net allowlist; told 'not on the allowlist'
			boxenv config add programs.tool.net localhost:7057; within 'reaches localhost'; within 'not reaches localhost' --net public
			boxenv config rm programs.tool.net localhost:7057; within 'reaches inner.test; not reaches localhost'`,
		"no login, processes or broker": `mkdir -p ~/.claude; echo '{"claudeAiOauth":{"accessToken":"made-up-login","refreshToken":"r","expiresAt":1}}' >~/.claude/.credentials.json
			touch u; echo private >notes; config 'programs.tool.hide = ["not*"]'
			look='grep -rqs made-up-[l]ogin ~/.claude; cat ~/.claude.json /dev/shm/a; grep -q private notes; pgrep -x sleep; boxenv explain notes; kill -0 $sleeper'
			inside 'echo {} >~/.claude.json; touch /dev/shm/a; sleep 60 & export sleeper=$!; '"$look; tool '${look//; /; not }' 2>&1 && exit 1; tool 'not ${look//; /; not }'"
			told 'tool runs in an inner box, which cannot call on the host'`,
		"a child cannot shed it": `config 'programs.tool.hide = ["file.txt"]' 'programs.tool.net = ["inner.test"]' 'programs.other.net = ["outer.test", "inner.test:1"]'
			within 'grep -q "^CapEff:.0*$" /proc/self/status; not umount file.txt; not unshare -Urm umount -l file.txt; not unshare -Urm umount -l ~; not unshare -Urm mount --bind . /tmp
				not cat /proc/1/environ; not nsenter -t 1 -a true; not test -s file.txt; not ls /proc/1/root/
				env -i ~/bin/tool "reaches inner.test; not reaches outer.test"; other -c "tool \"not reaches outer.test; not reaches inner.test\""
				echo x >~/.bashrc; trap "" TERM; kill 0'; told 'top of the home ends with its inner box: ...bashrc'; inside 'not test -e ~/.bashrc'`,
		"by name, by path and through a link": `mv ~/bin/tool ~/opt/real; ln -s ../opt/real ~/bin/tool; cp /bin/bash ~/bin/copy; mkdir bin; cp ~/opt/real bin/own; push own
			config 'programs.tool = {}' 'programs.copy = {}' 'programs.own = {}'; PATH=$PWD/bin:$PATH
			inside 'for run in tool ~/bin/tool "env PATH=$HOME/bin tool" own "copy -c" "$HOME/bin/copy -c"; do test "$($run "echo \$BOXENV_INNER")"; done
				test $(copy -c "readlink /proc/\$\$/exe; :") = ~/bin/copy; ~/opt/real "test -z \"\$BOXENV_INNER\""'`,
		"it is an ordinary command": `config 'programs.tool = {}'; mkdir sub; cd sub
			inside 'test "$(echo in | tool "cat; pwd; cat <&7" 7< <(echo pipe))" = "in
$PWD
pipe"; tool "exit 7" || test $? = 7; tool "echo A >a; git add a; git commit -qm A; touch /tmp/a ~/.cache/a; script -qc tty /dev/null"; test -e /tmp/a -a -e ~/.cache/a
				tool "trap \"exit 9\" TERM; touch /tmp/up; sleep 60 & wait" & until test -e /tmp/up; do sleep 0.01; done; kill $!; wait $! || test $? = 9
				tool "touch /tmp/again; sleep 61" & until test -e /tmp/again; do sleep 0.01; done; kill -9 $!; while pgrep -x sleep; do sleep 0.01; done'
			git log -1 | grep -q A`,
		"a rule that cannot hold is refused": `for rule in 'programs.claude = {}' 'programs."a/b" = {}' 'programs.a.net = ["@none"]' 'programs.a.keys = ["A=made-up"]' 'programs.a.key = []'; do
			config "$rule"; not boxenv run -- true 2>~/said; not grep made-up ~/said; done
			config; echo 'programs.tool.keys = ["A"]' >.boxenv.toml; says 'run tool in an inner box, and give it the key A' boxenv allow --yes`,
	})
}
