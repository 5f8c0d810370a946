# shellcheck shell=bash
# growth.sh is loaded by TestStress, in a new home. It measures commands at a size and at ten times that size,
# and then gives each stated limit far too much, with 256 MB of memory. Only a wrong answer fails it.
# shellcheck disable=SC2016 # The set-ups are expanded later.

export BOXENV_ON_DIRTY=write

files() { seq "$1" | awk '{ dir = "src/" int($1 / 100); if (dir != last) system("mkdir -p " dir); last = dir; print $1 >dir "/" $1; close(dir "/" $1) }'; }
push() { git add -A && git commit -qm More && git push -q; }

fill_files() { files "$1" && push && boxenv run -- true && echo more >>file.txt && push; }
fill_changed() { files "$1" && push && boxenv run -- sh -c 'find src -type f -exec sed -i s/^/x/ {} +'; }
fill_drafted() { files "$1" && push && boxenv run --draft -- sh -c 'find src -type f -exec sed -i s/^/x/ {} +'; }
fill_refs() { seq -f "create refs/tags/%g $(git rev-parse HEAD)" "$1" | git update-ref --stdin && git pack-refs --all; }
fill_runs() { for _ in $(seq "$1"); do boxenv run -- sh -c 'echo $$ >>file.txt' || return; done; }
fill_projects() {
  boxenv deinit --all >&2
  for i in $(seq "$1"); do (project "one-of-$1-$i" && boxenv init); done
}
fill_keys() { seq -f 'KEY_%g=made-up-value' "$1" | boxenv keys import --all /dev/stdin; }
fill_rules() {
  printf '[net]\nmode = "allowlist"\nallow = [%s]\n' "$(seq -s, -f '"host%g.example.test"' "$1")" >.boxenv.toml
  boxenv allow --yes && push
}

# grow WHAT SIZE WORDS... runs boxenv after fill_WHAT, at both sizes.
grow() {
  local size
  for size in "$2" $(($2 * 10)); do
    project "$1-$size-$3" && { boxenv init && "fill_$1" "$size"; } >&2 && sleep 1.1
    cost boxenv "${@:3}"
  done >~/costs
  xargs <~/costs | awk -v what="$2 $1: ${*:3}" '{
    printf "%-36s %6d to %6d ms (x %4.1f)  %4d to %4d MB (x %.1f)\n", what, $1, $3, $3 / $1, $2, $4, $4 / $2 }'
}

grow files 3000 run -- true
grow changed 1000 diff
grow changed 1000 undo --yes
grow drafted 1000 draft apply --yes
grow refs 5000 run -- true
grow runs 10 log
grow runs 10 run -- true
grow keys 100 run -- true
grow rules 1000 run -- true
grow projects 10 list

# refuses WHAT PATTERN SET-UP WORDS... wants that message from boxenv, in a new project.
refuses() {
  local start
  project "limit$RANDOM" && { boxenv init && eval "$3"; } >&2
  start=${EPOCHREALTIME/./}
  (ulimit -d $((256 << 10)) && exec boxenv "${@:4}") < <(exec yes) &>~/said || true
  printf '%-36s %6d ms\n' "$1" $(((${EPOCHREALTIME/./} - start) / 1000))
  grep -Eq -- "$2" ~/said || fail "$1: $(head -c 1000 ~/said)"
  rm -rf -- "$PWD"
}

refuses 'an 8 GiB config' 'limit' 'truncate -s 8G .boxenv.toml' run -- true
refuses 'a config with 90,000 keys' '2,?000' "{ echo '[env.set]'; seq -f 'A%g=1' 90000; } >.boxenv.toml" allow --yes
refuses 'an endless key' '64 KiB' true keys set TOKEN
refuses "a key's endless command" '64 KiB' 'boxenv keys set TOKEN --command yes' run -- true
refuses 'an endless import' '1 MiB|1024 KiB' true keys import /dev/stdin
refuses '1 MB of keys' '512 KiB' "seq -f KEY_%g=$(printf %0100d 7) 8000 >all" keys import --all all
refuses 'an 8 GiB .env' '1 MiB|1024 KiB' 'echo .env >>.git/info/exclude; truncate -s 8G .env' run -- true
refuses '5,000 .env files' '500' 'seq -f .env.%g 5000 | while read -r name; do echo TOKEN=made-up >$name; done' run -- true
refuses 'an 8 GiB unsaved file' '4 GiB' 'truncate -s 8G big' run -- true
refuses '8 GiB in 64 unsaved files' '4 GiB' 'seq 64 | while read -r name; do echo $name >$name; truncate -s 128M $name; done' run -- true
refuses '250,000 unsaved files' '200,000' 'files 250000' run -- true
refuses "a request's 100 KB reason" '500' true run -- sh -c 'boxenv request read /opt --why $(printf %0100000d 7)'
refuses 'a push of 5,000 refs' '100' 'fill_refs 5000' run -- git push --no-verify -q --tags
