#!/usr/bin/env bash
# Installs boxenv and what it needs. .ci/tools.sh loads this file for its functions.
set -euo pipefail

source_dir=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
assume_yes=false
yes_word=--yes # How the caller says so.

usage() {
  cat <<'EOF'
Usage: ./install.sh [--prefix DIR] [--from GIT_URL] [--hook] [--yes] [--demo]
       ./install.sh [--prefix DIR] --uninstall

Installs missing dependencies with apt, dnf or pacman, builds boxenv, and
installs it with completions for bash, zsh and fish.

  --prefix DIR    where to install (default: ~/.local)
  --from GIT_URL  build a fresh clone of that, instead of this folder
  --hook          add boxenv's hook to your shell's start-up file without asking
  --yes           do not ask before installing packages
  --demo          then walk a throwaway project through boxenv
  --uninstall     remove the program and its hook; `boxenv deinit --all --purge`
                  first deletes keys, history and drafts
EOF
}

say() { printf 'install: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo; run this as root, then try again: $*"
  fi
}

package_manager() {
  local manager
  for manager in apt-get dnf pacman; do
    if command -v "$manager" >/dev/null; then
      echo "$manager"
      return
    fi
  done
}

# package_of MANAGER PROGRAM
package_of() {
  case $1:$2 in
    *:bwrap) echo bubblewrap ;;
    apt-get:go) echo golang-go ;;
    dnf:go) echo golang ;;
    *:node) echo nodejs ;;
    apt-get:ip) echo iproute2 ;;
    apt-get:Xvfb) echo xvfb ;;
    apt-get:xdpyinfo) echo x11-utils ;;
    apt-get:qemu-system-x86_64) echo qemu-system-x86 ;;
    *:rg) echo ripgrep ;;
    apt-get:pgrep) echo procps ;;
    *:xdg-open) echo xdg-utils ;;
    *:man) echo man-db ;;
    apt-get:ssh) echo openssh-client ;;
    apt-get:sshd) echo openssh-server ;;
    apt-get:pip3) echo python3-pip ;;
    apt-get:javac) echo default-jdk-headless ;;
    apt-get:pg_ctlcluster) echo postgresql ;;
    dnf:shellcheck) echo ShellCheck ;;
    *:gnome-keyring-daemon) echo gnome-keyring ;;
    dnf:dbus-daemon) echo dbus-daemon ;;
    *:dbus-daemon) echo dbus ;;
    *) echo "$2" ;;
  esac
}

# need PROGRAM... installs the packages of those that are missing.
need() {
  local program manager answer packages=()
  manager=$(package_manager)
  for program in "$@"; do
    command -v "$program" >/dev/null || packages+=("$(package_of "$manager" "$program")")
  done
  ((${#packages[@]} > 0)) || return 0
  [[ $manager ]] || die "there is no apt, dnf or pacman here; install these, then try again: ${packages[*]}"
  if ! $assume_yes; then
    [[ -t 0 ]] || die "these packages are missing: ${packages[*]}; run again with $yes_word to install them"
    read -r -p "install: install ${packages[*]} with $manager? [Y/n] " answer
    [[ $answer == "" || $answer == [Yy]* ]] || die "nothing was installed"
  fi
  case $manager in
    apt-get)
      as_root apt-get update -qq
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates "${packages[@]}"
      ;;
    dnf) as_root dnf install -y "${packages[@]}" ;;
    pacman) as_root pacman -S --needed --noconfirm "${packages[@]}" ;;
  esac
}

# use_go puts go.mod's toolchain, or a later one, first on PATH: the proxy needs
# its security fixes. An older Go downloads it as a module, which Go's checksum database vouches for.
use_go() {
  local wanted have toolchain root
  wanted=$(sed -n 's/^toolchain go//p' "$source_dir/go.mod")
  have=$(cd / && GOTOOLCHAIN=local go version | sed -E 's/^go version go([0-9.]+).*/\1/')
  if printf '%s\n' "$wanted" "$have" | sort -CV; then
    return
  fi
  say "Go $have is older than $wanted; fetching that into Go's module cache"
  toolchain=golang.org/toolchain@v0.0.1-go$wanted.linux-$(cd / && go env GOHOSTARCH)
  (cd / && GO111MODULE=on GOFLAGS='' go mod download "$toolchain") ||
    die "cannot download Go $wanted; install it yourself, then try again"
  root=$(cd / && go env GOMODCACHE)/$toolchain
  chmod -R a+x "$root/bin" "$root/pkg/tool"
  unset GOROOT
  export PATH="$root/bin:$PATH"
}

completions=(bash:bash-completion/completions/boxenv zsh:zsh/site-functions/_boxenv fish:fish/vendor_completions.d/boxenv.fish)

# build OUTPUT
build() {
  local version
  version=$(git -C "$source_dir" describe --tags --long --always --dirty 2>/dev/null) || version=unknown
  (cd -- "$source_dir" && CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$version" -o "$1" ./cmd/boxenv)
}

# add_extras PREFIX PROGRAM adds all that goes with the program.
add_extras() {
  local prefix=$1 shell file
  ln -sfn boxenv "$prefix/bin/boxenv-wrap"
  for file in "${completions[@]}"; do
    shell=${file%%:*} file=$prefix/share/${file#*:}
    mkdir -p -- "${file%/*}"
    "$2" completion "$shell" >"$file"
  done
  mkdir -p -- "$prefix/share/man/man1"
  (cd -- "$source_dir" && CGO_ENABLED=0 go run -trimpath -buildvcs=false -tags manual ./cmd/boxenv "$prefix/share/man/man1")
}

# find_hook SHELL PROGRAM sets file and line.
find_hook() {
  local program
  printf -v program %q "$2"
  case ${1##*/} in
    bash) file=$HOME/.bashrc line="[ ! -x $program ] || eval \"\$($program hook bash)\"" ;;
    zsh) file=${ZDOTDIR:-$HOME}/.zshrc line="[ ! -x $program ] || eval \"\$($program hook zsh)\"" ;;
    fish) file=${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish line="not test -x $program; or $program hook fish | source" ;;
    *) return 1 ;;
  esac
}

# offer_hook PROGRAM AGREED
offer_hook() {
  local file line answer
  find_hook "${SHELL:-}" "$1" || return 0
  grep -qs '^[^#]*boxenv hook ' -- "$file" && return
  if ! $2; then
    answer=n
    [[ -t 0 ]] && ! $assume_yes && read -r -p "install: add boxenv's hook to $file, so that agents are boxed even where direnv fails? [Y/n] " answer
    if [[ $answer != "" && $answer != [Yy]* ]]; then
      say "for agents to be boxed even where direnv fails, add this to $file: $line"
      return
    fi
  fi
  mkdir -p -- "${file%/*}"
  printf '\n%s\n' "$line" >>"$file"
  say "added boxenv's hook to $file"
}

# remove_hook SHELL PROGRAM takes out what offer_hook has added.
remove_hook() {
  local file line text added
  find_hook "$1" "$2"
  grep -qsxF -- "$line" "$file" || return 0
  text=$(cat -- "$file" && echo .) added=$'\n'$line$'\n'
  text=${text%.}
  if [[ $text == "$added" && ! -L $file ]]; then
    rm -- "$file"
    remove_empty "${file%/*}"
  else
    if [[ $text == *"$added" ]]; then text=${text%"$added"}; else text=$'\n'$text text=${text/"$added"/$'\n'} text=${text#?}; fi
    file=$(realpath -- "$file")
    cp -p -- "$file" "$file.boxenv" && printf %s "$text" >"$file.boxenv" && mv -f -- "$file.boxenv" "$file"
  fi
  say "took boxenv's hook out of $file"
}

# remove_empty FOLDER also takes those above it, within the home.
remove_empty() {
  local dir=$1
  while [[ $dir == "$HOME"/* ]] && rmdir -- "$dir" 2>/dev/null; do dir=${dir%/*}; done
}

uninstall() {
  local prefix=$1 file shell
  [[ -e $prefix/bin/boxenv ]] || die "there is no boxenv in $prefix/bin; name its folder with --prefix"
  for file in "${completions[@]}"; do
    file=$prefix/share/${file#*:}
    rm -f -- "$file"
    remove_empty "${file%/*}"
  done
  rm -f -- "$prefix"/bin/{boxenv,boxenv-wrap} "$prefix"/share/man/man1/{boxenv,boxenv-*}.1
  remove_empty "$prefix/share/man/man1"
  remove_empty "$prefix/bin"
  for shell in bash zsh fish; do
    remove_hook "$shell" "$prefix/bin/boxenv"
  done
  say "removed boxenv from $prefix; open a new shell"
  [[ -e ${XDG_STATE_HOME:-$HOME/.local/state}/boxenv || -e ${XDG_DATA_HOME:-$HOME/.local/share}/boxenv ]] || return 0
  say "in a project that is still enrolled, agents refuse to start until you take boxenv's block out of .envrc"
  say "keys, history, checkpoints and drafts are kept, in the keyring and under ~/.local/share/boxenv and ~/.local/state/boxenv"
}

install_boxenv() {
  local prefix=$1
  mkdir -p -- "$prefix/bin" || die "cannot write to $prefix; choose another --prefix"
  say "building"
  # The rename leaves running boxes with the program that they started with.
  build "$prefix/bin/.boxenv.new"
  mv -f -- "$prefix/bin/.boxenv.new" "$prefix/bin/boxenv"
  add_extras "$prefix" "$prefix/bin/boxenv"
  say "installed $prefix/bin/boxenv"
}

main() {
  local prefix=$HOME/.local demo=false hook=false remove=false from original_path=$PATH
  while (($# > 0)); do
    case $1 in
      --prefix) prefix=${2:-} && shift ;;
      --prefix=*) prefix=${1#*=} ;;
      --yes | -y) assume_yes=true ;;
      --from) from=${2:?--from needs a git URL} && shift ;;
      --from=*) from=${1#*=} ;;
      --hook) hook=true ;;
      --uninstall) remove=true ;;
      --demo) demo=true ;;
      --help | -h) usage && return ;;
      *) die "there is no option $1; see ./install.sh --help" ;;
    esac
    [[ $prefix ]] || die "--prefix needs a folder"
    shift
  done
  [[ $(uname -s) == Linux ]] || die "boxenv runs on Linux only"
  prefix=$(realpath -ms -- "${prefix/#\~\//$HOME/}")
  if $remove; then
    uninstall "$prefix"
    return
  fi
  need git bwrap direnv go
  if [[ ${from:-} ]]; then
    source_dir=$(mktemp -d)
    trap 'rm -rf -- "$source_dir"' EXIT
    git clone -q -- "$from" "$source_dir" || die "cannot clone that; check the URL"
  fi
  [[ -f $source_dir/cmd/boxenv/main.go ]] || die "boxenv's source is not there; name it with --from GIT_URL"
  use_go
  install_boxenv "$prefix"
  offer_hook "$prefix/bin/boxenv" "$hook"
  if $demo; then
    PATH=$prefix/bin:$original_path bash "$source_dir/docs/demo.sh"
  fi
  [[ :$original_path: == *":$prefix/bin:"* ]] || say "$prefix/bin is not on your PATH; add it in your shell's start-up file"
  say "next: run 'boxenv doctor', then 'boxenv init' in a project"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  main "$@"
fi
