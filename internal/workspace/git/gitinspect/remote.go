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

const remoteDeadline = 15 * time.Second

// Move is a change of a remote-tracking ref during a run. A box may have made it up.
type Move struct {
	Repository, Ref string
	From, To        string
}

// Doubts are the remote-tracking refs that count only once the remote confirms them, and what it takes to ask one.
type Doubts struct {
	Moves []Move
	// Running holds, for each run under way, every repository's tracking refs as they were at its start.
	Running []map[string]gitfacts.Refs
	// Objection says why the host must not use a route unasked. For a submodule's only one, it also gets the project's.
	// Only an Offline inspection can do without it.
	Objection func(route gitconfig.Route, project []gitconfig.Route) error
	// Notes is a folder out of every box's reach, for asking about Git LFS and keeping the answers.
	Notes string
}

// trackedTips returns the hashes of the remote-tracking branches of remotes,
// with each doubted ref at its earlier value, and whether there was any.
func (d Doubts) trackedTips(repository string, refs gitfacts.Refs, remotes []string) (tips []string, doubted bool) {
	for _, remote := range remotes {
		prefix := "refs/remotes/" + remote + "/"
		for name, hash := range refs {
			if !strings.HasPrefix(name, prefix) || strings.HasPrefix(hash, gitfacts.Symbolic) {
				continue
			}
			believed := hash
			for _, run := range d.Running {
				if run[repository][name] != hash {
					believed = run[repository][name]
				}
			}
			for _, move := range slices.Backward(d.Moves) {
				if move.Repository == repository && move.Ref == name && move.To == believed {
					believed = move.From
				}
			}
			if doubted = doubted || believed != hash; believed != "" {
				tips = append(tips, believed)
			}
		}
	}
	return tips, doubted
}

// untracked keeps the remotes that may have a branch for which no tracking ref
// is kept, as in a single-branch clone or a bare one.
func untracked(c gitconfig.Config, remotes []string) []string {
	return slices.DeleteFunc(slices.Clone(remotes), func(remote string) bool {
		return slices.ContainsFunc(c, func(s gitconfig.Setting) bool {
			return s.Key == "remote."+remote+".fetch" && strings.TrimPrefix(s.Value, "+") == "refs/heads/*:refs/remotes/"+remote+"/*"
		})
	})
}

// toReach returns the git with which to ask a remote, or why that is not safe.
func (in inspection) toReach(r git.Repo, facts *gitfacts.Facts, remote string) (git.Repo, gitconfig.Route, error) {
	var project []gitconfig.Route
	routes := facts.Routes()
	if r.Layout != in.top {
		own := slices.DeleteFunc(facts.Config.WithoutMarks(), func(s gitconfig.Setting) bool { return !s.Local })
		if len(gitjudge.NewStranger(own, in.top.Root, r.Dir).Unsafe()) > 0 {
			return r, gitconfig.Route{}, errors.New("the repository's config has settings that could run a program")
		}
		if len(routes) == 1 {
			project = in.routes
		}
	}
	at := slices.IndexFunc(routes, func(route gitconfig.Route) bool { return route.Name == remote && route.Fetch })
	if at < 0 {
		return r, gitconfig.Route{}, errors.New("it has no URL")
	}
	if !routes[at].IsLocal() { // An ssh command or a helper is not to find a box's files where it starts.
		r = r.WithTree("/")
	}
	return r, routes[at], in.doubts.Objection(routes[at], project)
}

// ask returns the commits of HEAD that are neither reachable from held nor on a branch of remotes.
// It notes the tips that the remotes report.
func (in inspection) ask(ctx context.Context, own git.Repo, remotes []string, facts *gitfacts.Facts, held []string) ([]gitfacts.Commit, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDeadline, git.ErrNoAnswer)
	defer cancel()
	var commits []gitfacts.Commit
	var failures error
	for _, remote := range remotes {
		var out string
		r, _, err := in.toReach(own, facts, remote)
		if err == nil {
			out, err = r.Output(ctx, "", "ls-remote", "--heads", "--", remote)
		}
		var tips []string
		for _, line := range git.Records(out, "\n") {
			hash, _, _ := strings.Cut(line, "\t")
			tips = append(tips, hash)
		}
		held, facts.Confirmed = slices.Concat(held, tips), append(facts.Confirmed, tips...)
		if err == nil {
			commits, err = missingAfterFetch(ctx, r, remote, facts.Head, tips, held)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot ask the remote %s: %w", remote, err))
		} else if len(commits) == 0 {
			return nil, nil
		}
	}
	return commits, failures
}

// missingAfterFetch is missing for a remote that may have moved ahead. Only if
// what is here leaves doubt does it fetch the remote's tips, and it moves no ref.
func missingAfterFetch(ctx context.Context, r git.Repo, remote, head string, tips, held []string) ([]gitfacts.Commit, error) {
	commits, err := r.Missing(ctx, []string{head}, held)
	if err != nil || len(commits) == 0 || len(tips) == 0 {
		return commits, err
	}
	_, err = r.Output(ctx, strings.Join(tips, "\n")+"\n", "fetch", "--quiet", "--stdin", "--refmap=", "--no-tags",
		"--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", remote)
	if err != nil {
		return nil, err
	}
	return r.Missing(ctx, []string{head}, held)
}
