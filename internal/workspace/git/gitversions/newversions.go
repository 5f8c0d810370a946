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

// rawDiff makes git list changed files in a form that no setting alters.
var rawDiff = []string{"--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--no-color"}

// Brought is what some commits add to a repository.
type Brought struct {
	Versions []Version
	// Hidden lists commits that they lead to and that were not looked into: those of submodules, and those that
	// git does not show because the repository claims to be shallow.
	Hidden []string
}

// New returns the versions of wanted files in the commits that tips lead to and known ones do not.
func New(ctx context.Context, r git.Repo, tips, known []string, wanted func(path string) bool) (Brought, error) {
	var input strings.Builder
	for _, hash := range known {
		input.WriteString("^" + hash + "\n")
	}
	// A box can write the grafts and the commit graph, each of which can give a commit other parents.
	plain := r.WithEnv("GIT_GRAFT_FILE=/dev/null/none").WithConfig(gitconfig.Config{{Key: "core.commitGraph", Value: "false"}})
	args := slices.Concat([]string{"log", "--root", "-c", "--encoding=none", "--format=%H %P"}, rawDiff, tips,
		[]string{"--ignore-missing", "--stdin", "--"})
	out, err := plain.Output(ctx, input.String(), args...)
	if err != nil {
		return Brought{}, err
	}
	entries, roots := parseRawDiff(out, wanted)
	return readBrought(ctx, r, entries, roots)
}

// Staged returns the versions of wanted files that the index has and HEAD has not.
func Staged(ctx context.Context, r git.Repo, wanted func(path string) bool) (Brought, error) {
	out, err := r.Output(ctx, "", append([]string{"diff", "--cached"}, rawDiff...)...)
	if err != nil {
		return Brought{}, err
	}
	entries, _ := parseRawDiff(out, wanted)
	return readBrought(ctx, r, entries, nil)
}

// Pushed returns the versions of wanted files that the push would give to the remote.
func Pushed(ctx context.Context, p *git.Push, wanted func(path string) bool) (Brought, error) {
	var tips []string
	for _, update := range p.Updates {
		if strings.Trim(update.New, "0") != "" {
			tips = append(tips, update.New)
		}
	}
	if len(tips) == 0 {
		return Brought{}, nil
	}
	return New(ctx, p.Repo, tips, p.Known, wanted)
}

// parseRawDiff returns the wanted files and the submodules as each change left them. It also returns the commits
// that are shown without a parent.
func parseRawDiff(out string, wanted func(path string) bool) (entries []gitindex.Entry, roots []string) {
	seen := map[gitindex.Entry]bool{}
	fields := strings.Split(out, "\x00")
	for i := 0; i+1 < len(fields); i++ {
		words := strings.Fields(fields[i])
		if len(words) == 1 && gitfacts.IsHash(words[0]) {
			roots = append(roots, words[0])
		}
		// A change has a colon for each parent, the modes and then the hashes with the new one last, and a letter.
		parents := strings.Count(fields[i], ":")
		if parents == 0 || len(words) != 2*parents+3 {
			continue
		}
		i++
		entry := gitindex.Entry{Mode: words[parents], Hash: words[2*parents+1], Path: fields[i]}
		if !seen[entry] && (entry.Mode == gitindex.ModeSubmodule || entry.IsFile() && wanted(entry.Path)) {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries, roots
}

func readBrought(ctx context.Context, r git.Repo, entries []gitindex.Entry, roots []string) (Brought, error) {
	var brought Brought
	if len(entries)+len(roots) == 0 {
		return brought, nil
	}
	reader, err := r.Reader(ctx)
	if err != nil {
		return brought, err
	}
	defer reader.Close()
	for _, entry := range entries {
		if entry.Mode == gitindex.ModeSubmodule {
			brought.Hidden = append(brought.Hidden, entry.Hash)
		} else {
			brought.Versions = append(brought.Versions, version(reader, entry))
		}
	}
	for _, root := range roots {
		commit, _ := readCommit(reader, root, nil) // What is not genuine is never looked behind.
		brought.Hidden = append(brought.Hidden, commit.parents...)
	}
	brought.Hidden = slices.DeleteFunc(brought.Hidden, func(parent string) bool { return !gitfacts.IsHash(parent) })
	return brought, ctx.Err()
}
