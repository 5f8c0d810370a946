package checkpoint

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
)

// Changes is how a work tree differs from an earlier checkpoint. A draft's summary stores it, by the names of its
// fields and of theirs.
type Changes struct {
	// Files lists the changed files, links and folders, parents first.
	Files []Change
	Moves []Move
	Repos []RepoChange
}

// Change is one path that differs. A side on which there is nothing at the path is the zero Node.
type Change struct {
	Path string
	Old  Node
	New  Node
}

// IsFolder reports a change that has no file or link on either side.
func (c Change) IsFolder() bool { return !c.Old.HasContent() && !c.New.HasContent() }

// Move is the renaming of something that a checkpoint has left out. An undo can only rename it back.
type Move struct {
	Was string
	Now string
}

// RepoChange is one repository that differs.
type RepoChange struct {
	gitstate.Difference

	Old gitstate.State

	// New is zero if git can no longer read the repository.
	New gitstate.State

	// Other is set for a repository that is not the project's own, but a nested one or a second folder's.
	Other bool

	// Commits lists the commits that only New has. WithCommits fills it in.
	Commits []gitfacts.Commit
}

// Empty reports that nothing differs.
func (c Changes) Empty() bool { return len(c.Files) == 0 && len(c.Moves) == 0 && len(c.Repos) == 0 }

// Since compares c with the earlier checkpoint from which it was made.
func (c *Checkpoint) Since(base *Checkpoint) Changes {
	return Changes{Files: c.filesSince(base), Moves: slices.Clone(c.Moves), Repos: c.reposSince(base)}
}

func (c *Checkpoint) filesSince(base *Checkpoint) []Change {
	was := base.nodesByPath()
	now := c.nodesByPath()

	var changes []Change
	for path, node := range was {
		if !node.sameAs(now[path]) {
			changes = append(changes, Change{Path: path, Old: node, New: now[path]})
		}
	}
	for path, node := range now {
		if _, existed := was[path]; !existed {
			changes = append(changes, Change{Path: path, New: node})
		}
	}

	sortChanges(changes)
	return changes
}

func (c *Checkpoint) reposSince(base *Checkpoint) []RepoChange {
	var changes []RepoChange
	for i, was := range base.Repos {
		now := c.Repo(was.Layout.Root)

		difference := now.Since(was.State)
		if now.lostLFS {
			difference.Rest = true
		}
		if difference.Empty() {
			continue
		}
		changes = append(changes, RepoChange{Difference: difference, Old: was.State, New: now.State, Other: i > 0})
	}
	return changes
}

// Under keeps the files at or under paths, which are relative to the root, and no repository. With no paths it keeps
// everything.
func (c Changes) Under(paths []string) Changes {
	if len(paths) == 0 {
		return c
	}
	wanted := setOf(paths)

	var kept Changes
	for _, change := range c.Files {
		if wanted.hasAtOrAbove(change.Path) {
			kept.Files = append(kept.Files, change)
		}
	}
	for _, move := range c.Moves {
		if wanted.hasAtOrAbove(move.Was) || wanted.hasAtOrAbove(move.Now) {
			kept.Moves = append(kept.Moves, move)
		}
	}
	return kept
}

// WithCommits fills in each repository's new commits. open returns the repository that has them, which for a draft is
// not the host's.
func (c Changes) WithCommits(ctx context.Context, open func(gitdir.Layout) git.Repo) Changes {
	c.Repos = slices.Clone(c.Repos)
	for i, change := range c.Repos {
		// The commits are only for showing, and the changed files still say what matters if git cannot list them.
		c.Repos[i].Commits, _ = open(change.Old.Layout).Missing(ctx, change.newTips(), change.Old.Tips())
	}
	return c
}

// newTips returns the commits at which HEAD and the changed refs now are.
func (c RepoChange) newTips() []string {
	values := []string{c.New.Commit()}
	for _, ref := range c.Refs {
		values = append(values, c.New.Refs[ref])
	}

	var tips []string
	for _, value := range values {
		isSymbolic := strings.HasPrefix(value, gitfacts.Symbolic)
		if value != "" && !isSymbolic {
			tips = append(tips, value)
		}
	}
	return tips
}

// Fingerprint writes the same text for two plans' changes only if they change the very same things, from the same
// content. It leaves out what moves by itself: stamps, and the refs that a fetch updates.
func (c Changes) Fingerprint(to io.Writer) {
	fmt.Fprintf(to, "%q\n", c.Moves)

	for _, file := range c.Files {
		fmt.Fprintf(to, "%q", file.Path)
		fmt.Fprintf(to, " %q %v %q", file.Old.Path, file.Old.Mode, file.Old.Hash)
		fmt.Fprintf(to, " %q %v %q\n", file.New.Path, file.New.Mode, file.New.Hash)
	}

	for _, repo := range c.Repos {
		repo.fingerprintSide(to, repo.Old)
		repo.fingerprintSide(to, repo.New)
	}
}

func (c RepoChange) fingerprintSide(to io.Writer, side gitstate.State) {
	refs := gitfacts.Refs{}
	for name, value := range side.Refs {
		if side.Movable(name) {
			refs[name] = value
		}
	}
	fmt.Fprintf(to, "%q %q %q %q %v %v\n", side.Layout.Root, side.Head, refs, side.Stash, side.Index, side.Files)

	for _, name := range c.Settings {
		fmt.Fprintf(to, "%q %q\n", name.Key, side.Values(name))
	}
}

// Reversed swaps the old and the new side of each change. It drops the commits, which belong to the new side.
func (c Changes) Reversed() Changes {
	var reversed Changes
	for _, change := range c.Files {
		reversed.Files = append(reversed.Files, Change{Path: change.Path, Old: change.New, New: change.Old})
	}
	for _, move := range c.Moves {
		reversed.Moves = append(reversed.Moves, Move{Was: move.Now, Now: move.Was})
	}
	for _, repo := range c.Repos {
		swapped := RepoChange{Difference: repo.Difference, Old: repo.New, New: repo.Old, Other: repo.Other}
		reversed.Repos = append(reversed.Repos, swapped)
	}
	return reversed
}

// And returns c with the changes in another folder added, for showing them together. Their paths get a prefix.
func (c Changes) And(prefix string, other Changes) Changes {
	// Clip makes append copy, so that c's own lists stay as they are.
	all := Changes{Files: slices.Clip(c.Files), Moves: slices.Clip(c.Moves), Repos: slices.Clip(c.Repos)}

	for _, change := range other.Files {
		change.Path = prefix + change.Path
		all.Files = append(all.Files, change)
	}
	for _, move := range other.Moves {
		all.Moves = append(all.Moves, Move{Was: prefix + move.Was, Now: prefix + move.Now})
	}
	for _, repo := range other.Repos {
		if prefix != "" {
			repo.Other = true
		}
		all.Repos = append(all.Repos, repo)
	}
	return all
}

// withOldSides returns a copy of c that has the old side of each change. For a plan's changes, that is the tree as it
// will be once the plan is carried out.
func (c *Checkpoint) withOldSides(changes Changes) *Checkpoint {
	result := *c

	if len(changes.Files) > 0 {
		nodes := c.nodesByPath()
		for _, change := range changes.Files {
			if change.Old.Exists() {
				nodes[change.Path] = change.Old
			} else {
				delete(nodes, change.Path)
			}
		}
		result.nodes = slices.SortedFunc(maps.Values(nodes), func(a, b Node) int { return byTreeOrder(a.Path, b.Path) })
	}

	result.Repos = slices.Clone(c.Repos)
	for _, change := range changes.Repos {
		for i, repo := range result.Repos {
			if repo.Layout.Root == change.Old.Layout.Root {
				result.Repos[i].State = change.Old
			}
		}
	}
	return &result
}
