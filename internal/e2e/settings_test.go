package e2e

import "testing"

// during FLAGS HOST BOX WANT starts a box, runs HOST outside it, and waits until BOX prints WANT in it.
const during = `
	during() {
		boxenv run $1 -- sh -c 'echo ready; for i in $(seq 200); do [ "$(eval "$0" | xargs)" = "$1" ] && exit; sleep 0.1; done; eval "$0"; false' \
			"{ $3; } 2>&1" "$4" >~/out 2>~/said &
		until grep -qs ready ~/out; do kill -0 $!; sleep 0.02; done
		eval "$2"; wait $! || fail "$(cat ~/out ~/said)"; not grep canary ~/said
	}
	mkdir -p apps/web; touch apps/web/page; printf '%s\n' '.env*' node_modules >.gitignore
	git add -A; git commit -qm Web; git push -q
`

func TestSettingsFilesThatChangeDuringARun(t *testing.T) {
	const made = `'printf "A=1\nTOKEN=canary\n" >apps/web/.env.local; printf "B=2\nTOKEN=canary\n" >~/new; mv ~/new .env'`
	each(t, "", map[string]string{
		"made": during + `during '' ` + made + ` 'cat apps/web/.env.local .env' 'A=1 B=2'
			grep -q 'withheld from apps/web/.env.local: TOKEN' ~/said; grep -q canary .env`,
		"made beside a read-only box": during + `touch unsaved; during '--on-dirty read-only' ` + made +
			` 'cat apps/web/.env.local .env' 'A=1 B=2'`,
		"made in a filtered tree": during +
			`git config core.hooksPath tools/hooks; printf 'C=3\nTOKEN=canary\n' >.env.old
			during '' ` + made + `'; echo D=4 >>.env.old' 'cat apps/web/.env.local .env .env.old' 'A=1 B=2 C=3 D=4'`,
		"in new folders": during + `during '' 'sleep 0.3; mkdir -p a/b/c; printf "A=1\nTOKEN=canary\n" >a/b/c/.env' 'cat a/b/c/.env' A=1`,
		"edited and replaced": during + `echo A=1 | tee .env >apps/web/.env; echo 'export C=3 D=4' >.envrc.local
			during '' 'printf "B=2\nTOKEN=canary\n" >>.env; sed -i "s/1/5\nTOKEN=canary/" apps/web/.env; echo TOKEN=canary >>.envrc.local' \
				'cat .env apps/web/.env .envrc.local' 'A=1 B=2 A=5 export C=3 D=4'`,
		"shown on purpose": during + `mkdir -p ~/.config/boxenv; echo 'files.show = [".env"]' >~/.config/boxenv/config.toml
			during '' ` + made + ` 'cat apps/web/.env.local .env' 'A=1 B=2 TOKEN=canary'`,
		"a box's own plain file": during +
			`boxenv run -- sh -ec 'echo "A=1 # a note" >.env; sleep 0.5; echo B=2 >>.env; sed -i s/1/3/ .env'
			test "$(xargs <.env)" = 'A=3 # a note B=2'`,
		"a branch's tracked file": during +
			`git switch -qc tests; echo TOKEN=fixture >apps/.env.test; git add -f apps; git commit -qm Fixture; git push -qu origin tests
			git switch -q main
			boxenv run -- sh -ec 'git switch -q tests; sleep 0.7; grep -q fixture apps/.env.test; git diff --quiet; git switch -q main; test ! -e apps/.env.test'`,
	})
}

// The box has looked for the file before it is there, which an overlay remembers.
func TestASettingsFileMadeBesideADraft(t *testing.T) {
	once(t) // With the oldest bubblewrap a draft is a copy, in which no file appears.
	shell(t, prelude+during+`during --draft 'sleep 0.3; printf "A=1\nTOKEN=canary\n" >apps/.env' 'cat apps/.env' A=1`)
}

func TestNoIgnoredFolderIsListedForSettingsFiles(t *testing.T) {
	once(t)
	each(t, "", map[string]string{"node_modules": during +
		`mkdir -p node_modules/left/pad fresh/api; echo TOKEN=public >node_modules/left/.env
		printf 'A=1\nTOKEN=canary\n' >fresh/api/.env; echo '!/fresh/api/.env' >>.gitignore
		strace -f -y -e trace=getdents64,inotify_add_watch -o ~/trace boxenv run --on-dirty read-only -- sh -c 'sleep 1; cat fresh/api/.env' >~/out
		test "$(cat ~/out)" = A=1; grep -q 'inotify_add_watch.*apps/web' ~/trace; not grep node_modules/left ~/trace`})
}

func TestTheBlockSurvivesAnEarlyEnd(t *testing.T) {
	once(t)
	const boxed = `boxed() { direnv allow; direnv exec . sh -c 'test $A = 1; command -v claude' | grep -c boxenv/wrappers/; }
	`
	each(t, "", map[string]string{
		"return":       boxed + `printf 'export A=1\n[ -f absent ] || return\nexport A=2\n' >.envrc; boxenv init; boxed`,
		"exit":         boxed + `printf 'strict_env\nexport A=1\ncd /\nexit 0\n' >.envrc; boxenv init; boxed; direnv exec . sh -c 'echo $PATH' | not grep wrappers/default`,
		"added later":  boxed + `boxenv init; sed -i '1i export A=1; return' .envrc; boxed; rm ~/.config/direnv/lib/boxenv.sh; not boxed`,
		"none":         boxed + `echo 'export A=1' >.envrc; boxenv init; boxed; test "$(direnv exec . sh -c 'echo $PATH' | grep -o wrappers | wc -l)" = 1`,
		"after deinit": boxed + `echo 'export A=1; return' >.envrc; boxenv init; boxenv deinit; not boxed`,
		"direnv's folder is read-only": boxed +
			`mkdir -p ~/.config/direnv; chmod 500 ~/.config/direnv; echo return >.envrc
			not boxenv init 2>~/said; grep -q 'can return or exit before' ~/said
			echo 'f() { return; }; export A=1' >.envrc; boxenv init; boxed`,
	})
}

func TestImportTakesOnlyWhatIsAsked(t *testing.T) {
	once(t)
	each(t, "", map[string]string{
		"a plain setting": `printf 'NODE_ENV=development\nTOKEN=made-up-value\nPATH=$HOME/bin\n' >~/env
			boxenv keys import ~/env; test "$(boxenv keys list)" = TOKEN
			sed -i /PATH/d ~/env; boxenv keys import --all ~/env; test "$(boxenv keys get NODE_ENV)" = development`,
		"one unreadable line of 40": `for i in $(seq 40); do echo "KEY_$i=value-$i"; done | sed '7s/=.*/="canary/' >~/env
			not boxenv keys import ~/env 2>~/said; grep -q 'line 7' ~/said; grep -q 'add --skip-unreadable to import the other 39 keys' ~/said
			test -z "$(boxenv keys list)"
			boxenv keys import --skip-unreadable ~/env 2>>~/said; not grep canary ~/said
			test "$(boxenv keys list | wc -l)" = 39; test "$(boxenv keys get KEY_8)" = value-8; not boxenv keys get KEY_7`,
	})
}
