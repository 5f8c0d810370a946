package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// twinSettings are the same on the host and in boxes. No git may go on in the background, where it would race the
// comparison.
const twinSettings = `
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' GIT_EDITOR=true LC_ALL=C GIT_ALLOW_PROTOCOL=file
export GIT_CONFIG_PARAMETERS="'maintenance.autoDetach=false' 'gc.autoDetach=false'"
`

// twinStart makes ~/w, which has the project and its remotes. $init and $cloning are options, and shape runs in the
// clone.
const twinStart = `
mkdir -p ~/.config/boxenv; echo 'files.write = ["~/w/remotes"]' >~/.config/boxenv/config.toml
save() { git add -A; git commit -qm "$1"; }
git init -q $init ~/w/lib; cd ~/w/lib; echo lib >file; save Library; git clone -q --bare . ../remotes/lib.git
git init -q $init ~/w/first; cd ~/w/first; mkdir -p a b/deep; echo .trees >.gitignore
for file in top a/one a/two b/one b/deep/one; do seq 9 >$file; done
git submodule -q add ~/w/remotes/lib.git lib; save First
for n in 1 2 3 4; do echo $n >>a/two; save $n; done
for branch in red green; do git switch -qc $branch main~; echo $branch >>top; save $branch; echo $branch >b/$branch; save more; done
git switch -q main; git clone -q --bare . ../remotes/app.git; git clone -q --bare . ../remotes/fork.git
git -C ../remotes/app.git config uploadpack.allowFilter true
git clone -q $cloning "file://$HOME/w/remotes/app.git" ~/w/app; cd ~/w/app; shape
git remote add fork ~/w/remotes/fork.git; boxenv run --on-dirty write -- true; git remote remove fork # Its URL is approved now.
cp -a ~/w ~/twin
twin() { bwrap --dev-bind / / --bind ~/twin ~/w --chdir "$PWD" "$@"; }
git status >/dev/null; twin git status >/dev/null
`

// twinShapes are the kinds of repository. The last needs a new git.
var twinShapes = []struct{ name, script string }{
	{"plain", ``},
	{"index version 4", `shape() { git config index.version 4; git update-index --index-version 4; }`},
	{"split index", `shape() { git config core.splitIndex true; git update-index --split-index; }`},
	{"sparse index", `shape() { git sparse-checkout set --sparse-index a; }`},
	{"partial clone", `cloning=--filter=blob:none`},
	{"sha256", `init=--object-format=sha256`},
	{"linked worktree", `shape() { git switch -q --detach; git worktree add -q ../linked main; cd ../linked; }`},
	{"reftable", `cloning=--ref-format=reftable`},
}

// twinState prints what must be the same, for each work tree in the project. It changes nothing.
const twinState = `state() {
	local dot dir
	find . -name .git -prune -o ! -type d -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort
	for dot in $(find . -name .git -prune | sort); do (
		cd "${dot%.git}"; echo "in $dot"; dir=$(git rev-parse --git-dir) || exit 0
		git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref; git stash list --format='%H %gs'
		git ls-files -v --stage; git config --local --list | grep -v 'addedbybox\|skipfetchall' | sort; git --no-optional-locks status
		cd "$dir"; ls -d *_HEAD MERGE_* BISECT_* rebase-*/* sequencer/* rr-cache/*/* worktrees/* *.lock; cat config.worktree info/sparse-checkout
	) 2>/dev/null; done
	git -C ~/w/remotes/app.git for-each-ref; git -C ~/w/remotes/fork.git for-each-ref
}
`

// twinTools are for the steps. g logs git's exit status. $N is a number that no other step has, and $R a random one.
const twinTools = `
g() { echo "+ git $*" >&2; git "$@" >&2; local status=$?; echo "$status git $*"; return $status; }
pick() { local all=("$@"); (($# == 0)) || echo "${all[R % $#]}"; }
branch() { pick $(git for-each-ref --format='%(refname:short)' refs/heads | grep -vx "$(git branch --show-current)"); }
file() { pick $(git ls-files -t top a b | sed -n 's/^H //p'); }
edit() { echo $N >>"${1:-$(file)}"; }
save() { edit "$@"; g commit -qam $N; }
# Makes a branch whose two commits conflict with the last of this one.
rival() { g commit -qam $N; g switch -c r$N && { save top; save top; g checkout -; edit top; save top; }; }
# Ends an operation in one of three ways, or leaves it for a later step, which may be in another box.
settle() {
	case $((R % 5)) in
	0) g $1 --abort ;;
	1) g $1 --skip || g $1 --abort ;;
	2) ;;
	*) resume $1 ;;
	esac
}
resume() { for _ in 1 2 3; do echo $N >top; g add -u; g $1 --continue && return; done; g $1 --abort; }
pending() {
	local dir=$(git rev-parse --git-dir)
	if [ -e $dir/rebase-apply/applying ]; then echo am
	elif [ -d $dir/rebase-merge -o -d $dir/rebase-apply ]; then echo rebase
	elif [ -e $dir/MERGE_HEAD ]; then echo merge
	elif git rev-parse -q --verify CHERRY_PICK_HEAD >/dev/null; then echo cherry-pick
	elif git rev-parse -q --verify REVERT_HEAD >/dev/null; then echo revert
	fi
}
catch_up() { local operation=$(pending); [ -z "$operation" ] || ((R % 4 == 0)) || resume $operation; }
tree() { g worktree add "$@" .trees/w$N; }
teammate() { git -C ~/w/remotes/app.git update-ref refs/heads/$1 $(git -C ~/w/remotes/app.git commit-tree -p $1 -m $N $1^{tree}); }
`

// twinSteps may fail, but must do so on both sides. None removes a worktree or a submodule that was there at the
// launch.
var twinSteps = []string{
	`save`, `edit; g commit -a --amend -m $N`, `edit; g commit -m $N -- $(file)`, `edit; g commit -a --fixup HEAD`,
	`edit a/new$N; g add a`, `edit a/new$N; g add -N a`, `edit; yes | g add -p`,
	`g rm -f $(pick $(git ls-files a b))`,
	`g mv a/two a/moved$N || g mv a/moved* a/two`, `edit; g restore --staged --worktree .`,
	`g switch -c b$N`, `g switch $(branch)`, `g switch $(pick red green)`, `g switch --detach HEAD~`,
	`g checkout -m $(branch)`,
	`g branch -m topic/m$N`, `g branch d$N; g branch -D $(branch)`, `g branch -c c$N`, `g branch -u origin/main`,
	`g tag t$N`, `g tag -am $N v$N; g tag -d $(pick $(git tag))`,
	`edit; g stash`, `edit; edit new$N; g stash -u; g stash pop`,
	`edit; g stash; g stash $(pick apply drop clear "branch s$N")`,
	`rival; g merge r$N || settle merge`, `g merge --squash origin/red; g reset --merge`,
	`rival; edit; g merge --autostash r$N || settle merge`,
	`g merge -s $(pick ort ours resolve) -m $N origin/green || settle merge`,
	`rival; g rebase r$N || settle rebase`, `rival; g rebase --apply r$N || settle rebase`,
	`rival; edit; g rebase --autostash $(pick --update-refs --rebase-merges --signoff -Xtheirs --keep-empty) r$N || settle rebase`,
	`save; save; GIT_SEQUENCE_EDITOR="sed -i 2s/^pick/$(pick squash fixup reword drop)/" g rebase -i HEAD~2 || settle rebase`,
	`save; save; GIT_SEQUENCE_EDITOR='sed -i 1s/^pick/edit/' g rebase -i --autosquash HEAD~2; settle rebase`,
	`rival; g cherry-pick $(pick -x -s --ff --allow-empty) r$N~ r$N || settle cherry-pick`,
	`save top; save top; save top; g revert HEAD~ HEAD~2 || settle revert`, `save; g revert HEAD`,
	`rival; git format-patch --stdout -2 r$N | g am $(pick -3 -k --whitespace=fix) || settle am`,
	`save; g reset $(pick --soft --mixed --hard --keep) HEAD~`, `g reset --hard $(pick origin/main ORIG_HEAD HEAD)`,
	`g stash; g bisect start HEAD HEAD~3 $(pick '' '-- a'); g bisect $(pick good bad skip); g bisect log; g bisect reset`,
	`g stash; g bisect start HEAD HEAD~3; g bisect run test -e nothing; ((R % 2)) || g bisect reset`,
	`g notes add -fm $N; g notes $(pick "append -m more" remove edit)`,
	`g notes add -fm $N; g notes --ref o$N add -m other; g notes merge o$N || g notes merge $(pick --abort --commit)`,
	`g config rerere.enabled true; rival; g merge r$N || { echo $N >top; g rerere; g merge --abort; g merge r$N; g commit -am $N; }`,
	`g config $(pick user.name user.email branch.main.description branch.main.vscode-merge-base) n$N`,
	`g config $(pick pull.rebase rebase.autoSquash rebase.autoStash core.untrackedCache advice.detachedHead) true`,
	`g config core.quotePath false; g config --unset $(pick core.quotePath user.name pull.rebase)`,
	`g remote add -f f$N ~/w/remotes/fork.git`,
	`g remote add f$N ~/w/remotes/fork.git; g push -u f$N HEAD; g remote rename f$N g$N`,
	`g remote add -f f$N ~/w/remotes/fork.git; g remote remove $(pick $(git remote | grep -vx origin))`,
	`g remote set-head origin -a`,
	`teammate red; g fetch $(pick --all --prune --tags)`,
	`teammate main; g pull $(pick --rebase --no-rebase) origin main || settle $(pending)`,
	`g switch -c p$N; save; g push -u origin HEAD`,
	`g push --tags origin; g push origin HEAD:refs/heads/x$N; g push -d origin x$N`,
	`g gc $(pick '' --prune=now --aggressive)`, `g pack-refs --all`, `g repack -ad; g commit-graph write --reachable`,
	`tree && (cd .trees/w$N; save top)`,
	`tree --detach && g worktree remove .trees/w$N`,
	`g submodule add ~/w/remotes/lib.git sub$N && g commit -m $N`, `g submodule update --init`,
	`g submodule update --init lib && (cd lib; save file) && g commit -m $N lib`,
	`g sparse-checkout set $(pick a 'a b/deep')`, `g sparse-checkout $(pick 'add b' reapply disable)`,
	`mkdir -p junk; edit junk/$N; edit new$N; g clean -fd`,
}

// twinBoxes returns the script of each box. Every step is drawn once before any is drawn again.
func twinBoxes(random *rand.Rand, boxes, steps int, sparse bool) (scripts []string) {
	order := slices.DeleteFunc(random.Perm(len(twinSteps)),
		func(i int) bool { // With a sparse index, a new .git waits for review.
			step := twinSteps[i]
			return sparse && (strings.HasPrefix(step, "tree ") || strings.Contains(step, "submodule add"))
		})
	for box := range boxes {
		script := twinTools + twinState
		for n := box * steps; n < (box+1)*steps; n++ {
			script += fmt.Sprintf("N=%d R=%d; catch_up; %s\n", n, random.IntN(6000), twinSteps[order[n%len(order)]])
		}
		scripts = append(scripts, script+"state")
	}
	return scripts
}

// useGit returns the script that puts a git of the kit's first on PATH.
func useGit(install string) string {
	return `PATH=` + install + `/bin:$PATH; export GIT_EXEC_PATH=` + install + `/libexec/git-core
		export GIT_TEMPLATE_DIR=` + install + `/share/git-core/templates GIT_ATTR_NOSYSTEM=1
		`
}

// The twin has the project's own path, in a mount namespace, so nothing that git writes has a reason to differ.
func TestGitInABoxDoesWhatItDoesOnTheHost(t *testing.T) {
	once(t)
	installs := must(filepath.Glob(kit + "/tools/git-*/env"))
	for seed := range ifGiven("seeds", *seeds, len(twinShapes)) {
		shape, git, name := twinShapes[seed%len(twinShapes)], "", "the system's git"
		// Each shape changes gits from one round to the next.
		if (seed+seed/len(twinShapes))%2 == 1 || shape.name == "reftable" {
			if len(installs) == 0 {
				continue // They come from micromamba.
			}
			git, name = useGit(installs[len(installs)-1]), "the newest git"
		}
		t.Run(fmt.Sprintf("seed %d, %s, %s", seed, shape.name, name), func(t *testing.T) {
			t.Parallel()
			script := git + twinSettings + "export GIT_CONFIG_SYSTEM=/dev/null; shape() { :; }\n" + shape.script +
				twinStart + twinState + `
				compare() {
					twin bash -c "$1; true" >~/want 2>~/twin.log </dev/null || fail "the twin: $(tail -20 ~/twin.log)"
					timeout -s KILL 120 boxenv run --on-dirty write -- bash -c "$1; true" >~/got 2>~/said </dev/null || fail "$(tail -40 ~/said)"
					diff -U1 ~/want ~/got || fail "in the box: $(diff -U2 ~/twin.log ~/said | head -40)"
					not grep -A9 -E '^boxenv: .*(held|stopped)' ~/said
					diff -U1 <(twin bash -c "$(declare -f state); state") <(bash -c "$(declare -f state); state") || fail "on the host: $(tail ~/said)"
					grep '^[0-9]* git ' ~/got >>~/ran
				}
			`
			for _, box := range twinBoxes(rand.New(rand.NewPCG(uint64(seed), 1)), 2, 10, shape.name == "sparse index") {
				script += "compare " + shellescape.Quote(git+twinSettings+box) + "\n"
			}
			_, ran := shell(t, script+`git fsck --no-dangling >&2; cat ~/ran`)
			t.Logf("%d git commands, of which %d succeeded", strings.Count(string(ran), "\n"),
				strings.Count("\n"+string(ran), "\n0 git "))
		})
	}
}

// ifGiven returns a flag's value if the command line has it, and else a count that keeps a slow test short.
func ifGiven(name string, value, otherwise int) int {
	flag.Visit(func(given *flag.Flag) {
		if given.Name == name {
			otherwise = value
		}
	})
	return otherwise
}
