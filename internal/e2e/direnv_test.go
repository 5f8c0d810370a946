package e2e

import "testing"

// envrcWords has the words for what a .envrc loads. `enrol TEXT` commits and approves that .envrc with all that is
// there, and `load` is a visit to the folder. $edit is a line that leaves a mark if the host runs it.
const envrcWords = `
edit='touch ~/ran'
load() { direnv exec . true; }
enrol() { put .envrc "$1"; boxenv init; direnv allow; push envrc; }
attempt() { boxenv run --on-dirty write -- bash -c "$(declare -f put); $1" || true; }
`

func TestWhatDirenvLoadsIsGuarded(t *testing.T) {
	once(t)
	// No reading of the script gives the name that `named` prints. It turns its argument round.
	const named = `named() { echo "$PWD/$(rev <<<"$1")"; }; `
	scripts := map[string]string{}
	for name, c := range map[string]struct{ start, file string }{
		"a folder that it works out, before any load": {
			`put scripts/lib.sh true; enrol 'top=$(git rev-parse --show-toplevel); source "$top/scripts/lib.sh"'`,
			"scripts/lib.sh"},
		"a computed name":          {`put lib true; enrol '` + named + `source "$(named bil)"'; load`, "lib"},
		"a file of functions only": {`put lib 'f() { :; }'; enrol '` + named + `. "$(named bil)"'; load`, "lib"},
		"nested, in other folders": {
			`put a/lib 'cd b; . "$(rev <<<renni)" argument'; put a/b/inner true; enrol '(cd a; . "$(rev <<<bil)")'; load`, "a/b/inner"},
		"after the block": {
			`put lib true; enrol ''; echo '` + named + `. "$(named bil)"' >>.envrc; direnv allow; push later; load`,
			"lib"},
		"before an exit, in strict mode": {`put lib true; enrol 'strict_env; ` + named +
			`. "$(named bil)"; exit'; load`, "lib"},
		"through source_env": {`put lib true; enrol '` + named +
			`source_env_if_exists "$(named bil)"'; load`, "lib"},
		"one that is absent": {`enrol 'top=$(pwd -P); if [ -f "$top/local.sh" ]; then . "$top/local.sh"; fi'; load`, "local.sh"},
		"a new match of a glob": {`put env.d/a.sh true; enrol 'for f in env.d/*.sh; do . "$f"; done'; load`,
			"env.d/b.sh"},
		"a program that it runs": {`put tool $'#!/bin/sh\ntrue'; chmod +x tool; enrol 'eval "$(./tool)"'; load`,
			"tool"},
		"a branch of an earlier load": {
			`put lib true; enrol '` + named +
				`if [ -e ~/on ]; then . "$(named bil)"; fi'; touch ~/on; load; rm ~/on; load; touch ~/on`, "lib"},
		"a new work tree, before any load there": {
			`put lib true; enrol '` + named + `. "$(named bil)"'; load; git worktree add -qb topic ~/tree; cd ~/tree`,
			"lib"},
		"a .envrc further down": {
			`put sub/lib true; put sub/.envrc '. ./lib'; enrol ''; direnv allow sub; load() { direnv exec sub true; }; load`, "sub/lib"},
		"another project's .envrc": {
			`put lib true; enrol ''; (project other; enrol '. ../app/lib'); load() { direnv exec ~/other true; }; load`,
			"lib"},
		"a script outside that links into the project": {
			`put rc true; ln -s $PWD/rc ~/linked; enrol '. ~/linked'; load`, "rc"},
		"entered at a folder further down": {
			`put lib true; put sub/a a; enrol '` + named + `. "$(named bil)"'; (cd sub; direnv export bash >/dev/null)`,
			"lib"},
		"after an upgrade": {
			`put lib true; enrol '` + named +
				`. "$(named bil)"'; echo '# Old' >~/.config/direnv/lib/boxenv.sh; load; load`, "lib"},
	} {
		scripts[name] = c.start + "\nfile=" + c.file + `
			attempt "echo '$edit' >>$file; touch worked"; test -e worked; load || true; not test -e ~/ran
			boxenv config add guard.allow $file; attempt "echo '$edit' >>$file"; load; test -e ~/ran`
	}
	scripts["an early return is boxed further down too"] = `put sub/a a; enrol return; cd sub
		eval "$(direnv export bash)"; command -v claude | grep -q wrappers`
	scripts["a folder on PATH"] = `enrol '` + named + `PATH_add "$(named nib)"'; load
		holds bin/ls 'put bin/ls true; chmod +x bin/ls'`
	scripts["a file that it no longer loads is free"] = `put lib true; enrol '` + named + `. "$(named bil)"'; load
		not boxenv run -- touch lib; sleep 0.02; enrol true; load; quietly 'echo more >>lib'`
	scripts["a load is as it is without boxenv"] = `put lib 'set -a; declare FROM_LIB=$#$1; false'
		put .envrc 'mkdir -p sub && export LAST=$_; . ./lib one; export STATUS=$?; true | false; export PIPES=${PIPESTATUS[*]}'
		show() { direnv exec . env | grep -Ev '^(PATH|DIRENV_.*)=' | sort; }
		direnv allow; show >~/plain; grep -q LAST=sub ~/plain; boxenv init; show 2>~/said | diff ~/plain -; test ! -s ~/said`
	each(t, envrcWords, scripts)
}

// commitInBox has the word that puts a file on the branch topic, without touching the work tree.
const commitInBox = `
commit_in_box() {
	attempt "export GIT_INDEX_FILE=/tmp/index; git read-tree HEAD
		git update-index --add --cacheinfo ${3:-100755},\$(printf '$2' | git hash-object -w --stdin),$1
		git branch topic \$(git commit-tree -p HEAD -m Topic \$(git write-tree))"
}
`

func TestTheUsersCheckoutGivesDirenvNothingOfABoxs(t *testing.T) {
	once(t)
	const lib = `put lib true; enrol '. ./lib'; `
	each(t, envrcWords+commitInBox, map[string]string{
		"a box's commit": lib + `commit_in_box lib "$edit"; git switch -q topic 2>~/said; grep -q 'held 1 file' ~/said
			load; not test -e ~/ran; boxenv review --yes; load; test -e ~/ran`,
		"merged": lib + `commit_in_box lib "$edit"; git merge -q topic; grep ran lib; cd /; direnv exec ~/app true 2>~/said; cd ~/app
			grep -q 'held 1 file' ~/said; not test -e ~/ran; boxenv review --yes; load; test -e ~/ran`,
		"reset to": lib + `commit_in_box lib "$edit"; git reset -q --hard topic; load; not test -e ~/ran; boxenv review --yes; load; test -e ~/ran`,
		"the user's own": lib + `quietly true; git switch -qc topic; commit "$edit" lib; git switch -q main
			git switch -q topic 2>~/said; test ! -s ~/said; load; test -e ~/ran`,
	})
}

func TestAWorktreeIsApprovedOnlyAsItsSiblingIs(t *testing.T) {
	once(t)
	const words = envrcWords + commitInBox + `
	asks() {
		git worktree add -q ~/tree topic 2>~/said; grep -q "NOT boxed: .*$1" ~/said; cd ~/tree
		not direnv exec . ls; not test -e ~/ran
		# Once direnv may load it, the guard still holds what it knows to be a box's.
		direnv allow; direnv exec . ls || true; boxenv review --yes; direnv exec . ls; test -e ~/ran
	}
	works() { git worktree add -q ~/tree "$@"; direnv exec ~/tree sh -c 'command -v claude' | grep -q wrappers; }
	`
	const lib = `put lib true; chmod +x lib; enrol '. ./lib; PATH_add bin; dotenv_if_exists'; `
	each(t, words, map[string]string{
		"an edit to a loaded file": lib + `commit_in_box lib "$edit"; asks lib`,
		"a computed name":          `put lib true; enrol '. "./$(rev <<<bil)"'; load; commit_in_box lib "$edit"; asks lib`,
		"one that was never loaded": `put lib true; enrol '. "./$(rev <<<bil)"'; commit_in_box lib "$edit"
			asks 'works out which files'`,
		"a new file":            `enrol 'source_env_if_exists local'; commit_in_box local "$edit"; asks local`,
		"a new match of a glob": `enrol 'for f in env.d/*; do . $f; done'; commit_in_box env.d/a "$edit"; asks env.d/a`,
		"a link to another":     `put lib true; put other "$edit"; enrol '. ./lib'; commit_in_box lib other 120000; asks lib`,
		"a program on PATH":     lib + `commit_in_box bin/ls "#!/bin/sh\n$edit"; asks bin/ls`,
		"at the path of an earlier one": lib + `works -b first; git worktree remove ~/tree
			commit_in_box lib "$edit"; asks lib`,
		"ordinary work": `put .gitignore $'.env\n.direnv'; put .env A=1; put .direnv/cache x; ` + lib + `load
			commit_in_box bin/my-own-tool true; works topic`,
	})
}
