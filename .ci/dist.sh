#!/usr/bin/env bash
# dist.sh [FOLDER [ARCH...]] builds a tarball, a .deb and an .rpm for each architecture, and their checksums.
set -euo pipefail

# shellcheck source=install.sh
source "$(dirname -- "$0")/../install.sh"

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
out=$(realpath -m -- "${1:-$source_dir/dist}")
(($# > 1)) || set -- "$out" amd64 arm64
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
umask 022
use_go

# Packages need a version that grows.
VERSION=0.$(git -C "$source_dir" rev-list --count HEAD).0+g$(git -C "$source_dir" rev-parse --short HEAD)
SOURCE_DATE_EPOCH=$(git -C "$source_dir" log -1 --format=%ct)
export VERSION SOURCE_DATE_EPOCH ARCH

mkdir -p -- "$out" "$work/usr/bin" "$work/usr/share/doc/boxenv"
rm -f -- "$out"/boxenv[-_]*
build "$work/native"
add_extras "$work/usr" "$work/native"
gzip -9n "$work"/usr/share/man/man1/*
cp -R -- "$source_dir"/{README.md,LICENSE,docs} "$work/usr/share/doc/boxenv"
GOBIN=$work go install "$nfpm"
for ARCH in "${@:2}"; do
  GOARCH=$ARCH build "$work/usr/bin/boxenv"
  tar -C "$work/usr" --owner=0 --group=0 --sort=name --mtime="@$SOURCE_DATE_EPOCH" -czf "$out/boxenv_${VERSION}_linux_$ARCH.tar.gz" bin share
  for format in deb rpm; do
    (cd -- "$work" && ./nfpm package --config "$source_dir/.ci/nfpm.yaml" --packager "$format" --target "$out")
  done
done
(cd -- "$out" && sha256sum boxenv[-_]* >SHA256SUMS)
