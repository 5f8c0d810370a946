version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nakedret
    - nilnesserr
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(exec\.(Command|CommandContext|LookPath)|os\.StartProcess|(syscall|unix)\.(Exec|ForkExec|StartProcess))$
          msg: start a program on the host with host.Command
        - pattern: ^(exec|bwrap)\.Cmd\.(Path|Env|Dir|Err)$
          msg: host.Command chooses a program's path, variables and working folder
        - pattern: ^os\.TempDir$
          msg: TMPDIR may lead into a project; use boundary.MakeTemp
    lll:
      line-length: 120
      tab-width: 4
    nakedret:
      max-func-lines: 0
    gocritic:
      enabled-checks:
        - ruleguard
      settings:
        ruleguard:
          rules: ${base-path}/internal/lint/rules.go
          failOn: all
  exclusions:
    rules:
      # The boundary itself, what runs only inside a box, and the tests.
      - linters: [forbidigo]
        path: ^internal/(host|guest)/|_test\.go$
      # The scenarios are shell scripts within Go strings.
      - linters: [lll]
        path: _test\.go$
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
