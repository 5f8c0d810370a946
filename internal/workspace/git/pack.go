package git

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Repo returns the repository that f describes.
func (f Facts) Repo() Repo { return f.repo }

// Needs returns the objects to save for a state: its tips and its staged blobs, less the commits that a remote has.
func (r Repo) Needs(ctx context.Context, s State) ([]string, error) {
	needs := s.Tips()
	if s.Staged {
		committed := map[string]bool{}
		if commit := s.Commit(); commit != "" {
			out, err := r.output(ctx, "", "ls-tree", "-r", "--object-only", commit)
			if err != nil {
				return nil, err
			}
			for _, hash := range records(out, "\n") {
				committed[hash] = true
			}
		}
		for _, e := range s.Index {
			if !committed[e.Hash] && e.Mode != modeSubmodule && !e.Intent {
				needs = append(needs, e.Hash)
			}
		}
	}
	slices.Sort(needs)
	return slices.DeleteFunc(slices.Compact(needs), func(hash string) bool {
		_, held := slices.BinarySearch(s.Held, hash)
		return held
	}), nil
}

// Pack writes every object that is reachable from wanted and not from known.
func (r Repo) Pack(ctx context.Context, to io.Writer, wanted, known []string) error {
	known, err := r.existing(ctx, known)
	if err != nil {
		return err
	}
	input := strings.Join(wanted, "\n") + "\n--not\n" + strings.Join(known, "\n") + "\n"
	return r.stream(ctx, strings.NewReader(input), to, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset", "--missing=allow-promisor")
}

// existing keeps the hashes of objects that the repository has.
func (r Repo) existing(ctx context.Context, hashes []string) ([]string, error) {
	types, err := r.lookUp(ctx, hashes)
	return slices.DeleteFunc(types, func(hash string) bool { return hash == "" }), err
}

// lookUp returns the hash of the object that each name means, or "".
func (r Repo) lookUp(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := r.output(ctx, strings.Join(names, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	hashes := records(out, "\n")
	for i, hash := range hashes {
		if !isHash(hash) {
			hashes[i] = ""
		}
	}
	return hashes, err
}

// Versions returns the contents that path has in commits.
func (r Repo) Versions(ctx context.Context, commits []string, path string) [][]byte {
	var names []string
	for _, commit := range commits {
		if !strings.ContainsAny(path, "\r\n") {
			names = append(names, commit+":"+path)
		}
	}
	hashes, _ := r.existing(ctx, names) // What git cannot show is no version.
	slices.Sort(hashes)
	var versions [][]byte
	for _, hash := range slices.Compact(hashes) {
		if content, err := r.output(ctx, "", "cat-file", "blob", hash); err == nil {
			versions = append(versions, []byte(content))
		}
	}
	return versions
}

// Sizes returns the size of each object that the repository has.
func (r Repo) Sizes(ctx context.Context, hashes []string) (map[string]int64, error) {
	out, err := r.output(ctx, strings.Join(hashes, "\n")+"\n", "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	sizes := map[string]int64{}
	for _, line := range records(out, "\n") {
		hash, size, _ := strings.Cut(line, " ")
		sizes[hash], _ = strconv.ParseInt(size, 10, 64) // One that is missing has no size.
	}
	return sizes, err
}

// Show writes a blob.
func (r Repo) Show(ctx context.Context, to io.Writer, hash string) error {
	return r.stream(ctx, nil, to, "cat-file", "blob", hash)
}

// Commits lists the commits that tip has and from lacks.
func (r Repo) Commits(ctx context.Context, tip string, from []string) ([]Commit, error) {
	return r.missing(ctx, []string{tip}, from)
}

// Import copies from another repository whatever r lacks of objects. r has all that is reachable from known.
func (r Repo) Import(ctx context.Context, from Repo, objects, known []string) error {
	found, err := r.lookUp(ctx, objects)
	var lacking []string
	for i := range found {
		if found[i] == "" && isHash(objects[i]) {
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
	if err := r.stream(ctx, pack, io.Discard, "index-pack", "--stdin", "--strict"); err != nil {
		return err
	}
	if found, err = r.existing(ctx, lacking); err == nil && len(found) != len(lacking) {
		err = errors.New("the draft did not hand over all of its objects")
	}
	return err
}
