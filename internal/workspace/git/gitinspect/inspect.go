package gitinspect

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// The ways to verify.
const (
	ByTracking Verify = iota // tracking refs, and the remote where they are missing or doubted
	ByRemote                 // the remote's answer alone
	Offline                  // tracking refs alone
)

// inspection is what holds for a work tree and all that is nested in it.
type inspection struct {
	top    gitdir.Layout
	verify Verify
	doubts Doubts
	routes []gitconfig.Route // the top's
}

// Inspect gathers the facts about the work tree and those nested in it.
func Inspect(ctx context.Context, r git.Repo, verify Verify, doubts Doubts) gitfacts.Facts {
	if r.Dir == "" {
		// Without a repository there is only the user's config, and the gate is closed whatever that says.
		config, _ := r.Config(ctx)
		return gitfacts.Facts{Layout: r.Layout, Config: config, At: time.Now(), Git: gitfacts.ProgramData(r.Program)}
	}
	in := inspection{top: r.Layout, verify: verify, doubts: doubts}
	facts := in.inspect(ctx, r, true)
	for _, other := range r.Worktrees() {
		if facts.Complete && other.Root != r.Root && hostfs.Within(other.Root, r.Root) {
			facts.Nested = append(facts.Nested, in.nested(ctx, r.Program, other.Root))
		}
	}
	return facts
}

// nested inspects a repository that a box could have made, so no program that its config names may run.
func (in inspection) nested(ctx context.Context, program git.Program, root string) gitfacts.Facts {
	layout, err := gitdir.Open(root)
	if err != nil {
		return gitfacts.Facts{Layout: gitdir.Layout{Root: root}, Err: err}
	}
	return in.inspect(ctx, program.Repo(layout), false)
}

func (in inspection) inspect(ctx context.Context, r git.Repo, trusted bool) gitfacts.Facts {
	facts := gitfacts.Facts{Layout: r.Layout, Operation: r.Operation(), At: time.Now(), Git: gitfacts.ProgramData(r.Program), IsNested: !trusted}
	if facts.Err = read(ctx, &facts, trusted); facts.Err != nil {
		return facts
	}
	if facts.Operation == "" && facts.Config.Get("extensions.refstorage") == "reftable" {
		if facts.Operation, facts.Err = operationInRefs(ctx, r); facts.Err != nil {
			return facts
		}
	}
	if facts.Complete = true; !trusted {
		r = r.WithoutLocalFilters(facts.Config)
	} else {
		in.routes = facts.Routes()
	}
	// Without a change, the index lists HEAD's files.
	if facts.Err = in.history(ctx, r, &facts); facts.Err == nil && facts.Pushed && len(facts.Changes) == 0 && in.verify != Offline {
		facts.UnsentLFS, facts.UnknownLFS = in.unsentLFS(ctx, r, &facts)
	}
	in.submodules(ctx, r, &facts)
	return facts
}

// read gets the refs, the index and the changes, and the config unless that is known.
func read(ctx context.Context, f *gitfacts.Facts, trusted bool) error {
	r := git.RepoOf(*f)
	var err, refsErr, indexErr error
	if f.Config == nil {
		if f.Config, err = r.Config(ctx); err != nil {
			return err
		}
	}
	var group sync.WaitGroup
	start := group.Go
	if len(r.Program.Args) > 0 || !trusted {
		start = func(do func()) { do() } // A draft's overlay is mounted by one box at a time.
	}
	start(func() {
		f.Refs, refsErr = git.RepoOf(*f).Refs(ctx, f.Config)
		f.Index, indexErr = git.RepoOf(*f).ReadIndex(ctx, f.Config)
	})
	if r = r.TamedBy(f.Config); !trusted {
		r = r.WithoutLocalFilters(f.Config)
	}
	err = status(ctx, r, f)
	group.Wait()
	if err != nil {
		return err
	}
	if indexErr != nil {
		return indexErr
	}
	if err := addUnwatched(ctx, r, f); err != nil {
		return err
	}
	if len(r.Program.Args) == 0 {
		if err := dropUntouched(ctx, r, f); err != nil {
			return err
		}
	}
	// This comes last, so that the facts about the files are complete even where the refs cannot be read.
	return refsErr
}

// history works out what the remotes lack.
func (in inspection) history(ctx context.Context, r git.Repo, facts *gitfacts.Facts) error {
	_, facts.Stash = facts.Refs[gitfacts.StashRef]
	remotes := r.BackupRemotes(facts.Config, facts.Branch, []string{in.top.Root, in.top.Common})
	if len(remotes) == 0 {
		return nil
	}
	facts.Remote = remotes[0]
	facts.Upstream = facts.Config.Get("branch."+facts.Branch+".remote") == facts.Remote
	if facts.Head == "" {
		return nil
	}
	held, doubted := in.doubts.trackedTips(r.Common, facts.Refs, remotes)
	toAsk := untracked(facts.Config, remotes)
	var err error
	if facts.Held = held; len(toAsk) < len(remotes) {
		if facts.Branches, err = r.UnpushedBranches(ctx, facts.Refs, facts.Branch); err != nil {
			return err
		}
	}
	if in.verify == ByRemote {
		held, toAsk = nil, remotes
	} else if facts.Unpushed, err = r.Missing(ctx, []string{facts.Head}, held); err != nil {
		return err
	} else if len(facts.Unpushed) == 0 || in.verify == Offline {
		toAsk = nil
	} else if doubted {
		// Only if the doubted refs would change the answer is it worth the wait.
		if rest, err := r.Missing(ctx, []string{facts.Head}, facts.Refs.Under("refs/remotes/").Hashes()); err != nil || len(rest) == 0 {
			toAsk = remotes
		}
	}
	if len(toAsk) > 0 {
		if facts.Unpushed, err = in.ask(ctx, r, toAsk, facts, held); err != nil {
			if doubted {
				err = errors.Join(errors.New("a remote-tracking branch moved while a box ran, so only the remote can confirm it"), err)
			}
			return err
		}
		// A tracking ref that the remote does not bear out is no backup.
		facts.Held = slices.DeleteFunc(facts.Held, func(hash string) bool { return in.verify == ByRemote && !slices.Contains(facts.Confirmed, hash) })
	}
	if facts.Pushed = len(facts.Unpushed) == 0; facts.Pushed {
		facts.Held = append(facts.Held, facts.Head)
		if len(toAsk) > 0 {
			facts.Confirmed = append(facts.Confirmed, facts.Head)
		}
	}
	return nil
}

func (in inspection) submodules(ctx context.Context, r git.Repo, facts *gitfacts.Facts) {
	previous := ""
	for _, e := range facts.Index {
		// A conflicted entry is listed once for each side.
		if e.Mode != gitindex.ModeSubmodule || e.Path == previous {
			continue
		}
		previous = e.Path
		root := filepath.Join(r.Root, e.Path)
		if resolved, err := filepath.EvalSymlinks(root); err != nil || resolved != root || !hostfs.Within(root, r.Root) {
			continue // It is gone or replaced, which git status reports.
		}
		nested := in.nested(ctx, r.Program, root)
		if !errors.Is(nested.Err, gitdir.ErrNoRepository) {
			facts.Nested = append(facts.Nested, nested)
		} else if entries, _ := os.ReadDir(root); len(entries) > 0 {
			// git status overlooks files in a submodule that is not checked out.
			facts.Changes = append(facts.Changes, gitfacts.Change{strings.TrimSuffix(e.Path, "/") + "/", gitfacts.Untracked})
		}
	}
}
