package envrc

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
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

// CanLoad returns an error if this direnv cannot load a .envrc in dir.
func (d Direnv) CanLoad(ctx context.Context, dir string) error {
	if !strings.ContainsAny(dir, "$`") {
		return nil
	}
	if _, err := d.run(ctx, dir, "version", "2.33.0"); err != nil {
		return fmt.Errorf("direnv before 2.33 cannot load a folder whose path holds $ or `; rename %s, or upgrade direnv", dir)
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
