package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"boxenv/hooks"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmirror"
)

// This file decides whether a box's push goes on to the remote.

const (
	branchPrefix = "refs/heads/"

	// maxCommitsShown is how many commits a question lists, over all its branches.
	maxCommitsShown = 10
	// pollPusherEvery is how often a push that waits for the user is checked for a box that has given up.
	pollPusherEvery = 500 * time.Millisecond
)

// allowPush returns nil if a push may go on. By now its objects are in the mirror, where the box cannot change them.
func (g *Git) allowPush(ctx context.Context, route gitconfig.Route, defaultBranch string, push *gitmirror.Push) error {
	if err := g.checkAsHook(ctx, route, push); err != nil {
		return err
	}
	if err := g.Examine(ctx, route, push); err != nil {
		return err
	}
	if unasked(g.Push, defaultBranch, push.Updates) {
		return nil
	}

	details, err := describePush(ctx, push)
	if err != nil {
		return err
	}
	grant := Grant{Question: Question{Kind: hostcall.Push, Subject: "to " + route.String(), Details: details}}
	if unasked(policy.PushBranches, defaultBranch, push.Updates) {
		grant.Saves = `git.push = "branches"`
		grant.Save = g.Always
	}
	return g.askWhileWaiting(ctx, grant, push)
}

// checkAsHook makes the checks of the pre-push hook, which a box can skip.
func (g *Git) checkAsHook(ctx context.Context, route gitconfig.Route, push *gitmirror.Push) error {
	secrets, err := g.Secrets()
	if err != nil {
		return fmt.Errorf("the push cannot be checked for the project's keys: %w", err)
	}
	var hookInput strings.Builder
	for _, update := range push.Updates {
		fmt.Fprintln(&hookInput, update.Ref, update.New, update.Ref, update.Old)
	}

	check := hooks.Check{Repository: push, InBox: true, Secrets: func() []hooks.Secret { return secrets }}
	reasons, err := check.Push(ctx, route.Name, strings.NewReader(hookInput.String()))
	if len(reasons) > 0 {
		refusal := errors.New(strings.Join(ui.Few(reasons), "\n"))
		return errors.Join(refusal, err)
	}
	return err
}

// unasked reports a push that needs no answer. Where the remote names no default branch, any may be it.
func unasked(rule policy.Push, defaultBranch string, updates []gitmirror.Update) bool {
	if rule != policy.PushBranches || defaultBranch == "" {
		return false
	}
	for _, update := range updates {
		// Some servers ignore the case of a branch's name.
		if !strings.HasPrefix(update.Ref, branchPrefix) || strings.EqualFold(update.Ref, defaultBranch) {
			return false
		}
	}
	return true
}

// askWhileWaiting withdraws the question if the box's git stops waiting for the answer.
func (g *Git) askWhileWaiting(ctx context.Context, grant Grant, push *gitmirror.Push) error {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	return g.Queue.Ask(ctx, grant, func(q Question) {
		push.Say(waitingFor(q))
		go func() {
			for ctx.Err() == nil && push.Waits() {
				time.Sleep(pollPusherEvery)
			}
			withdraw()
		}()
	})
}

// describePush returns the details of the question about a push.
func describePush(ctx context.Context, push *gitmirror.Push) ([]string, error) {
	var details []string
	for _, update := range push.Updates {
		commits, err := push.Commits(ctx, update)
		if err != nil {
			return nil, err
		}
		details = append(details, describeUpdate(update, len(commits)))
		shown := min(len(commits), maxCommitsShown/len(push.Updates))
		for _, commit := range commits[:shown] {
			details = append(details, fmt.Sprintf("  %.7s %.100q", commit.Hash, commit.Subject))
		}
	}
	return details, nil
}

func describeUpdate(update gitmirror.Update, commits int) string {
	name := "tag " + strings.TrimPrefix(update.Ref, "refs/tags/")
	if branch, isBranch := strings.CutPrefix(update.Ref, branchPrefix); isBranch {
		name = "branch " + branch
	}
	if gitfacts.IsZero(update.Old) {
		name = "the new " + name
	}
	return name + " gets " + text.Count(commits, "commit")
}
