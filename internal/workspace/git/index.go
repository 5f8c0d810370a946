package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitindex"
)

func (r Repo) ListIndex(ctx context.Context) (gitindex.Index, error) {
	out, err := r.Output(ctx, "", "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	return gitindex.ParseIndex(out)
}

// ReadIndex is index without a process, where that is sure to give the same.
func (r Repo) ReadIndex(ctx context.Context, config gitconfig.Config) (gitindex.Index, error) {
	if len(r.Program.Args)+len(r.settings) == 0 {
		content, _ := store.Read(os.OpenFile, filepath.Join(r.Dir, "index"), 1<<30) // Then git answers.
		if index, ok := gitindex.ListIndex(content, config.IndexFormat().Hash); ok {
			return index, nil
		}
	}
	return r.ListIndex(ctx)
}

// StagedPaths returns the files that the next commit would add, change or delete.
func (r Repo) StagedPaths(ctx context.Context) ([]string, error) {
	out, err := r.Output(ctx, "", "diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative")
	return Records(out, "\x00"), err
}

// InConflict reports whether a merge or the like waits for the file at an absolute path to be resolved.
func (r Repo) InConflict(ctx context.Context, path string) bool {
	out, _ := r.Output(ctx, "", "ls-files", "--unmerged", "--", ":(literal)"+path) // Then git cannot go on either.
	return out != ""
}

// Submodules returns the canonical roots of the repositories that the index links to.
func (r Repo) Submodules(ctx context.Context) ([]string, error) {
	index, err := r.ListIndex(ctx)
	var roots []string
	for _, e := range index.Links() {
		roots = append(roots, filepath.Join(r.Root, e.Path))
	}
	return roots, err
}

// InLFS returns the absolute paths of the files that Git LFS keeps.
func (r Repo) InLFS(ctx context.Context) (map[string]bool, error) {
	out, err := r.Output(ctx, "", "ls-files", "-z", "--", ":(attr:filter=lfs)")
	paths := map[string]bool{}
	for _, path := range Records(out, "\x00") {
		paths[filepath.Join(r.Root, path)] = true
	}
	return paths, err
}

// HashFiles returns the hash that git would give each file, after its conversions.
func (r Repo) HashFiles(ctx context.Context, paths []string) ([]string, error) {
	var hashes []string
	for batch := range slices.Chunk(paths, 200) {
		var err error
		if r, err = r.tamed(ctx); err != nil {
			return nil, err
		}
		out, err := r.Output(ctx, "", append([]string{"hash-object", "--"}, batch...)...)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, Records(out, "\n")...)
	}
	if len(hashes) != len(paths) {
		return nil, errors.New("git hash-object skipped a file")
	}
	return hashes, nil
}

// WithIndex returns r with an index file of its own in scratch, which holds entries.
func (r Repo) WithIndex(ctx context.Context, scratch string, entries gitindex.Index) (Repo, error) {
	file := filepath.Join(scratch, "index")
	if err := os.RemoveAll(file); err != nil {
		return r, err
	}
	var input strings.Builder
	for _, e := range entries {
		if !e.Intent {
			fmt.Fprintf(&input, "%s %s %c\t%s\x00", e.Mode, e.Hash, e.Stage, e.Path)
		}
	}
	r = r.WithEnv("GIT_INDEX_FILE=" + file)
	return r, r.Run(ctx, input.String(), "update-index", "-z", "--force-write-index", "--index-info")
}

// CheckOut writes files into the work tree. The attributes in index say how they are converted.
func (r Repo) CheckOut(ctx context.Context, scratch string, index, files gitindex.Index) error {
	if len(files) == 0 {
		return nil
	}
	attributes := slices.DeleteFunc(slices.Clone(index), func(e gitindex.Entry) bool { return filepath.Base(e.Path) != ".gitattributes" || e.Stage != '0' })
	r, err := r.WithIndex(ctx, scratch, slices.Concat(attributes, files))
	if err != nil {
		return err
	}
	r.Attended = true // LFS may download.
	return r.Run(ctx, files.Paths(func(gitindex.Entry) bool { return true }), "checkout-index", "--force", "-z", "--stdin")
}
