package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/wall"
	"boxenv/keys"
)

const (
	// A key's command may take this long. If somebody is there, it may ask for a passphrase or a fingerprint.
	attendedLimit   = 2 * time.Minute
	unattendedLimit = 15 * time.Second

	// slowCommand is how long a command may take before the user is told what the launch waits for.
	slowCommand = 3 * time.Second
	// daemonWait is how long to wait for the output to end after the command has. It may have left a daemon, such as
	// gpg's agent, that keeps the pipe open.
	daemonWait = 200 * time.Millisecond

	// maxOutput is the longest output that can be a key's value, with its line ending.
	maxOutput = keys.MaxValue + len("\r\n")
	// statusNotFound is the shell's status for a program that it cannot find.
	statusNotFound = 127
)

// Fetcher gets the values of the keys that are stored as a command, such as that of a password manager.
type Fetcher struct {
	UI    ui.UI
	Vault keys.Vault
	// Shell returns the process that would run one of the user's commands on the host, or why it may not run.
	Shell func(ctx context.Context, command string) (*exec.Cmd, error)
}

// FetchAll returns the keys, each with its value. It runs one command at a time, since each may ask the user something.
func (f Fetcher) FetchAll(ctx context.Context, stored Keys) (Keys, error) {
	fetched := Keys{}
	for _, name := range stored.Names() {
		key, err := f.Fetch(ctx, name, stored[name])
		if err != nil {
			return nil, fmt.Errorf("not running: %w", err)
		}
		if err := f.notePrinted(name, key); err != nil {
			return nil, fmt.Errorf("not running, because %s could not be kept out of commits: %w", name, err)
		}
		fetched[name] = key
	}
	return fetched, nil
}

// notePrinted stores a digest of what a key's command has printed. The git hooks on the host run no such command, and
// this is how they recognise the value.
func (f Fetcher) notePrinted(name string, key keys.Key) error {
	if key.Command == "" {
		return nil
	}
	for _, digest := range hooks.Secrets(map[string]string{name: key.Value}) {
		encoded, err := json.Marshal(digest)
		if err != nil {
			return err
		}
		if slices.Contains(key.Printed, string(encoded)) {
			continue
		}
		if err := f.Vault.NotePrinted(name, string(encoded)); err != nil {
			return err
		}
	}
	return nil
}

// Fetch returns a key with its value, for which it runs the key's command if it has one.
func (f Fetcher) Fetch(ctx context.Context, name string, key keys.Key) (keys.Key, error) {
	if key.Command == "" {
		return key, nil
	}
	output, err := f.run(ctx, name, key.Command)
	if err != nil {
		return keys.Key{}, fetchError(name, err)
	}
	fetched, err := key.Fetched(name, output)
	if err != nil {
		return keys.Key{}, fetchError(name, err)
	}
	return fetched, nil
}

func fetchError(name string, cause error) error {
	hint := "run its command yourself to see why; `boxenv keys set " + name + " --command` replaces it, " +
		"and `boxenv keys rm " + name + "` drops it"
	return ui.WithHint(fmt.Errorf("cannot get the key %s: %w", name, cause), hint)
}

// run returns what a key's command prints. It shows nothing of that, nor of the command's errors, since those too may
// contain the value.
func (f Fetcher) run(ctx context.Context, name, command string) (string, error) {
	limit := unattendedLimit
	if f.UI.Attended() {
		limit = attendedLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	cmd, err := f.Shell(ctx, command)
	if err != nil {
		return "", err
	}
	output := &cappedBuffer{onOverflow: cancel}
	cmd.Stdout = output
	cmd.WaitDelay = daemonWait
	cmd.Cancel = func() error {
		killTree(cmd.Process.Pid)
		return nil
	}

	reminder := time.AfterFunc(slowCommand, func() { f.UI.Say("waiting for the command that prints " + name) })
	defer reminder.Stop()
	terminal := wall.SaveTerminal()
	err = cmd.Run()

	if output.isOverfull() {
		return output.data.String(), nil // The key refuses this as its value, and says why.
	}
	if ctx.Err() != nil {
		terminal.Reset() // The command may have been killed at a prompt, with echo turned off.
		return "", errors.New("its command has not ended in " + text.Duration(limit))
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == statusNotFound {
		return "", errors.New("its command needs a program that is not on PATH, or only where a box could write")
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("its command failed: %w", err)
	}
	return output.data.String(), nil
}

// killTree kills a process and all that it has started. They cannot be killed as a group, because they have to stay in
// boxenv's to be able to use the terminal.
func killTree(root int) {
	for _, pid := range hostfs.Descendants(root) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
	}
}

// cappedBuffer collects a command's output, and calls onOverflow if that goes on beyond what a key can contain.
type cappedBuffer struct {
	data       bytes.Buffer
	onOverflow func()
}

func (b *cappedBuffer) isOverfull() bool { return b.data.Len() > maxOutput }

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.isOverfull() {
		b.onOverflow()
		return 0, bytes.ErrTooLarge
	}
	return b.data.Write(data)
}
