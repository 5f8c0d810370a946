package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/journal"
)

// report tells what a run left behind. A run that changed nothing prints nothing.
func report(outcome journal.Outcome) {
	if !outcome.Changes.Empty() {
		say("this run changed " + summarize(outcome.Changes) + "; see `boxenv diff` and `boxenv undo`")
	}
	reportGuard(outcome)
}

func reportGuard(outcome journal.Outcome) {
	if len(outcome.Edited) > 0 {
		say("changed during the run: " + strings.Join(outcome.Edited, ", ") + "; if that was not you, read it before you trust it")
	}
	var held []string
	for _, item := range outcome.Seized {
		held = append(held, strings.TrimPrefix(item.Path, outcome.Root+"/")+": "+item.Reason)
	}
	if len(held) > 0 {
		say("held " + text.Count(len(held), "file") + " for `boxenv review`")
	}
	for _, line := range few(held) {
		detail(line)
	}
}

// summarize puts changes in a few words, such as "3 files (1 added, 2 modified) and branch main".
func summarize(changes checkpoint.Changes) string {
	counts := map[string]int{}
	total := 0
	for _, change := range changes.Files {
		if !change.IsFolder() {
			counts[verbOf(change)]++
			total++
		}
	}
	var parts, kinds []string
	for _, verb := range []string{"added", "modified", "deleted"} {
		if counts[verb] > 0 {
			kinds = append(kinds, fmt.Sprintf("%d %s", counts[verb], verb))
		}
	}
	if total > 0 {
		parts = append(parts, text.Count(total, "file")+" ("+strings.Join(kinds, ", ")+")")
	} else if len(changes.Files) > 0 {
		parts = append(parts, text.Count(len(changes.Files), "folder"))
	}
	for i, repo := range changes.Repos {
		if names := repoParts(repo); i == 0 {
			parts = append(parts, few(names)...)
		} else {
			parts = append(parts, "the repository in "+filepath.Base(repo.Old.Layout.Root))
		}
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

func verbOf(change checkpoint.Change) string {
	switch {
	case change.Old.Path == "":
		return "added"
	case change.New.Path == "":
		return "deleted"
	}
	return "modified"
}

func repoParts(repo checkpoint.RepoChange) []string {
	if repo.New.Layout.Dir == "" {
		return []string{"the repository, which git can no longer read"}
	}
	var parts []string
	for _, ref := range repo.Refs {
		parts = append(parts, refName(ref))
	}
	for _, part := range []struct {
		changed bool
		name    string
	}{{repo.Head, "HEAD"}, {repo.Stash, "the stash"}, {repo.Index && len(repo.Refs) == 0 && !repo.Head, "the index"}, {repo.Rest, "git's state"}} {
		if part.changed {
			parts = append(parts, part.name)
		}
	}
	return parts
}

func refName(ref string) string {
	return strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ").Replace(ref)
}

// list returns a line for each changed file and ref.
func list(changes checkpoint.Changes) []string {
	var lines []string
	for _, change := range changes.Files {
		if !change.IsFolder() {
			lines = append(lines, fmt.Sprintf("%-9s %s", verbOf(change), change.Path))
		}
	}
	for _, repo := range changes.Repos {
		for _, part := range repoParts(repo) {
			lines = append(lines, fmt.Sprintf("%-9s %s", "changed", part))
		}
	}
	return lines
}
