package git

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"boxenv/internal/workspace/git/gitfacts"
)

// Objects are read through `git cat-file`. go-git's storage reads no SHA-256 repository, and would open the packs that
// a box has written inside boxenv's own process, where a pipe among them could not be interrupted.

// ObjectNames returns the names that an object of a kind, such as "blob", has with each kind of hash.
func ObjectNames(kind string, content []byte) []string {
	objectType, err := plumbing.ParseObjectType(kind)
	if err != nil {
		return nil
	}

	// go-git computes only the SHA-1. Like git, it does so in a way that defeats the known collisions.
	short := plumbing.ComputeHash(objectType, content)
	long := sha256.New()
	fmt.Fprintf(long, "%s %d\x00", kind, len(content))
	long.Write(content)
	return []string{short.String(), hex.EncodeToString(long.Sum(nil))}
}

// BlobNames returns the names that a file with this content has in git, one for each kind of hash.
func BlobNames(content []byte) []string { return ObjectNames("blob", content) }

// HasContent reports whether the repository has a file with this content, which any box can then read from there.
// What git cannot show does not count.
func (r Repo) HasContent(ctx context.Context, content []byte) bool {
	names := BlobNames(content)
	found, err := r.Existing(ctx, names)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(found, func(hash string) bool { return slices.Contains(names, hash) })
}

// Resolve returns the hash of the object that each of names means, or "" if the repository has no such object.
func (r Repo) Resolve(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}

	out, err := r.Output(ctx, JoinRecords(names, "\n"), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	hashes := Records(out, "\n")
	for i, answer := range hashes {
		if !gitfacts.IsHash(answer) {
			hashes[i] = ""
		}
	}
	return hashes, nil
}

// Existing returns those of hashes whose objects the repository has, in the same order.
func (r Repo) Existing(ctx context.Context, hashes []string) ([]string, error) {
	found, err := r.Resolve(ctx, hashes)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(hash string) bool { return hash == "" }), nil
}

// HasAll reports whether git finds each of the objects.
func (r Repo) HasAll(ctx context.Context, hashes []string) bool {
	found, err := r.Existing(ctx, hashes)
	return err == nil && len(found) == len(hashes)
}

// Sizes returns the size of each object. That of an object which the repository lacks is zero.
func (r Repo) Sizes(ctx context.Context, hashes []string) (map[string]int64, error) {
	const format = "%(objectname) %(objectsize)"

	out, err := r.Output(ctx, JoinRecords(hashes, "\n"), "cat-file", "--buffer", "--batch-check="+format)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, line := range Records(out, "\n") {
		// For a missing object, git prints a word in place of the size.
		hash, digits, _ := strings.Cut(line, " ")
		size, _ := strconv.ParseInt(digits, 10, 64)
		sizes[hash] = size
	}
	return sizes, nil
}

// An ObjectVisitor is given the kind and the content of the object at position i of a list.
type ObjectVisitor = func(i int, kind string, content io.Reader) error

// Each visits objects in the order of hashes. It streams them, so that none has to fit in memory.
func (r Repo) Each(ctx context.Context, hashes []string, visit ObjectVisitor) error {
	if len(hashes) == 0 {
		return nil
	}

	output, writer := io.Pipe()
	defer output.Close()
	go func() {
		input := strings.NewReader(JoinRecords(hashes, "\n"))
		err := r.Stream(ctx, input, writer, "cat-file", "--buffer", "--batch")
		writer.CloseWithError(err)
	}()

	answers := bufio.NewReader(output)
	for i, hash := range hashes {
		err := readObject(answers, hash, func(kind string, content io.Reader) error { return visit(i, kind, content) })
		if err != nil {
			return err
		}
	}
	return nil
}

// readObject reads the next answer of `git cat-file --batch`, which is about hash. An answer is a line with the
// object's name, kind and size, then its content, and then a newline.
func readObject(answers *bufio.Reader, hash string, visit func(kind string, content io.Reader) error) error {
	header, err := answers.ReadString('\n')
	if err != nil {
		return fmt.Errorf("git cannot show %s: %w", hash, err)
	}

	var name, kind string
	var size int64
	if _, err := fmt.Sscan(header, &name, &kind, &size); err != nil {
		// The line says that the object is missing.
		return fmt.Errorf("git cannot show %s: %w", hash, fs.ErrNotExist)
	}

	content := io.LimitReader(answers, size)
	visitErr := visit(kind, content)

	// The rest is read even if visit has failed, so that the next answer starts in the right place.
	_, restErr := io.Copy(io.Discard, content)
	_, newlineErr := answers.Discard(1)
	return errors.Join(visitErr, restErr, newlineErr)
}

// Reader reads objects one at a time, all through the same git.
type Reader struct {
	requests *os.File
	output   *io.PipeReader
	answers  *bufio.Reader
	// done is closed when git has ended.
	done chan struct{}
}

// Reader starts a Reader, which has to be closed.
func (r Repo) Reader(ctx context.Context) (*Reader, error) {
	// With a real pipe for its input, waiting for git does not also wait for the next request.
	input, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, writer := io.Pipe()

	reader := &Reader{requests: requests, output: output, answers: bufio.NewReader(output), done: make(chan struct{})}
	go func() {
		defer close(reader.done)
		defer input.Close()
		err := r.Stream(ctx, input, writer, "cat-file", "--batch")
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// Close ends the Reader's git, and waits for that.
func (r *Reader) Close() {
	r.requests.Close()
	r.output.Close()
	<-r.done
}

// Visit calls visit with the kind and the content of an object.
func (r *Reader) Visit(hash string, visit func(kind string, content io.Reader) error) error {
	if _, err := fmt.Fprintln(r.requests, hash); err != nil {
		return err
	}
	return readObject(r.answers, hash, visit)
}

// Show writes the content of an object.
func (r *Reader) Show(to io.Writer, hash string) error {
	return r.Visit(hash, func(_ string, content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}
