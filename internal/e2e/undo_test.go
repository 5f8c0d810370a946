package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// snapshot prints everything that undo promises to restore. A folder called c.db is ignored, so it is not covered.
const snapshot = `snapshot() {
	find . \( -name .git -o -path ./c.db -type d \) -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + | LC_ALL=C sort
	git symbolic-ref -q HEAD || git rev-parse HEAD
	git ls-files -sv
	git for-each-ref refs/heads refs/tags
	git stash list --format='%H %gs'
	git --no-optional-locks status --porcelain
}
`

// wipe deletes every file that a box can.
const wipe = `chmod -R u+rwX . 2>/dev/null; find . -mindepth 1 -delete 2>/dev/null; test -z "$(ls -A .git/objects 2>/dev/null)"`

// unsaved leaves one of each kind of work that the remote lacks.
const unsaved = `
printf '%s\n' '*.db' .env >.gitignore; mkdir -p src/deep; seq 5000 >src/deep/long; ln -s file.txt link
install -m 755 /dev/null run.sh; git add -A; git commit -qm Files; git push -q || true
git switch -qc topic; commit topic src/topic; git tag -am Tag v1; git switch -q main; commit unpushed
echo one >>file.txt; git stash -q; echo two >stashed; git stash -qu
echo staged >>file.txt; echo added >added; git add -A; echo modified >>file.txt
echo rows >local.db; echo KEY=value >.env; chmod 600 local.db; mkdir empty; ln -s /nowhere dangling; echo new >'src/a b'
`

func TestUndoAfterABoxDeletesEverything(t *testing.T) {
	for name, script := range map[string]string{
		"with a remote":                    unsaved,
		"with no remote":                   `git remote remove origin;` + unsaved,
		"clean and pushed":                 ``,
		"packed":                           unsaved + `git gc -q`,
		"a shallow clone":                  `push more; clone --depth 1;` + unsaved,
		"with a submodule":                 `submodule; (cd lib; commit local; echo more >>file.txt);` + unsaved,
		"during a merge":                   `diverge; git merge other || true`,
		"with LFS":                         `git lfs install; git lfs track '*.bin'; push large a.bin; echo more >b.bin`,
		"with line ends that git converts": `echo '* text=auto' >.gitattributes; printf 'a\r\n' >dos.txt; push attributes`,
		"without git's filter":             withoutFuse + unsaved,
		"with CRLF":                        `echo '* text eol=crlf' >.gitattributes; push attributes; rm file.txt; git checkout -q .`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+snapshot+script+`
				snapshot >~/before
				boxenv run --on-dirty write -- sh -c `+shellescape.Quote(wipe)+`
				boxenv undo --yes
				snapshot | diff ~/before -
				git fsck --no-dangling --no-reflogs`)
		})
	}
}

// randomEdits returns a script of edits to files and to the repository. Those that cannot be made are skipped.
func randomEdits(random *rand.Rand, count int) string {
	path := func() string {
		names := []string{"a", "b", "c.db", "d e", "-f", "é", "g\nh", "\xff"}
		parts := []string{"."}
		for range 1 + random.IntN(3) {
			parts = append(parts, names[random.IntN(1+random.IntN(len(names)))])
		}
		return shellescape.Quote(strings.Join(parts, "/"))
	}
	edits := []string{
		`mkdir -p "$(dirname $P)"; echo $N >>$P`, `mkdir -p "$(dirname $P)"; seq $N >$P`, `rm -rf $P; echo $N >$P`,
		`rm -rf $P; mkdir -p $P`,
		`rm -rf $P; ln -s nowhere/$N $P`, `rm -rf $P`, `mv $P $Q`, `chmod u+x,go-rwx $P`, `chmod a-w $P`,
		`chmod 755 $P`,
		`git add $P`, `git add -A`, `git add -N $P`, `git rm -qr --cached $P`, `git commit -qm $N`,
		`git add -A; git commit -qm $N`,
		`git commit -q --amend -m $N`, `git stash -qu`, `git stash -q`, `git stash drop -q`, `git switch -qc b$N`,
		`git switch -q --detach`,
		`git tag t$N`, `git reset -q --hard HEAD~`, `git branch -qD main`, `git gc -q --prune=now`,
	}
	var script strings.Builder
	for range count {
		edit := edits[random.IntN(len(edits))]
		if random.IntN(3) == 0 {
			edit = edits[random.IntN(2)]
		}
		fmt.Fprintf(&script, "(%s) 2>/dev/null || true\n",
			strings.NewReplacer("$P", path(), "$Q", path(), "$N", fmt.Sprint(random.IntN(999))).Replace(edit))
	}
	return script.String()
}

func TestUndoOverRandomTreesAndEdits(t *testing.T) {
	once(t)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			save, inBox := `git push -q origin HEAD:refs/heads/saved`, "echo box >>file.txt\n"+randomEdits(random, 25)
			redo := `boxenv undo --redo --yes; snapshot | diff ~/after -`
			if seed%3 == 0 {
				save = `git remote remove origin`
			}
			if seed%2 == 0 {
				inBox, redo = inBox+wipe, ""
			}
			shell(t, prelude+snapshot+`echo '/*.db' >.git/info/exclude; `+randomEdits(random,
				25)+save+"\n"+randomEdits(random, 25)+`
				find . -maxdepth 1 -name '*.db' -type d -exec sh -c 'chmod -R u+w "$1"; rm -r "$1"' sh {} \;
				snapshot >~/before
				boxenv run --on-dirty write -- sh -c `+shellescape.Quote(inBox)+`
				snapshot >~/after 2>&1 || true
				boxenv undo --yes
				snapshot | diff -a ~/before -
				`+redo)
		})
	}
}
