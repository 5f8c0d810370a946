package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
)

// OverlayTest reports whether an overlay really mounts over tree, with the given upper and work folders.
type OverlayTest func(tree, upper, work string) bool

// Create starts the draft from the work tree as it is now. It is an overlay if one mounts here, and a copy otherwise.
func (d *Draft) Create(
	ctx context.Context, checkpoints checkpoint.Store, facts gitfacts.Facts, coverage checkpoint.Coverage,
	canOverlay OverlayTest,
) error {
	// An attempt that was killed may have left half a draft.
	if err := store.RemoveAll(d.dir()); err != nil {
		return err
	}

	var base *checkpoint.Checkpoint
	about := checkpoint.Checkpoint{Kind: checkpoint.DraftBase, Label: "draft " + d.Name}
	err := checkpoints.Locked(func() (err error) {
		base, err = checkpoints.Take(ctx, facts, coverage, about)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot take a checkpoint: %w", err)
	}

	d.record = record{Created: time.Now(), Branch: facts.Branch, Base: base.ID}
	if err := d.fill(ctx, base, facts, canOverlay); err != nil {
		discardErr := d.Discard(checkpoints)
		return errors.Join(err, discardErr)
	}
	return nil
}

// fill makes a new draft's layers, and then saves its record.
func (d *Draft) fill(
	ctx context.Context, base *checkpoint.Checkpoint, facts gitfacts.Facts, canOverlay OverlayTest,
) error {
	d.Overlay = true
	for _, tree := range d.project.Trees() {
		if err := d.makeLayer(tree); err != nil {
			return err
		}
		if d.Overlay {
			d.Overlay = canOverlay(tree, d.layerPath(tree), d.workDir(tree))
		}
	}

	var err error
	if d.Overlay {
		err = d.freeze(ctx, facts)
	} else {
		err = d.copyTrees(ctx, base)
	}
	if err != nil {
		return err
	}
	return d.save()
}

// makeLayer makes the empty layer of a tree. It gets the tree's mode, since a box sees it in the tree's place.
func (d *Draft) makeLayer(tree string) error {
	info, err := os.Stat(tree)
	if err != nil {
		return err
	}

	if err := os.MkdirAll(d.workDir(tree), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(d.layerPath(tree), 0o700); err != nil {
		return err
	}
	return os.Chmod(d.layerPath(tree), info.Mode().Perm())
}

func (d *Draft) copyTrees(ctx context.Context, base *checkpoint.Checkpoint) error {
	for _, tree := range d.project.Trees() {
		if err := copyTree(ctx, tree, d.layerPath(tree)); err != nil {
			return err
		}
	}

	d.Stamps = base.Stamps(d.project.Root, d.Files())
	d.Copied = time.Now()
	return nil
}

// frozenFiles and frozenFolders are where git keeps its refs and its index.
var (
	frozenFiles   = []string{"HEAD", "index", "packed-refs"}
	frozenFolders = []string{"refs", "logs", "reftable"}
)

// freeze gives an overlay its own refs and indexes. Otherwise a commit on the host would become the parent of the
// draft's next one, which would silently revert it.
func (d *Draft) freeze(ctx context.Context, facts gitfacts.Facts) error {
	d.Frozen = true
	for _, repo := range facts.All() {
		if err := d.freezeGitDir(ctx, repo.Layout.Common, true); err != nil {
			return err
		}
		if repo.Layout.Dir == repo.Layout.Common {
			continue
		}
		if err := d.freezeGitDir(ctx, repo.Layout.Dir, false); err != nil {
			return err
		}
	}
	return nil
}

// freezeGitDir copies the refs and the index in one of git's folders into the layer. isCommon says whether it is the
// folder that a repository's work trees share.
func (d *Draft) freezeGitDir(ctx context.Context, dir string, isCommon bool) error {
	var disk hostfs.Tree

	place, isInProject := d.placeOfTree(dir)
	isFrozenAlready := disk.Exists(d.layerPath(filepath.Join(dir, "HEAD")))
	if !isInProject || isFrozenAlready {
		return nil
	}
	tree := d.project.Trees()[place]

	var paths []string
	for _, name := range slices.Concat(frozenFiles, frozenFolders) {
		path := filepath.Join(dir, name)
		if disk.Exists(path) {
			relative, _ := filepath.Rel(tree, path) // Rel cannot fail on absolute paths.
			paths = append(paths, relative)
		}
	}
	if err := copyPaths(ctx, tree, d.layerPath(tree), paths); err != nil {
		return err
	}

	// The host's new refs show through a folder that cannot be made opaque. Work then has to sort those out.
	for _, name := range frozenFolders {
		err := unix.Lsetxattr(d.layerPath(filepath.Join(dir, name)), opaqueAttribute, []byte("y"), 0)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.Frozen = false
		}
	}

	// An empty packed-refs hides the one that the host's git may write later. The layer is asked whether it has one,
	// and not the project, where a box could take away a link that has just been copied.
	packedRefs := d.layerPath(filepath.Join(dir, "packed-refs"))
	if isCommon && !disk.Exists(packedRefs) {
		return os.WriteFile(packedRefs, nil, 0o644)
	}
	return nil
}
