#!/usr/bin/env bash
# mutate.sh [PATTERN] takes each protection in testdata/protections.txt away in turn, and wants its test to fail.
# The checkout is not changed.
set -euo pipefail

cd -- "$(dirname -- "$0")/.."
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

missed=0
while IFS=$'\t' read -r name test file edit; do
  # An edit is sed's, or else "FUNCTION: STATEMENT", which puts that statement first in that function.
  [[ $edit == s/* ]] || edit="s/^func (\([^)]*\) )?${edit%%: *}\([^{]*\{/& ${edit#*: };/"
  sed -E "$edit" "$file" >"$work/changed.go"
  printf '{"Replace": {"%s": "%s"}}' "$PWD/$file" "$work/changed.go" >"$work/overlay.json"
  [[ $test == Test* ]] || test=TestScripts/^$test
  verdict=NOT-CAUGHT package=./internal/e2e
  grep -qs "^func $test(" "${file%/*}"/*_test.go && package=./${file%/*}
  if cmp -s "$file" "$work/changed.go"; then
    verdict=NOT-CHANGED
  elif ! GOFLAGS=-overlay=$work/overlay.json go test -vet=off -count=1 -failfast -run "$test\$" "$package" </dev/null &>"$work/log"; then
    verdict=BROKEN
    grep -q -- '--- FAIL' "$work/log" && verdict=caught
  fi
  printf '%-12s %s\n' "$verdict" "$name"
  [[ $verdict == caught ]] || missed=1
  [[ $verdict != BROKEN ]] || tail -n 20 "$work/log"
done < <(grep -v '^#' testdata/protections.txt | grep -E -- "${1:-.}")
exit $missed
