package e2e

import (
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// withLFS is a project whose *.bin files are in Git LFS.
const withLFS = prelude + snapshot + `
git lfs install; git lfs track '*.bin'; push attributes
large() { head -c "${2:-100000}" /dev/urandom >"$1"; git add "$1"; }
unsent() { large "$@"; git commit -qm Large; git push -q --no-verify; }
objects() { find .git -path '*/lfs/objects/*' -type f -exec cksum {} + | sort; }
copies() { find ~/.local/state/boxenv -name 'lfs-*' -printf '%i\n' | sort -u | wc -l; }
box() { boxenv run --on-dirty write -- sh -c "$1"; }
`

func TestUndoRestoresLFSContentThatTheRemoteLacks(t *testing.T) {
	once(t)
	const remove = `rm -rf a.bin .git/lfs`
	for name, c := range map[string]struct{ script, inBox string }{
		"pushed with --no-verify": {`unsent a.bin`, remove},
		"pushed with SKIP_PUSH":   {`large a.bin; GIT_LFS_SKIP_PUSH=1 push large`, remove},
		"an earlier version":      {`unsent a.bin; large a.bin; push again`, remove},
		"in unpushed commits":     {`large a.bin; commit one; large a.bin; commit two`, remove},
		"on another branch":       {`git switch -qc topic; large a.bin; commit one; git switch -q main`, remove},
		"only staged":             {`large a.bin`, remove},
		"staged, then changed":    {`large a.bin; echo more >>a.bin`, remove},
		"stashed":                 {`large a.bin; git stash -q`, remove},
		"everything is deleted":   {`unsent a.bin`, wipe},
		"in a submodule":          {`submodule; (cd lib; git lfs track '*.bin'; large a.bin; commit one)`, wipe},
		"after launches":          {`box true; unsent a.bin; box true; sleep .1; box true`, remove},
		"as long as its pointer":  {`unsent a.bin 128; test "$(git cat-file -s :a.bin)" = 128`, remove},
		"with smudging off":       {`unsent a.bin; git lfs install --skip-smudge`, remove},
		"with lfs.storage":        {`git config lfs.storage big/lfs; unsent a.bin`, `rm -rf a.bin .git/big`},
		"overwritten in place": {`unsent a.bin`,
			`find a.bin .git/lfs/objects -type f -exec shred --exact -fn1 {} +`},
		"replaced by a link":        {`unsent a.bin; mkdir ~/other`, remove + `; ln -s ~/other .git/lfs`},
		"damaged by an earlier run": {`unsent a.bin; objects >~/good; box 'shred --exact -fn1 .git/lfs/objects/*/*/*'; commit more`, remove},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, withLFS+c.script+`
				sleep .1; snapshot >~/before; test -e ~/good || objects >~/good
				box `+shellescape.Quote(c.inBox)+`
				boxenv undo --yes
				objects | comm -12 ~/good - | diff ~/good -
				snapshot | diff ~/before -`)
		})
	}
}

func TestLFSInCheckpoints(t *testing.T) {
	once(t)
	for name, script := range map[string]string{
		"a file whose object is gone": `unsent a.bin; cp a.bin ~/a.bin; sleep 1.1; git status; box true
			rm -r .git/lfs; git commit -qm More --allow-empty; test -z "$(objects)"
			box 'rm -rf a.bin .git/lfs'; boxenv undo --yes; cmp a.bin ~/a.bin`,
		"a file whose object is damaged": `unsent a.bin; cp a.bin ~/a.bin; sleep 1.1; git status; shred --exact -fn1 .git/lfs/objects/*/*/*
			box 'rm a.bin'; boxenv undo --yes; cmp a.bin ~/a.bin`,
		"losing only objects is a change": `unsent a.bin; unsent a.bin; objects >~/good; box 'rm -r .git/lfs'
			boxenv undo --yes 2>&1 | grep 'put back . objects\? of Git LFS'; objects | diff ~/good -`,
		"losing their files alone is a change": `unsent a.bin; unsent a.bin; objects >~/good; sleep 1.1; git status; sleep .1
			box 'rm .git/lfs/objects/*/*/*'; boxenv undo --yes; objects | diff ~/good -`,
		"undo and redo": `unsent a.bin; cp a.bin ~/a.bin; box 'echo new >a.bin; rm -r .git/lfs; git commit -qam New'
			boxenv undo --yes; cmp a.bin ~/a.bin; boxenv undo --redo --yes; grep -x new a.bin; boxenv undo --yes; cmp a.bin ~/a.bin`,
		"stored once": `unsent a.bin; sleep .1; box 'echo x >>file.txt'; push more; box true
			git worktree add -q ~/tree; cd ~/tree; sleep .1; box 'rm a.bin'; test "$(copies)" = 1
			test "$(find ~/.local/state/boxenv -size 100000c -printf '%i\n' | sort -u | wc -l)" = 1`,
		"an unchanged project's objects are not read": `unsent a.bin; sleep 1.1; git status; box true; sleep .1; box true
			git lfs push --all origin main; box true; strace -f -o ~/trace -e trace=openat boxenv run -- true
			test "$(copies)" = 1; not grep 'lfs/objects/' ~/trace`,
		"a failed undo promises nothing": `rm -r ~/remotes/app.git; box ` + shellescape.Quote(wipe) + `
			not boxenv undo --yes 2>~/said; grep 'not finished' ~/said; not grep 'nothing is lost' ~/said`,
		"no room for a copy": `unsent a.bin 3000000; mkdir -p ~/.local/state
			not bwrap --dev-bind / / --size 5000000 --tmpfs ~/.local/state boxenv run --on-dirty write -- rm a.bin 2>~/said
			grep 'Git LFS.*over half of the room' ~/said; test -e a.bin`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, withLFS+script)
		})
	}
}

func TestTheGateCountsLFSContent(t *testing.T) {
	once(t)
	const words = `says() { boxenv status &>~/said || true; grep -Eq -- "$1" ~/said || fail "$1: $(cat ~/said)"; }
		open() { boxenv status >~/said || fail "$(cat ~/said)"; not grep LFS ~/said; }
		serve() {
			python3 $kit/testdata/githttp.py $1 made-up-password &>/dev/null & trap "kill $! || true" EXIT
			until dial tcp 127.0.0.1:$1; do sleep 0.05; done; git remote set-url origin http://127.0.0.1:$1/app.git
			git config --global credential.helper store; echo http://me:made-up-password@127.0.0.1:$1 >~/.git-credentials
		}
		`
	const closesAndOpens = `; large sent.bin; push sent; open; cp sent.bin copy.bin; unsent a.bin; push more; objects >~/good
		says 'origin does not confirm the Git LFS content of 1 file'; grep -q '^ *a.bin' ~/said; not boxenv run -- touch made
		objects | diff ~/good -; eval "$(grep -o 'git lfs push[^` + "`" + `]*' ~/said)"; open; boxenv run -- true
		mv ~/remotes ~/away; open; mv ~/away ~/remotes; push text; mv ~/remotes ~/away; open
		test -z "$(find ~/.local/state -name 'asking-*')"`
	for name, script := range map[string]string{
		"a folder":                      `true` + closesAndOpens,
		"a folder with its own storage": `git -C ~/remotes/app.git config lfs.storage big` + closesAndOpens,
		"a folder by another name":      `git config url.$HOME/remotes/.insteadOf far:; git remote set-url origin far:app.git` + closesAndOpens,
		"a server":                      `serve 7473` + closesAndOpens,
		"a server, and shared storage":  `serve 7474; git config --global lfs.storage ~/app/.git/lfs` + closesAndOpens,
		"a server, and excluded files":  `serve 7476; git config --global lfs.fetchexclude '*'` + closesAndOpens,
		"no answer":                     `unsent a.bin; mv ~/remotes ~/away; says 'LFS content may not be pushed .cannot ask'; boxenv run -- true`,
		"lost by the remote":            `large a.bin; push large; open; rm -r ~/remotes/app.git/lfs; open; remote; says 'does not confirm'`,
		"never downloaded":              `unsent a.bin; GIT_LFS_SKIP_SMUDGE=1 clone; open`,
		"on another remote":             `unsent a.bin; git clone -q --bare . ~/fork.git; git remote add fork ~/fork.git; git lfs push --all fork main; open`,
		"in a submodule": `submodule; (cd lib; git lfs track '*.bin'; git add -A; unsent a.bin); push lib
			says 'in lib, origin does not confirm'`,
		"a server, and files that git -c excludes": `serve 7478; unsent a.bin
			not git -c lfs.fetchexclude='*' -c alias.gate='!boxenv status' gate >~/said; grep 'does not confirm' ~/said`,
		"a server that .lfsconfig names": `serve 7475; git config -f .lfsconfig lfs.url http://127.0.0.1:7475/app.git/info/lfs; git add -A; unsent a.bin
			says 'git config lfs.url'; git config lfs.url http://127.0.0.1:7475/app.git/info/lfs; says 'does not confirm'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, withLFS+"kit="+kit+"\n"+words+script)
		})
	}
}

func TestLFSBesideTheHooks(t *testing.T) {
	once(t)
	for name, script := range map[string]string{
		"LFS first": `git lfs install; boxenv init; not git lfs update 2>~/said; grep 'Do not use --force' ~/said`,
		"boxenv first": `boxenv init; not git lfs install 2>~/said; grep 'Do not use --force' ~/said
			git lfs install --skip-repo`,
		"with all of LFS's hooks": `boxenv init; not git lfs install --local; git lfs track '*.bin'; push large b.bin
			boxenv hooks uninstall; test -x .git/hooks/pre-push; git lfs install; boxenv hooks install; test -x .git/hooks/post-merge`,
		"after --force": `boxenv init; git lfs install --force; boxenv run --on-dirty write -- true`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+`export BOXENV_KEYSTORE=file
				uploaded() { test -n "$(find ~/remotes/app.git/lfs/objects -name "$(sha256sum <a.bin | cut -c-64)")"; }
				`+script+`
				echo made-up-secret | boxenv keys set TOKEN
				git lfs track '*.bin'; push one a.bin; uploaded
				echo made-up-secret >leak; echo two >a.bin; git add -A; git commit -qnm Leak
				not git push 2>~/said; grep 'holds the value of TOKEN' ~/said; not uploaded
				git reset -q --hard HEAD~; commit three a.bin
				boxenv hooks uninstall; sleep 1.1; git push -q; uploaded; git lfs install`)
		})
	}
}
