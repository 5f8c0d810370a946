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

// Change is one path that differs. A side on which it is absent is the zero Node.
type Change struct {
	Path     string
	Old, New Node
}

// IsFolder reports a change that holds no file's content.
func (c Change) IsFolder() bool { return c.Old.Hash == "" && c.New.Hash == "" }

// RepoChange is one repository that differs. New is zero if git cannot read it.
type RepoChange struct {
	gitstate.Difference

	Old, New gitstate.State
	Other    bool              // it is not the project's own
	Commits  []gitfacts.Commit // that only New has, once WithCommits has found them
}

// Move is something that a checkpoint has left out, and that has since been renamed.
type Move struct{ Was, Now string }

// Changes is how a work tree differs from an earlier checkpoint.
type Changes struct {
	Files []Change // parents first
	Moves []Move
	Repos []RepoChange
}

// Empty reports that nothing differs.
func (c Changes) Empty() bool { return len(c.Files)+len(c.Moves)+len(c.Repos) == 0 }

// Since compares c with the earlier checkpoint from which it was made.
func (c *Checkpoint) Since(base *Checkpoint) Changes {
	changes := Changes{Moves: slices.Clone(c.Moves)}
	was, now := base.byPath(), c.byPath()
	for path, node := range was {
		if !node.Same(now[path]) {
			changes.Files = append(changes.Files, Change{path, node, now[path]})
		}
	}
	for path, node := range now {
		if _, ok := was[path]; !ok {
			changes.Files = append(changes.Files, Change{Path: path, New: node})
		}
	}
	slices.SortFunc(changes.Files, func(a, b Change) int { return byTreeOrder(a.Path, b.Path) })
	for i, repo := range base.Repos {
		current := c.Repo(repo.Layout.Root)
		difference := current.Since(repo.State)
		if difference.Rest = difference.Rest || current.lostLFS; !difference.Empty() {
			changes.Repos = append(changes.Repos, RepoChange{Difference: difference, Old: repo.State, New: current.State, Other: i > 0})
		}
	}
	return changes
}

// Under keeps the files at or under paths, which are relative to the root, and no repository. With no paths it keeps all.
func (c Changes) Under(paths []string) Changes {
	if len(paths) == 0 {
		return c
	}
	set := setOf(paths)
	return Changes{
		Files: slices.DeleteFunc(slices.Clone(c.Files), func(change Change) bool { return !set.holds(change.Path) }),
		Moves: slices.DeleteFunc(slices.Clone(c.Moves), func(move Move) bool { return !set.holds(move.Was) && !set.holds(move.Now) }),
	}
}

// WithCommits fills in each repository's new commits. repo opens the one that has them.
func (c Changes) WithCommits(ctx context.Context, repo func(gitdir.Layout) git.Repo) Changes {
	c.Repos = slices.Clone(c.Repos)
	for i, change := range c.Repos {
		tips := []string{change.New.Commit()}
		for _, ref := range change.Refs {
			tips = append(tips, change.New.Refs[ref])
		}
		tips = slices.DeleteFunc(tips, func(tip string) bool { return tip == "" || strings.HasPrefix(tip, "ref: ") })
		c.Repos[i].Commits, _ = repo(change.Old.Layout).Missing(ctx, tips, change.Old.Tips()) // The files say what matters.
	}
	return c
}

// Fingerprint writes the same for two plans' changes only if they change the very same things, from the same content.
// It leaves out what moves by itself: stamps, and the refs that a fetch updates.
func (c Changes) Fingerprint(to io.Writer) {
	fmt.Fprintf(to, "%q\n", c.Moves)
	for _, file := range c.Files {
		fmt.Fprintf(to, "%q %q %v %q %q %v %q\n", file.Path, file.Old.Path, file.Old.Mode, file.Old.Hash, file.New.Path, file.New.Mode, file.New.Hash)
	}
	for _, repo := range c.Repos {
		for _, side := range []gitstate.State{repo.Old, repo.New} {
			refs := maps.Clone(side.Refs)
			maps.DeleteFunc(refs, func(name, _ string) bool { return !side.Movable(name) })
			fmt.Fprintf(to, "%q %q %q %q %v %v\n", side.Layout.Root, side.Head, refs, side.Stash, side.Index, side.Files)
			for _, name := range repo.Settings {
				fmt.Fprintf(to, "%q %q\n", name.Key, side.Values(name))
			}
		}
	}
}

// Reversed swaps the sides.
func (c Changes) Reversed() (reversed Changes) {
	for _, change := range c.Files {
		reversed.Files = append(reversed.Files, Change{change.Path, change.New, change.Old})
	}
	for _, move := range c.Moves {
		reversed.Moves = append(reversed.Moves, Move{move.Now, move.Was})
	}
	for _, repo := range c.Repos {
		reversed.Repos = append(reversed.Repos, RepoChange{Difference: repo.Difference, Old: repo.New, New: repo.Old, Other: repo.Other})
	}
	return reversed
}

// And adds, for showing them together, the changes in a second folder whose paths start with prefix.
func (c Changes) And(prefix string, other Changes) Changes {
	all := Changes{slices.Clip(c.Files), slices.Clip(c.Moves), slices.Clip(c.Repos)}
	for _, change := range other.Files {
		all.Files = append(all.Files, Change{prefix + change.Path, change.Old, change.New})
	}
	for _, move := range other.Moves {
		all.Moves = append(all.Moves, Move{prefix + move.Was, prefix + move.Now})
	}
	for _, repo := range other.Repos {
		repo.Other = repo.Other || prefix != ""
		all.Repos = append(all.Repos, repo)
	}
	return all
}

// with returns c as it would be with the old side of each change.
func (c *Checkpoint) with(changes Changes) *Checkpoint {
	result, nodes := *c, c.byPath()
	for _, change := range changes.Files {
		if nodes[change.Path] = change.Old; change.Old.Path == "" {
			delete(nodes, change.Path)
		}
	}
	if len(changes.Files) > 0 {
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
