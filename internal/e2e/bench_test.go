package e2e

import (
	"flag"
	"fmt"
	"testing"
)

var benchPeers = flag.Bool("bench-peers", false, "time a launch beside codex's sandbox")

// TestLaunchBesideCodex is a benchmark, run by `make bench`. It judges nothing.
func TestLaunchBesideCodex(t *testing.T) {
	if !*benchPeers {
		t.Skip("run by `make bench`")
	}
	_, output := shell(t, makeProject+`
		project app
		for i in $(seq 99); do echo $i >$i.txt; done
		git add -A; git commit -qm More; git push -q
		boxenv init
		for i in $(seq 5); do echo value | boxenv keys set KEY_$i; done
		native=$(echo `+kit+`/tools/agents/lib/node_modules/@openai/codex/node_modules/@openai/codex-*/vendor/*/bin/codex)
		hyperfine --shell=none --style=basic --warmup 5 --runs 60 \
			-n 'boxenv run -- true' 'boxenv run -- true' -n 'codex sandbox -- true' "$native sandbox -- true"`)
	fmt.Printf("%s", output)
}

// TestLaunchBesideIgnoredFiles is a benchmark too.
func TestLaunchBesideIgnoredFiles(t *testing.T) {
	if !*benchPeers {
		t.Skip("run by `make bench`")
	}
	_, output := shell(t, makeProject+`
		for name in bare crowded; do
			project $name
			echo node_modules >.gitignore; git add -A; git commit -qm Ignore; git push -q
			boxenv init
		done
		for i in $(seq 3000); do mkdir -p node_modules/$i; touch node_modules/$i/{1..100}.js; done
		hyperfine --shell=none --style=basic --warmup 5 --runs 200 \
			-n 'no ignored file' "env -C $HOME/bare boxenv run -- true" -n '300,000 ignored files' "env -C $HOME/crowded boxenv run -- true"`)
	fmt.Printf("%s", output)
}

// TestTunnelBesideCodex is a benchmark too.
func TestTunnelBesideCodex(t *testing.T) {
	if !*benchPeers {
		t.Skip("run by `make bench`")
	}
	_, output := shell(t, makeProject+codexProxy+`
		project app
		flood 203.0.113.15:7201 & trap "kill $!" EXIT
		sleep 0.5
		for round in 1 2 3 4 5; do
			echo "MB/s: direct $(drain bench.test:7201)," \
				"boxenv $(boxenv run --net public -- drain bench.test:7201)," \
				"codex $(codex sandbox -- drain bench.test:7201)"
		done`)
	fmt.Printf("%s", output)
}

// codexProxy turns on the proxy of codex's sandbox.
const codexProxy = `
mkdir ~/.codex
cat >~/.codex/config.toml <<END
default_permissions = "bench"
features.network_proxy = true
[permissions.bench]
extends = ":workspace"
network = { enabled = true, allow_local_binding = true, domains = { "bench.test" = "allow" } }
END
`
