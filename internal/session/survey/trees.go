package survey

import (
	"context"

	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/gitfs/gitrules"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// Tree is one folder that a run may write: the project, or a second folder.
type Tree struct {
	Folder project.Project
	// Prefix goes in front of the folder's paths when they are shown. It is empty for the project.
	Prefix string

	// Facts is what the checkpoint and the guard go by.
	Facts gitfacts.Facts
	// GateFacts is what the gate goes by. It differs from Facts only for a second folder whose repository lies
	// elsewhere: the gate judges that repository, while the rest handles the folder as one without git.
	GateFacts gitfacts.Facts
	// Unusable is why no run may write the folder, whatever the user answers.
	Unusable error

	// Coverage says which ignored paths the folder's checkpoint includes.
	Coverage checkpoint.Coverage
	// OnlyGuard says that the folder gets no checkpoint.
	OnlyGuard bool
	// Scope is what the guard watches there.
	Scope guard.Scope
	// askRemotes is how the guard has the folder's remotes confirm its tracking refs.
	askRemotes func(context.Context, gitfacts.Refs) []string

	// Filter has the rules of git's filter. A run sets it, if git's controls are filtered here.
	Filter *gitrules.Rules
	// Journal is the folder's entry in the journal. A run sets it before its box can write here.
	Journal *journal.Entry
}

// Trees is all the folders that one run may write. The zero value, for a box of boxenv's own, has none.
type Trees struct {
	// Git is the host's. Its path is empty if there is none, and the facts then have the error.
	Git     git.Program
	Project *Tree
	Folders []*Tree
	// Gaps lists the ways in which the second folders are protected less than the project.
	Gaps []plan.Gap
}

// Options says how much ReadTrees finds out.
type Options struct {
	// Verify says how to tell that commits are pushed.
	Verify gitinspect.Verify
	// ProjectOnly leaves out the second folders, which a draft cannot write.
	ProjectOnly bool
	// GateOnly leaves out all that only a run needs, such as the guard's scope.
	GateOnly bool
}

// treeReader is one call of ReadTrees.
type treeReader struct {
	Surveyor
	Options

	git git.Program
	// noGit is why the host has no git.
	noGit error
}

// ReadTrees inspects the project and its second folders. It returns no error: what cannot be found out is in the
// facts, and closes the gate.
func (s Surveyor) ReadTrees(ctx context.Context, options Options) Trees {
	program, noGit := s.Git()
	r := treeReader{Surveyor: s, Options: options, git: program, noGit: noGit}

	own := &Tree{Folder: s.Project, Coverage: s.coverage()}
	r.read(ctx, own)
	trees := Trees{Git: program, Project: own}
	if options.ProjectOnly || len(s.Policy.Write) == 0 {
		return trees
	}
	return r.addFolders(ctx, trees)
}

// read fills in a tree's facts and its scope.
func (r treeReader) read(ctx context.Context, t *Tree) {
	switch {
	case t.Unusable != nil:
		t.Facts = gitfacts.Facts{Layout: t.Folder.Layout(), Err: t.Unusable}
	case r.noGit != nil:
		t.Facts = gitfacts.Facts{Layout: t.Folder.Layout(), Err: r.noGit}
	default:
		t.Facts = r.Inspect(ctx, t.Folder, r.git, r.Verify)
	}
	t.GateFacts = t.Facts

	if !r.GateOnly {
		t.Scope = r.scope(ctx, t.Folder, t.Facts)
		t.askRemotes = r.remoteAsker(r.git, t.Facts)
	}
}

// All returns the project's tree, and then the second folders.
func (ts Trees) All() []*Tree {
	if ts.Project == nil {
		return nil
	}
	return append([]*Tree{ts.Project}, ts.Folders...)
}

// FolderFacts returns the facts of the second folders that the gate has to judge: the repositories, and those that
// could not be inspected.
func (ts Trees) FolderFacts() []gitfacts.Facts {
	var all []gitfacts.Facts
	for _, t := range ts.Folders {
		if t.GateFacts.Layout.Dir != "" || t.Unusable != nil {
			all = append(all, t.GateFacts)
		}
	}
	return all
}

// Routes returns the URLs of the remotes of every repository, nested ones included.
func (ts Trees) Routes() []gitconfig.Route {
	var all []gitconfig.Route
	for _, t := range ts.All() {
		for _, facts := range t.GateFacts.All() {
			all = append(all, facts.Routes()...)
		}
	}
	return all
}

// JournalStart returns what a tree's entry in the journal begins with, apart from the checkpoint's description.
func (ts Trees) JournalStart(t *Tree) journal.Start {
	return journal.Start{
		Project:    t.Folder,
		Git:        ts.Git,
		Facts:      t.Facts,
		Scope:      t.Scope,
		Coverage:   t.Coverage,
		OnlyGuard:  t.OnlyGuard,
		AskRemotes: t.askRemotes,
	}
}

// Journals returns the entries that are open, the project's first. There are none while the box cannot write.
func (ts Trees) Journals() journal.Entries {
	var entries journal.Entries
	for _, t := range ts.All() {
		if t.Journal != nil {
			entries = append(entries, t.Journal)
		}
	}
	return entries
}

// Uncovered returns the ignored paths that the trees' checkpoints would leave out.
func (ts Trees) Uncovered() []string {
	var paths []string
	for _, t := range ts.All() {
		if t.OnlyGuard {
			continue
		}
		checkpoints := checkpoint.Of(t.Folder, ts.Git)
		for _, path := range checkpoints.WouldLeaveOut(t.Facts, t.Coverage) {
			paths = append(paths, t.Prefix+path)
		}
	}
	return paths
}
