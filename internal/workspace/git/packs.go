package git

import (
	"context"
	"errors"
	"io"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
)

// Pack writes a pack of every object that is reachable from wanted and not from known.
// The repository need not have the objects in known.
func (r Repo) Pack(ctx context.Context, to io.Writer, wanted, known []string) error {
	known, err := r.Existing(ctx, known)
	if err != nil {
		return err
	}

	// An empty line ends git's input. So where nothing is wanted, the pack is empty.
	input := strings.Join(wanted, "\n") + "\n--not\n" + strings.Join(known, "\n") + "\n"
	return r.Stream(ctx, strings.NewReader(input), to,
		"pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset", "--missing=allow-promisor")
}

// Import copies from another repository whatever r lacks of objects, with all that they lead to.
// The caller knows that r has everything that is reachable from known.
func (r Repo) Import(ctx context.Context, from Repo, objects, known []string) error {
	found, err := r.Resolve(ctx, objects)
	if err != nil {
		return err
	}
	var lacking []string
	for i := range found {
		if found[i] == "" && gitfacts.IsHash(objects[i]) {
			lacking = append(lacking, objects[i])
		}
	}
	if len(lacking) == 0 {
		return nil
	}

	pack, writer := io.Pipe()
	defer pack.Close()
	go func() {
		err := from.Pack(ctx, writer, lacking, known)
		writer.CloseWithError(err)
	}()
	// With --strict, git checks each object, and that nothing which it refers to is missing.
	if err := r.Stream(ctx, pack, io.Discard, "index-pack", "--stdin", "--strict"); err != nil {
		return err
	}

	arrived, err := r.Existing(ctx, lacking)
	if err != nil {
		return err
	}
	if len(arrived) != len(lacking) {
		return errors.New("git did not hand over all of the objects")
	}
	return nil
}
