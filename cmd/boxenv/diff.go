package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
)

func diffCommand() *cobra.Command {
	var id string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Show what the last run changed",
		Long:  "Show how the project differs from the checkpoint before the last run that changed it. Your own edits since then show too.",
		RunE:  func(cmd *cobra.Command, paths []string) error { return showDiff(cmd.Context(), id, paths, asJSON) },
	}
	cmd.Flags().StringVar(&id, "checkpoint", "", "compare with this checkpoint instead; \"boxenv undo --list\" shows them")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the first 500 changed files as JSON, without their content")
	return cmd
}

var errNoCheckpoint = errors.New("no run has changed this project, so there is no checkpoint")

// undoTo prepares to restore the checkpoint id, or else the newest of kinds. The store must be locked.
func (h here) undoTo(ctx context.Context, s checkpoint.Store, id string, paths []string, kinds ...checkpoint.Kind) (checkpoint.Undo, error) {
	u := checkpoint.Undo{Store: s, Inspect: func() git.Facts {
		// Repairing may have brought the repository back.
		h.Project.Git, _ = git.Open(h.Project.Root)
		return h.inspectBy(ctx, git.Offline)
	}}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(h.Host.Dir, path)
		}
		relative, _ := filepath.Rel(h.Project.Root, filepath.Join(h.Host.Tree.Canonical(filepath.Dir(path)), filepath.Base(path)))
		if !filepath.IsLocal(relative) {
			return u, fmt.Errorf("%s is outside the project", path)
		}
		u.Paths = append(u.Paths, relative)
	}
	var err error
	if id == "" {
		u.Target, err = s.Latest(kinds...)
	} else if u.Target, err = s.Load(id); errors.Is(err, fs.ErrNotExist) {
		err = withHint(errors.New("there is no checkpoint "+id), "`boxenv undo --list` shows them")
	}
	if err == nil && u.Target == nil {
		err = errNoCheckpoint
	}
	return u, err
}

func showDiff(ctx context.Context, id string, paths []string, asJSON bool) error {
	h, err := openLoosely()
	if err != nil {
		return err
	}
	s, err := h.checkpoints()
	if err != nil {
		return err
	}
	// Not locked: a pager must not hold up the next launch.
	u, err := h.undoTo(ctx, s, id, paths, checkpoint.BeforeRun, checkpoint.BeforeApply)
	if errors.Is(err, errNoCheckpoint) && asJSON {
		return printJSON(listing(checkpoint.Changes{}))
	} else if errors.Is(err, errNoCheckpoint) {
		say(err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	// `git status` could run a filter that a running box has planted a moment ago.
	active := journal.Active(h.Project)
	if repo, err := h.repo(); active && err == nil {
		u.Inspect = func() git.Facts { return repo.Glance(ctx) }
	}
	changes, err := u.Pending(ctx)
	if err != nil {
		return err
	}
	if active {
		changes.Repos = nil
		say("a run is under way, so this shows files only, and no commits")
	}
	if asJSON {
		return printJSON(listing(changes))
	}
	if changes.Empty() {
		say("nothing differs from " + describe(u.Target))
		return nil
	}
	say(summarize(changes) + " changed since " + describe(u.Target))
	h.patcher().changes(ctx, changes, s.Git.Repo, func(change checkpoint.Change) (side, side) {
		return stored(ctx, s, u.Target, change.Old), onDisk(h.Project.Root, change.Path)
	})
	return nil
}

// changeList is the output of `diff --json`.
type changeList struct {
	Files []changedFile `json:"files"`
	More  int           `json:"more"` // how many are left out
	Git   []string      `json:"git"`
}

type changedFile struct {
	Path   string `json:"path"`
	Bytes  []byte `json:"bytes"` // the path again, which need not be UTF-8
	Change string `json:"change"`
}

func listing(changes checkpoint.Changes) changeList {
	list := changeList{Files: []changedFile{}, Git: []string{}}
	for _, change := range changes.Files {
		if len(list.Files) == 500 && !change.IsFolder() {
			list.More++
		} else if !change.IsFolder() {
			list.Files = append(list.Files, changedFile{change.Path, []byte(change.Path), verbOf(change)})
		}
	}
	for _, repo := range changes.Repos {
		list.Git = append(list.Git, repoParts(repo)...)
	}
	return list
}

func describe(c *checkpoint.Checkpoint) string {
	return "the checkpoint before " + c.Label + " (" + c.Time.Format("Jan 2 15:04") + ")"
}
