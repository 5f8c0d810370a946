package checkpoint

import (
	"maps"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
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
	git.Difference

	Old, New git.State
}

// Changes is how a work tree differs from an earlier checkpoint.
type Changes struct {
	Files []Change // parents first
	Repos []RepoChange
}

// Empty reports that nothing differs.
func (c Changes) Empty() bool { return len(c.Files) == 0 && len(c.Repos) == 0 }

// Same reports whether two nodes have the same kind, mode and content.
func (n Node) Same(other Node) bool {
	return n.Mode == other.Mode && n.Hash == other.Hash && (n.Path == "") == (other.Path == "")
}

// Since compares c with an earlier checkpoint, where both cover the path.
func (c *Checkpoint) Since(base *Checkpoint) Changes {
	var changes Changes
	was, now := base.byPath(), c.byPath()
	paths := slices.Collect(maps.Keys(was))
	for path := range now {
		if _, ok := was[path]; !ok {
			paths = append(paths, path)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return was[path].Same(now[path]) })
	slices.SortFunc(paths, byTreeOrder)
	for _, path := range paths {
		changes.Files = append(changes.Files, Change{path, was[path], now[path]})
	}
	for _, repo := range base.Repos {
		state := c.Repo(repo.Layout.Root).State
		if difference := state.Since(repo.State); !difference.Empty() {
			changes.Repos = append(changes.Repos, RepoChange{difference, repo.State, state})
		}
	}
	return changes
}

// Under keeps the files at or under paths, which are relative to the root, and no repository.
func (c Changes) Under(paths []string) Changes {
	return Changes{Files: slices.DeleteFunc(slices.Clone(c.Files), func(change Change) bool {
		return !slices.Contains(paths, ".") && !hostfs.WithinAny(change.Path, paths)
	})}
}
