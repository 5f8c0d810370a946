# shellcheck shell=bash
# stress.sh is loaded by TestStress, in a new home. It starts boxes in a row and at once, signals and
# kills them at random, and counts what is left behind. Every count must be zero.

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

sleep 1 # What the last commands started may still be ending.
mounts=$(wc -l </proc/self/mounts)
open_files() { find /proc/[0-9]*/fd -type l -not -lname 'pipe:*' -not -lname '/proc/*' 2>/dev/null | wc -l; }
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

corrupt=0 lost=0
for n in $(seq 0 49); do
  cd ~/"p$n" || exit
  {
    boxenv run -- true && boxenv log >&2 && boxenv undo --list >&2 && boxenv draft list >&2 && git fsck --no-dangling >&2 &&
      [[ $(boxenv keys get TOKEN) == "made-up-secret-$n" && $(boxenv status --json) == *'"held": []'* ]]
  } || corrupt=$((corrupt + 1))
  # The newest checkpoint still restores, and the user's own work is as it was.
  texts=$(cat ./*.txt)
  { boxenv run -- rm -r ./*.txt .git/index && boxenv undo --yes && [[ $(cat ./*.txt) == "$texts" && $(<file.txt) == hello ]]; } || lost=$((lost + 1))
  ((n % 2)) || [[ $(<unsaved.txt) == "unsaved $n" ]] || lost=$((lost + 1))
done
cd || exit
sleep 1

litter=$(find ~/tmp ~/p* ~/.local/state/boxenv ~/.local/share/boxenv \( -path "$HOME/tmp/*" -o -name '.partial-*' -o -name .boxenv-partial -o -type s \
  -o -path '*/boxenv/runs/*' -o -path '*/.git/*.lock' -o -regex '.*/\.[^/]*[0-9][0-9][0-9][0-9][0-9][0-9]+' \) -print -prune 2>/dev/null || true)
total=0
count() {
  printf '%-24s %s\n' "$1" "$2"
  total=$((total + $2))
}
echo '1,000 launches in a row, and 50 at once six times'
count 'failed launches' $(($(find ~/odd -type f | wc -l) - 1))
count 'leaked processes' "$(cat /proc/[0-9]*/comm 2>/dev/null | grep -cxE 'boxenv|bwrap|sleep|git' || true)"
count 'leaked descriptors' $(($(open_files) - descriptors))
count 'leaked mounts' $(($(wc -l </proc/self/mounts) - mounts))
count 'temporary files' "$(grep -c . <<<"$litter" || true)"
count 'corrupt projects' $corrupt
count 'lost data' $lost
{ head -n 20 <<<"$litter" && tail -qn 3 ~/odd/* | sort | uniq -c | sort -rn | head; } | grep . || true
((total == 0))
