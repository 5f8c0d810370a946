package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// here is what every command starts from: the host, the project and its policy.
type here struct {
	plan.Setting

	// These are set for a launch.
	recall func() *git.Memo
	found  *hostGit
}

// hostGit is the host's git, and the PATH to run it with.
type hostGit struct{ program, path string }

// finder is project.Find or project.ToEnrol.
type finder func(project.Dirs, string) (project.Project, error)

// locate finds the working directory's project. It leaves the policy unread.
// First it finishes the guard's work for any run that was killed.
func locate(find finder) (here, error) {
	if dirs, err := project.UserDirs(); err == nil && !inBox() {
		outcomes, err := journal.Settle(context.Background(), dirs)
		for _, outcome := range outcomes {
			if !outcome.Changes.Empty() || len(outcome.Seized) > 0 {
				say("an earlier run in " + outcome.Root + " was cut short")
				report(outcome)
			}
		}
		if err != nil {
			return here{}, err
		}
	}
	return locateOnly(find)
}

// inBox does not go by the variable BOXENV, which a .env file could set on the host.
func inBox() bool { return hostfs.Tree{}.Exists(plan.Self) }

func locateOnly(find finder) (here, error) {
	var h here
	dirs, err := project.UserDirs()
	if err != nil {
		return h, err
	}
	if h.Host, err = survey(); err != nil {
		return h, err
	}
	h.Project, err = find(dirs, h.Host.Dir)
	h.Project.Dirs = dirs
	return h, err
}

// open is locate, with the policy read.
func open(flags policy.Flags) (here, error) {
	h, err := locate(project.Find)
	if err == nil {
		h.Policy, err = policy.Load(h.Project, flags)
	}
	return h, err
}

// openLoosely is open for commands that start no box, which an unapproved config must not keep from working.
func openLoosely() (here, error) {
	h, err := locate(project.Find)
	if err == nil {
		h.Policy, _ = policy.Load(h.Project, policy.Flags{})
	}
	return h, err
}

func survey() (plan.Host, error) {
	if inBox() {
		return plan.Host{}, withHint(errors.New("this is already a box"), "run boxenv on the host")
	}
	host := plan.Host{Env: map[string]string{}, UID: os.Getuid(), GID: os.Getgid()}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		host.Env[name] = value
	}
	host.User = cmp.Or(host.Env["USER"], "user")
	if current, err := user.Current(); err == nil {
		host.User = current.Username
	}
	dir, err := os.Getwd()
	if err != nil {
		return host, fmt.Errorf("cannot find the working directory: %w", err)
	}
	host.Dir = host.Tree.Canonical(dir)
	host.Self, err = os.Executable()
	return host, err
}

// program finds one of the programs that boxenv runs on the host.
func (h here) program(name string) (string, error) { return findProgram(h.HostSearch(), name) }

func findProgram(search hostfs.Search, name string) (string, error) {
	if path, ok := search.Find(name); ok {
		return path, nil
	}
	return "", withHint(fmt.Errorf("%s is not installed: it is nowhere on PATH outside the project", name),
		"install the package "+strings.Replace(name, "bwrap", "bubblewrap", 1))
}

func findGit(search hostfs.Search) (hostGit, error) {
	program, err := findProgram(search, "git")
	return hostGit{program, strings.Join(search.Dirs, ":")}, err
}

func (h here) gitCommand() (hostGit, error) {
	if h.found != nil {
		return *h.found, nil
	}
	return findGit(h.HostSearch())
}

func (h here) git() (git.Program, error) {
	found, err := h.gitCommand()
	return git.Program{Path: found.program, Env: append(os.Environ(), "PATH="+found.path)}, err
}

func (h here) repo() (git.Repo, error) {
	program, err := h.git()
	layout := h.Project.Git
	layout.Root = h.Project.Root
	return program.Repo(layout), err
}

// inspect gathers the gate's facts.
func (h here) inspect(ctx context.Context) git.Facts {
	if h.Policy.AskRemote {
		return h.inspectBy(ctx, git.ByRemote)
	}
	return h.inspectBy(ctx, git.ByTracking)
}

func (h here) inspectBy(ctx context.Context, verify git.Verify) git.Facts {
	repo, err := h.repo()
	doubts, doubtsErr := journal.Doubts(h.Project)
	if err = cmp.Or(err, doubtsErr); err != nil {
		return git.Facts{Layout: repo.Layout, Err: err}
	}
	facts := repo.Remembering(h.recall).Inspect(ctx, verify, doubts)
	_ = journal.Confirm(h.Project, doubts, facts) // If this fails, the remote is only asked again.
	return facts
}

func (h here) checkpoints() (checkpoint.Store, error) {
	program, err := h.git()
	return checkpoint.Of(h.Project, program), err
}

func vaultOf(p project.Project) keys.Vault {
	return keys.Vault{Dir: p.Dirs.Keys(), Project: p.ID(), Prefer: keys.Kind(strings.ToLower(os.Getenv("BOXENV_KEYSTORE")))}
}

// install names boxenv by its place on PATH if it has one, since that outlasts an upgrade.
func (h here) install() envrc.Install {
	self := h.Host.Self
	if path, ok := h.HostSearch().Find(filepath.Base(self)); ok && h.Host.Tree.Canonical(path) == self {
		self = path
	}
	return envrc.Install{Dir: h.Project.Dirs.Data, Boxenv: self}
}

// checkSelf refuses to have the host run a boxenv that a box can write.
func (h here) checkSelf() error {
	if hostfs.WithinAny(h.Host.Self, h.Writable()) {
		return withHint(fmt.Errorf("a box could rewrite boxenv itself at %s", h.Host.Self), "install it outside the project")
	}
	return nil
}

func (h here) relative(path string) string { return strings.TrimPrefix(path, h.Project.Root+"/") }
