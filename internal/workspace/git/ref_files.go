package git

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file reads refs from their files. It is not left to git, because `git for-each-ref` omits a symbolic ref whose
// target does not exist, and a box can use one to have git create that target (see misleading.go). It also spares each
// launch a process.
//
// go-git's reader cannot serve, since a box writes these files. It waits on a pipe, reads a file of any size, takes a
// lock file for a ref, makes a hash out of any text, and cuts a SHA-256 hash short.

const (
	maxLooseRef = 8 << 10
	// MaxPackedRefs is the size of the largest packed-refs that is read.
	MaxPackedRefs = 256 << 20
)

// readRefFiles returns the refs in the git folder dir. It fails on anything that git might read in another way.
func readRefFiles(dir string) (gitfacts.Refs, error) {
	// Loose refs are read first, as in git. One that is being packed meanwhile is then in one list or in both.
	loose, err := readLooseRefs(dir)
	if err != nil {
		return nil, err
	}
	refs, err := readPackedRefs(dir)
	if err != nil {
		return nil, err
	}

	maps.Copy(refs, loose)
	return refs, nil
}

func readLooseRefs(dir string) (gitfacts.Refs, error) {
	refs := gitfacts.Refs{}
	err := filepath.WalkDir(filepath.Join(dir, "refs"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() || strings.HasSuffix(path, ".lock") {
			return nil
		}
		if !entry.Type().IsRegular() {
			return errors.New("a ref is no regular file")
		}

		data, err := store.Read(os.OpenFile, path, maxLooseRef)
		if err != nil {
			return err
		}
		value := strings.TrimSpace(string(data))
		namesObject := gitfacts.IsHash(value) && !gitfacts.IsZero(value)
		if !namesObject && !gitfacts.IsSymbolic(value) {
			return errors.New("a ref has an unknown shape")
		}

		refs[strings.TrimPrefix(path, dir+"/")] = value
		return nil
	})
	return refs, err
}

func readPackedRefs(dir string) (gitfacts.Refs, error) {
	const usualLine = 64

	data, err := store.Read(os.OpenFile, filepath.Join(dir, "packed-refs"), MaxPackedRefs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	refs := make(gitfacts.Refs, len(data)/usualLine)
	for line := range strings.Lines(string(data)) {
		// The header starts with #, and the commit behind an annotated tag with ^.
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		name, hash, ok := ParsePackedRef(line)
		if !ok {
			return nil, errors.New("packed-refs has a line of an unknown shape")
		}
		refs[name] = hash
	}
	return refs, nil
}

// ParsePackedRef reads a line of packed-refs. It reports false unless the line is a ref.
func ParsePackedRef(line string) (name, hash string, ok bool) {
	hash, name, _ = strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	return name, hash, gitfacts.IsHash(hash) && strings.HasPrefix(name, "refs/")
}
