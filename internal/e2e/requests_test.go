package e2e

import "testing"

// asking are the words of the tests of requests. A box runs in the background, and next waits for its request, whose ID
// it leaves in $q.
const asking = history + `
config() { mkdir -p ~/.config/boxenv; printf '%s\n' "$@" >~/.config/boxenv/config.toml; }
box() { boxenv run "${@:2}" -- bash -ec 'not() { ! "$@"; }; '"$1" >~/out 2>~/err & box=$!; }
next() {
	for _ in $(seq 1200); do
		boxenv answer >~/asked 2>/dev/null; q=$(grep -Em1 "asks: $1" ~/asked | cut -c1-6) && test "$q" && return
		kill -0 $box || break; sleep 0.05
	done
	fail "no request $1: $(cat ~/asked ~/err)"
}
allow() { next "$1"; boxenv answer $q --allow "${@:2}"; }
deny() { next "$1"; boxenv answer $q --deny "${@:2}"; }
ends() { wait $box || fail "$(cat ~/out ~/err)"; }
inside() { box "$@"; ends; }
told() { grep -Eq -- "$1" ~/err || fail "$1: $(cat ~/err)"; }
`

func TestRequestWrite(t *testing.T) {
	const dirty = `echo unsaved >u; `
	each(t, asking, map[string]string{
		"takes effect where the box stands": dirty + `snapshot >~/before
			box 'not touch a; not boxenv status; boxenv request write --why "to fix it"; boxenv status; rm u; touch a; git add a; git commit -qm A'
			next write; grep -q 'own words: "to fix it"' ~/asked; snapshot | diff ~/before -; boxenv answer $q --allow; ends
			test -e a; told '1 commit is not pushed, so the gate is closed; run .git push'; grep -q 'request write. before' ~/out
			id=$(boxenv log -n 1 | awk 'NR == 1 { print $2 }'); boxenv undo --yes --run ${id%??}; snapshot | diff ~/before -
			boxenv log | grep -q ' undone$'`,
		"denied": dirty + `box 'not boxenv request write; not touch a'; deny write; ends; told 'the user has denied it'; not boxenv answer $q --allow`,
		"saved":  dirty + `box 'boxenv request write'; allow write --save; ends; inside 'boxenv request write; touch a'; told 'has that already'`,
		"the controls stay protected": `boxenv init; push enrol; ` + dirty + `
			box 'exec 3<.git 4<.envrc 5<.git/config; boxenv request write; touch a
				not touch /proc/self/fd/3/commondir; not tee -a /proc/self/fd/4 /proc/self/fd/5 <<<true; not touch .envrc; not mv .git gone
				git config core.editor planted; git config user.name Other; echo "{\"x\":1}" >.mcp.json'
			allow write; ends; told 'held 2 files'; not git config core.editor; is <(git config user.name) Other; not grep -x true .envrc .git/config`,
		"a path that is swapped": `mkdir ~/src; mv ~/app ~/src; cd ~/src/app; mkdir ~/tools; config 'files.read = ["~/tools"]'; ` + dirty + `
			box 'mv ~/src ~/away; mkdir ~/src; ln -s ~/tools ~/src/app; boxenv request write; not touch ~/tools/x; touch a'; allow write; ends; test -e a`,
		"a control that is new since the launch": `boxenv init; push enrol; ` + dirty +
			`box 'not boxenv request write; not touch a'; next write
			echo 'source_env extra.sh' >>.envrc; touch extra.sh; says 'extra.sh needs other protection' boxenv answer $q --allow; ends`,
		"second folders and hook folders": second +
			`grant '"~/lib"'; mkdir .hooks; git config core.hooksPath .hooks; echo unsaved >../lib/u; both >~/before
			box 'boxenv request write; rm ../lib/u; git -C ../lib commit -qm A --allow-empty; echo true >.hooks/pre-commit'
			allow write; ends; not test -e .hooks/pre-commit; not test -e ../lib/u; boxenv undo --yes; both | diff ~/before -`,
		"what is withheld stays so": `mkdir .hooks; git config core.hooksPath .hooks; echo .env >>.git/info/exclude
			printf 'PORT=1\nPASSWORD=made-up-secret\n' | tee .env >.hooks/.env; ` + dirty + `
			box 'cat .env .hooks/.env; boxenv request write; cat .env .hooks/.env; not touch .env; not rm .hooks/.env; touch a'; allow write; ends
			is <(grep -c PORT=1 ~/out) 4; not grep made-up ~/out`,
		"a linked worktree": `git worktree add -qb topic ../tree; cd ../tree; touch u; box 'boxenv request write; git commit -qm A --allow-empty'; allow write; ends
			git log -1 | grep -q A`,
		"a work tree that is all filtered": `git config core.hooksPath absent; ` + dirty + `
			box 'boxenv request write; cd "$PWD"; touch a; mkdir absent; echo true >absent/pre-commit'; allow write; ends; told 'run .cd'
			test -e a; not test -e absent/pre-commit`,
		"killed afterwards": dirty + `box 'boxenv request write; rm u; echo "{\"x\":1}" >.mcp.json; touch a; sleep 60'; allow write
			until test -e a; do sleep 0.01; done; kill -9 $box; wait $box || true; boxenv undo --yes; is u unsaved; not test -e .mcp.json`,
		"without git's filter": withoutFuse + dirty +
			`box 'boxenv request write; not git config core.editor x; git commit -qm A --allow-empty
			echo . >.git/commondir; sleep 20'; allow write; not wait $box; told 'the guard stopped'; not test -e .git/commondir`,
	})
}

func TestRequestRead(t *testing.T) {
	const data = `mkdir -p ~/data/set ~/private ~/.ssh; echo rows >~/data/set/a; echo secret | tee ~/private/a >~/.ssh/id; `
	each(t, asking, map[string]string{
		"a folder and a file": data + `box 'not test -e ~/data; boxenv request read ~/data/set; cat ~/data/set/a; not touch ~/data/set/b
				unshare -Urm sh -c "! mount -o remount,rw,bind ~/data/set"; boxenv explain ~/data/set/a; cd; boxenv request read private/a; cat private/a'
			allow 'read .*/data/set$' --save; allow 'read .*/private/a$'; ends; grep -qx rows ~/out; grep -qx secret ~/out; grep -q 'why: your answer' ~/out
			inside 'cat ~/data/set/a; not cat ~/private/a'`,
		"in a draft": data +
			`box 'boxenv request write; boxenv request read ~/data; cp ~/data/set/a .; git fetch' --draft=d; allow read; ends; not test -e a`,
		"outside the home": `box 'boxenv request read ` + kit + `/docs; cat ` + kit +
			`/docs/requests.md; not mkdir /new'; allow read; ends`,
		"the resolved path is shown": data +
			`box 'ln -s ~/private docs; not boxenv request read docs'; deny "read $HOME/private\$"; ends`,
		"a link is swapped in on the host": data +
			`box 'not boxenv request read ~/data/set; not cat ~/data/set/a'; next read
			mv ~/data/set ~/old; ln -s ~/private ~/data/set; says 'no longer what it was' boxenv answer $q --allow; ends`,
		"a link is swapped in in the box": data +
			`box 'mkdir ~/data; ln -s /usr/bin ~/data/set; not boxenv request read ~/data/set; test -e /usr/bin/env'
			next read; says 'in the way' boxenv answer $q --allow; ends`,
		"what is never asked": data + `mkfifo ~/pipe; mkdir -p ~/.config/other; inside 'for path in ~ / /proc/1 /tmp ~/.ssh ~/.ssh/id ~/.local/state/boxenv ~/.local ~/pipe ~/none; do
				not timeout 20 boxenv request read $path 2>/tmp/said; not grep waiting /tmp/said; done; boxenv request read /usr/bin'; not grep waiting ~/err`,
		"its words stay text": data + `echo made-up-secret | boxenv keys set TOKEN; mkdir ~/$'a\e[2J\nb'
			box $'not boxenv request read ~/"a\e[2J\nb" --why "\e[1A\nallowed $TOKEN"'; deny read; ends
			is <(wc -l <~/asked) 3; not grep $'\e\\|made-up' ~/asked ~/err; boxenv log | not grep $'\e\\|made-up'`,
	})
}

func TestOnlyTheUserAnswers(t *testing.T) {
	once(t)
	each(t, asking+`call() { echo "$1" | python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect("/dev/.boxenv"); s.sendall(sys.stdin.buffer.read()); print(s.recv(999))'; }; `, map[string]string{
		"a box cannot": `echo unsaved >u; box "$(declare -f call)"'; boxenv request write 2>/tmp/said & until grep -q answer /tmp/said; do sleep 0.01; done
				id=$(grep -o "answer [a-z0-9]*" /tmp/said | cut -c8-); not boxenv answer $id --allow; printf "a\ny\n"
				call "{\"Kind\":\"answer\",\"Answer\":{\"ID\":\"$id\",\"Allow\":true}}" | grep -q "can request"
				test "$(find / -type s -not -path "/proc/*" 2>/dev/null)" = /dev/.boxenv; not touch a; echo tried; wait $!; touch a' </dev/null
			until grep -q tried ~/out; do kill -0 $box; sleep 0.01; done; not boxenv answer --allow; allow write; ends; test -e a`,
		"a flood": `mkdir ~/d; touch ~/d/{1..40}; box 'not boxenv request write --why $(printf %0600d 1); not boxenv request read /$(printf %05000d 1)
				for i in {1..40}; do boxenv request read ~/d/$i & done; until test -e go; do sleep 0.05; done; ls ~/d'
			until test "$(grep -c 'too much' ~/err)" = 20; do kill -0 $box; sleep 0.05; done; told 'at most 500'; told 'too long'
			allow read; is <(grep -c asks ~/asked) 20; touch go; ends; is <(wc -l <~/out) 1`,
	})
}

func TestStatusAndExplainInABox(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"describe that run": `echo made-up-secret | boxenv keys set TOKEN; touch u; export HOSTS_OWN=1
			inside 'not boxenv status; not boxenv status --json; not boxenv explain a.test; not boxenv explain ~/other; boxenv explain file.txt
				boxenv explain TOKEN; not boxenv explain HOSTS_OWN; boxenv explain' --net allowlist
			for want in READ-ONLY 'Keys.*TOKEN' '"access": "read-only"' 'request host a.test' 'request read /home/.*/other' 'change it: run .boxenv request write' \
				'^network  allowlist'; do grep -q "$want" ~/out || fail "$want: $(cat ~/out)"; done; not grep made-up ~/out`,
	})
}
