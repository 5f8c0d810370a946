package git

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitindex"
)

// This file shows what a commit or a push is about to publish, so that it can be searched for secrets.

// A Visitor is given an object's content, and words that tell the user where it is.
type Visitor = func(where string, content io.Reader) error

// Staged visits the files that the next commit would add or change.
func (r Repo) Staged(ctx context.Context, visit Visitor) error {
	// Each change is printed as two records, of which the second is its path. The first has these fields.
	const (
		oldMode = iota
		newMode
		oldHash
		newHash
		status
		fieldCount
	)

	out, err := r.Output(ctx, "",
		"diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=d")
	if err != nil {
		return err
	}

	var hashes, paths []string
	for change := range slices.Chunk(Records(out, "\x00"), 2) {
		fields := strings.Fields(change[0])
		if len(change) != 2 || len(fields) != fieldCount || fields[newMode] == gitindex.ModeSubmodule {
			continue
		}
		hashes = append(hashes, fields[newHash])
		paths = append(paths, change[1])
	}
	return r.Each(ctx, hashes, func(i int, _ string, content io.Reader) error { return visit(paths[i], content) })
}

// Outgoing visits every commit, tag, tree and file that pushing tips to remote would send.
// The remote has the commits olds, and those of its tracking refs.
func (r Repo) Outgoing(ctx context.Context, remote string, tips, olds []string, visit Visitor) error {
	input := JoinRecords(tips, "\n") + Excluding(olds)
	out, err := r.Output(ctx, input,
		"rev-list", "--objects", "--ignore-missing", "--stdin", "--not", "--remotes="+remote, "--")
	if err != nil {
		return err
	}

	var hashes, paths []string
	for _, line := range Records(out, "\n") {
		hash, path, _ := strings.Cut(line, " ")
		hashes = append(hashes, hash)
		paths = append(paths, path)
	}

	return r.Each(ctx, hashes, func(i int, kind string, content io.Reader) error {
		switch kind {
		case "blob":
			return visit(paths[i], content)
		case "tree":
			return visit("a file name in "+paths[i]+"/", content)
		}
		return visit(fmt.Sprintf("the message of %s %.7s", kind, hashes[i]), content)
	})
}
