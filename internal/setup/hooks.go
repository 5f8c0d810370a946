package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/session"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// InstallHooks joins the git hooks that are there.
func (s Setup) InstallHooks(ctx context.Context) error {
	program, err := s.Git()
	if err != nil {
		return err
	}
	if err := s.CheckSelf(); err != nil {
		return err
	}
	return s.Hooks().Install(ctx, s.UI, s.Inspect(ctx, program, gitinspect.Offline))
}

// CheckHook is the work of pre-commit or pre-push, on the host or in a box.
func CheckHook(ctx context.Context, u ui.UI, name string, args []string) error {
	if name == hooks.PreCommit && session.InBox() {
		if err := checkHeld(ctx); err != nil {
			return err
		}
	}
	if name == hooks.PreCommit {
		return checkKeys(ctx, u, name, func(check hooks.Check) ([]string, error) { return check.Commit(ctx) })
	}
	updates, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if err := checkKeys(ctx, u, name, func(check hooks.Check) ([]string, error) {
		return check.Push(ctx, strings.Join(args[:min(1, len(args))], ""), bytes.NewReader(updates))
	}); err != nil {
		return err
	}
	return pushLFS(ctx, u, args, updates)
}

// pushLFS does the work of Git LFS's own hook, which that cannot install while ours is in its place.
// Without it, a push would send the pointers and never the content.
func pushLFS(ctx context.Context, u ui.UI, args []string, updates []byte) error {
	program, home := git.Program{Path: "git"}, os.Getenv("HOME")
	if s, err := session.New(u, "."); err == nil { // Or else this is a box.
		_ = s.Locate(project.Find)
		program, _ = s.Git()
	}
	root, _ := os.Getwd()
	layout, err := gitdir.Open(root)
	if err != nil {
		return nil //nolint:nilerr // A bare repository has no files for LFS.
	}
	facts := gitfacts.Facts{Layout: layout}
	if facts.Config, err = program.Repo(layout).Config(ctx); err != nil {
		return err
	}
	if facts.Config.Get("filter.lfs.clean") == "" || !(hostfs.Tree{}).Exists(facts.LFSObjects()) ||
		!hooks.Created(filepath.Join(facts.HooksDir(home), hooks.PrePush)) {
		return nil
	}
	cmd := program.InHook(root).Command(ctx, append([]string{"lfs", "pre-push"}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(updates), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("refused the push, because Git LFS could not upload its files: %w", err)
	}
	return nil
}

func checkKeys(ctx context.Context, u ui.UI, name string, reasonsOf func(hooks.Check) ([]string, error)) error {
	warn := func(err error) { u.Say("warning: this was not checked for your keys: " + err.Error()) }
	check, err := hookCheck(ctx, u, warn)
	if err != nil {
		if warn(err); !check.InBox {
			return nil
		}
	}
	if check.Secrets != nil {
		defer check.Secrets() // Leave no unlock prompt or warning behind.
	}
	reasons, err := reasonsOf(check)
	if err != nil || len(reasons) == 0 {
		return err
	}
	err = errors.New("refused the " + strings.TrimPrefix(name, "pre-") + ":\n" + strings.Join(ui.Few(reasons), "\n"))
	if !strings.Contains(err.Error(), "holds the value") {
		return ui.WithHint(err, "if you mean it, push from the host")
	}
	return ui.WithHint(err,
		"take the value out of every commit, and read it from the environment; if it is no secret, `boxenv keys rm` it")
}

func hookCheck(ctx context.Context, u ui.UI, warn func(error)) (hooks.Check, error) {
	if session.InBox() {
		dir, dirErr := os.Getwd()
		check := hooks.Check{Repository: git.Program{Path: "git"}.InHook(dir), InBox: true}
		data, readErr := os.ReadFile(guest.Root() + plan.Secrets)
		var secrets []hooks.Secret
		if readErr == nil {
			readErr = json.Unmarshal(data, &secrets)
		}
		if len(secrets) > 0 {
			check.Secrets = func() []hooks.Secret { return secrets }
		}
		return check, errors.Join(dirErr, readErr)
	}
	s, err := session.New(u, ".")
	if err == nil {
		err = s.Find(ctx, project.Find)
	}
	if err != nil {
		return hooks.Check{}, err
	}
	journal.NoteCommit(s.Project)
	program, err := s.Git()
	check, vault := hooks.Check{Repository: program.InHook(s.Host.Dir)}, s.Vault()
	kind, storeErr := vault.Store()
	if err = errors.Join(err, storeErr); err != nil || kind == "" {
		return check, err
	}
	check.Secrets = sync.OnceValue(func() []hooks.Secret {
		secrets, err := s.Secrets()
		if err != nil {
			warn(err)
		}
		return secrets
	})
	go check.Secrets()
	return check, nil
}
