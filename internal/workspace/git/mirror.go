package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Mirror is the host's own copy of a remote, through which a box fetches and pushes. No box can write it, and it
// borrows no object, since git takes a stored object's name on trust.
type Mirror struct {
	repo  Repo
	route gitconfig.Route

	Refs    []Ref  // as the remote has just listed them
	Default string // the remote's default branch, if it says
}

// Ref is a line of a remote's list.
type Ref struct{ Name, Hash string }

// Reach asks a remote for its refs. The mirrors are kept in dir.
func (p Program) Reach(ctx context.Context, dir string, route gitconfig.Route) (*Mirror, error) {
	root := filepath.Join(dir, Digest(route.Target()))
	p.Detached = true
	m := &Mirror{route: route, repo: p.Repo(gitdir.Layout{Root: root, Dir: root + "/.git", Common: root + "/.git"}).WithEnv("GIT_DIR=" + root + "/.git")}
	if err := m.once("made", func() error {
		return m.repo.Run(ctx, "", "init", "--quiet", "--template=", "--object-format="+m.format())
	}); err != nil {
		return nil, err
	}
	var err error
	if m.repo, err = m.repo.Adding(ctx, route.Settings); err != nil {
		return nil, err
	}
	out, err := m.repo.Output(ctx, "", "ls-remote", "--symref", "--", route.Target())
	for _, line := range Records(out, "\n") {
		value, name, _ := strings.Cut(line, "\t")
		if target, isLink := strings.CutPrefix(value, "ref: "); !isLink {
			m.Refs = append(m.Refs, Ref{name, value})
		} else if name == "HEAD" {
			m.Default = target
		}
	}
	return m, err
}

// Adding gives a repository of boxenv's own what a project's, or an include for its folder, adds to the user's settings.
func (r Repo) Adding(ctx context.Context, settings gitconfig.Config) (Repo, error) {
	common, err := r.Config(ctx)
	return r.WithConfig(slices.DeleteFunc(slices.Clone(settings), func(s gitconfig.Setting) bool { return slices.Contains(common, s) })), err
}

func Digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (m *Mirror) format() string { return cmp.Or(m.route.ObjectFormat(), "sha1") }

func (m *Mirror) locked(do func() error) error {
	return store.Locked(filepath.Join(m.repo.Root, "lock"), do)
}

// once takes a step unless it has succeeded before.
func (m *Mirror) once(name string, step func() error) error {
	mark := filepath.Join(m.repo.Root, name)
	if (hostfs.Tree{}).Exists(mark) {
		return nil
	}
	return m.locked(func() error {
		if err := step(); err != nil {
			return err
		}
		return os.WriteFile(mark, nil, 0o600)
	})
}

func (m *Mirror) fetch(ctx context.Context, from string, refspecs []string) error {
	return m.repo.Run(ctx, strings.Join(refspecs, "\n")+"\n", "fetch", "--quiet", "--stdin", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", from)
}

// obtain makes sure that the mirror has objects, with all that they lead to.
func (m *Mirror) obtain(ctx context.Context, hashes []string) error {
	if err := m.once("seeded", func() error {
		if m.route.HasWholeHistory() { // This only saves a download, and git names each object that it receives by its content.
			_ = m.fetch(ctx, m.route.Layout.Common, []string{"+refs/remotes/" + m.route.Name + "/*:refs/seed/*"})
		}
		return nil
	}); err != nil {
		return err
	}
	return m.locked(func() error {
		out, err := m.repo.Output(ctx, "", "for-each-ref", "--format=%(objectname)")
		whole, names := map[string]bool{}, map[string]string{}
		for _, hash := range Records(out, "\n") {
			whole[hash] = true
		}
		for _, ref := range m.Refs {
			names[ref.Hash] = ":refs/kept/" + Digest(ref.Name)
		}
		var refspecs []string
		for _, hash := range hashes {
			if !whole[hash] {
				whole[hash], refspecs = true, append(refspecs, "+"+hash+names[hash])
			}
		}
		if err != nil || len(refspecs) == 0 {
			return err
		}
		return m.fetch(ctx, m.route.Target(), refspecs)
	})
}

// Tips returns the commits at which the remote's branches are.
func (m *Mirror) Tips() (tips []string) {
	for _, ref := range m.Refs {
		if strings.HasPrefix(ref.Name, "refs/heads/") {
			tips = append(tips, ref.Hash)
		}
	}
	return tips
}
