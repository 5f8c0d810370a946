package e2e

import (
	"flag"
	"fmt"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

var (
	kills = flag.Int("kills", 10, "how often to kill each command")
	seeds = flag.Int("seeds", 24, "how many random trees to undo")
)

// agentWork changes files, the index, a branch and the stash.
const agentWork = `work() {
	for i in 1 2 3 4 5 6; do seq $1 2000 >src/$i; done
	rm -rf swap$(($1 % 2)) swap$((1 - $1 % 2)); mkdir swap$(($1 % 2)); echo $1 | tee swap$(($1 % 2))/in >swap$((1 - $1 % 2))
	git add src; git commit -qm Work$1 src; git branch -f agent; echo $1 >>added; git add added; echo $1 >>local.db
}
`

// jobs are the commands that must survive. Each round, n, has three steps: prepare, the command, and verify, which runs
// it again.
var jobs = map[string]string{
	"checkpoint": `
		prepare() { work $n; snapshot >~/want; }
		command=(boxenv run --on-dirty write -- true)
		verify() {
			snapshot | diff ~/want -
			boxenv run --on-dirty write -- rm -r src added local.db .git/index .git/refs/heads/main
			boxenv undo --yes; snapshot | diff ~/want -
		}`,
	"undo": `
		snapshot >~/want
		prepare() { boxenv run --on-dirty write -- bash -ec "$(declare -f work); work $n; git stash drop -q"; snapshot >~/undone; }
		command=(boxenv undo --yes)
		verify() {
			"${command[@]}"; snapshot | diff ~/want -
			if ((n % 10 == 0)); then boxenv undo --redo --yes; snapshot | diff ~/undone -; "${command[@]}"; fi
		}`,
	"redo": `
		prepare() { boxenv run --on-dirty write -- bash -ec "$(declare -f work); work $n"; snapshot >~/want; boxenv undo --yes; }
		command=(boxenv undo --yes --redo)
		verify() { "${command[@]}"; snapshot | diff ~/want -; }`,
	"undo of one run": `
		prepare() {
			seq 9 >f; git add f; git commit -qm Nine$n --allow-empty f
			boxenv run --on-dirty write -- bash -ec "$(declare -f work); work $n; sed -i s/1/A/ f; git commit -qm A f"
			command=(boxenv undo --yes --run $(boxenv log -n 1 | awk 'NR == 1 { print $2 }'))
			sed -i s/9/mine/ f; git commit -qm Mine f; sed -i s/5/loose/ f
			"${command[@]}"; snapshot >~/want; boxenv undo --yes --redo; grep -q A f
		}
		verify() { "${command[@]}"; snapshot | diff ~/want -; test "$(xargs <f)" = '1 2 3 4 loose 6 7 8 mine'; }`,
	"apply that merges": `
		prepare() {
			seq 9 >f; git add f; git commit -qm Nine$n --allow-empty f
			boxenv run --draft=d -- bash -ec "$(declare -f work); work $n; sed -i s/1/A/ f; git commit -qm A f"
			sed -i s/9/mine/ f; git commit -qm Mine f; sed -i s/5/loose/ f; mine=$(git rev-parse HEAD)
		}
		command=(boxenv draft apply d)
		verify() {
			"${command[@]}" || test -z "$(boxenv draft list)"
			test "$(xargs <f)" = 'A 2 3 4 loose 6 7 8 mine' -a "$(git show HEAD:f | xargs)" = 'A 2 3 4 5 6 7 8 mine'
			test $(git rev-parse HEAD^1) = $mine -a $(head -1 src/6) = $n; git diff --cached --quiet f src
		}`,
	"apply": `
		mv .env local.env.db # A box does not see it.
		prepare() { boxenv run --draft=d -- bash -ec "$(declare -f work snapshot); work $n; snapshot" >~/want; }
		command=(boxenv draft apply d)
		verify() { "${command[@]}" || test -z "$(boxenv draft list)"; snapshot | diff ~/want -; }`,
}

func TestKillLosesNothing(t *testing.T) {
	once(t)
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A kill that comes too late does not count, and narrows the window.
			shell(t, prelude+snapshot+agentWork+unsaved+job+fmt.Sprintf(`
				RANDOM=1 n=1 killed=0
				prepare; start=${EPOCHREALTIME/./}; "${command[@]}"; window=$((${EPOCHREALTIME/./} - start)); verify
				while ((killed < %d)); do
					n=$((n + 1)) status=0
					prepare
					timeout --foreground -s KILL $((1 + window * RANDOM / 32768))e-6 "${command[@]}" || status=$?
					verify
					if ((status == 137)); then killed=$((killed + 1)) window=$((window * 101 / 100)); else window=$((window * 9 / 10)); fi
				done`, *kills))
		})
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	once(t)
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The disk has a little more room each round, until the command fits.
			script := asserts + prelude + snapshot + agentWork + unsaved + job + `
				for ((n = 1, status = 1; status != 0; n++)); do
					prepare
					cat /dev/zero >~/filler 2>/dev/null || truncate -s -$(((n - 1) * n * 2))K ~/filler
					status=0; said=$("${command[@]}" 2>&1) || status=$?
					rm ~/filler; echo "$said"
					[[ $status = 0 || ${said,,} = *'no space left'* || $said = *'git '*write* ]]
					[[ ${command[1]} != run || $status = 0 || $status = 125 && $said != *'boxenv: writable'* ]]
					verify
				done
				((n > 2))`
			shell(t, `mkdir disk; bwrap --dev-bind / / --size 20000000 --tmpfs ~/disk --setenv HOME ~/disk --setenv GIT_CONFIG_GLOBAL ~/.gitconfig `+
				`bash -Eec `+shellescape.Quote(script))
		})
	}
}
