package history

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/checkpoint"
)

// This file works out which folders a request reaches, and which checkpoint each of them goes back to.

// selection is what a diff, an undo or a redo is about.
type selection struct {
	// all has the project's checkpoints.
	all checkpoint.History
	// target is the checkpoint that the request names.
	target *checkpoint.Checkpoint
	// alone says that only the work which followed the target is taken back, and later work is kept.
	alone bool
	// parts has the work in each folder, the project's first.
	parts []*part
}

// selectWork resolves a request against the project's checkpoints.
func (h History) selectWork(
	ctx context.Context, checkpoints checkpoint.Store, request UndoRequest, use intent,
) (selection, error) {
	all, err := h.readCheckpoints(checkpoints)
	if err != nil {
		return selection{}, err
	}
	target, err := h.findTarget(all, request, use)
	if err != nil {
		return selection{}, err
	}
	selected := selection{all: all, target: target, alone: keepsLaterWork(request, target)}

	takenBack := all.From(target)
	if selected.alone || request.Redo {
		takenBack = checkpoint.History{target}
	}
	roots := h.rootsOf(takenBack)
	paths, err := h.groupByRoot(roots, request.Paths)
	if err != nil {
		return selection{}, err
	}

	own := h.newPart(ctx, checkpoints.Git, h.Project.Root)
	own.Paths = paths[h.Project.Root]
	if len(paths) > 0 && len(own.Paths) == 0 {
		// Only second folders are named, but a change always needs the project's part. No paths would mean all
		// files, so it gets a path at which a checkpoint never has one.
		own.Paths = []string{".git"}
	}
	if err := selected.add(own, target, request); err != nil {
		return selection{}, err
	}

	for _, root := range roots[1:] {
		second := h.newPart(ctx, checkpoints.Git, root)
		second.Paths = paths[root]
		isLeftOut := len(paths) > 0 && len(second.Paths) == 0

		// A newer checkpoint that is damaged is no obstacle once the one to restore has been found.
		from, err := h.findInSecondFolder(second, takenBack)
		if from != nil && !isLeftOut {
			err = selected.add(second, from, request)
		}
		if err != nil {
			return selection{}, err
		}
	}
	return selected, nil
}

// keepsLaterWork reports a request that takes back one run alone, or takes back an undo of that kind.
func keepsLaterWork(request UndoRequest, target *checkpoint.Checkpoint) bool {
	if request.Redo {
		return target.Merged && target.After != nil
	}
	return request.Run != ""
}

// rootsOf returns the project's root, and then each second folder that the given work could write, oldest first.
func (h History) rootsOf(work checkpoint.History) []string {
	roots := []string{h.Project.Root}
	for _, c := range slices.Backward(work) {
		for _, root := range c.Folders {
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// groupByRoot files each path that the user has typed under the innermost root that contains it, relative to that root.
func (h History) groupByRoot(roots, typed []string) (map[string][]string, error) {
	paths := map[string][]string{}
	for _, path := range typed {
		// The last name is not resolved, because the user may mean a link itself.
		path = h.absolute(path)
		path = filepath.Join(h.Host.Tree.Canonical(filepath.Dir(path)), filepath.Base(path))

		innermost := ""
		for _, root := range roots {
			if hostfs.Within(path, root) && len(root) > len(innermost) {
				innermost = root
			}
		}
		if innermost == "" {
			return nil, fmt.Errorf("%s is outside the project", path)
		}

		relative, _ := filepath.Rel(innermost, path) // Rel cannot fail on two absolute paths.
		paths[innermost] = append(paths[innermost], relative)
	}
	return paths, nil
}

// findInSecondFolder returns a second folder's checkpoint before the first of the given runs that changed it. It
// returns nil if there is none, or the folder cannot be restored. An error is that of readCheckpoints, and may come
// with a checkpoint.
func (h History) findInSecondFolder(p *part, runs checkpoint.History) (*checkpoint.Checkpoint, error) {
	own, err := h.readCheckpoints(p.Store)
	first := firstOfRuns(own, runs)
	if first == nil {
		return nil, err
	}

	root := p.folder.Root
	if target := h.Host.Tree.Diverted(root); target != "" {
		h.Say(root + " now leads to " + target + ", by a link that a box could have made, " +
			"so it is left out; put the folder back in its place to get its files back")
		return nil, err
	}
	if !(hostfs.Tree{}).Exists(root) {
		h.Say(root + " is gone, so it is left out; make that folder again to get its files back")
		return nil, err
	}
	return first, err
}

// firstOfRuns returns the oldest of a folder's checkpoints that was taken for one of the given runs, or nil.
func firstOfRuns(own, runs checkpoint.History) *checkpoint.Checkpoint {
	for _, c := range slices.Backward(own) {
		for _, run := range runs {
			if c.Run != "" && c.Run == run.Run {
				return c
			}
		}
	}
	return nil
}

// add appends a part that goes back to the checkpoint from, whose files it loads.
func (s *selection) add(p *part, from *checkpoint.Checkpoint, request UndoRequest) error {
	if request.Redo {
		p.Paths = from.Only // A redo reaches as far as its undo did.
	}

	wanted, err := p.Store.Load(from.ID)
	if errors.Is(err, store.ErrDamaged) {
		return ui.WithHint(err, listHint+", and --checkpoint restores an older one")
	}
	if err != nil {
		return err
	}
	p.Wanted = wanted

	if s.alone {
		p.Base, err = s.endOfWork(p, from)
		if err != nil {
			return err
		}
	}
	if err := p.checkPathsCovered(); err != nil {
		return err
	}
	s.parts = append(s.parts, p)
	return nil
}

// endOfWork returns a part's files as the work that followed the checkpoint from has left them. It returns nil for
// the last run if its end was not recorded, since the files as they are now can then stand in.
func (s *selection) endOfWork(p *part, from *checkpoint.Checkpoint) (*checkpoint.Checkpoint, error) {
	switch {
	case from.After != nil:
		return p.Store.LoadAfter(from)
	case from.Run != "" && len(from.Folders) > 0:
		// The run changed only a second folder, so here its end is the same as its start.
		return p.Wanted, nil
	case s.target == s.all.Last():
		return nil, nil
	default:
		err := errors.New("that run's own changes were not recorded")
		return nil, ui.WithHint(err, "`--checkpoint "+from.ID+"` takes all that has changed since it began")
	}
}

// checkPathsCovered refuses a named path that the checkpoint leaves out. Saying that nothing differs there would be
// false.
func (p *part) checkPathsCovered() error {
	for _, path := range p.Paths {
		if !hostfs.WithinAny(path, p.Wanted.Uncovered()) {
			continue
		}
		if (hostfs.Tree{}).Exists(filepath.Join(p.folder.Root, path)) {
			err := errors.New("git ignores " + path + ", and the checkpoint does not cover it")
			include := policy.Command("checkpoint.include", policy.Literal(path))
			return ui.WithHint(err, include+" covers it for later runs")
		}
	}
	return nil
}
