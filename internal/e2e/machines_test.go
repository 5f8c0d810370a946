package e2e

import "testing"

// nearby has a machine that is only another home, behind a line that can be cut. far is its first copy of the project.
const nearby = walled + `kind=far
away() { mkdir -p ~/line ~/far; machine lossy-line ~/line env HOME=$HOME/far; }
far() { echo ~/far/.local/state/boxenv/far/*/1/tree; }
`

func TestAnotherMachine(t *testing.T) {
	each(t, nearby, map[string]string{
		"only what has changed is sent": `away; put .gitignore $'secret\nbuild'; head -c 1M /dev/urandom >big; push big; put secret ignored-canary; put unsaved mine
			inside 'grep mine unsaved; not test -e secret; mkdir build; touch build/out'; told 'what git ignores stays on lab: build'; told 'putting boxenv on lab'
			not grep -r ignored-canary ~/far --exclude='boxenv-*'; says 'no draft' boxenv draft list; rm file.txt; put unsaved other; mkdir new; ln -s big link
			inside 'test -e build/out -a -d new -a -L link -a ! -e file.txt; grep other unsaved'; test $(<~/line/up) -lt 20000; not grep putting ~/err
			inside 'echo theirs >unsaved; rm big; touch extra'; boxenv draft discard --yes; inside 'grep other unsaved; test -s big -a ! -e extra'`,
		"several at once, and entering one again": `away; inside true
			for n in 1 2 3; do boxenv run --draft=d$n -- sh -c "touch f$n; echo up; cat" < <(until test -e ~/go; do sleep 0.05; done) >~/up$n & waits up ~/up$n; done
			test $(boxenv list | grep -c 'draft d. on lab') = 3; touch ~/go; wait
			inside 'test -e f2 -a ! -e f1; touch more' --draft=d2; for n in 1 2 3; do boxenv draft apply d$n; done; ls f1 f2 f3 more`,
		"a linked work tree and a submodule": `away; (project lib); git submodule -q add ~/remotes/lib.git lib; push lib
			inside 'git -C lib commit -q --allow-empty -m Inner; git commit -qam Outer'; home; git -C lib log -1 | grep -q Inner; clean
			git worktree add -q ~/linked; cd ~/linked; inside 'touch a; git add a; git commit -qm Linked'; home; git log -1 | grep -q Linked; clean`,
		"settings travel, and logins stay": `away; mkdir -p ~/.claude/skills/s ~/.claude/projects; put ~/.claude/skills/s/SKILL.md skill; put ~/.claude/CLAUDE.md rules
			put ~/.claude/.credentials.json '{"claudeAiOauth":{"accessToken":"login-canary","refreshToken":"r","expiresAt":1}}'; put ~/.claude.json '{"primaryApiKey":"login-canary"}'
			BOXENV_ON= inside 'grep login-canary ~/.claude/.credentials.json'; put ~/data/a read-canary; boxenv config add files.read ~/data
			inside 'grep skill ~/.claude/skills/s/SKILL.md; grep rules ~/.claude/CLAUDE.md; not boxenv request read /etc/passwd'; told 'lab does not get what files.read'
			not grep -rE '(login|read)-canary' ~/far`,
		"a silent cut is taken over": `away; inside true; touch ~/line/silent; box 'echo work >w; echo up; sleep 600'; waits up ~/out; kill -9 $box; wait $box || true
			says 'its work is on lab' boxenv draft list; inside 'not test -e w'; mv ~/far ~/gone; mkdir ~/far
			says 'lab does not have the work of draft 1' boxenv draft apply; rm -rf ~/far; mv ~/gone ~/far
			says 'fetching the work of draft 1 from lab' boxenv draft diff; said '^\+work$'; boxenv draft apply; is w work`,
		"what cannot work is refused": `refused() { not boxenv run "${@:2}" -- touch a 2>~/err; told "$1"; says 'no draft' boxenv draft list; }
			refused 'no command that connects to a machine called "lab"' --on lab
			machine sh -c 'printf "no \033[2Jroute\n" >&2'; refused 'lab says: no .*route'; told 'cannot start boxenv on lab'; not grep $'\033' ~/err
			machine sh -c 'printf "\nboxenv-says wants Darwin arm64\n"'; refused 'lab is Darwin arm64, and this boxenv runs only on Linux'
			put tool 'true'; chmod +x tool; machine $PWD/tool; refused 'which a box could write'
			away; git config http.extraHeader 'Authorization: made-up'; refused 'may hold a credential'; not grep made-up ~/err; git config --unset http.extraHeader
			put ~/far/.profile 'PATH=$HOME/bin'; mkdir ~/far/bin; ln -s $(command -v head wc chmod mv mkdir uname git touch bash) ~/far/bin; refused 'lab cannot make a box'; told 'machines.lab.box false'
			boxenv config set machines.lab.box false; inside 'touch a'; told 'only wall'; home; test -e a
			put .boxenv.toml 'machines.lab.connect = ["sh"]'; says 'only your own config' boxenv allow --yes`,
	})
}

func TestAHostileMachine(t *testing.T) {
	once(t)
	each(t, nearby, map[string]string{
		"links and controls": `away; put ~/outside mine; put d/f 1; put .gitignore .env; push d; put .env $'A=1\nAPI_TOKEN=x7Gk2mQ9vB4nR8tY'; cp .env ~/env
			inside 'ln -sf '$HOME'/outside file.txt; rm -r d; ln -s '$HOME' d; echo changed >.env; echo /x >.git/objects/info/alternates; echo x >.git/hooks/post-merge
				rm -r .git/info; ln -s '$HOME' .git/info; git init -q sub; git -C sub config core.fsmonitor evil'; told 'not taken from lab.*\.git/hooks/post-merge'
			home; is ~/outside mine; cmp .env ~/env; not test -e .git/hooks/post-merge -o -e .git/objects/info/alternates -o -L .git/info -o -e sub/.git/config`,
		"more than the limit": `away; boxenv config set machines.lab.limit 20M; box 'truncate -s 5G zeros; touch a'; not wait $box; told 'machines.lab.limit'
			test $(du -sm ~/.local/state | cut -f1) -lt 30; not boxenv draft apply; clean
			truncate -s 30M $(far)/zeros; says machines.lab.limit boxenv draft apply; boxenv config set machines.lab.limit 1G; boxenv draft apply; test -e a -a -s zeros`,
		"endless data": `hello='printf "\nboxenv-says started\nboxenv-says ready\n"'
			for script in yes 'cat /dev/zero' "$hello; cat /dev/urandom" "yes >&2 & $hello; yes"; do
				machine sh -c "$script"; s=0; (ulimit -d 1000000; timeout 100 boxenv run -- true) 2>~/err || s=$?
				test $s = 125 -a $(wc -l <~/err) -lt 250 || fail "$script: $s $(tail -3 ~/err)"; says 'no draft' boxenv draft list; clean; done`,
	})
}

// The command says when its work is whole. From then on all of it must come home, and before then, none may be applied.
func TestACutConnectionLosesNothing(t *testing.T) {
	once(t)
	t.Parallel()
	shell(t, nearby+prelude+planting+quietly+`away; RANDOM=7; inside true; fetched=0 refused=0
		round() { head -c 100K /dev/urandom >sent; push "sent $1"; echo "unsaved $1" >unsaved; snapshot >~/before
			box "rm -rf d; mkdir d; for i in 1 2 3 4 5 6; do head -c 20K /dev/urandom >d/\$i; done; git add d; git commit -qm Round-$1; touch ~/whole-$1; head -c 20K /dev/urandom"; }
		round 0; ends; up=$(<~/line/up) down=$(<~/line/down); home
		for n in $(seq 20); do
			if ((n % 3)); then printf %d $(((RANDOM << 15 | RANDOM) % down)) >~/line/cut-down; else printf %d $(((RANDOM << 15 | RANDOM) % up)) >~/line/cut-up; fi
			round $n; wait $box || true; snapshot | diff ~/before -
			if boxenv draft list 2>&1 | grep -q 'is on lab' && ((n % 2)); then # The fetch is cut too.
				printf %d $((RANDOM * 2)) >~/line/cut-down; boxenv draft diff &>/dev/null || true; rm -f ~/line/cut-*
			fi
			boxenv draft apply --yes &>~/said || said 'no draft'; if grep -q fetching ~/said; then fetched=$((fetched + 1)); fi
			if compgen -G "$HOME/far/.local/state/boxenv/far/*/*/home/whole-$n"; then git log -1 | grep -q Round-$n || fail "lost $n: $(cat ~/err ~/said)"; else refused=$((refused + 1)); fi
			git fsck --no-dangling; test "$(git status -s)" = ' M unsaved' -o "$(git status -s)" = '?? unsaved' || fail "$n: $(git status -s)"; is unsaved "unsaved $n"
		done
		test $fetched -gt 3 -a $refused -gt 2 || fail "$fetched fetched, $refused never ran"`)
}
