package e2e

import (
	"testing"

	"al.essio.dev/pkg/shellescape"
)

func TestAwkwardPaths(t *testing.T) {
	for _, name := range []string{"a b", "it's", `say "hi" $(x)`, "two\nlines", "-dash", "not\xffutf8", "a:b,c[1]*"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+"name="+shellescape.Quote(name)+`
				project "$name"
				# direnv 2.32 cannot load some of these, and init says so.
				if boxenv init 2>~/said; then direnv exec . sh -c 'command -v claude' | grep -q wrappers; else grep -q 'direnv cannot load' ~/said; boxenv hooks install; fi
				echo made-up-secret | boxenv keys set TOKEN
				boxenv run -- sh -ec 'test "$PWD" = "$1"; mkdir ./"$2"; echo new >./"$2/$2"; git add -A; git commit -qm New; echo "{\"a\":1}" >./"$2"/.mcp.json' sh "$PWD" "$name"
				boxenv diff | grep -qx +new
				boxenv review --yes "./$name/.mcp.json"
				boxenv explain "./$name" >/dev/null
				boxenv undo --yes -- "$name/$name"; test ! -e "./$name/$name"
				boxenv undo --yes; test -z "$(git status --porcelain)"
				boxenv run --draft -- sh -ec 'echo drafted >./"$1"; git add -A; git commit -qm Draft' sh "$name"
				boxenv draft apply; grep -q drafted "./$name"
				echo made-up-secret >"./$name"; not git commit -qam Leak; git checkout -q .; git push -q
				mkdir ~/data; echo outside >~/"data/$name"
				boxenv learn --yes -- ls ~/data
				boxenv run -- cat ~/"data/$name" | grep -q outside
				boxenv init --net public 2>/dev/null || true
				boxenv status --json | grep -q '"may_write": true'
				boxenv log >/dev/null; boxenv clean --yes; boxenv deinit`)
		})
	}
}

func TestNoInotifyRefusesTheRun(t *testing.T) {
	// The limit is that of a user namespace of the test's own.
	shell(t, prelude+`
		starve() { unshare -Ur sh -ec "echo $1 >/proc/sys/user/max_inotify_instances; exec boxenv run -- touch made"; }
		not starve 0 2>~/said
		grep -q 'raise the sysctl fs.inotify.max_user_instances' ~/said; test ! -e made
		starve 1; test -e made`)
}
