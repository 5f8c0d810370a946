package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// Memo is what `git status` said of a clean work tree. It holds for as long as
// no file or folder of that tree has changed, and Proof is the same.
type Memo struct {
	Proof        string
	Branch, Head string
	Ignored      []string
	Index        Index
	Config       Config // nil if only git can tell whether it has changed
}

// Remembering returns r with a memo to use in place of `git status`. recall returns nil unless the tree is unchanged.
func (r Repo) Remembering(recall func() *Memo) Repo {
	r.recall = recall
	return r
}

// Memo returns what to remember. Its Proof is empty if a later inspection could not rely on it.
func (f Facts) Memo() Memo {
	if !f.Complete || len(f.Changes)+len(f.Nested) > 0 || f.Operation != "" || f.Head == "" ||
		len(hostfs.Tree{}.Glob(f.Layout.Dir, "sharedindex.*")) > 0 {
		return Memo{}
	}
	memo := Memo{Proof: f.proof(), Branch: f.Branch, Head: f.Head, Ignored: f.Ignored, Index: f.Index}
	if f.configIsPlain() {
		memo.Config = f.Config
	}
	return memo
}

// configIsPlain reports a config that comes only from the files that proof covers.
// Another git than the system's has its system config elsewhere.
func (f Facts) configIsPlain() bool {
	return hostfs.Tree{}.Canonical(f.repo.program.Path) == "/usr/bin/git" && len(f.variables("GIT_CONFIG")) == 0 &&
		!slices.ContainsFunc(f.Config, func(s Setting) bool { return strings.HasPrefix(s.Key, "include") })
}

// variables returns the entries of git's environment that start with prefix.
func (f Facts) variables(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(f.repo.env), func(entry string) bool { return !strings.HasPrefix(entry, prefix) })
}

// proof digests all that `git status` depends on outside the work tree, apart from HEAD's commit.
func (f Facts) proof() string {
	if f.Config.Get("extensions.refstorage") != "" {
		return ""
	}
	variable := func(name string) (value string) {
		for _, entry := range f.variables(name + "=") {
			value = entry[len(name)+1:]
		}
		return value
	}
	home := variable("HOME")
	own := cmp.Or(variable("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	digest := sha256.New()
	fmt.Fprintln(digest, f.Layout, f.Config, f.variables("GIT_ATTR_"), f.variables("GIT_CONFIG"))
	for _, path := range []string{
		f.repo.program.Path, f.Layout.Dir + "/index", f.Layout.Dir + "/HEAD", f.Layout.Dir + "/info/sparse-checkout",
		f.Layout.Common + "/info/exclude", f.Layout.Common + "/info/attributes", "/etc/gitattributes",
		"/etc/gitconfig", own + "/git/config", home + "/.gitconfig", f.Layout.Common + "/config", f.Layout.Dir + "/config.worktree",
		cmp.Or(f.Path("core.excludesfile", home), own+"/git/ignore"), cmp.Or(f.Path("core.attributesfile", home), own+"/git/attributes"),
	} {
		stamp := hostfs.StampBehind(path)
		if !stamp.Before(f.At) {
			return ""
		}
		fmt.Fprintln(digest, path, stamp)
	}
	// Only git can resolve ~user/ and %(prefix)/.
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		if value := f.Config.Get(key); strings.HasPrefix(value, "%") || strings.HasPrefix(value, "~") && !strings.HasPrefix(value, "~/") {
			return ""
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// recall fills in what `git status` would say from a memo, if there is one that still holds.
func (f *Facts) recall(ctx context.Context) bool {
	if f.repo.recall == nil || f.Operation != "" {
		return false
	}
	memo := f.repo.recall()
	if memo == nil || memo.Proof == "" {
		return false
	}
	var err error
	if f.Config = memo.Config; f.Config == nil {
		f.Config, err = f.repo.Config(ctx)
	}
	if err != nil || memo.Proof != f.proof() {
		return false
	}
	if f.Refs, err = f.repo.refs(ctx, f.Config); err != nil || memo.Branch != "" && f.Refs["refs/heads/"+memo.Branch] != memo.Head {
		return false
	}
	f.Branch, f.Head, f.Ignored, f.Index, f.Recalled = memo.Branch, memo.Head, memo.Ignored, memo.Index, true
	return true
}
