package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// asserts are shell functions for every script that shell runs.
const asserts = `trap 'echo "failed: $BASH_COMMAND" >&2' ERR
fail() { echo "$*" >&2; exit 1; }
not() { if "$@"; then fail "succeeded: $*"; fi; }
`

// withoutAgents spares doctor from starting each of them.
const withoutAgents = `PATH=${PATH/\/agents\/bin//none}
`

// once is for a slow test whose subject does not depend on bubblewrap's version.
func once(t *testing.T) {
	t.Helper()
	if os.Getenv(repeatVar) != "" {
		t.Skip("it has run with another bubblewrap")
	}
}

// unprivileged leaves a test to the pass that is not root's.
func unprivileged(t *testing.T) {
	t.Helper()
	if os.Getuid() == 0 {
		t.Skip("it has run as the unprivileged user")
	}
}

// prepare returns a command that runs a script in a new home.
func prepare(t *testing.T, script string) *exec.Cmd {
	t.Helper()
	unprivileged(t)
	home := workRoot(t)
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitconfig), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-Eec", asserts+script)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "DIRENV_LOG_FORMAT="}
	return cmd
}

// shell runs a script in a new home, and returns that home and the script's output.
func shell(t *testing.T, script string) (home string, output []byte) {
	t.Helper()
	var stderr strings.Builder
	cmd := prepare(t, script)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s%s", err, output, &stderr)
	}
	return cmd.Dir, output
}
