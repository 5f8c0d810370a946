package envrc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pelletier/go-toml/v2"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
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
	// direnv tells only of its working folder. `status --json` needs 2.33, which is also when "true" became "0".
	out, err := run(ctx, dir, "/bin/sh", "-c", `cd -- "$1" && exec "$0" status`, program, dir)
	return strings.Contains(out, "\nFound RC allowed true\n") || strings.Contains(out, "\nFound RC allowed 0\n"), err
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

// Forget takes back direnv's approval of one text of the .envrc in dir, or of every text if that is nil.
// `direnv deny` cannot do it: it needs the file as it was, and from 2.33 on leaves a record of its own.
func Forget(env map[string]string, dir string, content *string) (failures error) {
	path := filepath.Join(dir, FileName)
	approvals := filepath.Join(cmp.Or(env["XDG_DATA_HOME"], filepath.Join(env["HOME"], ".local/share")), "direnv/allow")
	for _, entry := range (hostfs.Tree{}).List(approvals) {
		approved, _ := os.ReadFile(filepath.Join(approvals, entry.Name()))
		if string(approved) == path+"\n" && (content == nil || entry.Name() == fmt.Sprintf("%x", sha256.Sum256([]byte(path+"\n"+*content)))) {
			removeErr := store.Remove(filepath.Join(approvals, entry.Name()))
			failures = errors.Join(failures, removeErr)
			store.RemoveEmpty(approvals, env["HOME"])
		}
	}
	return failures
}

// CanLoad returns an error if this direnv cannot load a .envrc in dir. Some
// versions put the path between double quotes in a shell command, or loop for good on
// it as a pattern. Where that could matter, it is tried on an empty .envrc in a folder of the same name.
func (d Direnv) CanLoad(ctx context.Context, dir string) error {
	const special = "$`\"\\["
	if !strings.ContainsAny(dir, special) {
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
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	cmd := host.Command(ctx, host.Spec{
		Program: "/bin/sh",
		Args:    []string{"-c", `cd -- "$1" && "$0" allow && "$0" exec . /bin/sh -c :`, string(d), trial},
		Access:  host.NoVariables,
		Set:     []string{"HOME=" + scratch, "PATH=/usr/bin:/bin:" + filepath.Dir(string(d))}, // direnv looks for bash.
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if cmd.Run() != nil {
		return fmt.Errorf("this direnv cannot load a folder whose path holds any of %s; rename %s, or upgrade direnv", special, dir)
	}
	return nil
}

// run starts direnv, or a shell that does, for the sake of the project at dir.
func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	spec := host.Spec{Program: program, Args: args, Distrust: []string{hostfs.Tree{}.Canonical(dir)}}
	out, err := host.Command(ctx, spec).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("direnv: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return string(out), nil
}

// Whitelisted returns the names of the files that direnv would load without approval somewhere in the project at root.
// config is direnv's own folder. A config that cannot be read may whitelist anything.
func Whitelisted(config, home, root string) (names []string) {
	for _, name := range []string{"direnv.toml", "config.toml"} {
		var settings struct {
			Whitelist struct{ Prefix, Exact []string }
		}
		data, err := store.Read(os.OpenFile, filepath.Join(config, name), text.MaxFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		// direnv takes a prefix as text, so /code also covers /code2.
		overlaps := func(path string) bool {
			if rest, ok := strings.CutPrefix(path, "~"); ok {
				path = home + rest
			}
			path = hostfs.Tree{}.Canonical(filepath.Join("/", path))
			return strings.HasPrefix(root, path) || hostfs.Within(path, root)
		}
		if err != nil || toml.Unmarshal(data, &settings) != nil ||
			slices.ContainsFunc(slices.Concat(settings.Whitelist.Prefix, settings.Whitelist.Exact), overlaps) {
			if names = append(names, FileName); bytes.Contains(data, []byte("load_dotenv")) {
				names = append(names, ".env")
			}
		}
	}
	return names
}
