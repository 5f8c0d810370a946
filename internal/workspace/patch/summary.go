package patch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
)

// verb says what has happened to a path.
type verb string

const (
	added    verb = "added"
	modified verb = "modified"
	deleted  verb = "deleted"
	moved    verb = "moved"
	changed  verb = "changed"
)

func verbOf(change checkpoint.Change) verb {
	switch {
	case !change.Old.Exists():
		return added
	case !change.New.Exists():
		return deleted
	default:
		return modified
	}
}

// Summary puts changes in a few words, such as "3 files (1 added, 2 modified) and branch main".
func Summary(changes checkpoint.Changes) string {
	var parts []string
	if len(changes.Files) > 0 {
		parts = append(parts, summariseFiles(changes.Files))
	}
	for _, move := range changes.Moves {
		parts = append(parts, "the name of "+move.Was)
	}
	for _, repo := range changes.Repos {
		parts = append(parts, summariseRepo(repo)...)
	}

	if len(parts) <= 1 {
		return strings.Join(parts, "")
	}
	last := len(parts) - 1
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}

// summariseFiles counts the changed files. It counts folders only if nothing else has changed.
func summariseFiles(changes []checkpoint.Change) string {
	counts := map[verb]int{}
	total := 0
	for _, change := range changes {
		if !change.IsFolder() {
			counts[verbOf(change)]++
			total++
		}
	}
	if total == 0 {
		return text.Count(len(changes), "folder")
	}

	var details []string
	for _, kind := range []verb{added, modified, deleted} {
		if counts[kind] > 0 {
			details = append(details, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return text.Count(total, "file") + " (" + strings.Join(details, ", ") + ")"
}

func summariseRepo(repo checkpoint.RepoChange) []string {
	if repo.Other {
		return []string{"the repository in " + filepath.Base(repo.Old.Layout.Root)}
	}

	parts := ui.Few(repoParts(repo))
	if len(repo.Settings) > 0 {
		parts = append(parts, text.Count(len(repo.Settings), "git setting"))
	}
	return parts
}

func isUnreadable(repo checkpoint.RepoChange) bool { return repo.New.Layout.Dir == "" }

// repoParts names what has changed in a repository, apart from its settings.
func repoParts(repo checkpoint.RepoChange) []string {
	if isUnreadable(repo) {
		return []string{"the repository, which git can no longer read"}
	}

	var parts []string
	for _, ref := range repo.Refs {
		parts = append(parts, refName(ref))
	}
	if repo.Head {
		parts = append(parts, "HEAD")
	}
	if repo.Stash {
		parts = append(parts, "the stash")
	}

	// Every commit and checkout changes the index too, which goes without saying.
	if repo.Index && len(repo.Refs) == 0 && !repo.Head {
		parts = append(parts, "the index")
	}
	if repo.Rest {
		parts = append(parts, "git's state")
	}
	return parts
}

func refName(ref string) string {
	return strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ").Replace(ref)
}

// Lines returns a line for each changed file, ref and setting, and for each folder in which nothing else has changed.
func Lines(changes checkpoint.Changes) []string {
	var lines []string

	for i, change := range changes.Files {
		if !change.IsFolder() {
			lines = append(lines, line(verbOf(change), change.Path))
			continue
		}

		// The list is in tree order, so a change inside the folder would come next.
		folder := change.Path + "/"
		next := i + 1
		hasChangeInside := next < len(changes.Files) && strings.HasPrefix(changes.Files[next].Path, folder)
		if !hasChangeInside {
			lines = append(lines, line(verbOf(change), folder))
		}
	}

	for _, move := range changes.Moves {
		lines = append(lines, line(moved, move.Was+" to "+move.Now))
	}

	for _, repo := range changes.Repos {
		where := ""
		if repo.Other {
			where = " in " + filepath.Base(cmp.Or(repo.Old.Layout.Root, repo.New.Layout.Root))
		}
		for _, part := range append(repoParts(repo), settingParts(repo)...) {
			lines = append(lines, line(changed, part+where))
		}
	}
	return lines
}

// line pads the verb, so that the subjects of all lines start in one column.
func line(what verb, subject string) string { return fmt.Sprintf("%-9s %s", what, subject) }
