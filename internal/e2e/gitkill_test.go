package e2e

import (
	"fmt"
	"testing"
)

// gitJobs are what a box is doing when boxenv dies. prepare gives round n something to do, and verify follows a run to
// the end.
var gitJobs = map[string]string{
	"commit": `job='git commit -qam Boxed'
		prepare() { for file in src/*; do echo $n >>$file; done; }
		verify() { git diff --quiet HEAD; }`,
	"fetch": `job='git fetch -q'
		prepare() { (cd ~/clone; for file in src/*; do echo $n >>$file; done; git commit -qam $n; git tag t$n; git push -q origin main t$n); }
		verify() { test "$(git rev-parse origin/main)" = "$(git -C ~/clone rev-parse main)"; }`,
	"gc": `job='git gc -q --prune=now'
		prepare() { for file in src/*; do echo $n >>$file; done; git commit -qam $n; git branch b$n; git rev-parse HEAD >~/tip; }
		verify() { git rev-parse b$n | diff ~/tip -; test "$(git count-objects)" = '0 objects, 0 kilobytes'; }`,
}

func TestKillDuringGitLeavesASoundRepository(t *testing.T) {
	once(t)
	for name, job := range gitJobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A kill counts if git's trace shows that it had started, and did not end well. One that comes too late
			// narrows the window.
			_, report := shell(t, prelude+quietly+job+fmt.Sprintf(`
				trap 'cat ~/said >&2' EXIT
				mkdir -p src ~/traces ~/.config/boxenv; echo 'files.write = ["~/remotes", "~/traces"]' >~/.config/boxenv/config.toml
				for file in {1..30}; do seq $file 500 >src/$file; done; push files; (clone); mkfifo ~/pipe
				start() {
					prepare; rm -f ~/traces/git
					boxenv run --on-dirty write -- sh -c "echo started; GIT_TRACE2=~/traces/git $job" >~/pipe 2>~/said &
					exec 3<~/pipe; read -ru3 || fail "$(cat ~/said)"; began=${EPOCHREALTIME/./}
				}
				interrupted() { $started && ! tail -1 ~/traces/git | grep -q 'exit .* code:0$'; }
				RANDOM=1 n=0 landed=0 locked=0
				start; wait $!; verify
				window=$(awk -F 'elapsed:' '/ exit / { last = $2 } END { printf "%%d", last * 1e6 }' ~/traces/git)
				while ((landed < %d)); do
					n=$((n + 1)); ((n < 30 + 4 * landed)) || fail "only $landed of $n kills came while git ran"
					start; sleep $((window * RANDOM / 32768))e-6
					started=false; test ! -s ~/traces/git || started=true
					kill -9 $! 2>/dev/null || true; wait $! 2>/dev/null || true
					cd /; "$(command -v survivors)" ~; cd ~/app
					not grep -F ~/ /proc/self/mountinfo
					if interrupted; then landed=$((landed + 1)) window=$((window * 102 / 100)); else window=$((window * 9 / 10)); fi
					git fsck --no-dangling >&2
					# As after any git that is killed, its locks are the user's to remove.
					test -z "$(find .git \( -name '*.lock' -o -name packed-refs.new -o -name gc.pid \) -print -delete)" || locked=$((locked + 1))
					quietly "$job || git diff --quiet HEAD" >&2; verify
				done
				git fsck --no-dangling >&2; echo "$landed of $n kills came while git ran, and $locked left a lock"`, ifGiven("kills", *kills, 3)))
			t.Logf("%s", report)
		})
	}
}
