package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitversions"
)

// linkPrefix starts the keys of a link. Git gives a link the same blob as a file that contains the link's target, but
// the two are different versions.
const linkPrefix = "link-"

// version is one content of a guarded file.
type version struct {
	// name is the file's path in its work tree.
	name    string
	content Copy
	// blob is set for a version in git whose content could not be read. It is the one key of that version.
	blob    string
	reading sites.Reading
}

// wholeVersion returns content as a version of the file at path, of which every byte matters.
func (g *Guard) wholeVersion(path string, content Copy) version {
	return version{name: workTreesIn(g.Root, g.Layout).name(path), content: content}
}

// versionInGit returns the version that a commit or the index has.
func versionInGit(stored gitversions.Version, reading sites.Reading) version {
	v := version{name: stored.Path, content: Copy{Mode: stored.Mode, Data: stored.Data}, reading: reading}
	if stored.Known {
		return v
	}
	v.blob = stored.Hash
	if v.content.isLink() {
		v.blob = linkPrefix + stored.Hash
	}
	return v
}

// withContent returns another version of the same file.
func (v version) withContent(content Copy) version {
	return version{name: v.name, content: content, reading: v.reading}
}

// keys returns all that the version is recognised by. Two versions of a file count as the same if they share a key.
//
// The keys are the names that git would give to the content, and a hash of what the content would run. By the hash, a
// held version is still recognised after a change that makes no difference to that. A folder has no keys, and neither
// has a file that cannot be read. Keys are stored.
func (v version) keys() []string {
	if v.blob != "" {
		return []string{v.blob}
	}
	if !v.content.isText() && !v.content.isLink() {
		return nil
	}

	var keys []string
	for _, blob := range git.BlobNames(v.content.Data) {
		if v.content.isLink() {
			blob = linkPrefix + blob
		}
		keys = append(keys, blob)
	}
	if runs := whatRuns(v.reading, v.content); runs != "" {
		keys = append(keys, fmt.Sprintf("runs-%x", sha256.Sum256([]byte(runs))))
	}
	return keys
}

// overlap reports whether two lists have a key in common.
func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(key string) bool { return slices.Contains(b, key) })
}

// without returns those of keys that are not among others.
func without(keys, others []string) []string {
	var rest []string
	for _, key := range keys {
		if !slices.Contains(others, key) {
			rest = append(rest, key)
		}
	}
	return rest
}
