package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Visitor gets an object's content, and words that say where it is.
type Visitor = func(where string, content io.Reader) error

// Staged visits the files that the next commit would add or change.
func (r Repo) Staged(ctx context.Context, visit Visitor) error {
	out, err := r.Output(ctx, "", "diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=d")
	if err != nil {
		return err
	}
	var hashes, names []string
	for pair := range slices.Chunk(Records(out, "\x00"), 2) {
		if fields := strings.Fields(pair[0]); len(pair) == 2 && len(fields) == 5 && fields[1] != gitindex.ModeSubmodule {
			hashes, names = append(hashes, fields[3]), append(names, pair[1])
		}
	}
	return r.Each(ctx, hashes, func(i int, _ string, content io.Reader) error { return visit(names[i], content) })
}

// Outgoing visits every commit, tag and file that pushing tips to remote would send. The remote has the commits olds.
func (r Repo) Outgoing(ctx context.Context, remote string, tips, olds []string, visit Visitor) error {
	input := strings.Join(tips, "\n") + "\n^" + strings.Join(olds, "\n^") + "\n"
	out, err := r.Output(ctx, input, "rev-list", "--objects", "--ignore-missing", "--stdin", "--not", "--remotes="+remote, "--")
	if err != nil {
		return err
	}
	var hashes, names []string
	for _, line := range Records(out, "\n") {
		hash, name, _ := strings.Cut(line, " ")
		hashes, names = append(hashes, hash), append(names, name)
	}
	return r.Each(ctx, hashes, func(i int, kind string, content io.Reader) error {
		switch kind {
		case "blob":
			return visit(names[i], content)
		case "tree":
			return visit("a file name in "+names[i]+"/", content)
		}
		return visit(fmt.Sprintf("the message of %s %.7s", kind, hashes[i]), content)
	})
}

// Contains reports whether old is tip or one of its ancestors.
func (r Repo) Contains(ctx context.Context, tip, old string) bool {
	return r.Run(ctx, "", "merge-base", "--is-ancestor", old, tip) == nil
}

// Each streams objects, so that none has to fit in memory.
func (r Repo) Each(ctx context.Context, hashes []string, visit func(i int, kind string, content io.Reader) error) error {
	if len(hashes) == 0 {
		return nil
	}
	pipe, writer := io.Pipe()
	defer pipe.Close()
	go func() {
		writer.CloseWithError(r.Stream(ctx, strings.NewReader(strings.Join(hashes, "\n")+"\n"), writer, "cat-file", "--buffer", "--batch"))
	}()
	objects := bufio.NewReader(pipe)
	for i := range hashes {
		if err := readObject(objects, hashes[i], func(kind string, content io.Reader) error { return visit(i, kind, content) }); err != nil {
			return err
		}
	}
	return nil
}

// RepoOf returns the repository that f describes.
func RepoOf(f gitfacts.Facts) Repo { return Program(f.Git).Repo(f.Layout) }

// BlobsOf returns the hashes of a commit's files. The commit "" has none.
func (r Repo) BlobsOf(ctx context.Context, commit string) (map[string]bool, error) {
	blobs := map[string]bool{}
	if commit == "" {
		return blobs, nil
	}
	out, err := r.Output(ctx, "", "ls-tree", "-r", "--object-only", commit)
	for _, hash := range Records(out, "\n") {
		blobs[hash] = true
	}
	return blobs, err
}

// Pack writes every object that is reachable from wanted and not from known.
func (r Repo) Pack(ctx context.Context, to io.Writer, wanted, known []string) error {
	known, err := r.Existing(ctx, known)
	if err != nil {
		return err
	}
	input := strings.Join(wanted, "\n") + "\n--not\n" + strings.Join(known, "\n") + "\n"
	return r.Stream(ctx, strings.NewReader(input), to, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset", "--missing=allow-promisor")
}

// Existing keeps the hashes of objects that the repository has.
func (r Repo) Existing(ctx context.Context, hashes []string) ([]string, error) {
	types, err := r.LookUp(ctx, hashes)
	return slices.DeleteFunc(types, func(hash string) bool { return hash == "" }), err
}

// LookUp returns the hash of the object that each name means, or "".
func (r Repo) LookUp(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := r.Output(ctx, strings.Join(names, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	hashes := Records(out, "\n")
	for i, hash := range hashes {
		if !gitfacts.IsHash(hash) {
			hashes[i] = ""
		}
	}
	return hashes, err
}

// Sizes returns the size of each object that the repository has.
func (r Repo) Sizes(ctx context.Context, hashes []string) (map[string]int64, error) {
	out, err := r.Output(ctx, strings.Join(hashes, "\n")+"\n", "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	sizes := map[string]int64{}
	for _, line := range Records(out, "\n") {
		hash, size, _ := strings.Cut(line, " ")
		sizes[hash], _ = strconv.ParseInt(size, 10, 64) // One that is missing has no size.
	}
	return sizes, err
}

// Reader shows blobs, all through one git.
type Reader struct {
	names   *os.File
	objects *bufio.Reader
	close   func()
}

// Reader starts one, which has to be closed.
func (r Repo) Reader(ctx context.Context) (*Reader, error) {
	input, names, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	objects, output := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer input.Close()
		output.CloseWithError(r.Stream(ctx, input, output, "cat-file", "--batch"))
	}()
	return &Reader{names, bufio.NewReader(objects), func() { names.Close(); objects.Close(); <-done }}, nil
}

// Close ends its git.
func (r *Reader) Close() { r.close() }

// Show writes a blob.
func (r *Reader) Show(to io.Writer, hash string) error {
	if _, err := fmt.Fprintln(r.names, hash); err != nil {
		return err
	}
	return readObject(r.objects, hash, func(_ string, content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}

// readObject takes one answer of `git cat-file --batch`.
func readObject(objects *bufio.Reader, hash string, visit func(kind string, content io.Reader) error) error {
	var name, kind string
	var size int64
	header, err := objects.ReadString('\n')
	if err != nil {
		return fmt.Errorf("git cannot show %s: %w", hash, err)
	}
	if _, missing := fmt.Sscan(header, &name, &kind, &size); missing != nil {
		return fmt.Errorf("git cannot show %s: %w", hash, fs.ErrNotExist)
	}
	content := io.LimitReader(objects, size)
	err = visit(kind, content)
	// The rest is read even if visit has failed, so that the next answer starts in the right place.
	_, restErr := io.Copy(io.Discard, content)
	_, endErr := objects.Discard(1)
	return errors.Join(err, restErr, endErr)
}

// Import copies from another repository whatever r lacks of objects. r has all that is reachable from known.
func (r Repo) Import(ctx context.Context, from Repo, objects, known []string) error {
	found, err := r.LookUp(ctx, objects)
	var lacking []string
	for i := range found {
		if found[i] == "" && gitfacts.IsHash(objects[i]) {
			lacking = append(lacking, objects[i])
		}
	}
	if err != nil || len(lacking) == 0 {
		return err
	}
	pack, writer := io.Pipe()
	defer pack.Close()
	go func() { writer.CloseWithError(from.Pack(ctx, writer, lacking, known)) }()
	// --strict checks each object, and that nothing it refers to is missing.
	if err := r.Stream(ctx, pack, io.Discard, "index-pack", "--stdin", "--strict"); err != nil {
		return err
	}
	if found, err = r.Existing(ctx, lacking); err == nil && len(found) != len(lacking) {
		err = errors.New("git did not hand over all of the objects")
	}
	return err
}
