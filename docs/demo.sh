#!/usr/bin/env bash
# Walks a throwaway project through boxenv. It has a home of its own, so it
# touches none of your settings or keys, and needs no account or desktop.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf -- "$scratch"' EXIT
unset "${!XDG_@}" "${!DIRENV_@}" "${!GIT_@}" "${!BOXENV_@}"
export HOME=$scratch/home BOXENV_KEYSTORE=file BOXENV_ON_DIRTY=read-only DIRENV_LOG_FORMAT=
export SHELL=/bin/bash PATH=$HOME/bin:$PATH
mkdir -p "$HOME/bin" "$HOME/.ssh"
echo "a private key" >"$HOME/.ssh/id_ed25519"
cat >"$HOME/.bashrc" <<'EOF'
eval "$(direnv hook bash)"
EOF
cat >"$HOME/bin/claude" <<'EOF'
#!/bin/sh
echo "stand-in: I run on the host '$(uname -n)'"
if [ -n "$DEMO_KEY" ]; then echo "stand-in: I have DEMO_KEY"; else echo "stand-in: I have no DEMO_KEY"; fi
if [ -e ~/.ssh/id_ed25519 ]; then echo "stand-in: I can see ~/.ssh"; else echo "stand-in: I cannot see ~/.ssh"; fi
if (echo "$1" >>notes.txt) 2>/dev/null; then echo "stand-in: I wrote notes.txt"; else echo "stand-in: I cannot write notes.txt"; fi
EOF
chmod +x "$HOME/bin/claude"

git config --global user.name "boxenv demo"
git config --global user.email demo@example.com
git config --global init.defaultBranch main
git init -q --bare "$scratch/remote.git"
git init -q "$HOME/project"
cd "$HOME/project"
git commit -q --allow-empty -m "Start"
git remote add origin "$scratch/remote.git"
git push -q -u origin main

# show runs a command as if it were typed at a prompt with direnv's hook.
show() {
  eval "$(direnv export bash)"
  printf '$ %s\n' "$1"
  eval "$1" 2>&1
}

printf '\n# A pushed project. "claude" is a small script that stands in for the agent.\n'
show "boxenv init"
printf '\n# A key goes to this project alone.\n'
show "echo made-up-value | boxenv keys set DEMO_KEY"
printf '\n# Everything is pushed, so the agent may write.\n'
show "claude 'first task'"
printf '\n# Now notes.txt is not committed, so the next run cannot touch it.\n'
show "claude 'second task'"
show "cat notes.txt"
echo
