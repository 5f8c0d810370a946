package e2e

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"
)

var storeAs = flag.String("store", "",
	"have this program make a home like those in testdata/stored, under this name in $"+shotsVar)

// The project's identity is its path, so the home has to be at the same one.
const storedHome = desktop + `export HOME=/home/stored BOXENV_KEYSTORE=file; mkdir ~; cp .gitconfig ~; cd
trap 'logout; cd; chmod -R u+rwX ~; rm -rf ~' EXIT
is() { test "$(cat "$1")" = "$2" || fail "$1 holds: $(cat "$1")"; }
says() { "${@:2}" &>~/said || true; grep -q -- "$1" ~/said || fail "no $1: $(cat ~/said)"; }
`

// storedScenes each fill a folder of the home, and check that all of it opens. A release adds scenes and changes none.
var storedScenes = []struct{ folder, store, open string }{
	{
		folder: "app", // Keys in a file, an approval, a checkpoint, a copied draft, a held file and a log.
		store: `cd app; printf 'env.set.FROM_CONFIG = "approved"\n' >.boxenv.toml; push config
			boxenv init --net public; boxenv allow --yes
			echo plain-value | boxenv keys set PLAIN
			echo sealed-value | boxenv keys set SEALED --host api.example.com
			(project other; echo only-plain | boxenv keys set PLAIN)
			echo unpushed >commit.txt; git add commit.txt; git commit -qm Unpushed; echo unsaved >unsaved.txt
			PATH=$(echo ` + kit + `/tools/bwrap-0.8.*/usr/bin):$PATH boxenv run --draft=kept -- sh -c 'echo drafted >draft.txt'
			boxenv run --on-dirty write -- sh -c 'rm unsaved.txt; git reset -q --hard HEAD~
				git update-ref refs/remotes/origin/moved HEAD; echo "{\"x\":1}" >.mcp.json'
			git reflog expire --expire=now --all; git gc -q --prune=now`,
		open: `cd ../other
			test "$(boxenv keys get PLAIN)" = only-plain; cd ../app
			test "$(boxenv keys get SEALED)" = sealed-value
			boxenv log | grep -q 'held  *.mcp.json'
			boxenv run -- sh -c 'echo $FROM_CONFIG $PLAIN $SEALED' 2>~/said | grep -q '^approved plain-value boxenv_sealed_'
			grep -q 'network public' ~/said
			boxenv undo --yes
			grep -qx unsaved unsaved.txt; git show HEAD:commit.txt | grep -qx unpushed
			boxenv draft apply kept; grep -qx drafted draft.txt
			boxenv review --yes; grep -q '"x":1' .mcp.json
			boxenv deinit; not test -e .envrc`,
	},
	{
		folder: "keyring", // Items of each format, with a key from a command, its digest, and a shared key.
		store: `export BOXENV_KEYSTORE=keyring; login test
			project keyring-1; printf 'two\nlines "\\n"' | boxenv keys set PLAIN
			project keyring-2; echo 'sealed<value>' | boxenv keys set SEALED --host api.example.com
			project keyring; boxenv init; echo printed-value >~/printed
			echo shared-value | boxenv keys set SHARED --shared --host api.example.com; boxenv keys use SHARED
			boxenv keys set FETCHED --command 'true && cat "$HOME/printed"'; boxenv run -- true
			echo later-value >~/printed; export BOXENV_KEYSTORE=file; logout`,
		open: `login test
			is <(cd ../keyring-1; boxenv keys get PLAIN) $'two\nlines "\\n"'
			is <(cd ../keyring-2; boxenv keys get SEALED) 'sealed<value>'
			(cd ../keyring-2; says '^boxenv_sealed_' boxenv run -- printenv SEALED)
			says '^later-value boxenv_sealed_' boxenv run -- sh -c 'echo $FETCHED $SHARED'
			is <(boxenv keys get SHARED --shared) shared-value
			echo printed-value >leak; git add leak; says 'holds the value of FETCHED' git commit -m Leak; logout`,
	},
	{
		folder: "remote", // Known remotes, the host's copy of one, and content that Git LFS has and has not sent.
		store: `(project stranger); project remote; git lfs install --local; git lfs track '*.bin'; boxenv init
			echo sent >sent.bin; push sent; boxenv config set git.push branches
			boxenv run -- sh -c 'git fetch -q && git push -q --no-verify origin main:topic'
			boxenv run -- git remote add stranger ~/remotes/stranger.git
			echo unsent >unsent.bin; commit unsent; boxenv run --on-dirty write -- rm -r unsent.bin .git/lfs`,
		open: `test -d ~/.local/state/boxenv/projects/$(printf %s "$PWD" | sha256sum | cut -c-32)/mirrors
			says 'push .*refs/heads/topic' boxenv log -n 9
			boxenv undo --yes; is unsent.bin unsent; git lfs fsck --objects
			timeout 30 boxenv run --on-dirty write -- git fetch -q origin
			says stranger boxenv allow --remotes`,
	},
	{
		folder: "folders", // Second folders, ignored data, a hidden .env, a held setting, and a run that is undone.
		store: `(project lib); mkdir notes; echo note >notes/a; project folders; push data .gitignore
			boxenv config add files.write ~/lib ~/notes; mkdir data; echo rows >data/table
			printf 'PORT=1\nAPI_TOKEN=x7Gk2mQ9vB4nR8tY\n' >.env.local; echo unsaved >../lib/unsaved
			boxenv run --on-dirty write -- sh -c 'rm -r data ../lib/unsaved ../notes/a; git -C ../lib config core.editor planted'
			boxenv run --on-dirty write -- sh -c 'echo second >second'; boxenv undo --yes`,
		open: `boxenv undo --yes --redo; is second second; boxenv undo --yes; not test -e second
			boxenv undo --yes; is data/table rows; is ../lib/unsaved unsaved; is ../notes/a note
			boxenv review --yes; is <(git -C ../lib config core.editor) planted
			says '^PORT=1' boxenv run --on-dirty write -- cat .env.local; not grep x7Gk2 ~/said`,
	},
	{
		folder: "drafts", // A draft in layers, one from another machine, a linked work tree, and an agent's sessions.
		store: `project drafts; push old gone; boxenv init; git worktree add -qb tree ~/drafts-tree
			sessions=~/.claude/projects/-home-stored-drafts; mkdir -p $sessions; echo '{"cwd":"'$PWD'"}' >$sessions/1.jsonl
			boxenv run -- claude --version; boxenv run -- sh -c 'echo kept >~/in-home'
			PATH=$(echo ` + kit + `/tools/bwrap-0.1*/usr/bin):$PATH boxenv run --draft=layers -- sh -c 'rm gone; echo new >layered'
			mkdir ~/far; boxenv config set --global machines.lab.connect -- env HOME=$HOME/far
			boxenv run --on lab --draft=away -- sh -c 'echo far >from-far'
			find ~/far -name 'boxenv-*' -size +1M -delete`,
		open: `says layers boxenv list; grep -q drafts-tree ~/said
			says '^kept$' boxenv run -- sh -c 'cat ~/in-home; ls ~/.claude/projects/*'; grep -q 1.jsonl ~/said
			says '^far$' boxenv run --on lab --draft=away -- cat from-far
			boxenv draft apply layers; is layered new; not test -e gone
			boxenv draft apply away; is from-far far`,
	},
	{
		folder: "killed", // The journal of a run that was killed, with what its filter had kept aside and marked.
		store: `project killed; echo unsaved >unsaved
			boxenv run --on-dirty write -- sh -c 'git config core.pager planted; echo "{\"x\":1}" >.mcp.json; rm unsaved
				git init -q inner; git -C inner commit -q --allow-empty -m Inner; git add inner; touch ready; sleep 60' & box=$!
			until test -e ready; do sleep 0.05; done; kill -9 $box; wait $box || true
			test -e .mcp.json; test -e ~/.local/state/boxenv/runs/*/entry`,
		open: `says 'held 2 files' boxenv status; not test -e .mcp.json; not git config core.pager
			not test -e ~/.local/state/boxenv/runs/*/entry; is <(git ls-files -v inner) 'H inner'
			boxenv undo --yes; is unsaved unsaved
			boxenv review --yes; grep -q '"x":1' .mcp.json; is <(git config core.pager) planted`,
	},
}

// TestStoreAHome adds to what the next test opens. Run it with each release's own program.
func TestStoreAHome(t *testing.T) {
	if *storeAs == "" {
		t.Skip("run with -store")
	}
	once(t)
	script := storedHome + prelude
	for _, scene := range storedScenes {
		script += "cd\n" + scene.store + "\n"
	}
	shell(t, script+`cd; chmod -R u+rwX ~/.local/state/boxenv/projects/*/drafts
		rm -rf ~/{,far/}.local/state/boxenv/etc ~/.local/share/boxenv/{wrappers,direnv.sh} ~/.local/share/direnv
		tar -czf `+kit+`/shots/`+*storeAs+`.tar.gz --xattrs --owner=0 --group=0 --exclude='*.sample' -C ~ .`)
}

// storedFolders says which scenes each archive has.
var storedFolders = map[string]string{
	"format-1.tar.gz": "app",
	"8b21a2a.tar.gz":  "app keyring remote folders drafts killed",
}

// TestStoredHomesStillOpen unpacks the home that each release has left.
func TestStoredHomesStillOpen(t *testing.T) {
	once(t)
	archives := must(filepath.Glob(kit + "/testdata/stored/*.tar.gz"))
	if len(archives) != len(storedFolders) {
		t.Fatalf("testdata/stored has %v, and the test knows %v", archives, storedFolders)
	}
	opens := map[string]string{}
	for _, scene := range storedScenes {
		opens[scene.folder] = scene.open
	}
	for name, folders := range storedFolders {
		script := storedHome + "tar --xattrs -xzf " + kit + "/testdata/stored/" + name + "\n"
		for folder := range strings.FieldsSeq(folders) {
			script += "cd ~/" + folder + "\n" + opens[folder] + "\n"
		}
		shell(t, script)
	}
}
