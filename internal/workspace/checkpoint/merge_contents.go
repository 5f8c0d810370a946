package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitmerge"
)

// This file has git merge the lines of the files that both sides have changed.

// maxMerged is the size of the largest file whose lines are merged.
const maxMerged = 64 << 20

// mergeContents merges the contested files, and returns files with the result added. If there is an overlap, it returns
// no files.
func (m merge) mergeContents(
	ctx context.Context, files []Change, contested []string,
) ([]Change, []gitmerge.Overlap, error) {
	sides := versions{base: m.base.nodesByPath(), ours: m.ours.nodesByPath(), theirs: m.theirs.nodesByPath()}
	paths, overlaps := sides.choose(contested)

	// These files belong to no repository of the work tree, so they get a scratch repository of their own.
	scratch, err := m.plan.scratchRepo(ctx, gitdir.Layout{Root: "/"})
	if err != nil {
		return nil, nil, err
	}

	input, err := m.stage(ctx, scratch, paths)
	if err != nil {
		return nil, nil, err
	}
	if len(input.unfit) > 0 {
		return nil, append(overlaps, input.unfit...), nil
	}

	merged, conflicts, err := scratch.MergeFiles(ctx, input.base, input.ours, input.theirs)
	if err != nil {
		return nil, nil, err
	}
	overlaps = append(overlaps, conflicts...)
	if len(overlaps) > 0 {
		slices.SortFunc(overlaps, func(a, b gitmerge.Overlap) int { return cmp.Compare(a.Name, b.Name) })
		return nil, overlaps, nil
	}

	if err := m.storeMerged(ctx, scratch, merged); err != nil {
		return nil, nil, err
	}

	// Git's result replaces what was planned for the new files that it was given in search of renames.
	files = slices.DeleteFunc(files, func(change Change) bool { return paths[change.Path] })
	files = append(files, sides.changesTo(merged, paths)...)
	sortChanges(files)
	return files, nil, nil
}

// versions has the nodes of the three sides of a merge, by path.
type versions struct {
	base   map[string]Node
	ours   map[string]Node
	theirs map[string]Node
}

// choose returns the paths to give to git, and an overlap for each contested path that git cannot merge.
func (v versions) choose(contested []string) (pathSet, []gitmerge.Overlap) {
	paths := pathSet{}
	var overlaps []gitmerge.Overlap
	mayBeRenamed := false

	for _, path := range contested {
		if !v.canMerge(path) {
			overlaps = append(overlaps, gitmerge.Overlap{Name: path})
			continue
		}
		paths[path] = true
		if !v.ours[path].Exists() || !v.theirs[path].Exists() {
			mayBeRenamed = true
		}
	}

	// A file that is gone on one side may be any of that side's new ones. Git finds out which, if it is given them all.
	if mayBeRenamed {
		isContested := setOf(contested)
		for _, path := range slices.Concat(v.newFiles(v.ours), v.newFiles(v.theirs)) {
			if !isContested[path] {
				paths[path] = true
			}
		}
	}
	return paths, overlaps
}

// canMerge reports whether path is a file or link whose content is at hand, on each side that has it.
func (v versions) canMerge(path string) bool {
	if !v.base[path].HasContent() && !v.ours[path].HasContent() {
		return false // Only they have a file there, so it is contested for where it lies and not for its lines.
	}
	for _, node := range []Node{v.base[path], v.ours[path], v.theirs[path]} {
		if node.Mode.IsDir() || node.isUnread() || node.LFS {
			return false
		}
	}
	return true
}

// newFiles returns the paths of the files that a side has added, and that could be a renamed one.
func (v versions) newFiles(side map[string]Node) []string {
	var paths []string
	for path, node := range side {
		if !node.HasContent() || v.base[path].Exists() {
			continue
		}
		if node.Ignored || node.isUnread() || node.LFS {
			continue
		}
		paths = append(paths, path)
	}
	return paths
}

// changesTo returns the changes that give our side git's result for paths, in the form of Plan.Changes.
func (v versions) changesTo(merged gitindex.Index, paths pathSet) []Change {
	wanted := map[string]Node{}
	for _, entry := range merged {
		wanted[entry.Path] = v.mergedNode(entry)
	}

	var changes []Change
	for path := range paths {
		if !wanted[path].sameAs(v.ours[path]) {
			changes = append(changes, Change{Path: path, Old: wanted[path], New: v.ours[path]})
		}
	}
	return changes
}

// mergedNode returns the node for a file that git has merged. Git knows only whether a file is executable or a link, so
// the whole mode comes from the side that has changed it, as long as that agrees with git's result.
func (v versions) mergedNode(entry gitindex.Entry) Node {
	base := v.base[entry.Path]
	ours := v.ours[entry.Path]
	theirs := v.theirs[entry.Path]

	mode := ours.Mode
	if !ours.Exists() || (theirs.Exists() && ours.Mode == base.Mode) {
		mode = theirs.Mode
	}
	if gitindex.FileEntry(entry.Path, entry.Hash, mode).Mode != entry.Mode {
		mode = entry.FileMode()
	}
	return Node{Path: entry.Path, Mode: mode, Hash: entry.Hash, Ignored: ours.Ignored || theirs.Ignored}
}

// storeMerged copies the content of the merged files from the scratch repository into the store.
func (m merge) storeMerged(ctx context.Context, scratch gitmerge.Scratch, merged gitindex.Index) error {
	var hashes []string
	for _, entry := range merged {
		hashes = append(hashes, entry.Hash)
	}

	return scratch.Each(ctx, hashes, func(_ int, _ string, content io.Reader) error {
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		_, err = m.plan.blobs.addBytes(data)
		return err
	})
}

// mergeInput is what a scratch repository has been given to merge.
type mergeInput struct {
	base   gitindex.Index
	ours   gitindex.Index
	theirs gitindex.Index

	// unfit lists the files that are too large, whose copy is missing, or whose path git does not accept.
	unfit []gitmerge.Overlap
}

// stage gives the scratch repository the content that each side has at paths.
func (m merge) stage(ctx context.Context, scratch gitmerge.Scratch, paths pathSet) (mergeInput, error) {
	contents := m.plan.Store.Contents(ctx)
	defer contents.Close()
	s := &stager{contents: contents, dir: scratch.Root, paths: paths, written: map[string]bool{}}

	base, err := s.writeSide(m.base)
	if err != nil {
		return mergeInput{}, err
	}
	ours, err := s.writeSide(m.ours)
	if err != nil {
		return mergeInput{}, err
	}
	theirs, err := s.writeSide(m.theirs)
	if err != nil {
		return mergeInput{}, err
	}

	if err := scratch.Add(ctx, slices.Collect(maps.Keys(s.written))); err != nil {
		return mergeInput{}, err
	}
	return mergeInput{base: base, ours: ours, theirs: theirs, unfit: s.unfit}, nil
}

// stager writes files into the folder of a scratch repository, each content once and with its hash as its name.
type stager struct {
	contents Contents
	dir      string
	paths    pathSet

	// written has the hashes of the files in dir.
	written map[string]bool
	unfit   []gitmerge.Overlap
}

// writeSide writes the files that a side has at the stager's paths, and returns their list.
func (s *stager) writeSide(side *Checkpoint) (gitindex.Index, error) {
	var list gitindex.Index
	for _, node := range side.nodes {
		if !s.paths[node.Path] || !node.HasContent() {
			continue
		}
		list = append(list, gitindex.FileEntry(node.Path, node.Hash, node.Mode))

		if s.written[node.Hash] {
			continue
		}
		if err := s.write(side, node); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (s *stager) write(side *Checkpoint, node Node) error {
	file, err := os.Create(filepath.Join(s.dir, node.Hash))
	if err != nil {
		return err
	}
	s.written[node.Hash] = true

	writeErr := s.contents.Write(&limitedWriter{to: file, room: maxMerged}, side, node)
	closeErr := file.Close()
	err = errors.Join(writeErr, closeErr)

	isInGitDir := slices.Contains(strings.Split(node.Path, "/"), ".git")
	if isInGitDir || errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrNotExist) {
		s.unfit = append(s.unfit, gitmerge.Overlap{Name: node.Path})
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot merge %s: %w", node.Path, err)
	}
	return nil
}

var errTooLarge = errors.New("too large")

// limitedWriter fails with errTooLarge once it is given more bytes than it has room for.
type limitedWriter struct {
	to   io.Writer
	room int
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	w.room -= len(data)
	if w.room < 0 {
		return 0, errTooLarge
	}
	return w.to.Write(data)
}
