# shellcheck shell=bash
# bench.sh ROW... is loaded by TestBench, in a new home. Each row prints its times, and its ratio beside the target.

codex=$(echo "$KIT"/tools/agents/lib/node_modules/@openai/codex/node_modules/@openai/codex-*/vendor/*/bin/codex)

# row NAME FORMULA TARGET DETAILS
row() { printf '%-44s %7.3f  (%s)  %s\n' "$1" "$(awk "BEGIN { print $2 }")" "$3" "$4"; }

# tree NAME FILES makes a clean, pushed and enrolled project with five keys, which uses Go, npm and pip.
tree() {
  project "$1"
  seq $(($2 - 1)) | awk '{ dir = "src/" int($1 / 100); if (dir != last) system("mkdir -p " dir); last = dir
    file = dir "/" $1 ".txt"; for (i = 0; i < 20; i++) print "line", $1 * i >file; close(file) }'
  echo node_modules >.gitignore
  printf 'module example.test/app\ngo 1.22\n' >go.mod && echo '{}' >package.json && touch requirements.txt
  git add -A && git commit -qm Files && git push -q
  boxenv init
  for i in 1 2 3 4 5; do echo "KEY_$i=made-up-value-$i"; done | boxenv keys import /dev/stdin
  sleep 1.1 && git status -s # An index as new as its files makes git read them all.
}

with_proxy() {
  mkdir -p ~/proxied
  cat >~/proxied/config.toml <<END
default_permissions = "bench"
features.network_proxy = true
[permissions.bench]
extends = ":workspace"
network = { enabled = true, allow_local_binding = true, domains = { "bench.test" = "allow" } }
END
}

# The main rows are a launch right after a commit and a push.
bench_launch() {
  # In a pid namespace, firejail sandboxes only if it is told that this is a container.
  read -r ours theirs jail < <(race 100 "CHANGE $HOME/small boxenv run -- true" "CHANGE $HOME/peer $codex sandbox -- true" \
    "CHANGE $HOME/peer env container=lxc firejail --quiet --net=none true")
  row 'a launch after a change, to codex sandbox' "$ours / $theirs" 'at most 0.8' "$ours and $theirs ms"
  row 'the same, to firejail' "$ours / $jail" 'under 1' "$ours and $jail ms"
  read -r ours theirs < <(race 100 "$HOME/small boxenv run -- true" "$HOME/peer $codex sandbox -- true")
  row 'with nothing changed, to codex sandbox' "$ours / $theirs" 'none' "$ours and $theirs ms"
}

bench_large() {
  tree large 10000
  read -r ours theirs < <(race 40 "CHANGE $PWD boxenv run -- true" "CHANGE $HOME/peer $codex sandbox -- true")
  row 'after a change in 10,000 files, to codex' "$ours / $theirs" 'at most 1.2' "$ours and $theirs ms"
}

bench_huge() {
  tree huge 100000
  read -r small ours status < <(race 11 "CHANGE $HOME/small boxenv run -- true" "CHANGE $PWD boxenv run -- true" "CHANGE $PWD git status")
  row 'in 100,000: added time, in git statuses' "($ours - $small) / $status" 'at most 1.25' "$ours ms; small $small; git status $status"
}

bench_exit() {
  read -r ours < <(race 9 "WRITE $HOME/small boxenv run -- true")
  rm ~/bulk && sync
  read -r quiet < <(race 30 "$HOME/small boxenv run -- true")
  row 'after 300 MB were written, to a quiet one' "$ours / $quiet" 'at most 1.5' "$ours and $quiet ms"
}

bench_agent() {
  tree agent 100
  echo sk-ant-api03-made-up | boxenv keys set ANTHROPIC_API_KEY
  read -r url < <(exec mock-provider ~/ca.pem 'git status')
  provider=$!
  trap 'kill $provider' EXIT
  export HTTPS_PROXY=$url NODE_EXTRA_CA_CERTS=~/ca.pem ANTHROPIC_API_KEY=sk-ant-api03-made-up DISABLE_UPDATES=1
  local call='claude -p hello --dangerously-skip-permissions'
  read -r ours plain < <(race 31 "$PWD boxenv run -- $call" "$PWD $call")
  row 'claude -p with one tool call, to unboxed' "$ours / $plain" 'at most 1.05' "$ours and $plain ms"
  rm -r ~/.claude ~/.claude.json
}

# beside_host PAIRS COMMAND... has no launch in its times.
beside_host() {
  for _ in $(seq "$1"); do
    echo "$(race 1 ". ${*:2}") $(boxenv run -- race 1 ". ${*:2}")"
  done | awk '{ print $2 / $1, $0 }' | sort -n | sed -n "$(($1 / 2 + 1))p" | {
    read -r ratio host ours
    row "$2 $3 in a box, to the host" "$ratio" 'at most 1.03' "$ours and $host ms"
  }
}

bench_npm() {
  tree npm 100
  mkdir -p ~/packages/package
  for i in $(seq 200); do
    echo "{\"name\": \"p$i\", \"version\": \"1.0.0\"}" >~/packages/package/package.json
    seq "$i" 10000 | split -l 400 - ~/packages/package/ && tar -C ~/packages -czf ~/packages/"p$i.tgz" package
  done
  python3 -m http.server -d ~/packages -b 203.0.113.15 7202 >&2 &
  sleep 1 && npm install --no-audit --maxsockets 2 http://bench.test:7202/p{1..200}.tgz >&2 && kill $!
  git add -A && git commit -qm Packages && git push -q
  beside_host 15 npm ci --offline --no-audit
}

bench_sealed() {
  tree sealed 100
  boxenv init --net allowlist
  echo made-up-secret | boxenv keys set ANTHROPIC_API_KEY --seal
  with_proxy
  echo '{"network":{"allowedDomains":["bench.test"],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":["."],"denyWrite":[]}}' >~/.srt-settings.json
  read -r ours theirs srt < <(race 30 "$PWD env boxenv run -- true" "$HOME/peer env CODEX_HOME=$HOME/proxied $codex sandbox -- true" \
    "$HOME/small env OPENSSL_CONF=/dev/null PATH=$KIT/tools/node/bin:$PATH $KIT/tools/peers/bin/srt true")
  row 'allowlist and a sealed key, to codex' "$ours / $theirs" 'at most 0.7' "$ours and $theirs ms"
  row 'allowlist and a sealed key, to srt' "$ours / $srt" 'at most 0.07' "$ours and $srt ms"
}

bench_history() {
  tree history 100
  awk -v head="$(git rev-parse HEAD)" 'BEGIN { for (i = 1; i <= 50000; i++) {
    printf "commit refs/heads/main\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata 0\n%s\n", i, 1e9 + i, i == 1 ? "from " head "\n" : ""
    if (i % 10 == 0) printf "reset refs/%s/%d\nfrom :%d\n\n", i % 20 ? "tags" : "heads/topic", i, i } }' | git fast-import --quiet
  git push -q --all && git push -q --tags
  git for-each-ref --format='delete %(refname)' refs/heads/topic | git update-ref --stdin
  git gc -q
  read -r small ours < <(race 30 "$HOME/small boxenv run -- echo START" "$PWD boxenv run -- echo START")
  row '50,000 commits and 5,000 refs, to small' "$ours / $small" 'at most 1.5' "$ours and $small ms"
}

bench_ignored() {
  tree ignored 100
  for i in $(seq 3000); do mkdir -p "node_modules/$i" && touch "node_modules/$i"/{1..100}.js; done
  read -r small ours < <(race 60 "$HOME/small boxenv run -- true" "$PWD boxenv run -- true")
  row '300,000 ignored files, to none' "$ours / $small" 'at most 1.1' "$ours and $small ms"
}

bench_data() {
  tree data 100
  echo data >>.git/info/exclude
  for i in $(seq 10); do mkdir -p "data/$i" && head -c 5M /dev/urandom | split -b 100K - "data/$i/"; done
  sleep 0.1 && boxenv run -- true
  stored=$(du -sk ~/.local/state | cut -f1)
  read -r small ours < <(race 100 "$HOME/small boxenv run -- true" "$PWD boxenv run -- true")
  row '50 MB of ignored data, to none' "$ours / $small" 'at most 1.1' "$ours and $small ms"
  row 'MB that those launches stored' "($(du -sk ~/.local/state | cut -f1) - $stored) / 1024" 'under 50' 'logs included'
  for i in $(seq 3000); do mkdir -p "node_modules/$i" && touch "node_modules/$i"/{1..100}.js; done
  read -r small ours < <(race 100 "$HOME/small boxenv run -- true" "$PWD boxenv run -- true")
  row 'beside 300,000 files in node_modules' "$ours / $small" 'at most 1.1' "$ours and $small ms"
}

# bench_many has no target: each time should double from one size to the next.
bench_many() {
  took() {
    local start=${EPOCHREALTIME/./}
    "${@:2}" >/dev/null
    row "$1, $count files: seconds" "(${EPOCHREALTIME/./} - $start) / 1e6" none "${*:2:3}"
  }
  for count in 10000 20000; do
    tree "many$count" "$count"
    took 'a draft that deletes' boxenv run --draft=a -- rm -r src
    took 'entering it' boxenv run --draft=a -- true
    took 'a run that edits' boxenv run -- sh -c 'find src -type f -exec sed -i 1d {} +'
    took "git's diff" git diff
    took 'diff' boxenv diff
    took 'undo' boxenv undo --yes
    took "git's add" sh -c 'cp -r src new; git add -N new'
    boxenv run --on-dirty write -- git reset -q
    took 'undo to intended files' boxenv undo --yes
  done
}

# crowd makes 50 projects with 100 logged runs each, once. Three of them have a box running.
crowd() {
  local i log
  export XDG_STATE_HOME=~/crowd-state # Or the other rows' large projects would be listed too.
  for i in $(seq 50); do
    [[ -d ~/crowd$i ]] && continue
    project "crowd$i" && boxenv init && boxenv run -- true
    log=$(grep -l "crowd$i\"" "$XDG_STATE_HOME"/boxenv/projects/*/log/*.jsonl)
    seq -w 99 | awk -v from="$log" -v id="$(basename "$log" .jsonl)" '{ new = "2020" substr(id, 5, length(id) - 6) $1; to = from; sub(id, new, to)
      while ((getline line <from) > 0) { gsub(id, new, line); print line >to }; close(from); close(to) }'
  done
  for i in 1 2 3; do (cd ~/"crowd$i" && exec boxenv run -- sleep 600) & done
  trap 'kill $(jobs -p); wait' EXIT
  sleep 1.1
}

bench_list() {
  crowd
  read -r ours statuses < <(race 30 "$HOME boxenv list" "$HOME/crowd1 git status")
  row 'list, 50 projects and 5,000 runs: ms' "$ours" 'under 200' "one git status: $statuses ms"
}

# The page asks three times a second, which is too seldom to get an answer that was kept.
bench_page() {
  crowd
  boxenv watch --no-open >~/page-url &
  until [[ -s ~/page-url ]]; do sleep 0.05; done
  refresh() { curl -fsS -o ~/page-runs -w '%{time_total}\n' "$(<~/page-url)runs"; }
  row 'the page, 50 projects and 5,000 runs: ms' "$(refresh) * 1000" 'under 200' 'the first answer'
  median=$(for _ in $(seq 31); do sleep 0.3 && refresh; done | sort -n | sed -n 16p)
  row 'a refresh of it: ms' "$median * 1000" 'under 20' "$(grep -o '"phase"' ~/page-runs | wc -l) runs listed, in $(wc -c <~/page-runs) bytes"
}

bench_cd() {
  mkdir ~/empty && touch ~/empty/.envrc && direnv allow ~/empty
  read -r ours empty < <(race 60 "$HOME/small direnv export bash" "$HOME/empty direnv export bash")
  row 'cd, to an empty .envrc' "$ours / $empty" 'at most 1.3' "$ours and $empty ms"
}

bench_work() {
  tree work 30000
  printf 'package main\nimport "encoding/json"\nfunc main() { json.Valid(nil) }\n' >main.go
  git add -A && git commit -qm Go && git push -q
  beside_host 9 go build -a -o /tmp/work .
  beside_host 151 git grep -c -E '[0-9]{3}77'
}

bench_git() {
  printf 'echo $$ >>src/0/1.txt; exec git commit -qam More\n' >~/small/.git/commit.sh
  for count in 100 30000; do
    tree "git$count" "$count"
    cp ~/small/.git/commit.sh .git
    for work in 'status git status' 'commit sh .git/commit.sh'; do
      for _ in $(seq 41); do
        echo "$(race 3 ". ${work#* }") $(boxenv run --on-dirty write -- race 3 ". ${work#* }")"
      done | awk '{ print $2 - 1.2 * $1, $0 }' | sort -n | sed -n 21p | {
        read -r over host ours
        row "git ${work%% *}, $count files: ms over 1.2 x host" "$over" 'at most 15' "$ours and $host ms"
      }
    done
  done
}

bench_idle() {
  cd ~/small || return
  mkdir -p ~/.claude # A login is kept in step with the box's.
  echo '{"claudeAiOauth":{"accessToken":"made-up","refreshToken":"made-up","expiresAt":1}}' >~/.claude/.credentials.json
  for net in open allowlist; do
    boxenv run --net "$net" -- sleep 35 &
    sleep 3
    pids=$(pgrep -x 'boxenv|bwrap')
    used() { for pid in $pids; do cat /proc/"$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
    before=$(used)
    sleep 30
    row "idle, $net: percent of a core" "($(used) - $before) / 3e8" 'under 0.1' ''
    row "idle, $net: MB resident" "$(for pid in $pids; do grep VmRSS /proc/"$pid"/status; done | awk '{ sum += $2 } END { print sum }') * 1024 / 1e6" 'under 30' ''
    wait $!
  done
  rm -r ~/.claude
}

bench_commit() {
  printf 'for i in 1 2 3 4 5 6 7 8 9 10; do echo $$ >>src/0/%s.txt; done; exec git commit -qam More\n' "\$i" >~/commit.sh
  tree hooked 100
  tree unhooked 100
  boxenv hooks uninstall
  read -r ours plain < <(race 60 "$HOME/hooked sh $HOME/commit.sh" "$HOME/unhooked sh $HOME/commit.sh")
  row 'a commit of ten files: ms that hooks add' "$ours - $plain" 'at most 25' "$ours and $plain ms"
}

bench_tunnel() {
  cd ~/small || return
  with_proxy
  flood 203.0.113.15:7201 >&2 &
  sleep 0.5
  for _ in 1 2 3 4 5; do
    echo "$(boxenv run --net public -- drain bench.test:7201) $(drain bench.test:7201) $(CODEX_HOME=~/proxied "$codex" sandbox -- drain bench.test:7201)"
  done | sort -n | sed -n 3p | {
    read -r ours direct theirs
    row 'a tunnel, to direct loopback' "$ours / $direct" 'at least 0.5' "$ours and $direct MB/s"
    row "a tunnel, to codex's proxy" "$ours / $theirs" 'at least 2' "$ours and $theirs MB/s"
  }
  for _ in 1 2 3 4 5; do
    echo "$(boxenv run --net public -- env -u HTTPS_PROXY drain bench.test:7201) $(drain bench.test:7201)"
  done | sort -n | sed -n 3p | {
    read -r ours direct
    row 'a stream with no proxy, to direct loopback' "$ours / $direct" 'at least 0.5' "$ours and $direct MB/s"
  }
  ours=$(boxenv run --net public -- knock bench.test:7201) direct=$(knock bench.test:7201)
  row 'a lookup and a connection: ms added' "$ours - $direct" 'under 2' "$ours and $direct ms"
  kill $!
}

bench_inner() {
  tree inner 100
  boxenv config add programs.true.net @npm
  read -r ours plain < <(boxenv run -- race 100 '. true' '. test 1')
  row 'an inner box: ms added' "$ours - $plain" 'under 20' "$ours and $plain ms"
}

bench_gvisor() {
  local runsc
  for runsc in "$KIT/tools/runsc" /usr/bin; do
    read -r ours bare < <(PATH=$runsc:$PATH race 30 "$HOME/small boxenv run --wall gvisor -- true" \
      "$HOME/peer $runsc/runsc --rootless --network=host --ignore-cgroups --root=$HOME/runsc --overlay2=none do -force-overlay=false true")
    row 'a launch under gVisor, to bare runsc' "$ours / $bare" 'at most 1.3' "$ours and $bare ms; $runsc"
  done
}

bench_machine() {
  local ssh=(ssh -F /run/account/ssh_config lab.test)
  tree machine 10000
  mkdir ~/line
  boxenv config set machines.lab.connect -- "${ssh[@]}"
  boxenv config set machines.counted.connect -- lossy-line ~/line "${ssh[@]}"
  boxenv run --on lab -- true
  echo more >>src/0/1.txt
  boxenv run --on counted -- true
  size=$(find . -type f -printf '%s\n' | awk '{ sum += $1 } END { print sum }')
  row 'a second --on launch: percent sent' "($(<~/line/up) + $(<~/line/down)) * 100 / $size" 'under 1' "$(<~/line/up) bytes out, $(<~/line/down) back, of $size"
  git commit -qam More && git push -q
  read -r ours bare here < <(race 15 "$PWD boxenv run --on lab -- true" "$PWD ${ssh[*]} true" "$PWD boxenv run -- true")
  row 'its time, to 3 x ssh + a local launch' "$ours / (3 * $bare + $here)" 'at most 1' "$ours ms; ssh $bare; local $here"
}

# Each folder on PATH and each cache costs a launch a mount. These are eight folders, and four caches.
mkdir -p ~/.local/bin ~/.npm/_cacache ~/.cache/{pip,go-build} ~/go/pkg/mod && cp -- "$(command -v bwrap)" ~/.local/bin
PATH=$(dirname -- "$(command -v race)"):$HOME/.local/bin:$KIT/bin:$KIT/tools/agents/bin:$KIT/go/bin:/usr/local/bin:/usr/bin:/bin

export DBUS_SESSION_BUS_ADDRESS=unix:path=$HOME/bus BOXENV_KEYSTORE=keyring
dbus-daemon --session --nofork --address="$DBUS_SESSION_BUS_ADDRESS" >&2 &
bus=$!
until [[ -e ~/bus ]]; do sleep 0.05; done
printf test | gnome-keyring-daemon --foreground --unlock --components=secrets >&2 &
trap 'kill $bus $keyring' EXIT
keyring=$!
sleep 1
mkdir ~/.codex
tree peer 100 # The peers leave traces in a project.
tree small 100
[[ $1 == all ]] && set -- launch large huge exit agent npm sealed history ignored data many cd work git idle commit tunnel inner list page gvisor machine
for name; do
  ("bench_$name")
done
