package history

import (
	"context"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/patch"
)

// maxListedCommits is how many commits a listing names.
const maxListedCommits = 100

// version is one side of a diff: a stored checkpoint, or if there is none, the files in dir as they are now.
type version struct {
	stored *checkpoint.Checkpoint
	dir    string
}

// side returns this version of one file. A folder or an absent file has no hash, and no content to read from disk.
func (v version) side(contents checkpoint.Contents, node checkpoint.Node) patch.Side {
	if v.stored == nil && node.Hash != "" {
		return patch.OnDisk(v.dir, node.Path)
	}
	return patch.Stored(contents, v.stored, node)
}

// printDiff prints changes as a unified diff between two versions.
func (h History) printDiff(
	ctx context.Context, checkpoints checkpoint.Store, changes checkpoint.Changes, from, to version,
) {
	if changes.Empty() {
		return
	}
	contents := checkpoints.Contents(ctx)
	defer contents.Close()

	h.printer().Changes(changes, func(c checkpoint.Change) (before, after patch.Side) {
		return from.side(contents, c.Old), to.side(contents, c.New)
	})
}

// listing names changes without their content. Their commits follow those that are given.
func (h History) listing(changes checkpoint.Changes, commits []gitfacts.Commit) patch.Listing {
	for _, repo := range changes.Repos {
		commits = append(commits, repo.Commits...)
	}
	if len(commits) > maxListedCommits {
		commits = commits[:maxListedCommits]
	}

	listing := patch.List(changes)
	if len(commits) > 0 { // Making a printer reads the keyring, which a list of names does not need.
		listing.Commits = h.printer().Commits(commits)
	}
	return listing
}

// printer returns a printer that masks the project's keys. If those cannot be read, it prints no content at all.
func (h History) printer() patch.Printer {
	secrets, err := h.Session.Secrets()
	if err != nil {
		h.Say("the files' content is not shown, because your keys could not be masked in it: " + err.Error())
		return patch.Printer{UI: h.UI}
	}
	return patch.Printer{UI: h.UI, Mask: patch.Masking(secrets)}
}
