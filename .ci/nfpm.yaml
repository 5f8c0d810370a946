name: boxenv
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: The boxenv authors
description: Runs coding agents in a sandbox that holds one project and its keys
license: MIT
depends: [direnv]
recommends: [strace]
overrides:
  deb:
    depends: [bubblewrap (>= 0.8), git (>= 1:2.38), direnv (>= 2.32)]
  rpm:
    depends: [bubblewrap >= 0.8, git-core >= 2.38, direnv >= 2.32]
contents:
  - { src: usr/bin/boxenv, dst: /usr/bin/boxenv }
  - { src: boxenv, dst: /usr/bin/boxenv-wrap, type: symlink }
  - { src: usr/share/bash-completion/completions/boxenv, dst: /usr/share/bash-completion/completions/boxenv }
  - { src: usr/share/fish/vendor_completions.d/boxenv.fish, dst: /usr/share/fish/vendor_completions.d/boxenv.fish }
  - { src: usr/share/zsh/site-functions/_boxenv, dst: /usr/share/zsh/vendor-completions/_boxenv, packager: deb }
  - { src: usr/share/zsh/site-functions/_boxenv, dst: /usr/share/zsh/site-functions/_boxenv, packager: rpm }
  - { src: usr/share/man/man1/*, dst: /usr/share/man/man1/ }
  - { src: usr/share/doc/boxenv, dst: /usr/share/doc/boxenv, type: tree }
