// Package gitinspect gathers the facts about a work tree: what is not committed, and what no remote has.
//
// The gate lets a box write on the strength of these facts, and an earlier box may have written the repository. So it
// counts what git has been told to overlook, doubts the tracking refs that moved during a run, and runs no program that
// the config of a nested repository names.
package gitinspect

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Verify says what shows that a commit is pushed.
type Verify int

// These are the ways to verify.
const (
	// ByTracking believes the tracking refs, and asks the remote where they are missing or doubted.
	ByTracking Verify = iota
	// ByRemote believes only the remote's answer.
	ByRemote
	// Offline goes by the tracking refs alone.
	Offline
)

// inspection has what is the same for a work tree and for all that are nested in it.
type inspection struct {
	program git.Program
	top     gitdir.Layout
	verify  Verify
	doubts  Doubts
	// topRoutes has the routes of the top repository. It is set only while its submodules are inspected.
	topRoutes []gitconfig.Route
}

// Inspect gathers the facts about a work tree and those nested in it. Any failure is in the Err of the facts.
func Inspect(ctx context.Context, repo git.Repo, verify Verify, doubts Doubts) gitfacts.Facts {
	if repo.Dir == "" {
		facts := newFacts(repo)
		// Without a repository there is only the user's config, and the gate is closed whether or not that is read.
		facts.Config, _ = repo.Config(ctx)
		return facts
	}

	in := inspection{program: repo.Program(), top: repo.Layout, verify: verify, doubts: doubts}
	facts := in.inspect(ctx, repo, newFacts(repo))
	if !facts.Complete {
		return facts
	}

	for _, other := range repo.Worktrees() {
		if other.Root != repo.Root && hostfs.Within(other.Root, repo.Root) {
			facts.Nested = append(facts.Nested, in.inspectNested(ctx, other.Root))
		}
	}
	return facts
}

// IgnoredOnly returns facts that have only the layout and the ignored paths. It compares no file, and so runs no
// filter. If git fails, nothing counts as ignored.
func IgnoredOnly(ctx context.Context, repo git.Repo) gitfacts.Facts {
	facts := gitfacts.Facts{Layout: repo.Layout, Git: gitfacts.Program(repo.Program())}
	out, err := repo.Output(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return facts
	}

	for _, path := range git.Records(out, "\x00") {
		facts.Ignored = append(facts.Ignored, strings.TrimSuffix(path, "/"))
	}
	return facts
}

func newFacts(repo git.Repo) gitfacts.Facts {
	return gitfacts.Facts{Layout: repo.Layout, Git: gitfacts.Program(repo.Program()), At: time.Now()}
}

// inspectNested inspects a repository that a box could have made.
func (in inspection) inspectNested(ctx context.Context, root string) gitfacts.Facts {
	layout, err := gitdir.Open(root)
	if err != nil {
		return gitfacts.Facts{Layout: gitdir.Layout{Root: root}, Err: err}
	}

	repo := in.program.Repo(layout)
	facts := newFacts(repo)
	facts.IsNested = true
	return in.inspect(ctx, repo, facts)
}

// inspect completes new facts about one repository and its submodules.
func (in inspection) inspect(ctx context.Context, repo git.Repo, facts gitfacts.Facts) gitfacts.Facts {
	facts.Err = readLocal(ctx, repo, &facts)
	if facts.Err != nil {
		return facts
	}
	facts.Complete = true

	if facts.IsNested {
		repo = repo.WithoutLocalFilters(facts.Config)
	} else {
		in.topRoutes = facts.Routes()
	}

	facts.Err = in.findUnpushed(ctx, repo, &facts)
	// The files in Git LFS are taken from the index, which lists HEAD's only while nothing has changed.
	allElseSaved := facts.Err == nil && facts.Pushed && len(facts.Changes) == 0
	if allElseSaved && in.verify != Offline {
		facts.UnsentLFS, facts.UnknownLFS = in.unsentLFS(ctx, repo, facts)
	}

	in.addSubmodules(ctx, &facts)
	return facts
}

// addSubmodules adds the facts of each submodule in the index to facts.Nested.
func (in inspection) addSubmodules(ctx context.Context, facts *gitfacts.Facts) {
	links := facts.Index.Where(func(e gitindex.Entry) bool { return e.Mode == gitindex.ModeSubmodule })

	// A link that is in conflict has an entry for each side.
	for _, path := range slices.Compact(links.Paths()) {
		root := filepath.Join(facts.Layout.Root, path)
		resolved, err := filepath.EvalSymlinks(root)
		if err != nil || resolved != root || !hostfs.Within(root, facts.Layout.Root) {
			// The folder is gone or replaced, which `git status` has reported.
			continue
		}

		nested := in.inspectNested(ctx, root)
		if !errors.Is(nested.Err, gitdir.ErrNoRepository) {
			facts.Nested = append(facts.Nested, nested)
			continue
		}

		// `git status` overlooks files in the folder of a submodule that is not checked out.
		if len(hostfs.Tree{}.List(root)) > 0 {
			folder := strings.TrimSuffix(path, "/") + "/"
			facts.Changes = append(facts.Changes, gitfacts.Change{Path: folder, Kind: gitfacts.Untracked})
		}
	}
}
