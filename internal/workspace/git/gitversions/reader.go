// Package gitversions finds the versions that files have in a repository's commits and in its index.
//
// The guard lets a file pass if the user has had that version before, so a forged version would let a box out. A box
// can store any content under any object's name, and git takes that name on trust. So each object that is read here is
// first checked against its name.
package gitversions

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Commits and trees are parsed here because only the very bytes that were checked may be believed. Git would read them
// again, and go-git's decoders know only SHA-1.

// maxObject is the size of the largest commit, tree or file that is read.
const maxObject = 4 << 20

// Version is a file as a commit or the index has it.
type Version struct {
	// Path is relative to the work tree.
	Path string
	Hash string
	Mode fs.FileMode
	// Known is false if the content is absent, too large or not what Hash names. Data is empty then.
	Known bool
	Data  []byte
}

// reader reads only objects that are what their names say.
type reader struct {
	objects *git.Reader
}

// object returns the kind and the content of an object. It reports false for one that is absent, too large or forged.
func (r reader) object(hash string) (kind string, data []byte, ok bool) {
	if !gitfacts.IsHash(hash) {
		return "", nil, false
	}

	err := r.objects.Visit(hash, func(itsKind string, content io.Reader) error {
		// An object that is cut short here fails the check below.
		read, err := io.ReadAll(io.LimitReader(content, maxObject))
		kind = itsKind
		data = read
		return err
	})
	if err != nil {
		return "", nil, false
	}
	if !slices.Contains(git.ObjectNames(kind, data), hash) {
		return "", nil, false
	}
	return kind, data, true
}

// version returns a file of a tree or of the index, with its content if that can be had.
func (r reader) version(entry gitindex.Entry) Version {
	version := Version{Path: entry.Path, Hash: entry.Hash, Mode: entry.FileMode()}
	kind, data, ok := r.object(entry.Hash)
	if ok && kind == "blob" {
		version.Known = true
		version.Data = data
	}
	return version
}

// commit is the part of a commit that a walk through history needs.
type commit struct {
	tree    string
	parents []string
	// time is the committer's, in seconds. It only orders the walk.
	time int64
}

// commit reads a commit, or the one that a tag leads to. It reports false for an object that is among skipped.
func (r reader) commit(hash string, skipped map[string]bool) (commit, bool) {
	if skipped[hash] {
		return commit{}, false
	}
	kind, data, ok := r.object(hash)
	if !ok {
		return commit{}, false
	}

	var parsed commit
	headers, _, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		name, value, _ := strings.Cut(line, " ")
		// Like git, this believes only the first tree, and no parent that follows the committer.
		switch {
		case name == "object" && kind == "tag":
			return r.commit(value, skipped)
		case name == "tree" && parsed.tree == "":
			parsed.tree = value
		case name == "parent" && parsed.time == 0:
			parsed.parents = append(parsed.parents, value)
		case name == "committer":
			parsed.time = cmp.Or(timeOf(value), parsed.time)
		}
	}
	return parsed, kind == "commit"
}

// timeOf returns the seconds in "NAME <ADDRESS> SECONDS ZONE", or zero.
func timeOf(identity string) int64 {
	words := strings.Fields(identity)
	if len(words) <= 2 {
		return 0
	}

	seconds, err := strconv.ParseInt(words[len(words)-2], 10, 64)
	if err != nil {
		return 0
	}
	return seconds
}

// modeFolder is the mode of a tree's entry that is another tree.
const modeFolder = "40000"

// tree returns the entries of a tree, with folder before each path. It returns none if the tree cannot be read.
func (r reader) tree(hash, folder string) []gitindex.Entry {
	kind, data, ok := r.object(hash)
	if !ok || kind != "tree" {
		return nil
	}

	// Each entry is a mode, a space, a name, a zero byte, and a hash in binary.
	hashSize := hex.DecodedLen(len(hash))
	var entries []gitindex.Entry
	for {
		head, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < hashSize {
			return entries
		}
		data = rest[hashSize:]

		mode, name, _ := strings.Cut(string(head), " ")
		entry := gitindex.Entry{Mode: mode, Path: folder + name, Hash: hex.EncodeToString(rest[:hashSize])}
		entries = append(entries, entry)
	}
}
