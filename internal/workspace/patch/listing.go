package patch

import "boxenv/internal/workspace/checkpoint"

// maxListed is how many files a Listing names.
const maxListed = 500

// Listing is the output of `diff --json`.
type Listing struct {
	Files []listedFile `json:"files"`

	// More is how many changed files are left out.
	More int `json:"more"`

	// Git names what has changed in the repositories.
	Git []string `json:"git"`

	// Commits has the newest 100 commits, each as `diff` prints it. The caller of List fills it in.
	Commits []string `json:"commits,omitempty"`
}

type listedFile struct {
	Path string `json:"path"`

	// Bytes is the path again, since that need not be UTF-8, and a JSON string has to be.
	Bytes []byte `json:"bytes"`

	Change verb `json:"change"`
}

// List names the changes, with no content. Its lists are never nil, so that JSON has [] and not null.
func List(changes checkpoint.Changes) Listing {
	listing := Listing{Files: []listedFile{}, Git: []string{}}

	for _, change := range changes.Files {
		if change.IsFolder() {
			continue
		}
		if len(listing.Files) == maxListed {
			listing.More++
			continue
		}
		file := listedFile{Path: change.Path, Bytes: []byte(change.Path), Change: verbOf(change)}
		listing.Files = append(listing.Files, file)
	}

	for _, repo := range changes.Repos {
		listing.Git = append(listing.Git, repoParts(repo)...)
		listing.Git = append(listing.Git, settingParts(repo)...)
	}
	return listing
}
