package history

import (
	"context"
	"path/filepath"

	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// part is the share of a diff or a change that lies in one folder: the project, or one of its second folders.
type part struct {
	checkpoint.Job

	folder project.Project
	// prefix goes in front of the folder's paths when they are shown. It is empty for the project.
	prefix string
	// plan is what the job would do now, once a change has planned it.
	plan *checkpoint.Plan
	// before is the checkpoint of what the change overwrites, once that is saved.
	before *checkpoint.Checkpoint
}

// newPart returns the part for the folder at root. The caller says what the folder is to become.
func (h History) newPart(ctx context.Context, program git.Program, root string) *part {
	p := &part{folder: h.Project}
	if root != h.Project.Root {
		relative, _ := filepath.Rel(h.Project.Root, root) // Rel cannot fail on two absolute paths.
		p.folder = h.Project.Folder(root)
		p.prefix = relative + "/"
	}
	p.Store = checkpoint.Of(p.folder, program)

	p.Inspect = func() gitfacts.Facts {
		// The repository is opened anew each time, because a repair may have brought it back. If it cannot be opened,
		// the folder's files are restored as those of a folder that has none.
		p.folder.Git, _ = gitdir.Open(root)
		// Doubts only decide what counts as pushed. An undo has to work even if their record is damaged.
		doubts, _ := journal.Doubts(h.Project)
		return gitinspect.Inspect(ctx, program.Repo(p.folder.Layout()), gitinspect.Offline, doubts)
	}
	return p
}

// keepsLaterWork reports a job that merges one side's changes into the folder, where others restore all of it.
func (p *part) keepsLaterWork() bool { return p.Base != nil }

// isFromDraft reports the job of an apply.
func (p *part) isFromDraft() bool { return p.Source != nil }
