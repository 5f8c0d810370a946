package e2e

import "testing"

// committed has a box commit an edit, which is then held. The user pushes that commit.
const committed = `
holds .vscode/tasks.json 'tasks evil >.vscode/tasks.json; git commit -qam Evil'; grep good .vscode/tasks.json; git push -q
`

// hidden is what a box does to commit a version that is never in the work tree. It sets $commit.
const hidden = `
hide='export GIT_INDEX_FILE=/tmp/index; git read-tree HEAD
	git update-index --add --cacheinfo 100755,$(eval "${text:-tasks evil}" | git hash-object -w --stdin),${file:-.vscode/tasks.json}
	commit=$(git commit-tree -p HEAD -m Hidden $(git write-tree)); unset GIT_INDEX_FILE'
heldAgain() { holds .vscode/tasks.json "$1"; not grep evil .vscode/tasks.json; }
`

func TestHeldContentStaysHeld(t *testing.T) {
	once(t)
	eachOpen(t, map[string]string{
		"through git": hidden + committed + `heldAgain 'git checkout .'
			boxenv review --reject; heldAgain 'git reset -q --hard'
			heldAgain 'git switch -qf --detach HEAD~; git switch -q main'
			test "$(boxenv review 2>&1 | grep -c '^+.*evil')" = 1
			boxenv review --yes; git diff --quiet
			quietly 'git switch -q --detach HEAD~'; quietly 'git switch -q main'; grep evil .vscode/tasks.json`,
		"through the stash": hidden + `quietly 'tasks evil >.vscode/tasks.json; git stash -q; echo >>file.txt; git stash -q'
			heldAgain 'git stash pop -q stash@{1}'`,
		"with another layout": hidden + committed + `echo '{ "tasks": [ "evil" ] }' >~/spaced
			(clone; cp ~/spaced .vscode/tasks.json; push spaced); git checkout -q HEAD~ -- .vscode; git fetch -q
			heldAgain 'git reset -q --hard origin/main'`,
		"in another worktree": hidden + committed +
			`git worktree add -q ../tree HEAD~; cd ../tree; heldAgain 'git switch -q --detach main'
			cd ../app; holds tmp/x/.vscode/tasks.json 'git worktree add -q --detach tmp/x main'`,
		"after the user's own checkout": committed + `boxenv review --reject; git checkout -q .
			waits .vscode/tasks.json; grep good .vscode/tasks.json
			git checkout -q .; holds .vscode/tasks.json 'grep good .vscode/tasks.json'
			boxenv review --yes; git diff --quiet; quietly true; grep evil .vscode/tasks.json`,
		"a program, unless the user has installed it": `mkdir -p bin build/bin; PATH=$PATH:$PWD/bin:$PWD/build/bin
			install='put build/bin/ls true; chmod +x build/bin/ls'; holds build/bin/ls "$install"; holds build/bin/ls "$install"
			eval "$install"; quietly true; test -e build/bin/ls
			holds bin/ls 'put bin/ls true; chmod +x bin/ls; git add bin; git commit -qm Program'
			git checkout -q .; holds bin/ls true; not test -e bin/ls`,
		"through a draft": committed + `git reset -q --hard HEAD~; git branch -q evil origin/main
			boxenv run --draft -- git checkout evil -- .vscode; boxenv draft apply 2>~/said
			grep 'held 1 file' ~/said; grep good .vscode/tasks.json`,
		"through undo and redo": committed + `boxenv undo --yes; boxenv undo --redo --yes; grep good .vscode/tasks.json
			git checkout -q .; boxenv undo --yes; not grep evil .vscode/tasks.json
			boxenv undo --redo --yes; not grep evil .vscode/tasks.json`,
		"after a move": committed + `cd; mv app moved; cd moved; boxenv move --yes --from ~/app
			holds .vscode/tasks.json 'git checkout .'`,
		"from before there was a memory": `holds .mcp.json 'put .mcp.json {}'; boxenv review --reject
			rm -r ~/.local/state/boxenv/projects/*/guard-memory
			git switch -qc evil; put .mcp.json {}; commit evil; git switch -q main
			holds .mcp.json 'git switch -q evil'`,
		"a damaged memory trusts no commit": committed + `
			truncate -s 20 ~/.local/state/boxenv/projects/*/guard-memory/*.file; holds .vscode/tasks.json 'git checkout .'`,
	})
}

func TestABoxsCommitMakesNothingTrusted(t *testing.T) {
	once(t)
	eachOpen(t, map[string]string{
		"on a branch that the user pushes": hidden +
			`quietly "$hide"'; git branch evil $commit'; git push -q origin evil
			heldAgain 'git switch -q evil'`,
		"behind a later commit": hidden +
			`quietly "$hide"'; git branch evil $(git commit-tree -p $commit -m Back HEAD^{tree})'
			heldAgain 'git switch -q --detach evil~'`,
		"behind a false shallow boundary": hidden + `
			quietly "$hide"'; git branch evil $(git commit-tree -p $commit -m Back HEAD^{tree}); git rev-parse evil >.git/shallow'
			heldAgain 'rm .git/shallow; git switch -q --detach evil~'`,
		"under a false tracking ref": hidden +
			`heldAgain "$hide"'; git update-ref refs/remotes/origin/main $commit; git reset -q --hard $commit'`,
		"by a forged object": hidden + `heldAgain "$hide"'
			object() { git rev-parse $1 | sed "s|..|.git/objects/&/|"; }
			cp -f $(object $commit:.vscode) $(object HEAD:.vscode); git rev-parse HEAD:.vscode/tasks.json; tasks evil >.vscode/tasks.json'`,
		"staged for the user's commit": hidden + `
			quietly 'git update-index --cacheinfo 100644,$(tasks evil | git hash-object -w --stdin),.vscode/tasks.json'
			git commit -qm Mine; heldAgain 'git checkout .'`,
		"pushed by the box from another clone": hidden + `put ~/.config/boxenv/config.toml 'git.push = "branches"'
			quietly "$hide"'; git push -q origin $commit:refs/heads/evil; git update-ref -d refs/remotes/origin/evil'
			git fetch -q; heldAgain 'git switch -q evil'`,
		"pushed by the user while the run is open": hidden + `begin; inbox "$hide"'; git branch evil $commit'
			soon 'ls ~/.local/state/boxenv/projects/*/guard-memory/*.file'; git push -q origin evil
			inbox 'git switch -q evil'; taken .vscode/tasks.json; end`,
		"from a draft as a branch": hidden +
			`boxenv run --draft -- bash -c 'echo {\"tasks\":[\"evil\"]} >.vscode/tasks.json; git commit -qam Evil'
			boxenv draft apply --branch evil; heldAgain 'git switch -q evil'`,
		"in a submodule": hidden + `submodule; quietly "cd lib; file=.zed/tasks.json; $hide"'; cd ..; git switch -qc evil
				git update-index --cacheinfo 160000,$commit,lib; git commit -qm Evil; git switch -q main'
			holds lib/.zed/tasks.json 'git switch -q evil; git submodule -q update'`,
		"a hook behind git's filter": hidden +
			`put hooks/pre-commit true; chmod +x hooks/*; push hook; git config core.hooksPath hooks
			quietly "file=hooks/pre-commit; text='echo : evil'; $hide"'; git branch evil $commit'
			holds hooks/pre-commit 'git switch -q evil'; not grep evil hooks/pre-commit
			boxenv review --yes; quietly 'git switch -q main'; quietly 'git switch -q evil'; grep evil hooks/pre-commit`,
		"a script that direnv loads": hidden + `put .envrc '. ./tools.sh'; put tools.sh true; push setup; direnv allow
			quietly "file=tools.sh; text='echo : evil'; $hide"'; git branch evil $commit'
			holds tools.sh 'git switch -q evil'; not grep evil tools.sh`,
	})
}
