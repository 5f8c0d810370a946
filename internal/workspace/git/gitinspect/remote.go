package gitinspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitjudge"
)

// This file asks remotes which commits they have.

// remoteDeadline bounds the wait for all the remotes of one repository together.
const remoteDeadline = 15 * time.Second

// confirm asks remotes, one after another, until it has found all of HEAD's commits on their branches.
// It sets facts.Unpushed to the commits that it has not found, and adds the remotes' tips to facts.Confirmed.
// A remote that cannot be asked is an error only if some commit has not been found.
func (in inspection) confirm(ctx context.Context, repo git.Repo, facts *gitfacts.Facts, remotes []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDeadline, git.ErrNoAnswer)
	defer cancel()

	var believed []string
	if in.verify != ByRemote {
		believed = facts.OnRemote
	}

	facts.Unpushed = nil
	var failures error
	for _, remote := range remotes {
		if err := in.ask(ctx, repo, facts, remote, believed); err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot ask the remote %s: %w", remote, err))
			continue
		}
		if len(facts.Unpushed) == 0 {
			failures = nil
			break
		}
	}
	if failures != nil {
		return failures
	}

	if in.verify == ByRemote {
		// A tracking ref that no remote has borne out is no backup.
		facts.OnRemote = slices.DeleteFunc(facts.OnRemote, func(hash string) bool {
			return !slices.Contains(facts.Confirmed, hash)
		})
	}
	return nil
}

// ask adds the tips of one remote's branches to facts.Confirmed. It then sets facts.Unpushed to the commits of HEAD
// that are reachable neither from facts.Confirmed nor from believed.
func (in inspection) ask(
	ctx context.Context, repo git.Repo, facts *gitfacts.Facts, remote string, believed []string,
) error {
	repo, _, err := in.connect(repo, *facts, remote)
	if err != nil {
		return err
	}
	out, err := repo.Output(ctx, "", "ls-remote", "--heads", "--", remote)
	if err != nil {
		return err
	}

	var tips []string
	for _, line := range git.Records(out, "\n") {
		hash, _, _ := strings.Cut(line, "\t")
		tips = append(tips, hash)
	}
	facts.Confirmed = append(facts.Confirmed, tips...)

	known := slices.Concat(believed, facts.Confirmed)
	facts.Unpushed, err = missingAfterFetch(ctx, repo, remote, facts.Head, tips, known)
	return err
}

// missingAfterFetch returns the commits of head that are not reachable from known. The remote's tips, which are among
// known, may be ahead of all that is here. So if any commit seems missing, it fetches those tips. It moves no ref.
func missingAfterFetch(
	ctx context.Context, repo git.Repo, remote, head string, tips, known []string,
) ([]gitfacts.Commit, error) {
	commits, err := repo.Missing(ctx, []string{head}, known)
	if err != nil {
		return nil, err
	}
	if len(commits) == 0 || len(tips) == 0 {
		return commits, nil
	}

	err = repo.Run(ctx, git.JoinRecords(tips, "\n"), "fetch", "--quiet", "--stdin", "--refmap=", "--no-tags",
		"--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", remote)
	if err != nil {
		return nil, err
	}
	return repo.Missing(ctx, []string{head}, known)
}

// connect returns the git with which to ask a remote and the route that it will take, or says why that is not safe.
func (in inspection) connect(repo git.Repo, facts gitfacts.Facts, remote string) (git.Repo, gitconfig.Route, error) {
	routes := facts.Routes()

	var projectRoutes []gitconfig.Route
	if repo.Layout != in.top {
		// A box may have written all of a nested repository's config.
		own := facts.Config.WithoutMarks().Where(func(s gitconfig.Setting) bool { return s.Local })
		if len(gitjudge.NewStranger(own, in.top.Root, repo.Dir).Unsafe()) > 0 {
			return git.Repo{}, gitconfig.Route{}, errUnsafeConfig
		}
		if len(routes) == 1 {
			projectRoutes = in.topRoutes
		}
	}

	at := slices.IndexFunc(routes, func(route gitconfig.Route) bool { return route.Name == remote && route.Fetch })
	if at < 0 {
		return git.Repo{}, gitconfig.Route{}, errors.New("it has no URL")
	}
	route := routes[at]
	if err := in.doubts.Objection(route, projectRoutes); err != nil {
		return git.Repo{}, gitconfig.Route{}, err
	}

	// An ssh command or a credential helper starts in git's work tree, and is not to find a box's files there.
	if !route.IsLocal() {
		repo = repo.WithTree("/")
	}
	return repo, route, nil
}

var errUnsafeConfig = errors.New("the repository's config has settings that could run a program")
