package gitversions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// Version is a file as a commit or the index has it.
type Version struct {
	Path string
	Hash string
	Mode fs.FileMode
	// Known is false if the content is absent, too large or not what Hash names. Data is empty then.
	Known bool
	Data  []byte
}

// version returns a file of a tree or of the index, with its content if that can be had.
func version(r *git.Reader, e gitindex.Entry) Version {
	v := Version{Path: e.Path, Hash: e.Hash, Mode: e.FileMode()}
	if kind, data, err := r.Genuine(e.Hash); err == nil && kind == "blob" {
		v.Known, v.Data = true, data
	}
	return v
}

// commitHeader is the part of a commit that a walk through history needs.
type commitHeader struct {
	tree    string
	parents []string
	time    int64
}

func byTime(a, b commitHeader) int { return cmp.Compare(a.time, b.time) }

// readCommit reads a commit, or the one that a tag leads to. It follows none that is among skipped.
func readCommit(r *git.Reader, hash string, skipped map[string]bool) (header commitHeader, ok bool) {
	kind, data, err := r.Genuine(hash)
	if err != nil || skipped[hash] {
		return header, false
	}
	fields, _, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.SplitSeq(fields, "\n") {
		name, value, _ := strings.Cut(line, " ")
		switch words := strings.Fields(value); {
		case kind == "tag" && name == "object":
			return readCommit(r, value, skipped)
		case name == "tree" && header.tree == "":
			header.tree = value
		case name == "parent" && header.time == 0:
			header.parents = append(header.parents, value)
		case name == "committer" && len(words) > 2:
			header.time, _ = strconv.ParseInt(words[len(words)-2], 10, 64) // It only orders the walk.
		}
	}
	return header, kind == "commit"
}

// Past says which commits Versions looks at.
type Past struct {
	Tips      []string
	Ancestors int             // how many of the commits behind those, newest first
	Skipped   map[string]bool // commits that count for nothing, and are not looked behind
}

// In yields each version that the files at paths have in past, once. What cannot be read is no version.
func In(ctx context.Context, r git.Repo, past Past, paths []string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		reader, err := withSubmodules(r).Reader(ctx)
		if err != nil {
			return
		}
		defer reader.Close()
		search := treeSearch{
			reader: reader, skipped: past.Skipped,
			files: map[string]bool{}, folders: map[string]bool{}, seen: map[gitindex.Entry]bool{},
		}
		for _, file := range paths {
			search.files[file] = true
			for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
				search.folders[dir] = true
			}
		}
		for commit := range walk(reader, past) {
			if !search.tree("", commit.tree, yield) {
				return
			}
		}
	}
}

// withSubmodules returns r with the objects of its submodules in sight.
func withSubmodules(r git.Repo) git.Repo {
	var folders []string
	for _, dir := range gitdir.RepositoriesUnder(filepath.Join(r.Dir, "modules"), false) {
		// A colon or a quote would let the name, which a box can choose, stand for some other folder.
		if !strings.ContainsAny(dir, ":\"") {
			folders = append(folders, filepath.Join(dir, "objects"))
		}
	}
	if len(folders) == 0 {
		return r
	}
	return r.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(folders, ":"))
}

// walk yields the tips in their order, and then the commits behind them.
func walk(r *git.Reader, past Past) iter.Seq[commitHeader] {
	return func(yield func(commitHeader) bool) {
		var open []commitHeader // those whose parents are still to come, oldest first
		seen := map[string]bool{}
		visit := func(hash string) (goOn bool) {
			if seen[hash] {
				return true
			}
			seen[hash] = true
			commit, ok := readCommit(r, hash, past.Skipped)
			if !ok {
				return true
			}
			at, _ := slices.BinarySearchFunc(open, commit, byTime)
			open = slices.Insert(open, at, commit)
			return yield(commit)
		}
		for _, tip := range past.Tips {
			if !visit(tip) {
				return
			}
		}
		for limit := len(seen) + past.Ancestors; len(open) > 0 && len(seen) < limit; {
			newest := open[len(open)-1]
			open = open[:len(open)-1]
			for _, parent := range newest.parents {
				if !visit(parent) {
					return
				}
			}
		}
	}
}

// treeSearch finds some files in many trees, and reads nothing twice.
type treeSearch struct {
	reader         *git.Reader
	skipped        map[string]bool
	files, folders map[string]bool
	seen           map[gitindex.Entry]bool
}

// tree yields the wanted files under a folder, whose path is empty or ends in a slash.
func (s treeSearch) tree(folder, hash string, yield func(Version) bool) (goOn bool) {
	if s.seen[gitindex.Entry{Path: folder, Hash: hash}] {
		return true
	}
	s.seen[gitindex.Entry{Path: folder, Hash: hash}] = true
	kind, data, err := s.reader.Genuine(hash)
	if err != nil || kind != "tree" {
		return true
	}
	// Each entry is a mode, a space, a name, a zero, and a hash in binary.
	for size := len(hash) / 2; ; {
		head, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < size {
			return true
		}
		mode, name, _ := strings.Cut(string(head), " ")
		entry := gitindex.Entry{Mode: mode, Path: folder + name, Hash: hex.EncodeToString(rest[:size])}
		data = rest[size:]
		switch {
		case mode == "40000" && s.folders[entry.Path]:
			if !s.tree(entry.Path+"/", entry.Hash, yield) {
				return false
			}
		case mode == gitindex.ModeSubmodule && s.folders[entry.Path] && !s.seen[entry]:
			s.seen[entry] = true
			commit, ok := readCommit(s.reader, entry.Hash, s.skipped)
			if ok && !s.tree(entry.Path+"/", commit.tree, yield) {
				return false
			}
		case entry.IsFile() && s.files[entry.Path] && !s.seen[entry]:
			s.seen[entry] = true
			if !yield(version(s.reader, entry)) {
				return false
			}
		}
	}
}
