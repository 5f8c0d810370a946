package e2e

import "testing"

// second makes the repository ../lib, which is clean and pushed, and the plain folder ../notes.
const second = `
(project lib); mkdir -p ~/notes ~/.config/boxenv; echo note >~/notes/a
grant() { echo "files.write = [$1]" >~/.config/boxenv/config.toml; }
both() { snapshot; (cd ~/lib; snapshot); }
`

func TestSecondFolders(t *testing.T) {
	once(t)
	const lib, notes = second + `grant '"~/lib"'; `, second + `grant '"~/notes"'; `
	each(t, history, map[string]string{
		"data and unsaved work come back": lib +
			`push data .gitignore; mkdir data; for i in $(seq 50); do head -c 1M /dev/urandom >data/$i; done
			(cd ../lib; ` + unsaved + `); both >~/before
			run 'git clean -qxfd; cd ../lib; git clean -qxfd; rm -rf * .[!.]* 2>/dev/null || true'
			not test -e data; not test -e ../lib/file.txt; not git -C ../lib log
			boxenv undo --yes; both | diff ~/before -; git -C ../lib fsck --no-dangling --no-reflogs`,
		"the gate": lib + `boxenv run -- touch ../lib/new; says 'lib' boxenv run -- touch a; grep -q 'untracked  new' ~/said; not test -e a
			not boxenv run -- touch ../lib/more; (cd ../lib; commit new); not boxenv run -- touch ../lib/more
			git -C ../lib push -q; boxenv run -- touch a ../lib/more`,
		"a push that a box has made up": lib +
			`run 'cd ../lib; git commit -qm Forged --allow-empty; git update-ref refs/remotes/origin/main HEAD'
			says Forged boxenv run -- touch a; not test -e a; git -C ../lib update-ref refs/remotes/origin/main HEAD~; git -C ../lib push -q
			boxenv run -- touch a`,
		"a setting waits for review": lib +
			`says 'held 1 file' run 'git -C ../lib config core.editor planted; git -C ../lib config user.name Other'
			not git -C ../lib config --local core.editor; is <(git -C ../lib config --local user.name) Other
			boxenv review --yes; is <(git -C ../lib config core.editor) planted`,
		"what the host runs is held": second + `grant '"~/lib", "~/notes"'
			says 'held 3 files' run 'echo "{\"x\":1}" | tee ../lib/.mcp.json >../notes/.mcp.json; echo true >../lib/.git/hooks/pre-commit'
			not test -e ../lib/.mcp.json; not test -e ../notes/.mcp.json; not test -e ../lib/.git/hooks/pre-commit`,
		"one run alone": lib + `run 'echo A | tee a >../lib/a'; a=$id; run 'echo B >../lib/b'; b=$id; echo mine >../lib/c
			says '\.\./lib/a' boxenv diff --run $a; not grep -E '^\+(B|mine)' ~/said
			boxenv undo --yes --run $a; not test -e a; not test -e ../lib/a; is ../lib/b B
			boxenv undo --yes --run $b; not test -e ../lib/b; is ../lib/c mine
			boxenv undo --yes --redo; boxenv undo --yes --redo; is <(cat a ../lib/{a,b,c}) 'A A B mine'`,
		"an overlap changes neither": lib + `run 'echo A | tee a >../lib/file.txt'; echo mine >../lib/file.txt
			refuses '\.\./lib/file.txt, line 1' boxenv undo --yes --run $id; is ../lib/file.txt mine`,
		"single files": lib + `run 'echo A | tee a ../lib/a >../lib/b'; boxenv undo --yes ../lib/a; not test -e ../lib/a; is <(cat a ../lib/b) 'A A'`,
		"a killed run": lib + `echo unsaved >../lib/u; both >~/before
			boxenv run --on-dirty write -- sh -c 'rm ../lib/u; touch a; sleep 60' & box=$!
			until test -e a; do sleep 0.01; done; kill -9 $box; wait $box || true
			boxenv undo --yes; both | diff ~/before -`,
		"a plain folder": notes + `mkdir ../notes/build; echo b >../notes/build/b; says 'boxenv: writable' run 'rm -r ../notes/*; echo new >../notes/new'
			boxenv undo --yes; is <(cat ../notes/a ../notes/build/b) 'note b'; not test -e ../notes/new
			boxenv undo --yes --redo; is <(ls ../notes) new`,
		"a clean launch is one line": second +
			`grant '"~/lib", "~/notes"'; boxenv run -- true 2>~/said; is <(wc -l <~/said) 1`,
		"what is not covered is said once": second + `grant '"~/notes/a", "~/remotes"'
			says 'notes/a is a single file' run true; grep -q 'undo leaves ../remotes alone' ~/said
			run true 2>~/said; is <(wc -l <~/said) 1; says 'notes/a is a single file' boxenv status
			run 'git commit -qm Pushed --allow-empty; git push -q'; boxenv undo --yes; git -C ~/remotes/app.git log -1 main | grep -q Pushed`,
		"it is a project too": lib + `echo unsaved >../lib/u; run 'rm ../lib/u'; (cd ../lib; run 'echo own >own'; boxenv undo --yes; not test -e own)
			boxenv undo --yes; is ../lib/u unsaved`,
		"after a move": lib + `echo unsaved >../lib/u; run 'rm ../lib/u'; mv ~/app ~/new; cd ~/new; boxenv move --yes --from ~/app
			boxenv undo --yes; is ../lib/u unsaved`,
	})
}
