#!/usr/bin/env bash
# fuzz.sh TIME [JOBS] runs every fuzz target for TIME, JOBS of them at once.
set -euo pipefail

cd -- "$(dirname -- "$0")/.."
# shellcheck disable=SC2016 # The inner shell expands them.
grep -ro --include='*_test.go' '^func Fuzz\w*' . | sed -E 's|/[^/]*:func | |' |
  xargs -P "${2:-$(nproc)}" -L 1 bash -c 'set -o pipefail; go test "$1" -run "^$" -fuzz "^$2$" -fuzztime "$0" -parallel 1 | tail -n 8 | sed "s/^/$2: /"' "$1"
