package session

import (
	"context"
	"fmt"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/journal"
)

// This file has the steps that protect the user's folders before a box can write them, in their order. A launch takes
// them, and so does a grant of write access to a running box.

// chooseFilters gives git's filter to each repository that the run can write, now or once the user allows it. Where the
// host has no FUSE, git's controls are only read-only and watched, and the launch line says so.
func (s *Session) chooseFilters(trees survey.Trees, access gate.Access) {
	if access != gate.Write && access != gate.ReadOnly {
		return
	}
	for _, t := range trees.All() {
		if t.Facts.Layout.Dir != "" && gitfs.Unavailable() == nil {
			t.Filter = s.surveyor().FilterRules(t)
		}
	}
}

// trustMounts tells the guard which paths a box with a plan cannot write, so that it takes a change there for the
// user's own.
func trustMounts(trees survey.Trees, p plan.Plan) {
	readOnly := p.OvermountPaths()
	var reopened []string
	for _, mount := range p.Mounts {
		if mount.Access() == plan.Writable && hostfs.WithinAny(mount.Path, readOnly) {
			reopened = append(reopened, mount.Path)
		}
	}

	for _, t := range trees.All() {
		t.Scope = t.Scope.WithMounts(readOnly)
		t.Scope.Reopened = reopened
		if t.Filter != nil {
			t.Scope.Filtered = t.Filter.FilteredControls()
		}
	}
}

// openJournals gives each tree its checkpoint and its entry in the journal. After an error the box must not write, and
// the caller still has to finish the entries that were opened.
func openJournals(ctx context.Context, trees survey.Trees, command []string, runID string) error {
	// The label leaves out the arguments, which may contain a secret or a prompt.
	about := checkpoint.Checkpoint{Kind: checkpoint.BeforeRun, Label: filepath.Base(command[0]), Run: runID}

	// The project's checkpoint lists the second folders that have one, which is how undo finds those.
	aboutProject := about
	for _, t := range trees.Folders {
		if !t.OnlyGuard {
			aboutProject.Folders = append(aboutProject.Folders, t.Folder.Root)
		}
	}
	if err := openJournal(ctx, trees, trees.Project, aboutProject); err != nil {
		return err
	}

	for _, t := range trees.Folders {
		if err := openJournal(ctx, trees, t, about); err != nil {
			return fmt.Errorf("in %s, %w", filepath.Clean(t.Prefix), err)
		}
	}
	return nil
}

func openJournal(ctx context.Context, trees survey.Trees, t *survey.Tree, about checkpoint.Checkpoint) error {
	if t.Unusable != nil {
		return t.Unusable
	}

	start := trees.JournalStart(t)
	start.About = about
	start.Main = trees.Project.Journal // This is still nil for the project itself.
	entry, err := journal.Begin(ctx, start)
	if err != nil {
		return err
	}
	t.Journal = entry
	return nil
}

// gitFilter returns what serves the folders that a plan has filtered, or nil if there are none. The journals have to be
// open, because each filter keeps what it has set aside with its tree's entry.
func (s *Session) gitFilter(trees survey.Trees, p plan.Plan, envFiles *monitor.EnvFiles) wall.Filter {
	if len(p.Filtered) == 0 {
		return nil
	}

	var filters gitfs.Filters
	for _, t := range trees.All() {
		if t.Filter == nil {
			continue
		}
		rules := *t.Filter
		rules.Private = t.Scope.Private
		rules.Known = gitconfig.KnownIn(s.Project.State())
		rules.ViewOfHidden = envFiles.Content

		// Inside a filtered folder, the filter does the work of the plan's overmounts.
		for _, mount := range p.InFilter {
			if mount.Access() == plan.Hidden {
				rules.Hidden = append(rules.Hidden, mount.Path)
			} else if mount.Kind == plan.HostReadOnly {
				rules.Fixed = append(rules.Fixed, mount.Path)
			}
		}
		filters = append(filters, t.Journal.Filter(rules))
	}
	return filters
}
