package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"boxenv/internal/host"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Program is the host's git.
type Program struct {
	Path     string
	Args     []string // if Path is a program that runs git somewhere else
	Distrust []string // folders that count as a box's, though none may have written them yet
	Detached bool     // it may never ask on the terminal
}

// Repo is a work tree and the git that reads it.
type Repo struct {
	gitdir.Layout

	Program   Program
	settings  []string // variables, such as the one that names its index
	overrides gitconfig.Config
	isTame    bool      // overrides turn off the hooks and filters of its config
	Attended  bool      // it may ask for a password
	Stderr    io.Writer // if set, it gets a copy of git's
}

// Elsewhere returns a git that the program at path runs, given args and then git's own command line.
func (p Program) Elsewhere(path string, args ...string) Program {
	return Program{Path: path, Args: append(args, p.Path), Distrust: p.Distrust}
}

func (r Repo) WithEnv(variables ...string) Repo {
	r.settings = slices.Concat(r.settings, variables)
	return r
}

// locating are the variables by which git tells a hook where its repository is.
var locating = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
}

// Repo returns the repository at layout.
func (p Program) Repo(layout gitdir.Layout) Repo {
	return Repo{Layout: layout, Program: p}
}

// InHook returns the repository that a hook runs in. It keeps the variables that git has given to the hook,
// because `git commit -a` stages into an index of its own.
func (p Program) InHook(root string) Repo {
	r := p.Repo(gitdir.Layout{Root: root})
	for _, name := range locating {
		if value, isSet := os.LookupEnv(name); isSet {
			r = r.WithEnv(name + "=" + value)
		}
	}
	return r
}

// Command prepares git to run in the work tree as the user would run it, with their hooks and filters. It drops the
// user's variables that would point it at another repository.
func (r Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	return host.Command(ctx, host.Spec{
		Program:  r.Program.Path,
		Args:     slices.Concat(r.Program.Args, []string{"-C", r.Root}, args),
		Distrust: r.Program.Distrust,
		Unset:    append([]string{"GIT_CONFIG"}, locating...),
		Set:      r.settings,
	})
}

func (r Repo) Output(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var stdout strings.Builder
	if err := r.Stream(ctx, stdin, &stdout, args...); err != nil {
		return "", err
	}
	return stdout.String(), nil
}

func (r Repo) Line(ctx context.Context, input string, args ...string) (string, error) {
	out, err := r.Output(ctx, input, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// WithTree returns r with another folder as its work tree.
func (r Repo) WithTree(dir string) Repo {
	r.Root = dir
	return r.WithEnv("GIT_DIR=" + r.Dir).WithConfig(gitconfig.Config{{Key: "core.sparseCheckout", Value: "false"}})
}

func (r Repo) Run(ctx context.Context, input string, args ...string) error {
	_, err := r.Output(ctx, input, args...)
	return err
}

// inert are the commands that, as they are used here, start no hook and no filter. HashFiles is the exception, and sees to that.
var inert = strings.Fields(`cat-file check-ignore config diff for-each-ref hash-object index-pack log ls-files ls-remote
	ls-tree merge-base merge-tree pack-objects rev-list var worktree`)

var ErrNoAnswer = errors.New("gave no answer in time")

// Stream runs git so that it refreshes nothing, asks nothing and starts no hook, monitor or filter that a box could have written.
func (r Repo) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) (err error) {
	if !slices.Contains(inert, args[0]) {
		if r, err = r.tamed(ctx); err != nil {
			return err
		}
	}
	options := []string{
		"--no-optional-locks", "--no-replace-objects", "--work-tree=" + r.Root,
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "safe.bareRepository=explicit",
		"-c", "log.showSignature=false", "-c", "core.splitIndex=false",
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if len(r.Program.Args) > 0 { // In a draft's box, git runs whatever that box has configured.
		defer time.AfterFunc(2*time.Minute, func() { cancel(ErrNoAnswer) }).Stop()
	}
	r = r.WithEnv(variables(r.overrides)...)
	r = r.WithEnv("GIT_CEILING_DIRECTORIES="+filepath.Dir(r.Root), "GIT_NO_LAZY_FETCH=1", "LC_ALL=C")
	detached := !r.Attended || r.Program.Detached
	if detached {
		r = r.WithEnv("GIT_TERMINAL_PROMPT=0")
	}
	cmd := r.Command(ctx, slices.Concat(options, args)...)
	// On SIGTERM git removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if detached {
		// Without a terminal, ssh cannot stop to ask for a passphrase.
		cmd.SysProcAttr.Setsid = true
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	if r.Stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, r.Stderr)
	}
	if err = cmd.Start(); err == nil {
		go stopAtPipe(ctx, cmd.Process.Pid, cancel)
		err = cmd.Wait()
	}
	complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("git %s %w", args[0], context.Cause(ctx))
	// git only warns of a folder that it cannot read, but unsaved work may be in it.
	case err != nil && complaint != "", strings.Contains(stderr.String(), "could not open directory"):
		return fmt.Errorf("git %s: %s", args[0], gitconfig.WithoutUsers(complaint))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	return nil
}

// Records splits output in which every record ends with end.
func Records(output, end string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, end), end)
}
