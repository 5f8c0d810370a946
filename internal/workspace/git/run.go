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
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Program is the host's git.
type Program struct {
	Path     string
	Args     []string // if Path is a program that runs git somewhere else
	Search   string   // its PATH, which must lead to nothing that a box can write
	Detached bool     // it may never ask on the terminal
}

// Repo is a work tree and the git that reads it.
type Repo struct {
	Layout

	program   Program
	env       []string
	settings  []string // variables, such as the one that names its index
	overrides Config
	recall    func() Memo
	isTame    bool      // overrides turn off the hooks and filters of its config
	attended  bool      // it may ask for a password
	stderr    io.Writer // if set, it gets a copy of git's
}

// Elsewhere returns a git that the program at path runs, given args and then git's own command line.
func (p Program) Elsewhere(path string, args ...string) Program {
	return Program{Path: path, Args: append(args, p.Path), Search: os.Getenv("PATH")}
}

func (r Repo) with(variables ...string) Repo {
	r.settings = slices.Concat(r.settings, variables)
	return r
}

// Repo returns the repository at layout. Variables that would point git elsewhere are dropped.
func (p Program) Repo(layout Layout) Repo {
	redirects := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG_COUNT",
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(redirects, name)
	})
	return Repo{Layout: layout, program: p, env: env}
}

func (r Repo) output(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var stdout strings.Builder
	if err := r.stream(ctx, stdin, &stdout, args...); err != nil {
		return "", err
	}
	return stdout.String(), nil
}

func (r Repo) line(ctx context.Context, input string, args ...string) (string, error) {
	out, err := r.output(ctx, input, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// withTree returns r with another folder as its work tree.
func (r Repo) withTree(dir string) Repo {
	r.Root = dir
	return r.with("GIT_DIR=" + r.Dir).withConfig(Config{{Key: "core.sparseCheckout", Value: "false"}})
}

func (r Repo) do(ctx context.Context, input string, args ...string) error {
	_, err := r.output(ctx, input, args...)
	return err
}

// inert are the commands that, as they are used here, start no hook and no filter. HashFiles is the exception, and sees to that.
var inert = strings.Fields(`cat-file check-ignore config diff for-each-ref hash-object index-pack log ls-files ls-remote
	ls-tree merge-base merge-tree pack-objects rev-list var worktree`)

var errNoAnswer = errors.New("gave no answer in time")

// stream runs git so that it refreshes nothing, asks nothing and starts no hook, monitor or filter that a box could have written.
func (r Repo) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) (err error) {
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
	if len(r.program.Args) > 0 { // In a draft's box, git runs whatever that box has configured.
		defer time.AfterFunc(2*time.Minute, func() { cancel(errNoAnswer) }).Stop()
	}
	cmd := exec.CommandContext(ctx, r.program.Path, slices.Concat(r.program.Args, options, args)...)
	cmd.Dir = r.Root
	cmd.Env = slices.Concat(r.env, r.settings, r.overrides.variables(), []string{
		"PATH=" + r.program.Search, "GIT_CEILING_DIRECTORIES=" + filepath.Dir(r.Root), "GIT_NO_LAZY_FETCH=1", "LC_ALL=C",
	})
	// On SIGTERM git removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if !r.attended || r.program.Detached {
		// Without a terminal, ssh cannot stop to ask for a passphrase.
		cmd.Env, cmd.SysProcAttr.Setsid = append(cmd.Env, "GIT_TERMINAL_PROMPT=0"), true
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	if r.stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, r.stderr)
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
		return fmt.Errorf("git %s: %s", args[0], withoutUsers(complaint))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	return nil
}

// withoutUsers takes the user and the password out of each URL in a text.
func withoutUsers(text string) string {
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
}

// records splits output in which every record ends with end.
func records(output, end string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, end), end)
}
