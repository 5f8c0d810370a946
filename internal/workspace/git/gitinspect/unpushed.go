package gitinspect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file works out which commits the remotes lack.

// findUnpushed fills in the facts about the stash, the remote to push to, and what the remotes have and lack.
func (in inspection) findUnpushed(ctx context.Context, repo git.Repo, facts *gitfacts.Facts) error {
	_, facts.Stash = facts.Refs[gitfacts.StashRef]

	remotes := in.backupRemotes(*facts)
	if len(remotes) == 0 {
		return nil
	}
	facts.Remote = remotes[0]
	facts.Upstream = facts.Config.Get("branch."+facts.Branch+".remote") == facts.Remote
	if facts.Head == "" {
		return nil
	}

	tracked, doubted := in.doubts.trackedTips(*facts, remotes)
	facts.OnRemote = tracked

	// Without the tracking refs of any remote, every other branch would seem unpushed.
	if len(partlyTracked(facts.Config, remotes)) < len(remotes) {
		branches, err := unpushedBranches(ctx, repo, *facts)
		if err != nil {
			return err
		}
		facts.Branches = branches
	}

	toAsk := remotes
	if in.verify != ByRemote {
		unpushed, err := repo.Missing(ctx, []string{facts.Head}, tracked)
		if err != nil {
			return err
		}
		facts.Unpushed = unpushed
		toAsk = in.worthAsking(ctx, repo, *facts, remotes, doubted)
	}
	if len(toAsk) > 0 {
		if err := in.confirm(ctx, repo, facts, toAsk); err != nil {
			if doubted {
				return errors.Join(errDoubted, err)
			}
			return err
		}
	}

	facts.Pushed = len(facts.Unpushed) == 0
	if facts.Pushed {
		facts.OnRemote = append(facts.OnRemote, facts.Head)
		if len(toAsk) > 0 {
			facts.Confirmed = append(facts.Confirmed, facts.Head)
		}
	}
	return nil
}

var errDoubted = errors.New("a remote-tracking branch moved while a box ran, so only the remote can confirm it")

// backupRemotes names the remotes that are out of the box's reach, with the one to push to first.
func (in inspection) backupRemotes(facts gitfacts.Facts) []string {
	return facts.Config.BackupRemotes(facts.Layout, facts.Branch, []string{in.top.Root, in.top.Common})
}

// worthAsking returns those of remotes that may have the commits in facts.Unpushed, though no believed tracking ref
// says so.
func (in inspection) worthAsking(
	ctx context.Context, repo git.Repo, facts gitfacts.Facts, remotes []string, doubted bool,
) []string {
	if len(facts.Unpushed) == 0 || in.verify == Offline {
		return nil
	}

	// The doubted refs are worth the wait only if they would change the answer.
	if doubted {
		rest, err := repo.Missing(ctx, []string{facts.Head}, facts.Refs.Under("refs/remotes/").Hashes())
		if err != nil || len(rest) == 0 {
			return remotes
		}
	}
	return partlyTracked(facts.Config, remotes)
}

// partlyTracked returns those of remotes that may have a branch for which no tracking ref is kept, as in a
// single-branch clone or a bare one.
func partlyTracked(config gitconfig.Config, remotes []string) []string {
	var partly []string
	for _, remote := range remotes {
		refspecs := config.Values("remote." + remote + ".fetch")
		everyBranch := "refs/heads/*:refs/remotes/" + remote + "/*"
		if !slices.Contains(refspecs, everyBranch) && !slices.Contains(refspecs, "+"+everyBranch) {
			partly = append(partly, remote)
		}
	}
	return partly
}

// unpushedBranches names the local branches, other than the current one, whose tips are in no remote-tracking branch.
func unpushedBranches(ctx context.Context, repo git.Repo, facts gitfacts.Facts) ([]string, error) {
	const tipsPerCommand = 5000

	branchesAt := map[string][]string{}
	var tips []string
	for ref, tip := range facts.Refs.Under("refs/heads/") {
		name := strings.TrimPrefix(ref, "refs/heads/")
		if name != facts.Branch {
			branchesAt[tip] = append(branchesAt[tip], name)
			tips = append(tips, tip)
		}
	}

	var names []string
	for batch := range slices.Chunk(tips, tipsPerCommand) {
		commits, err := repo.Missing(ctx, batch, facts.Refs.Under("refs/remotes/").Hashes())
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			names = append(names, branchesAt[commit.Hash]...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
