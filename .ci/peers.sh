#!/usr/bin/env bash
# Installs the sandboxes that `make bench` measures beside boxenv, then runs its arguments. Start it through tools.sh.
set -euo pipefail

# shellcheck source=install.sh
source "$(dirname -- "$0")/../install.sh"

yes_word=CI=true
[[ ${CI:-} ]] && assume_yes=true
PATH=/usr/sbin:/usr/bin:/sbin:/bin need firejail socat rg pgrep
[[ -x $BOXENV_TEST_TOOLS/peers/bin/srt ]] || npm install --silent --global --prefix "$BOXENV_TEST_TOOLS/peers" @anthropic-ai/sandbox-runtime@0.0.84
if [[ ! -x $BOXENV_TEST_TOOLS/node/bin/node ]] && (($(node -p 'parseInt(process.versions.node)') < 22)); then
  command -v micromamba >/dev/null || die "srt needs Node 22; put that, or micromamba, on PATH"
  micromamba create -qy -p "$BOXENV_TEST_TOOLS/node" -c conda-forge nodejs=22
fi
chmod -R a+rX -- "$BOXENV_TEST_TOOLS"
exec "$@"
