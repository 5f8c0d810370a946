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
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// ErrNoAnswer is the cause with which a git that has taken too long is canceled.
var ErrNoAnswer = errors.New("gave no answer in time")

const (
	// draftDeadline bounds a git in a draft's box, which runs whatever that box has configured.
	draftDeadline = 2 * time.Minute
	// outputDelay bounds the wait for git's output to end, which a child such as ssh can keep open after git has gone.
	outputDelay = time.Second
)

// inertCommands start no hook and no filter in the way that boxenv uses them, so the config need not be read first.
// HashFiles uses one of them in another way, and tames git by itself.
var inertCommands = []string{
	"cat-file", "check-ignore", "config", "diff", "for-each-ref", "hash-object", "index-pack", "log", "ls-files",
	"ls-remote", "ls-tree", "merge-base", "merge-tree", "pack-objects", "rev-list", "var", "worktree",
}

// safeOptions keep git from refreshing the index, from showing one object in the place of another, and from running a
// monitor, a hook or gpg. They also keep it from taking a folder of the project for a bare repository, and from
// splitting an index that it writes.
var safeOptions = []string{
	"--no-optional-locks",
	"--no-replace-objects",
	"-c", "core.fsmonitor=false",
	"-c", "core.hooksPath=/dev/null",
	"-c", "safe.bareRepository=explicit",
	"-c", "log.showSignature=false",
	"-c", "core.splitIndex=false",
}

// Command prepares git to run in the work tree as the user would run it, with their hooks and filters. It drops only
// those of the user's variables that would point it at another repository. For boxenv's own purposes, use Stream.
func (r Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	return host.Command(ctx, host.Spec{
		Program:  r.program.Path,
		Args:     slices.Concat(r.program.Args, []string{"-C", r.Root}, args),
		Distrust: r.program.Distrust,
		Unset:    append([]string{"GIT_CONFIG"}, locatingVariables...),
		Set:      r.variables,
	})
}

// PushAsUser pushes the current branch as the user would, with their terminal and hooks.
// It names the refspec itself, so that no config adds another.
func PushAsUser(ctx context.Context, facts gitfacts.Facts) error {
	args := []string{"push"}
	if !facts.Upstream {
		args = append(args, "--set-upstream")
	}
	ref := "refs/heads/" + facts.Branch
	args = append(args, "--", facts.Remote, ref+":"+ref)

	cmd := RepoOf(facts).Command(ctx, args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stderr
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// Run is like Output for a command whose output does not matter.
func (r Repo) Run(ctx context.Context, input string, args ...string) error {
	_, err := r.Output(ctx, input, args...)
	return err
}

// Output is like Stream for input and output that fit in memory. After an error it returns no output.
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

// Line is like Output for a command that prints one line. It drops the line's end.
func (r Repo) Line(ctx context.Context, input string, args ...string) (string, error) {
	out, err := r.Output(ctx, input, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Stream runs the git command args[0] so that it refreshes nothing, asks nothing, and starts no hook, monitor or filter
// that a box could have written. Every git that boxenv runs for its own purposes starts here.
func (r Repo) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	command := args[0]
	if !slices.Contains(inertCommands, command) {
		tamed, err := r.tamed(ctx)
		if err != nil {
			return err
		}
		r = tamed
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.InDraft() {
		timer := time.AfterFunc(draftDeadline, func() { cancel(ErrNoAnswer) })
		defer timer.Stop()
	}

	var stderr bytes.Buffer
	cmd := r.safeCommand(ctx, args)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	if r.stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, r.stderr)
	}

	if err := cmd.Start(); err != nil {
		return outcome(ctx, command, err, "")
	}
	go stopAtPipe(ctx, cmd.Process.Pid, r.Layout, cancel)
	err := cmd.Wait()
	return outcome(ctx, command, err, stderr.String())
}

// safeCommand prepares the process for Stream.
func (r Repo) safeCommand(ctx context.Context, args []string) *exec.Cmd {
	r = r.WithEnv(configVariables(r.overrides)...)
	// Git is not to find a repository above the work tree, fetch a missing object unasked, or translate its messages.
	r = r.WithEnv("GIT_CEILING_DIRECTORIES="+filepath.Dir(r.Root), "GIT_NO_LAZY_FETCH=1", "LC_ALL=C")

	detached := !r.mayPrompt || r.program.Detached
	if detached {
		r = r.WithEnv("GIT_TERMINAL_PROMPT=0")
	}

	cmd := r.Command(ctx, slices.Concat([]string{"--work-tree=" + r.Root}, safeOptions, args)...)
	cmd.WaitDelay = outputDelay
	// On SIGTERM git removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if detached {
		// In a session of its own git has no terminal, so ssh cannot stop to ask for a passphrase.
		cmd.SysProcAttr.Setsid = true
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	return cmd
}

// configVariables passes settings to git in its environment. On its command line other users could read them.
func configVariables(settings gitconfig.Config) []string {
	variables := []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, setting := range settings {
		variables = append(variables,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting.Key),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting.Value))
	}
	return variables
}

// unreadableFolder is in the warning that git gives for a folder which it cannot read. Git then exits with 0 and has no
// other way to tell, but unsaved work may be in that folder.
const unreadableFolder = "could not open directory"

// outcome returns the error to report for a git that has ended with err, and has printed stderr.
func outcome(ctx context.Context, command string, err error, stderr string) error {
	if ctx.Err() != nil {
		return fmt.Errorf("git %s %w", command, context.Cause(ctx))
	}

	complaint, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	failedAndSaidWhy := err != nil && complaint != ""
	if failedAndSaidWhy || strings.Contains(stderr, unreadableFolder) {
		return fmt.Errorf("git %s: %s", command, gitconfig.WithoutUsers(complaint))
	}

	// ErrWaitDelay means that git itself has succeeded.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("git %s: %w", command, err)
	}
	return nil
}

// Records splits git's output, in which every record ends with end.
func Records(output, end string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, end), end)
}

// JoinRecords undoes Records, to make input for git.
func JoinRecords(records []string, end string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, end) + end
}

// Excluding returns input for `git rev-list --stdin` that leaves out commits and their ancestors.
func Excluding(commits []string) string {
	var input strings.Builder
	for _, commit := range commits {
		input.WriteString("^" + commit + "\n")
	}
	return input.String()
}
