package gitversions

import (
	"context"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// This file finds the versions that new commits, or the index, have brought into a repository.

// Brought is what some commits or the index add to a repository.
type Brought struct {
	Versions []Version
	// Hidden lists commits that they lead to and that were not searched. Those are the commits of submodules, and the
	// ones that git does not show because the repository claims to be shallow.
	Hidden []string
}

// rawDiff makes git list changed files in a form that no setting alters.
var rawDiff = []string{"--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--no-color"}

// New returns the versions of wanted files in the commits that tips lead to and known do not.
func New(ctx context.Context, repo git.Repo, tips, known []string, wanted func(path string) bool) (Brought, error) {
	// A box can write the grafts and the commit graph, each of which can give a commit other parents.
	plain := repo.WithEnv("GIT_GRAFT_FILE=/dev/null/none")
	plain = plain.WithConfig(gitconfig.Config{{Key: "core.commitGraph", Value: "false"}})

	// With -c, a merge shows the files in which it differs from all of its parents.
	args := []string{"log", "--root", "-c", "--encoding=none", "--format=%H %P"}
	args = slices.Concat(args, rawDiff, tips, []string{"--ignore-missing", "--stdin", "--"})
	out, err := plain.Output(ctx, git.Excluding(known), args...)
	if err != nil {
		return Brought{}, err
	}

	entries, roots := parseRawDiff(out, wanted)
	return readBrought(ctx, repo, entries, roots)
}

// Staged returns the versions of wanted files that the index has and HEAD has not.
func Staged(ctx context.Context, repo git.Repo, wanted func(path string) bool) (Brought, error) {
	out, err := repo.Output(ctx, "", append([]string{"diff", "--cached"}, rawDiff...)...)
	if err != nil {
		return Brought{}, err
	}

	entries, _ := parseRawDiff(out, wanted)
	return readBrought(ctx, repo, entries, nil)
}

// parseRawDiff returns the wanted files and the submodules as each change has left them. It also returns the commits
// that are shown without a parent.
func parseRawDiff(out string, wanted func(path string) bool) (entries []gitindex.Entry, roots []string) {
	seen := map[gitindex.Entry]bool{}
	records := strings.Split(out, "\x00")

	for i := 0; i+1 < len(records); i++ {
		// The record of a commit has its hash and those of its parents.
		words := strings.Fields(records[i])
		if len(words) == 1 && gitfacts.IsHash(words[0]) {
			roots = append(roots, words[0])
			continue
		}

		entry, isChange := parseChange(records[i])
		if !isChange {
			continue
		}
		// The record after that of a change is its path.
		i++
		entry.Path = records[i]
		if seen[entry] {
			continue
		}

		if entry.Mode == gitindex.ModeSubmodule || entry.IsFile() && wanted(entry.Path) {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries, roots
}

// parseChange returns the new mode and hash in the record of a change. That starts with a colon for each parent.
// Then come the modes in the parents and the new one, the hashes in the same order, and a word for the kind of change.
func parseChange(record string) (gitindex.Entry, bool) {
	parents := strings.Count(record, ":")
	versions := parents + 1
	words := strings.Fields(record)
	if parents == 0 || len(words) != 2*versions+1 {
		return gitindex.Entry{}, false
	}

	modes := words[:versions]
	hashes := words[versions : 2*versions]
	return gitindex.Entry{Mode: modes[parents], Hash: hashes[parents]}, true
}

// readBrought reads the content of entries, and the true parents of the commits roots.
func readBrought(ctx context.Context, repo git.Repo, entries []gitindex.Entry, roots []string) (Brought, error) {
	if len(entries) == 0 && len(roots) == 0 {
		return Brought{}, nil
	}

	objects, err := repo.Reader(ctx)
	if err != nil {
		return Brought{}, err
	}
	defer objects.Close()
	r := reader{objects: objects}

	var brought Brought
	for _, entry := range entries {
		if entry.Mode == gitindex.ModeSubmodule {
			brought.Hidden = append(brought.Hidden, entry.Hash)
		} else {
			brought.Versions = append(brought.Versions, r.version(entry))
		}
	}
	for _, root := range roots {
		// A forged commit has no parents here. No search goes on behind one either.
		commit, _ := r.commit(root, nil)
		brought.Hidden = append(brought.Hidden, commit.parents...)
	}
	brought.Hidden = slices.DeleteFunc(brought.Hidden, func(hash string) bool { return !gitfacts.IsHash(hash) })

	// If git was stopped, objects have seemed absent that are not.
	return brought, ctx.Err()
}
