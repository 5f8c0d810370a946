package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/host/boundary"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitindex"
)

// hashBatch is how many paths go on one command line.
const hashBatch = 200

// Index returns the entries of the index, given the repository's config. To spare a launch a process, it reads the file
// itself where that is sure to give what ListIndex would.
func (r Repo) Index(ctx context.Context, config gitconfig.Config) (gitindex.Index, error) {
	// In a draft, or with a variable such as GIT_INDEX_FILE, git may read another file than the one here.
	if r.InDraft() || len(r.variables) > 0 {
		return r.ListIndex(ctx)
	}

	file, err := gitindex.Read(r.Dir)
	if err != nil {
		return r.ListIndex(ctx)
	}
	index, ok := gitindex.List(file, config.IndexFormat().Hash)
	if !ok {
		return r.ListIndex(ctx)
	}
	return index, nil
}

// ListIndex has git list the entries of the index.
func (r Repo) ListIndex(ctx context.Context) (gitindex.Index, error) {
	out, err := r.Output(ctx, "", "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	return gitindex.ParseListing(out)
}

// Tracked returns the tracked files that match one of pathspecs, relative to the work tree.
func (r Repo) Tracked(ctx context.Context, pathspecs []string) ([]string, error) {
	if len(pathspecs) == 0 {
		return nil, nil
	}
	out, err := r.Output(ctx, "", append([]string{"ls-files", "-z", "--"}, pathspecs...)...)
	return Records(out, "\x00"), err
}

// Submodules returns the canonical roots of the repositories that the index links to.
func (r Repo) Submodules(ctx context.Context) ([]string, error) {
	index, err := r.ListIndex(ctx)
	if err != nil {
		return nil, err
	}

	var roots []string
	for _, link := range index.Links() {
		roots = append(roots, filepath.Join(r.Root, link.Path))
	}
	return roots, nil
}

// StagedPaths returns the files that the next commit would add, change or delete.
func (r Repo) StagedPaths(ctx context.Context) ([]string, error) {
	out, err := r.Output(ctx, "", "diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative")
	return Records(out, "\x00"), err
}

// InConflict reports whether a merge or the like waits for the file at an absolute path to be resolved.
// If git cannot tell, it cannot go on with that merge either, and the answer is false.
func (r Repo) InConflict(ctx context.Context, path string) bool {
	out, err := r.Output(ctx, "", "ls-files", "--unmerged", "--", ":(literal)"+path)
	return err == nil && out != ""
}

// Ignores reports whether git would ignore a file at path.
func (r Repo) Ignores(ctx context.Context, path string) bool {
	return r.Run(ctx, "", "check-ignore", "--quiet", "--", path) == nil
}

// HashFiles returns the hash that git would give each file, after its conversions.
func (r Repo) HashFiles(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}

	// Given files, `git hash-object` runs their clean filters.
	tamed, err := r.tamed(ctx)
	if err != nil {
		return nil, err
	}

	var hashes []string
	for batch := range slices.Chunk(paths, hashBatch) {
		out, err := tamed.Output(ctx, "", append([]string{"hash-object", "--"}, batch...)...)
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

// WithIndex returns r with an index of its own, which is the file "index" in the folder scratch. That has entries,
// less those that are only intended.
func (r Repo) WithIndex(ctx context.Context, scratch string, entries gitindex.Index) (Repo, error) {
	file := filepath.Join(scratch, "index")
	if err := os.RemoveAll(file); err != nil {
		return Repo{}, err
	}

	var input strings.Builder
	for _, entry := range entries {
		if !entry.Intent {
			fmt.Fprintf(&input, "%s %s %c\t%s\x00", entry.Mode, entry.Hash, entry.Stage, entry.Path)
		}
	}

	r = r.WithEnv("GIT_INDEX_FILE=" + file)
	if err := r.Run(ctx, input.String(), "update-index", "-z", "--force-write-index", "--index-info"); err != nil {
		return Repo{}, err
	}
	return r, nil
}

// CheckOut writes files into the work tree. The .gitattributes files in index say how they are converted.
func (r Repo) CheckOut(ctx context.Context, scratch string, index, files gitindex.Index) error {
	if len(files) == 0 {
		return nil
	}

	attributes := index.Where(func(e gitindex.Entry) bool {
		return filepath.Base(e.Path) == ".gitattributes" && e.Stage == gitindex.Merged
	})
	withFiles, err := r.WithIndex(ctx, scratch, slices.Concat(attributes, files))
	if err != nil {
		return err
	}

	// Git LFS may need a password to download content.
	paths := JoinRecords(files.Paths(), "\x00")
	return withFiles.WithPrompts().Run(ctx, paths, "checkout-index", "--force", "-z", "--stdin")
}

// MakePlain has git rewrite an index file in one piece, without a table of offsets. It enters no other repository.
func (r Repo) MakePlain(ctx context.Context, file string) error {
	// Git reads an empty value as false.
	noOffsets := gitconfig.Config{{Key: "index.recordEndOfIndexEntries"}, {Key: "index.recordOffsetTable"}}

	r = r.WithEnv("GIT_DIR="+r.Dir, "GIT_INDEX_FILE="+file).WithConfig(noOffsets)
	return r.Run(ctx, "", "update-index", "--force-write-index")
}

// PlainIndex returns the bytes of the index in one piece. If the index is split, git joins the halves in a copy.
func (r Repo) PlainIndex(ctx context.Context, format gitindex.IndexFormat) ([]byte, error) {
	file, err := gitindex.Read(r.Dir)
	if err != nil {
		return nil, err
	}
	if !gitindex.NeedsRewriting(file, format) {
		return file, nil
	}

	dir, err := boundary.MakeTemp("boxenv-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	copied := filepath.Join(dir, "index")
	if err := os.WriteFile(copied, file, 0o600); err != nil {
		return nil, err
	}

	// When git writes an index, it reads each file that is as new as that index, and zeroes the noted size of one that
	// differs. It does not if the index has the time zero, so the entries then stay as they are.
	epoch := time.Unix(0, 0)
	if err := os.Chtimes(copied, epoch, epoch); err != nil {
		return nil, err
	}

	if err := r.MakePlain(ctx, copied); err != nil {
		return nil, err
	}
	return gitindex.Read(dir)
}
