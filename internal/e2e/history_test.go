package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// history are the words of the tests of undo and drafts.
const history = snapshot + `
run() { boxenv run --on-dirty write -- bash -ec "$1"; id=$(boxenv log -n 1 | awk 'NR == 1 { print $2 }'); }
draft() { boxenv run --draft="$1" -- bash -ec "$2"; }
says() { "${@:2}" &>~/said || true; grep -Eq -- "$1" ~/said || fail "$1: $(cat ~/said)"; }
refuses() { snapshot >~/kept; boxenv undo --list >>~/kept; not "${@:2}" &>~/said; grep -Eq -- "$1" ~/said || fail "$1: $(cat ~/said)"
	{ snapshot; boxenv undo --list; } | diff ~/kept -; }
is() { local has=$(xargs -d '\n' <"$1"); test -e "$1" -a "$has" = "$2" || fail "$1 is $has"; }
clean() { test -z "$(git status -s)" || fail "$(git status -s)"; }
`

func TestHistoryByRun(t *testing.T) {
	once(t)
	each(t, history, map[string]string{
		"one run alone": `run 'echo A >a'; a=$id; run 'echo B >b'; echo mine >c
			says '^\+A$' boxenv diff --run $a; not grep -E '^\+(B|mine)' ~/said
			boxenv undo --yes --run ${a%??}; not test -e a; is b B; is c mine
			boxenv log | grep -q ' undone$'; says 'undone already' boxenv undo --yes --run $a
			says '^\+A$' boxenv diff --run $a
			echo later >b; boxenv undo --yes --redo; is a A; is b later; boxenv log | grep -q ' redone$'`,
		"lines of one file": `seq 9 >f; push f; run 'sed -i s/1/A/ f'; a=$id; run 'sed -i s/9/B/ f; mv f g'
			boxenv undo --yes --run $a; is g '1 2 3 4 5 6 7 8 B'; not test -e f`,
		"an overlap": `seq 9 >f; push f; run 'sed -i s/5/A/ f; echo >new'; a=$id; sed -i '1ia\nb' f; sed -i s/A/mine/ f
			refuses '^  f, line 7$' boxenv undo --yes --run $a
			boxenv undo --yes --run $a new; not test -e new; grep -q mine f`,
		"commits under later ones": `seq 9 >f; push f; run 'sed -i s/1/A/ f; git commit -qam Agent'; a=$id
			sed -i s/9/B/ f; git commit -qam Mine; mine=$(git rev-parse HEAD)
			says 'Agent \(.+\)' boxenv diff --run $a
			boxenv undo --yes --run $a; is f '1 2 3 4 5 6 7 8 B'; clean; test $(git rev-parse HEAD~) = $mine
			boxenv undo --yes --redo; clean; test $(git rev-parse HEAD) = $mine`,
		"the last commits": `snapshot >~/before; run 'git switch -qc topic; echo A >a; git add a; git commit -qm A; git tag v1'
			boxenv undo --yes --run $id; snapshot | diff ~/before -`,
		"a branch that has gone on": `run 'git switch -qc topic; echo A >a; git add a; git commit -qm A'; commit mine b
			boxenv undo --yes --run $id; clean; not test -e a; is b mine; test $(git branch --show-current) = topic`,
		"commits that git has thrown away": `commit unpushed a; run 'echo A >a; git commit -qam Agent'
			git reset -q --hard origin/main; git reflog expire --expire=now --all; git gc -q --prune=now
			says '^-unpushed$' boxenv diff --run $id; grep -q Agent ~/said`,
		"a run that destroyed the repository": `commit unpushed; snapshot >~/before; run ` +
			shellescape.Quote("set +e; "+wipe) + `
			boxenv undo --yes --run $id; snapshot | diff ~/before -`,
		"a stack": `snapshot >~/0; run 'echo A >a'; snapshot >~/1; run 'echo B >b'; snapshot >~/2
			for n in 1 0 0; do boxenv undo --yes; snapshot | diff ~/$n -; done
			for n in 1 2 2; do boxenv undo --yes --redo; snapshot | diff ~/$n -; done
			boxenv undo --yes; snapshot | diff ~/1 -`,
		"who else was there": `boxenv init; boxenv run --on-dirty write -- sh -c 'touch a; until test -e go; do sleep 0.01; done' & box=$!
			until test -e a; do sleep 0.01; done; run 'touch b'; commit mine c; touch go; wait $box
			says 'unknown who' boxenv diff --run $id; grep -q 'worked at the same time' ~/said
			says 'you committed' boxenv diff --run $(boxenv log | awk 'NR == 1 { print $2 }')`,
		"a killed run": `boxenv run -- sh -c 'touch .git/index.lock a; sleep 60' & box=$!
			until test -e a; do sleep 0.01; done; kill -9 $box; wait $box || true
			id=$(boxenv log | awk 'NR == 1 { print $2 }'); echo mine >b
			says 'cut short' boxenv undo --yes --run $id; not test -e a; git add -A; boxenv log | grep -q ' undone$'`,
		"runs that have nothing": `run true; says 'changed nothing' boxenv diff --run $id; refuses 'there is no run x' boxenv undo --yes --run x
			draft d 'echo D >d'; id=$(boxenv log -n 1 | awk 'NR == 1 { print $2 }'); refuses 'not applied' boxenv undo --yes --run $id
			boxenv draft apply; echo mine >b; boxenv undo --yes --run $id; not test -e d; is b mine`,
	})
}

func TestUndoChangesOnlyWhatItLists(t *testing.T) {
	once(t)
	each(t, history, map[string]string{
		"a folder that is ignored since": `run 'touch a'; echo data >.gitignore; mkdir data; echo rows >data/x
			says 'added +data/x' boxenv undo --yes; not test -e data; boxenv undo --yes --redo; is data/x rows`,
		"one that is too large": `run 'touch a'; echo data >.gitignore; mkdir data; truncate -s 600M data/x
			says 'new and stay.*data' boxenv undo --yes; test -e data/x`,
		"a file that is made at the question": `run 'touch a'; mkfifo ~/keys; script -qefc 'boxenv undo' ~/screen <~/keys >/dev/null & exec 8>~/keys
			asked() { for _ in $(seq 3000); do test "$(grep -sc 'undo?' ~/screen)" = $1 && return; sleep 0.01; done; false; }
			asked 1; echo mine >b; printf y >&8; asked 2; grep -q 'added  *b' ~/screen; test -e a -a -e b; printf y >&8; wait $!; not test -e b`,
		"git waits in an editor": `run 'echo A >>file.txt'
			GIT_EDITOR='touch ~/open; until test -e ~/close; do sleep 0.01; done; echo Mine >' git commit -qa & until test -e ~/open; do sleep 0.01; done
			refuses 'git is still at work' boxenv undo --yes; touch ~/close; wait $!; boxenv undo --yes; is file.txt hello`,
		"another worktree's stash": `git worktree add -q ../tree; run 'echo A >>file.txt; git stash -q'; (cd ../tree; echo B >>file.txt; git stash -q)
			boxenv undo --yes; is <(git stash list --format=%gs | cut -d: -f1) 'WIP on tree'`,
		"an edit that git misses": `git config core.trustCtime false; touch -d yesterday file.txt; git status -s
			cp -p file.txt ~/old; echo HELLO >file.txt; touch -r ~/old file.txt; sleep 0.05; clean
			run 'rm file.txt'; boxenv undo --yes; is file.txt HELLO`,
		"a huge file": `run 'truncate -s 5G huge; echo A >file.txt'; boxenv undo --yes file.txt; is file.txt hello; rm huge
			run 'truncate -s 300M file.txt'; boxenv undo --yes file.txt; is file.txt hello
			boxenv undo --yes --redo; test $(stat -c %s file.txt) = $((300 << 20))`,
		"a setgid folder": `mkdir -m 2750 d e; mkdir -m 755 d/in; chmod g-s d/in; snapshot >~/before; run 'rm -r d; chmod g-s e'
			boxenv undo --yes; snapshot | diff ~/before -`,
		"an intended file that is gone": `echo x >a; git add -N a; rm a; snapshot >~/before; run 'git reset -q'
			boxenv undo --yes; snapshot | diff ~/before -; git diff --cached --quiet`,
		"a file that became a folder": `push node_modules .gitignore; run 'rm file.txt; mkdir -p file.txt/node_modules/x'
			says 'it is now file.txt.aside-' boxenv undo --yes; is file.txt hello; test -d file.txt.aside-*/node_modules/x`,
		"what git cannot read": `git pack-refs --all; run 'git branch work; git pack-refs --all; echo broken >>.git/packed-refs'; echo broken >.git/index
			says 'are now in' boxenv undo --yes; clean; is $(grep -o '/.*unreadable.*' ~/said)/index broken
			boxenv undo --yes --redo; git show-ref -q work`,
	})
}

func TestIgnoredData(t *testing.T) {
	once(t)
	const ignore = `push $'data\nnode_modules\ntarget' .gitignore; mkdir -p data/target node_modules/x; stored() { du -sm ~/.local/state | cut -f1; }
		`
	each(t, history, map[string]string{
		"is restored exactly": ignore + `for i in $(seq 50); do head -c 1M /dev/urandom >data/target/$i; done; ln -s target data/link; chmod 600 data/target/1
			snapshot | grep -v node_modules >~/before; run true; commit more; git reset -q --hard HEAD~; run true; (($(stored) < 55))
			run 'git clean -qxfd; test ! -e data'; boxenv undo --yes; snapshot | diff ~/before -; (($(stored) < 55))`,
		"too large is named before and after": ignore + `truncate -s 600M data/big; echo x >data/small
			says 'undo cannot bring back data:' run true; grep -q 'add checkpoint.include data.*add files.read data' ~/said
			says 'cover data/, node_modules/' boxenv status; run true 2>~/said; test $(wc -l <~/said) = 1
			rm data/small; run true 2>~/said; test $(wc -l <~/said) = 1
			says 'deleted all or part of data,' run 'rm data/big'`,
		"the settings": ignore + `mkdir -p ~/.config/boxenv; echo x | tee data/a node_modules/x/a
			printf '[checkpoint]\ninclude = ["node_modules"]\nexclude = ["data"]\n' >~/.config/boxenv/config.toml
			run 'rm -r data node_modules'; boxenv undo --yes; is node_modules/x/a x; not test -e data`,
		"a renamed folder": ignore + `rmdir data/target; echo rows >data/a; run 'mv data dataset'; boxenv undo --yes; is data/a rows; not test -e dataset
			truncate -s 600M data/big; says 'name of data' run 'mkdir in; mv data in/dataset'; not grep deleted ~/said
			says 'moved +data to in/dataset' boxenv undo --yes; test -e data/big; not test -e in
			boxenv undo --yes --redo; test -e in/dataset/big; boxenv undo --yes --run $id; test -e data/big`,
		"raises no alarm": ignore + `quietly 'mkdir -p data/x/.vscode; echo "{\"tasks\":[1]}" >data/x/.vscode/tasks.json'`,
	})
}

func TestDamageCostsOnlyWhatWasHeld(t *testing.T) {
	once(t)
	const start = `echo one >a; echo two >b; run 'touch first'; run 'rm a b'; dir=$(echo ~/.local/state/boxenv/projects/*/checkpoints/*)
		`
	each(t, history, map[string]string{
		"a copy": start + `truncate -s 1 $dir/blobs/$(echo one | git hash-object --stdin); not boxenv undo --yes 2>~/said; grep -qx '  a' ~/said; is b two`,
		"a record": start + `truncate -s 99 $(ls $dir/*.checkpoint | tail -1); not boxenv undo --yes 2>~/said; grep -q 'is damaged' ~/said; test -e first
			boxenv undo --yes; is a one`,
		"the next checkpoint is whole": `push a .gitignore; echo one >a; sleep 0.05
			for _ in 1 2; do run true; run true; truncate -s 1 ~/.local/state/boxenv/projects/*/checkpoints/*/blobs/$(git hash-object a); done
			run 'rm a'; boxenv undo --yes; is a one`,
		"a draft": `draft a 'echo A >a'; draft b 'echo B >b'; draft c 'echo C >c'; cd ~/.local/state/boxenv/projects/*/drafts/*; rm a/draft; : >b/draft; cd ~/app
			says '^c ' boxenv draft list; grep -q 'draft a is gone' ~/said; not draft a true; is $(grep -om1 '/home[^ ,]*/a/0' ~/said)/a A
			boxenv draft apply c; boxenv draft discard --yes a; boxenv draft discard --yes b; boxenv draft list`,
	})
}

// model keeps, beside the real thing, what each line of the file "lines" should be and every state that boxenv has
// overwritten. Each run and draft sets a line of its own, besides its random edits.
const model = `
seq 200 >lines; push lines; n=0 live=() drafts=()
newest() { boxenv undo --list | awk 'NR == 1 { print $1 }'; }
change() {
	local was=$(newest); snapshot >~/state; status=0; "$@" &>~/said || status=$?; cat ~/said >&2
	if [[ $(newest) != "$was" ]]; then cp ~/state ~/states/$(newest); else snapshot | diff -a ~/state -; fi
	((status == 0)) || { grep -Eq 'nothing was (changed|applied)|under way|no undo' ~/said; [[ $(newest) = "$was" ]]; }
}
work() { n=$((n + 3)); echo "test ! -f lines || sed -i '${n}s/.*/set$n/' lines; touch w$n; $1"; }
a_run() { n=$((n + 3)); change run "$(work "$1")"; live+=("$id"); }
a_draft() { n=$((n + 3)); draft d$n "$(work "$1")"; drafts+=(d$n); }
an_apply() { ((${#drafts[@]})) || return 0; change boxenv draft apply --yes ${drafts[0]}; drafts=("${drafts[@]:1}"); }
one_run() {
	((${#live[@]})) || return 0; local run=${live[$1 % ${#live[@]}]}
	local line=$(boxenv diff --run $run lines | grep '^+set' | cut -c2-); grep -sx 'set.*' lines >~/set || true
	change boxenv undo --yes --run $run
	if ((status == 0)) && grep -q 'took back' ~/said && test -f lines; then grep -x 'set.*' lines | diff - <(grep -vx "${line:-none}" ~/set); fi
}
there_and_back() {
	snapshot >~/start; local count=0
	for _ in $(seq $1); do local was=$(newest); change boxenv undo --yes; [[ $(newest) = "$was" ]] || count=$((count + 1)); done
	for ((; count > 0; count--)); do change boxenv undo --yes --redo; done
	snapshot | diff -a ~/start -
}
a_rename() {
	local from=$PWD; n=$((n + 3)); { snapshot; boxenv undo --list; } >~/state
	mv "$from" ~/app$n; cd ~/app$n; boxenv move --yes --from "$from"; { snapshot; boxenv undo --list; } | diff -a ~/state -
}
mkdir ~/states
`

func TestEveryStateCanBeGotBack(t *testing.T) {
	once(t)
	for seed := range uint64(*seeds / 4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			var script strings.Builder
			for range 14 {
				// These three would take the model's own file with them, or an unsaved line of it.
				edits := strings.NewReplacer("git stash -q", "true", "git reset -q --hard", "true", "git branch -qD",
					"true").Replace(randomEdits(random, 4))
				rules := fmt.Sprintf("echo %s >%s\n", []string{"a", "b", "/é", "none"}[random.IntN(4)],
					[]string{".gitignore", ".git/info/exclude"}[random.IntN(2)])
				steps := []string{
					"a_run " + shellescape.Quote(edits), "a_run " + shellescape.Quote(edits),
					"a_run " + shellescape.Quote(rules+edits), edits, rules,
					"a_draft " + shellescape.Quote(edits), "a_draft " + shellescape.Quote(edits) + "; an_apply",
					"an_apply",
					fmt.Sprint("one_run ", random.IntN(9)), fmt.Sprint("one_run ", random.IntN(9)),
					"! boxenv undo --list | grep -q . || change boxenv undo --yes",
					"change boxenv undo --yes --redo", "a_rename",
				}
				script.WriteString(steps[random.IntN(len(steps))] + "\n")
			}
			// Here a folder called c.db is covered like any other.
			shell(t, prelude+strings.Replace(history, "./c.db", "./none", 1)+model+"a_run true\n"+script.String()+`
				there_and_back 3
				for state in $(ls ~/states); do boxenv undo --yes --checkpoint $state; snapshot | diff -a ~/states/$state -; done`)
		})
	}
}
