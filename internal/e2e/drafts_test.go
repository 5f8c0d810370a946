package e2e

import (
	"path/filepath"
	"testing"
)

// TestDraftsMerge runs with each bubblewrap, and so with overlays and with copies.
func TestDraftsMerge(t *testing.T) {
	const nine = `seq 9 >f; push f; `
	each(t, history, map[string]string{
		"lines of one file": nine + `draft a 'sed -i s/1/A/ f'; draft b 'sed -i s/9/B/ f'; sed -i s/5/mine/ f
			boxenv draft apply a; says 'modified +f' boxenv draft apply b; is f 'A 2 3 4 mine 6 7 8 B'
			boxenv undo --yes; is f 'A 2 3 4 mine 6 7 8 9'`,
		"commits on one branch": nine + `draft a 'sed -i s/1/A/ f; git commit -qam A'; draft b 'git mv f g; git commit -qam B'
			boxenv draft apply a; boxenv draft apply b; is g 'A 2 3 4 5 6 7 8 9'; clean; git fsck --strict
			test "$(git log -1 --format=%s HEAD^1)$(git log -1 --format=%s HEAD^2)" = AB`,
		"a commit after the host's": nine +
			`draft a 'sed -i s/1/A/ f; git add f'; commit mine h; draft a 'git commit -qm A'
			boxenv draft apply; clean; git show HEAD:h | grep -q mine`,
		"a new branch": nine + `draft a 'git switch -qc topic; sed -i s/1/A/ f; git commit -qam A'; commit mine h
			boxenv draft apply; clean; test $(git branch --show-current) = topic; is h mine`,
		"over a commit that was amended": `commit old h; draft a 'echo A >a; git add a; git commit -qm A'; echo new >h; git commit -qam new --amend
			boxenv draft apply; clean; is <(git log -3 --format=%s) 'A new First commit'`,
		"a conflict, resolved with git": nine +
			`draft a 'sed -i s/5/A/ f; echo new >new'; sed -i s/5/mine/ f; git commit -qam Mine
			refuses 'apply a --branch draft-a' boxenv draft apply; says 'as one commit' boxenv draft apply --branch draft-a
			not git merge draft-a; grep -q '^A' f; is new new`,
		"only its own work": `draft a 'echo A >a'; commit "the host's" h; git branch other
			says '^added a' boxenv draft diff; not grep -E "host's|branch" ~/said
			says 'the files of draft a' boxenv draft apply --branch x; is <(git log --format=%an x | wc -l) 2`,
		"ignored output": `push $'out\nnode_modules' .gitignore; draft a 'mkdir -p out node_modules/x; echo built | tee out/a >node_modules/x/a'
			says 'node_modules is not applied' boxenv draft apply; is out/a built; grep -q 'is kept' ~/said; draft a 'test -e node_modules/x/a'
			boxenv draft apply --yes; not test -e node_modules; is <(boxenv draft list) ''`,
		"only in an ignored folder": `push node_modules .gitignore; mkdir -p node_modules/x/y
			draft idle true; says 'draft 1 has changed only node_modules' boxenv run --draft -- sh -c 'echo x >node_modules/x/y/a'
			is <(boxenv draft list | cut -d' ' -f1) 1`,
		"by its own ignore rules": `push $'build\ndist' .gitignore; mkdir build dist; echo old | tee build/old build/edited >dist/old; sleep 0.05
			draft a 'echo dist >.gitignore; echo new | tee build/new build/edited dist/new; git add -f dist/new; git commit -qm Forced'
			boxenv draft apply; is build/new new; is build/edited new; is build/old old; is dist/new new; is dist/old old
			boxenv undo --yes; is <(cat build/* dist/*) 'old old old'`,
		"a merge that the host began": `diverge; not git merge other; draft a 'echo both >file.txt; git commit -qam Merged'
			boxenv draft apply; clean; not test -e .git/MERGE_HEAD; git rev-parse HEAD^2`,
		"not into one that it has begun since": `diverge; draft a 'echo A >a; git add a; git commit -qm A'; not git merge other
			refuses 'merge that is under way' boxenv draft apply`,
		"notes": `commit second; draft a 'git notes add -m theirs'; git notes add -m mine HEAD~
			boxenv draft apply; is <(git notes show; git notes show HEAD~) 'theirs mine'`,
		"LFS content": `git lfs install; git lfs track '*.bin'; push track; draft a 'for n in 1 2; do echo $n >a.bin; git add a.bin; git commit -qm $n; done'
			boxenv draft apply; git lfs fsck; git checkout -q HEAD~; is a.bin 1`,
		"two at once": `snapshot >~/before; for d in a b; do draft $d "echo $d >file.txt; git commit -qam $d"; done
			boxenv draft apply a & a=$!; failed=0; boxenv draft apply b || failed=1; wait $a || failed=$((failed + 1)); ((failed == 1))
			is <(boxenv undo --list | wc -l) 1; boxenv undo --yes; snapshot | diff ~/before -`,
		"no merge driver runs": nine + `tripwire; git config merge.x.driver ~/wire; git config filter.x.clean ~/wire
			draft a 'echo "g filter=x" >.gitattributes; echo "f merge=x" >>.gitattributes; sed -i s/1/A/ f; echo >g'; sed -i s/9/B/ f; git commit -qam B
			boxenv draft apply --branch x; boxenv draft apply; not test -e ~/tripped; git add g; test -e ~/tripped`,
	})
}

func TestUndoWithReftable(t *testing.T) {
	once(t)
	installs := must(filepath.Glob(kit + "/tools/git-*/env"))
	if len(installs) == 0 {
		t.Skip("they come from micromamba")
	}
	const two = `clone --ref-format=reftable; git worktree add -q ../tree; `
	each(t, withGit(installs[len(installs)-1])+history, map[string]string{
		"leaves the other worktree's branch": two + `run 'git commit -qm A --allow-empty'; (cd ../tree; commit theirs)
			boxenv undo --yes; is <(git log -1 --format=%s main; git log -1 --format=%s tree) 'First commit theirs'
			cd ../tree; run 'git commit -qm B --allow-empty'; (cd ../clone; commit ours)
			boxenv undo --yes; is <(git log -1 --format=%s main; git log -1 --format=%s tree) 'ours theirs'`,
		"repairs": two + `(cd ../tree; commit theirs); commit ours; snapshot >~/before; run 'rm -rf .git/objects/* .git/reftable/* file.txt'
			boxenv undo --yes; snapshot | diff ~/before -; git -C ../tree log -1 | grep -q theirs
			cd ../tree; snapshot >~/before; run 'rm -rf ../clone/.git/objects/* ../clone/.git/{.,worktrees/tree}/reftable/* file.txt'
			boxenv undo --yes; snapshot | diff ~/before -`,
		"drafts merge": two + `draft a 'echo A >a; git add a; git commit -qm A'; commit mine h; boxenv draft apply; clean; is <(cat a h) 'A mine'`,
	})
}
