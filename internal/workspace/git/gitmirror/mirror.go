// Package gitmirror lets a box fetch from a remote and push to it without having the user's credentials.
//
// It speaks git's wire protocol to the box, and keeps the host's own copy of the remote, which is the mirror. It
// defends the git that has the credentials: of what a box says, only hashes and checked names of refs reach that.
package gitmirror

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Mirror is the host's own copy of a remote. No box can write it. It borrows no object from the project, since git
// takes the name of a stored object on trust.
type Mirror struct {
	// Refs are the remote's refs, as it has just listed them.
	Refs []Ref
	// Default is the ref of the remote's default branch, if it names one.
	Default string

	repo  git.Repo
	route gitconfig.Route
}

// Ref is one of a remote's refs.
type Ref struct {
	Name, Hash string
}

// These name the empty files by which a mirror notes that a step of its set-up is done.
const (
	createdMark   = "made"
	prefilledMark = "seeded"
)

// Reach asks a remote for its refs, and returns its mirror. The mirrors are kept in dir.
func Reach(ctx context.Context, program git.Program, dir string, route gitconfig.Route) (*Mirror, error) {
	// The terminal belongs to the agent.
	program.Detached = true
	root := filepath.Join(dir, git.ShortDigest(route.Target()))
	gitDir := filepath.Join(root, ".git")
	repo := program.Repo(gitdir.Layout{Root: root, Dir: gitDir, Common: gitDir}).WithEnv("GIT_DIR=" + gitDir)

	m := &Mirror{repo: repo, route: route}
	if err := m.once(createdMark, func() error { return repo.Init(ctx, route.ObjectFormat()) }); err != nil {
		return nil, err
	}

	connected, err := repo.WithMissingConfig(ctx, route.Settings)
	if err != nil {
		return nil, err
	}
	m.repo = connected

	if err := m.listRemote(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// listRemote fills in Refs and Default.
func (m *Mirror) listRemote(ctx context.Context) error {
	out, err := m.repo.Output(ctx, "", "ls-remote", "--symref", "--", m.route.Target())
	if err != nil {
		return err
	}

	// A symbolic ref is listed twice, with its target and with its hash.
	for _, line := range git.Records(out, "\n") {
		value, name, _ := strings.Cut(line, "\t")
		target, isSymbolic := strings.CutPrefix(value, gitfacts.Symbolic)
		if !isSymbolic {
			m.Refs = append(m.Refs, Ref{Name: name, Hash: value})
		} else if name == "HEAD" {
			m.Default = target
		}
	}
	return nil
}

// Tips returns the commits at which the remote's branches are.
func (m *Mirror) Tips() []string {
	var tips []string
	for _, ref := range m.Refs {
		if strings.HasPrefix(ref.Name, "refs/heads/") {
			tips = append(tips, ref.Hash)
		}
	}
	return tips
}

// Published returns the commits of those tracking refs that are part of the remote's branch of the same name.
func (m *Mirror) Published(ctx context.Context, tracking gitfacts.Refs) []string {
	var commits []string
	for _, ref := range m.Refs {
		branch, isBranch := strings.CutPrefix(ref.Name, "refs/heads/")
		commit := tracking["refs/remotes/"+m.route.Name+"/"+branch]
		if isBranch && commit != "" && m.branchContains(ctx, ref.Hash, commit) {
			commits = append(commits, commit)
		}
	}
	return commits
}

// branchContains reports whether commit is the tip of one of the remote's branches, or is known to lie behind it.
func (m *Mirror) branchContains(ctx context.Context, tip, commit string) bool {
	if commit == tip {
		return true
	}
	if err := m.obtain(ctx, []string{tip}); err != nil {
		return false
	}
	return m.repo.Contains(ctx, tip, commit)
}

// obtain makes sure that the mirror has objects of the remote's, with all that they lead to.
func (m *Mirror) obtain(ctx context.Context, hashes []string) error {
	err := m.once(prefilledMark, func() error {
		m.prefill(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	return m.locked(func() error { return m.fetchMissing(ctx, hashes) })
}

// prefill copies what the project has already fetched from the remote. That is safe, since git names each object that
// it receives by its content.
func (m *Mirror) prefill(ctx context.Context) {
	if !m.route.HasWholeHistory() {
		return
	}

	refspec := "+refs/remotes/" + m.route.Name + "/*:refs/seed/*"
	// This only saves a download, so it may fail.
	_ = m.fetch(ctx, m.route.Layout.Common, []string{refspec})
}

// fetchMissing fetches those of hashes that no ref of the mirror points to. Only a ref shows that all the objects
// behind one have arrived, so the tip of each of the remote's refs gets one.
func (m *Mirror) fetchMissing(ctx context.Context, hashes []string) error {
	out, err := m.repo.Output(ctx, "", "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return err
	}
	needless := map[string]bool{}
	for _, hash := range git.Records(out, "\n") {
		needless[hash] = true
	}

	// The remote's names are digested, so that none is in the way of another or means something in a refspec.
	destinations := map[string]string{}
	for _, ref := range m.Refs {
		destinations[ref.Hash] = ":refs/kept/" + git.ShortDigest(ref.Name)
	}

	var refspecs []string
	for _, hash := range hashes {
		if !needless[hash] {
			refspecs = append(refspecs, "+"+hash+destinations[hash])
			needless[hash] = true
		}
	}
	if len(refspecs) == 0 {
		return nil
	}
	return m.fetch(ctx, m.route.Target(), refspecs)
}

func (m *Mirror) fetch(ctx context.Context, from string, refspecs []string) error {
	return m.repo.Run(ctx, git.JoinRecords(refspecs, "\n"), "fetch", "--quiet", "--stdin", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", from)
}

// locked calls do while no other process changes the mirror.
func (m *Mirror) locked(do func() error) error {
	return store.Locked(filepath.Join(m.repo.Root, "lock"), do)
}

// once takes a step under the lock, unless the file mark says that it has succeeded before.
// Two processes may still take it one after the other.
func (m *Mirror) once(mark string, step func() error) error {
	path := filepath.Join(m.repo.Root, mark)
	if (hostfs.Tree{}).Exists(path) {
		return nil
	}

	return m.locked(func() error {
		if err := step(); err != nil {
			return err
		}
		return os.WriteFile(path, nil, 0o600)
	})
}
