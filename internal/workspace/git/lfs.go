package git

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
)

// maxPointer is the size that Git LFS allows a pointer.
const maxPointer = 1024

// LFSPointer is what git stores in place of a file whose content is in Git LFS.
type LFSPointer struct {
	// OID is the SHA-256 of the content.
	OID  string
	Size int64
}

// String returns the pointer as Git LFS writes it.
func (p LFSPointer) String() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.OID, p.Size)
}

// pointerPattern leaves out pointers with extensions, whose object is not the file as it is.
var pointerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\Aversion \S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n\z`)
})

// EachLFSPointer visits those of blobs that are pointers, with their positions.
func (r Repo) EachLFSPointer(ctx context.Context, blobs []string, visit func(i int, pointer LFSPointer)) error {
	return r.Each(ctx, blobs, func(i int, _ string, content io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(content, maxPointer))
		if err != nil {
			return err
		}

		if match := pointerPattern().FindStringSubmatch(string(data)); match != nil {
			// Digits can only be out of range, and ParseInt then gives the largest size.
			size, _ := strconv.ParseInt(match[2], 10, 64)
			visit(i, LFSPointer{OID: match[1], Size: size})
		}
		return nil
	})
}

// LFSPointers maps each of blobs that is a pointer to the object of Git LFS that it points to.
func (r Repo) LFSPointers(ctx context.Context, blobs []string) (map[string]string, error) {
	oids := map[string]string{}
	err := r.EachLFSPointer(ctx, blobs, func(i int, pointer LFSPointer) { oids[blobs[i]] = pointer.OID })
	return oids, err
}

// InLFS returns the absolute paths of the files that Git LFS keeps, as a set.
func (r Repo) InLFS(ctx context.Context) (map[string]bool, error) {
	tracked, err := r.Tracked(ctx, []string{":(attr:filter=lfs)"})
	if err != nil {
		return nil, err
	}

	paths := map[string]bool{}
	for _, path := range tracked {
		paths[filepath.Join(r.Root, path)] = true
	}
	return paths, nil
}

// IsLFSHook reports one of the hooks that Git LFS writes into every repository that it meets, or the empty file that
// such a hook starts as. The message differs between versions, and may have nothing that a shell would expand.
func IsLFSHook(hook []byte) bool {
	const (
		shebang   = `#!/bin/sh\n`
		complaint = `(echo >&2|printf >&2 "\\n%s\\n\\n") "(\\n|[\w '.,/()-])*"`
		check     = `command -v git-lfs >/dev/null 2>&1 \|\| \{ ` + complaint + `; exit 2; \}\n`
		call      = `git lfs [a-z-]+ "\$@"\n`
	)
	return regexp.MustCompile(`\A(` + shebang + check + call + `)?\z`).Match(hook)
}
