package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"boxenv/internal/hostfs"
)

// Facts is the state of one work tree. Its zero value describes a folder with no repository.
type Facts struct {
	Layout Layout
	Config Config
	Err    error // if set, the other fields may be incomplete

	Branch    string // empty when HEAD is detached
	Head      string // empty before the first commit
	Operation string // a merge or the like that is under way
	Changes   []Change

	Remote   string // where to push; empty if there is nowhere
	Upstream bool   // the branch follows one of a remote
	Pushed   bool
	Unpushed []Commit

	Stash    bool
	Branches []string // other branches that are not pushed

	Nested []Facts // submodules, and linked worktrees that lie inside this one

	index []entry
}

// Tracks reports whether the index holds path, or anything under it. The path is relative to the work tree.
func (f Facts) Tracks(path string) bool {
	return slices.ContainsFunc(f.index, func(e entry) bool { return hostfs.Within(e.path, path) })
}

// inspection is what holds for a work tree and all that is nested in it.
type inspection struct {
	top       Layout
	askRemote bool
}

// Inspect gathers the facts about the work tree and those nested in it. With
// askRemote, only a remote's own answer shows that a commit is pushed.
func (r Repo) Inspect(ctx context.Context, askRemote bool) Facts {
	in := inspection{r.Layout, askRemote}
	facts := in.inspect(ctx, r, true)
	for _, other := range r.Worktrees() {
		if facts.Err == nil && other.Root != r.Root && hostfs.Within(other.Root, r.Root) {
			facts.Nested = append(facts.Nested, in.nested(ctx, r.program, other.Root))
		}
	}
	return facts
}

// nested inspects a repository that a box could have made, so no program that its config names may run.
func (in inspection) nested(ctx context.Context, program Program, root string) Facts {
	layout, err := Open(root)
	if err != nil {
		return Facts{Layout: Layout{Root: root}, Err: err}
	}
	return in.inspect(ctx, program.Repo(layout), false)
}

func (in inspection) inspect(ctx context.Context, r Repo, trusted bool) Facts {
	facts := Facts{Layout: r.Layout, Operation: r.operation()}
	var configErr, statusErr, indexErr error
	var group sync.WaitGroup
	if trusted {
		group.Go(func() { facts.Config, configErr = r.Config(ctx) })
	} else {
		if facts.Config, facts.Err = r.Config(ctx); facts.Err != nil {
			return facts
		}
		r = r.withoutLocalFilters(facts.Config)
	}
	group.Go(func() { facts.index, indexErr = r.index(ctx) })
	statusErr = r.status(ctx, &facts)
	group.Wait()
	for _, err := range []error{statusErr, configErr, indexErr} {
		if err != nil {
			facts.Err = err
			return facts
		}
	}
	unwatched, err := r.unwatchedChanges(ctx, facts.index)
	facts.Changes = append(facts.Changes, unwatched...)
	facts.Err = errors.Join(err, in.history(ctx, r, &facts, trusted || facts.Config.asCloned()))
	in.submodules(ctx, r, &facts)
	return facts
}

// history works out what the remotes lack.
func (in inspection) history(ctx context.Context, r Repo, facts *Facts, mayAsk bool) error {
	refs, err := r.refs(ctx, facts.Config)
	if err != nil {
		return err
	}
	_, facts.Stash = refs["refs/stash"]
	remotes := r.remotes(facts.Config, facts.Branch, []string{in.top.Root, in.top.Common})
	if len(remotes) == 0 {
		return nil
	}
	facts.Remote = remotes[0]
	facts.Upstream = facts.Config.Get("branch."+facts.Branch+".remote") == facts.Remote
	if facts.Head == "" {
		return nil
	}
	held, toAsk := trackedTips(refs, remotes), facts.Config.untracked(remotes)
	if len(toAsk) < len(remotes) {
		if facts.Branches, err = r.unpushedBranches(ctx, refs, facts.Branch, held); err != nil {
			return err
		}
	}
	if in.askRemote {
		held, toAsk = nil, remotes
	} else if facts.Unpushed, err = r.missing(ctx, []string{facts.Head}, held); err != nil {
		return err
	} else if len(facts.Unpushed) == 0 {
		toAsk = nil
	}
	if len(toAsk) > 0 {
		if !mayAsk {
			return errors.New("only its remote knows whether it is pushed, and its config has settings that could run a program")
		}
		if facts.Unpushed, err = r.ask(ctx, toAsk, facts.Head, held); err != nil {
			return err
		}
	}
	facts.Pushed = len(facts.Unpushed) == 0
	return nil
}

func (in inspection) submodules(ctx context.Context, r Repo, facts *Facts) {
	previous := ""
	for _, e := range facts.index {
		// A conflicted entry is listed once for each side.
		if e.mode != modeSubmodule || e.path == previous {
			continue
		}
		previous = e.path
		root := filepath.Join(r.Root, e.path)
		if resolved, err := filepath.EvalSymlinks(root); err != nil || resolved != root || !hostfs.Within(root, r.Root) {
			continue // It is gone or replaced, which git status reports.
		}
		nested := in.nested(ctx, r.program, root)
		if !errors.Is(nested.Err, ErrNoRepository) {
			facts.Nested = append(facts.Nested, nested)
		} else if entries, _ := os.ReadDir(root); len(entries) > 0 {
			// git status overlooks files in a submodule that is not checked out.
			facts.Changes = append(facts.Changes, Change{strings.TrimSuffix(e.path, "/") + "/", Untracked})
		}
	}
}
