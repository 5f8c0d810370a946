#!/usr/bin/env bash
# Tests what `make dist` has built, and the installer, outside the checkout.
set -euo pipefail

source_dir=$(cd -- "$(dirname -- "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

(cd -- "$source_dir/dist" && sha256sum --check --quiet SHA256SUMS)
dpkg -x "$source_dir"/dist/*_"$(dpkg --print-architecture)".deb "$work/deb"
cp -- "$source_dir/install.sh" "$work"
SHELL=/bin/sh "$work/install.sh" --yes --from "file://$source_dir" --prefix "$work/git"
for prefix in "$work/deb/usr" "$work/git"; do
  [[ $("$prefix/bin/boxenv" version) == *"$(git -C "$source_dir" rev-parse --short HEAD)"* ]]
  [[ $(MANPATH=$prefix/share/man man boxenv-run) == *--on-dirty* ]]
  BOXENV_TEST_PROGRAM=$prefix/bin/boxenv go -C "$source_dir" test -count=1 ./internal/e2e -run 'TestScripts/(agents_commit|day|demo|shells)'
done
"$work/install.sh" --uninstall --prefix "$work/git"
[[ -z $(find "$work/git" -not -type d) ]]
