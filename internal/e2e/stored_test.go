package e2e

import (
	"flag"
	"path/filepath"
	"testing"
)

var storeAs = flag.String("store", "", "have this program make a home like those in testdata/stored, under this name in $"+shotsVar)

// The project's identity is its path, so the home has to be at the same one.
const storedHome = `export HOME=/home/stored BOXENV_KEYSTORE=file; mkdir ~; cp .gitconfig ~; cd; trap 'cd; chmod -R u+w ~; rm -rf ~' EXIT
`

// TestStoreAHome adds to what the next test opens. Run it before a format changes.
func TestStoreAHome(t *testing.T) {
	if *storeAs == "" {
		t.Skip("run with -store")
	}
	once(t)
	shell(t, storedHome+prelude+`
		printf 'env.set.FROM_CONFIG = "approved"\n' >.boxenv.toml; push config
		boxenv init --net public; boxenv allow --yes
		echo plain-value | boxenv keys set PLAIN
		echo sealed-value | boxenv keys set SEALED --host api.example.com
		(project other; echo only-plain | boxenv keys set PLAIN)
		echo unpushed >commit.txt; git add commit.txt; git commit -qm Unpushed; echo unsaved >unsaved.txt
		PATH=$(echo `+kit+`/tools/bwrap-0.8.*/usr/bin):$PATH boxenv run --draft=kept -- sh -c 'echo drafted >draft.txt'
		boxenv run --on-dirty write -- sh -c 'rm unsaved.txt; git reset -q --hard HEAD~; git update-ref refs/remotes/origin/moved HEAD; echo "{\"x\":1}" >.mcp.json'
		git reflog expire --expire=now --all; git gc -q --prune=now
		rm -rf ~/.local/state/boxenv/etc ~/.local/share/boxenv/{wrappers,direnv.sh} ~/.local/share/direnv
		tar -czf `+kit+`/shots/`+*storeAs+`.tar.gz --owner=0 --group=0 --exclude='*.sample' -C ~ .`)
}

// TestStoredHomesStillOpen unpacks what each earlier format has left of keys, an approval, a checkpoint, a draft, a held file and a log.
func TestStoredHomesStillOpen(t *testing.T) {
	once(t)
	archives := must(filepath.Glob(kit + "/testdata/stored/*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("testdata/stored is empty")
	}
	for _, archive := range archives {
		shell(t, storedHome+`tar -xzf `+archive+`; cd other
			test "$(boxenv keys get PLAIN)" = only-plain; cd ../app
			test "$(boxenv keys get SEALED)" = sealed-value
			boxenv log | grep -q 'held  *.mcp.json'
			boxenv run -- sh -c 'echo $FROM_CONFIG $PLAIN $SEALED' 2>~/said | grep -q '^approved plain-value boxenv_sealed_'
			grep -q 'network public' ~/said
			boxenv undo --yes
			grep -qx unsaved unsaved.txt; git show HEAD:commit.txt | grep -qx unpushed
			boxenv draft apply kept; grep -qx drafted draft.txt
			boxenv review --yes; grep -q '"x":1' .mcp.json
			boxenv deinit; not test -e .envrc`)
	}
}
