package envrc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/host"
	"boxenv/internal/host/boundary"
)

// Direnv is the path of the direnv program.
type Direnv string

// Allowed reports whether direnv would load the .envrc in dir as it is now.
func (d Direnv) Allowed(ctx context.Context, dir string) (bool, error) {
	program, err := d.behindLauncher(ctx, dir)
	if err != nil {
		return false, err
	}
	// direnv reports only on its working folder, so a shell takes it there.
	out, err := run(ctx, dir, "/bin/sh", "-c", `cd -- "$1" && exec "$0" status`, program, dir)
	if err != nil {
		return false, err
	}
	// Only direnv 2.33 and later have `status --json`. That release also began to print "0" for "true".
	allowed := strings.Contains(out, "\nFound RC allowed true\n") || strings.Contains(out, "\nFound RC allowed 0\n")
	return allowed, nil
}

// behindLauncher returns direnv's own program. A version manager's launcher must not start in a project,
// where a file that a box can write tells it what to run.
func (d Direnv) behindLauncher(ctx context.Context, dir string) (string, error) {
	out, err := run(ctx, dir, string(d), "status")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(out) {
		if path, ok := strings.CutPrefix(line, "direnv exec path "); ok {
			return strings.TrimSuffix(path, "\n"), nil
		}
	}
	return "", errors.New("`direnv status` does not say where direnv is")
}

// Allow approves the .envrc in dir.
func (d Direnv) Allow(ctx context.Context, dir string) error {
	_, err := run(ctx, dir, string(d), "allow", filepath.Join(dir, FileName))
	return err
}

const (
	// troublesome lists the characters of a path on which some versions of direnv fail.
	troublesome = "$`\"\\["
	// trialLimit is how long direnv may take over an empty .envrc.
	trialLimit = 3 * time.Second
)

// CanLoad returns an error if this direnv cannot load a .envrc in dir. Some versions put the path between double
// quotes in a shell command, or take it for a pattern and loop for good. Where that could matter, direnv is tried on
// an empty .envrc in a scratch folder whose path ends with dir.
func (d Direnv) CanLoad(ctx context.Context, dir string) error {
	if !strings.ContainsAny(dir, troublesome) {
		return nil
	}
	scratch, err := boundary.MakeTemp("boxenv-direnv-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	trial := filepath.Join(scratch, dir)
	if err := store.Write(filepath.Join(trial, FileName), nil, 0o600); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	cmd := host.Command(ctx, host.Spec{
		Program: "/bin/sh",
		Args:    []string{"-c", `cd -- "$1" && "$0" allow && "$0" exec . /bin/sh -c :`, string(d), trial},
		Access:  host.NoVariables,
		// direnv needs a PATH on which to find bash.
		Set: []string{"HOME=" + scratch, "PATH=/usr/bin:/bin:" + filepath.Dir(string(d))},
	})
	// The process that loops may be a child of direnv's, so the whole group is killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("this direnv cannot load a folder whose path holds any of %s; rename %s, or upgrade direnv",
			troublesome, dir)
	}
	return nil
}

// run starts direnv, or a shell that does, for the project at dir. That project may not have had a box yet, and is
// distrusted all the same.
func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	spec := host.Spec{Program: program, Args: args, Distrust: []string{hostfs.Tree{}.Canonical(dir)}}
	out, err := host.Command(ctx, spec).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("direnv: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return string(out), nil
}
