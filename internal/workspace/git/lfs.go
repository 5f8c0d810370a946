package git

import (
	"context"
	"io"
	"regexp"
	"strconv"
	"sync"
)

// lfsPointer leaves out pointers with extensions, whose object is not the file as it is.
var lfsPointer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\Aversion \S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n\z`)
})

// LFSPointers returns the object that each of blobs points to, for those that are pointers.
func (r Repo) LFSPointers(ctx context.Context, blobs []string) (map[string]string, error) {
	oids := map[string]string{}
	return oids, r.EachPointer(ctx, blobs, func(i int, _, oid string, _ int64) { oids[blobs[i]] = oid })
}

// EachPointer visits those of blobs that are pointers.
func (r Repo) EachPointer(ctx context.Context, blobs []string, visit func(i int, pointer, oid string, size int64)) error {
	return r.Each(ctx, blobs, func(i int, _ string, content io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(content, 1024))
		if match := lfsPointer().FindStringSubmatch(string(data)); match != nil {
			size, _ := strconv.ParseInt(match[2], 10, 64)
			visit(i, match[0], match[1], size)
		}
		return err
	})
}

// IsLFSHook reports one of the hooks that Git LFS writes into every repository that it meets.
func IsLFSHook(hook []byte) bool {
	return regexp.MustCompile(`\A(#!/bin/sh\n` +
		`command -v git-lfs >/dev/null 2>&1 \|\| \{ (echo >&2|printf >&2 "\\n%s\\n\\n") "(\\n|[\w '.,/()-])*"; exit 2; \}\n` +
		`git lfs [a-z-]+ "\$@"\n)?\z`).Match(hook)
}
