# shellcheck shell=bash
# stress.sh is loaded by TestStress, in a new home. It starts boxes in a row and at once, signals and
# kills them at random, and counts what is left behind. Every count must be zero.
# Then it does the same to each kind of work: commits, pushes, requests, merges, inner boxes and the other walls.

RANDOM=1
export BOXENV_ON_DIRTY=write TMPDIR=$HOME/tmp
mkdir ~/tmp ~/odd
touch ~/odd/none

for n in $(seq 0 49); do
  project "p$n"
  boxenv init
  echo "made-up-secret-$n" | boxenv keys set TOKEN --host api.example.test
  ((n % 2)) || echo "unsaved $n" >unsaved.txt
done

cd && sleep 1 # What the last commands started may still be ending.
mounts=$(wc -l </proc/self/mounts)
open_files() { find /proc/[0-9]*/fd -type l -not -lname 'pipe:*' -not -lname '/proc/*' -printf '%l\n' 2>/dev/null || true; }
descriptors=$(open_files)

# launch PROJECT SEED runs one box. Two in five get a signal, half of those SIGKILL.
launch() {
  local status=0 signals=(KILL KILL KILL TERM INT HUP) nets=(open public allowlist none) work=(true true "echo $2 >>log.txt") before=() draft=()
  RANDOM=$2
  cd ~/"p$1" || return
  ((RANDOM % 5 < 2)) && before=(timeout --foreground --preserve-status -s "${signals[RANDOM % 6]}" "$((1 + RANDOM % window))e-3")
  ((RANDOM % 20 == 0)) && draft=(--draft)
  # The fourth descriptor is the one that lists them.
  # shellcheck disable=SC2016
  "${before[@]}" boxenv run --net "${nets[RANDOM % 4]}" "${draft[@]}" -- sh -c "${work[RANDOM % 3]}"'; sleep 60 & set -- /proc/$$/fd/*; [ $# = 4 ]' \
    </dev/null 2>~/"said-$2" || status=$?
  if ((status == 0 || status > 128 && ${#before[@]} > 0)); then
    rm ~/"said-$2"
  else
    echo "status $status" | cat - ~/"said-$2" >~/odd/"$2"
  fi
}

window=60
for seed in $(seq 1000); do (launch $((seed % 2)) "$seed"); done
window=1500
for round in 1 2 3; do
  for n in $(seq 0 49); do launch 0 $((round * 2000 + n)) & done
  wait
  for n in $(seq 0 49); do launch "$n" $((round * 2000 + 1000 + n)) & done
  wait
done

# perhaps_killed COMMAND... kills two in five within $window ms, and notes any other failure. Its status is the command's.
perhaps_killed() {
  local status=0 before=()
  ((RANDOM % 5 < 2)) && before=(timeout --foreground --preserve-status -s KILL "$((1 + RANDOM % window))e-3")
  "${before[@]}" "$@" </dev/null &>~/"said-$seed" || status=$?
  ((status == 0 || status == 137 && ${#before[@]} > 0)) || echo "$kind: status $status" | cat ~/"said-$seed" - >~/odd/"$seed"
  if rm ~/"said-$seed" && ((status != 0)); then
    echo "$kind" >>~/killed
    boxenv status &>/dev/null || true
    find .git -name '*.lock' -delete # A git that is killed leaves these on the host too.
  fi
  return $status
}

# bring DRAFT applies it, beside a commit of the user's. A killed apply is run again.
bring() {
  echo "$seed" >>mine.txt && git add -A && git commit -qm Mine
  perhaps_killed boxenv draft apply --yes "$1" || [[ $(boxenv draft list 2>&1) != *"$1"* ]] || boxenv draft apply --yes "$1" >&2
}

# work PROJECT does 70 pieces of work in a row. Each makes a commit, which must be there at the end if it reported success.
work() {
  local kinds=(commit push request merge inner gvisor machine) commit
  RANDOM=$1
  cd ~/"p$1" && git add -A && git commit -qm Start --allow-empty
  boxenv config set git.push branches >&2
  for seed in $(seq $((10000 + $1 * 100)) $((10069 + $1 * 100))); do
    kind=${kinds[seed % 7]} commit="echo $seed >w$seed.txt && git add w$seed.txt && git commit -qm Work w$seed.txt" window=900
    [[ $kind == inner ]] && boxenv config add programs.nice.net @npm >&2 # The other walls refuse it.
    [[ $kind == gvisor ]] && { boxenv config rm programs.nice.net >&2 || true; }
    case $kind in
      commit) perhaps_killed boxenv run -- sh -c "$commit" ;;
      push) perhaps_killed boxenv run -- sh -c "$commit && git push -q origin HEAD:refs/heads/w$seed" && echo "w$seed" >>~/"pushed-$1" ;;
      request) touch unsaved.new && perhaps_killed boxenv run --on-dirty read-only -- sh -c "boxenv request write && $commit" ;;
      merge) perhaps_killed boxenv run --draft="d$seed" -- sh -c "$commit" && bring "d$seed" ;;
      inner) perhaps_killed boxenv run -- nice sh -c "test -z \"\$TOKEN\" && $commit" ;;
      gvisor) window=3000 PATH=$KIT/tools/runsc:$PATH perhaps_killed boxenv run --wall gvisor -- sh -c "$commit" ;;
      machine) window=3000 perhaps_killed boxenv run --on lab --draft="d$seed" -- sh -c "$commit" && bring "d$seed" ;;
    esac && echo "w$seed.txt" >>~/"done-$1"
  done
  return 0
}

boxenv config set --global machines.lab.connect -- sudo -u agent >&2
until [[ -e ~/worked ]]; do
  for id in $(boxenv answer 2>&1 | awk '/ asks: / { print $1 }'); do boxenv answer "$id" --allow >&2 || true; done
  sleep 0.1
done &
workers=()
for n in 2 3 4 5; do work "$n" & workers+=($!); done
for pid in "${workers[@]}"; do wait "$pid"; done
touch ~/worked && wait

corrupt=0 lost=0
for n in 2 3 4 5; do
  lost=$((lost + $(git -C ~/"p$n" ls-tree --name-only HEAD | grep -cvxFf - ~/"done-$n" || true)))
  lost=$((lost + $(git -C ~/remotes/"p$n.git" branch --format='%(refname:short)' | grep -cvxFf - ~/"pushed-$n" || true)))
  git -C ~/remotes/"p$n.git" fsck --no-dangling >&2 || corrupt=$((corrupt + 1))
done
for n in $(seq 0 49); do
  cd ~/"p$n" || exit
  {
    boxenv run -- true && boxenv log >&2 && boxenv undo --list >&2 && boxenv draft list >&2 && git fsck --no-dangling >&2 &&
      [[ $(boxenv keys get TOKEN) == "made-up-secret-$n" && $(boxenv status --json) == *'"held": []'* ]]
  } || { corrupt=$((corrupt + 1)) && { git fsck --no-dangling; boxenv review </dev/null; } 2>&1 | head -20; }
  # The newest checkpoint still restores, and the user's own work is as it was.
  texts=$(cat ./*.txt)
  { boxenv run -- rm -r ./*.txt .git/index && boxenv undo --yes && [[ $(cat ./*.txt) == "$texts" && $(<file.txt) == hello ]]; } || lost=$((lost + 1))
  ((n % 2)) || [[ $(<unsaved.txt) == "unsaved $n" ]] || lost=$((lost + 1))
done
cd || exit
sleep 1

litter=$(find ~/tmp ~/p* ~/.local/state/boxenv ~/.local/share/boxenv \( -path "$HOME/tmp/*" -o -name '.partial-*' -o -name .boxenv-partial -o -type s \
  -o -path '*/boxenv/runs/*' -o -path "$HOME/p*/.git/*.lock" -o -regex '.*/\.[^/]*[0-9][0-9][0-9][0-9][0-9][0-9]+' \) -print -prune 2>/dev/null || true)
total=0
count() {
  printf '%-24s %s\n' "$1" "$2"
  total=$((total + $2))
}
echo '1,000 launches in a row, and 50 at once six times'
echo "280 pieces of work, of which $(cat ~/done-* | wc -l) finished; killed: $(sort ~/killed | uniq -c | xargs)"
count 'failed launches' $(($(find ~/odd -type f | wc -l) - 1))
count 'leaked processes' "$(cat /proc/[0-9]*/comm 2>/dev/null | grep -cxE 'boxenv|bwrap|sleep|git.*|runsc|exe|sudo' || true)"
leaked=$(open_files)
leaked=$(comm -23 <(sort <<<"$leaked") <(sort <<<"$descriptors"))
count 'leaked descriptors' "$(grep -c . <<<"$leaked" || true)"
count 'leaked mounts' $(($(wc -l </proc/self/mounts) - mounts))
count 'temporary files' "$(grep -c . <<<"$litter" || true)"
count 'corrupt projects' $corrupt
count 'lost data' $lost
{ head -n 20 <<<"$litter"$'\n'"$leaked" && tail -qn 3 ~/odd/* | sort | uniq -c | sort -rn | head; } | grep . || true
((total == 0))
