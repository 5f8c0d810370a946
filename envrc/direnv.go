package envrc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"boxenv/internal/store"
)

// Direnv is the path of the direnv program.
type Direnv string

// Allowed reports whether direnv would load the .envrc in dir as it is now.
func (d Direnv) Allowed(ctx context.Context, dir string) (bool, error) {
	// `status --json` needs 2.33, which is also when "true" became "0".
	out, err := d.run(ctx, dir, "status")
	return strings.Contains(out, "\nFound RC allowed true\n") || strings.Contains(out, "\nFound RC allowed 0\n"), err
}

// Allow approves the .envrc in dir.
func (d Direnv) Allow(ctx context.Context, dir string) error {
	_, err := d.run(ctx, dir, "allow", filepath.Join(dir, FileName))
	return err
}

// CanLoad returns an error if this direnv cannot load a .envrc in dir. Some
// versions put the path between double quotes in a shell command, so where that
// could matter, it is tried on an empty .envrc in a folder with the same characters.
func (d Direnv) CanLoad(ctx context.Context, dir string) error {
	const special = "$`\"\\"
	if !strings.ContainsAny(dir, special) {
		return nil
	}
	scratch, err := os.MkdirTemp("", "boxenv-direnv-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	trial := filepath.Join(scratch, "a$b`c\"d\\\\e")
	if err := store.Write(filepath.Join(trial, FileName), nil, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `"$0" allow && "$0" exec . true`, string(d))
	cmd.Dir, cmd.Env = trial, []string{"HOME=" + scratch, "PATH=" + os.Getenv("PATH")}
	if cmd.Run() != nil {
		return fmt.Errorf("this direnv cannot load a folder whose path holds any of %s; rename %s, or upgrade direnv", special, dir)
	}
	return nil
}

func (d Direnv) run(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, string(d), args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("direnv %s: %w: %s", args[0], err, strings.TrimSpace(string(out)))
	}
	return string(out), nil
}
