// Package git runs the host's git safely, and has the single operations on a repository's config, refs, index and
// objects from which the packages below it build larger jobs.
//
// It defends the host against a repository that a box has written. The git that it starts runs no hook, monitor or
// filter that a box could have chosen (run.go, tame.go), and is stopped if it waits on a named pipe (pipes.go).
package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Program is the host's git. Its fields are described at gitfacts.Program.
type Program gitfacts.Program

// Elsewhere returns a git that the program at path runs, given args and then git's own command line.
// That is how git is run in a draft's box.
func (p Program) Elsewhere(path string, args ...string) Program {
	return Program{Path: path, Args: append(args, p.Path), Distrust: p.Distrust}
}

// Repo is a work tree and the git that reads it. The methods that return a Repo leave the original unchanged.
type Repo struct {
	gitdir.Layout

	program Program
	// variables are added to git's environment, as NAME=VALUE.
	variables []string
	// overrides take precedence over every config file.
	overrides gitconfig.Config
	// isTame says that the overrides already turn off the hooks and filters of the repository's config.
	isTame bool
	// mayPrompt says that git may ask for a password on the terminal.
	mayPrompt bool
	// stderr, if it is set, gets a copy of what git writes to its own.
	stderr io.Writer
}

// Repo returns the repository at layout.
func (p Program) Repo(layout gitdir.Layout) Repo {
	return Repo{Layout: layout, program: p}
}

// RepoOf returns the repository that facts describe, with the git that gathered them.
func RepoOf(facts gitfacts.Facts) Repo { return Program(facts.Git).Repo(facts.Layout) }

// locatingVariables are those by which git tells a hook where its repository is.
var locatingVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
}

// InHook returns the repository that a hook runs in. It keeps the variables that git has given to the hook,
// because `git commit -a` stages into an index of its own.
func (p Program) InHook(root string) Repo {
	repo := p.Repo(gitdir.Layout{Root: root})
	for _, name := range locatingVariables {
		if value, isSet := os.LookupEnv(name); isSet {
			repo = repo.WithEnv(name + "=" + value)
		}
	}
	return repo
}

// Create makes an empty repository in dir, in place of whatever is there. The format is sha256, or else sha1 or empty.
func (p Program) Create(ctx context.Context, dir, format string) (Repo, error) {
	if err := store.RemoveAll(dir); err != nil {
		return Repo{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Repo{}, err
	}

	repo := p.Repo(gitdir.Layout{Root: dir, Dir: filepath.Join(dir, ".git")})
	if err := repo.Init(ctx, format); err != nil {
		return Repo{}, err
	}
	return repo, nil
}

// Init makes r's git folder a repository, with none of the hooks in the user's template. It is for boxenv's own ones.
func (r Repo) Init(ctx context.Context, format string) error {
	format = cmp.Or(format, "sha1")
	return r.WithEnv("GIT_DIR="+r.Dir).Run(ctx, "", "init", "--quiet", "--template=", "--object-format="+format)
}

// Program returns the git that reads r.
func (r Repo) Program() Program { return r.program }

// InDraft reports that git runs in a draft's box. The files at r's paths on the host are then not the ones it sees.
func (r Repo) InDraft() bool { return len(r.program.Args) > 0 }

// WithEnv returns r with more variables for git, each as NAME=VALUE.
func (r Repo) WithEnv(variables ...string) Repo {
	r.variables = slices.Concat(r.variables, variables)
	return r
}

// WithConfig returns r with settings that take precedence over those of any config file. A setting from `git -c` still
// wins, also one that boxenv has inherited in GIT_CONFIG_PARAMETERS.
func (r Repo) WithConfig(settings gitconfig.Config) Repo {
	r.overrides = slices.Concat(r.overrides, settings)
	return r
}

// WithTree returns r with another folder as its work tree.
func (r Repo) WithTree(dir string) Repo {
	r.Root = dir
	return r.WithEnv("GIT_DIR=" + r.Dir).WithConfig(gitconfig.Config{{Key: "core.sparseCheckout", Value: "false"}})
}

// WithPrompts returns r with a git that may ask for a password, unless its Program is Detached.
func (r Repo) WithPrompts() Repo {
	r.mayPrompt = true
	return r
}

// WithStderr returns r with a git whose standard error is also written to w.
func (r Repo) WithStderr(w io.Writer) Repo {
	r.stderr = w
	return r
}

// ShortDigest returns a name for the file or the ref that boxenv keeps for a path, a URL or another name.
func ShortDigest(name string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(name))) }
