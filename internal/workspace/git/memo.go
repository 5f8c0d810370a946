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
)

// Memo is what `git status` said of a clean work tree. It holds for as long as
// no file or folder of that tree has changed, and Proof is the same.
type Memo struct {
	Proof        string
	Branch, Head string
	Ignored      []string
	Index        Index

	// Config holds for as long as ConfigProof is the same, whatever else has changed. That is empty if only git can tell.
	Config      Config
	ConfigProof string
}

// Remembering returns r with a memo to use in place of `git status`. It has no Proof unless the tree is unchanged.
func (r Repo) Remembering(recall func() Memo) Repo {
	r.recall = recall
	return r
}

// Memo returns what to remember. Its Proof is empty if a later inspection could not rely on it.
func (f Facts) Memo() (memo Memo) {
	if memo.ConfigProof = f.configProof(f.Config); f.Complete && memo.ConfigProof != "" {
		memo.Config = f.Config
	}
	if f.Complete && len(f.Changes)+len(f.Nested) == 0 && f.Operation == "" && f.Head != "" &&
		len(hostfs.Tree{}.Glob(f.Layout.Dir, "sharedindex.*")) == 0 {
		memo.Proof, memo.Branch, memo.Head, memo.Ignored, memo.Index = f.proof(), f.Branch, f.Head, f.Ignored, f.Index
	}
	return memo
}

// configProof digests the files that a config comes from. It is empty if there may be others: a git that is
// not the system's has its system config elsewhere.
func (f Facts) configProof(config Config) string {
	if config == nil || (hostfs.Tree{}).Canonical(f.repo.program.Path) != "/usr/bin/git" || len(f.variables("GIT_CONFIG")) > 0 ||
		slices.ContainsFunc(config, func(s Setting) bool { return strings.HasPrefix(s.Key, "include") }) {
		return ""
	}
	return f.digest(config, f.configFiles())
}

func (f Facts) configFiles() []string {
	return []string{
		f.repo.program.Path, "/etc/gitconfig", f.userFile("config"), f.variable("HOME") + "/.gitconfig",
		f.Layout.Common + "/config", f.Layout.Dir + "/config.worktree",
	}
}

func (f Facts) userFile(name string) string {
	return cmp.Or(f.variable("XDG_CONFIG_HOME"), filepath.Join(f.variable("HOME"), ".config")) + "/git/" + name
}

func (f Facts) variable(name string) (value string) {
	for _, entry := range f.variables(name + "=") {
		value = entry[len(name)+1:]
	}
	return value
}

// variables returns the entries of the user's environment that start with prefix.
func (f Facts) variables(prefix string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, prefix) })
}

// proof digests all that `git status` depends on outside the work tree, apart from HEAD's commit.
func (f Facts) proof() string {
	if f.Config.Get("extensions.refstorage") != "" {
		return ""
	}
	// Only git can resolve ~user/ and %(prefix)/.
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		if value := f.Config.Get(key); strings.HasPrefix(value, "%") || strings.HasPrefix(value, "~") && !strings.HasPrefix(value, "~/") {
			return ""
		}
	}
	home := f.variable("HOME")
	return f.digest(f.Config, append(f.configFiles(),
		f.Layout.Dir+"/index", f.Layout.Dir+"/HEAD", f.Layout.Dir+"/info/sparse-checkout",
		f.Layout.Common+"/info/exclude", f.Layout.Common+"/info/attributes", "/etc/gitattributes",
		cmp.Or(f.Path("core.excludesfile", home), f.userFile("ignore")), cmp.Or(f.Path("core.attributesfile", home), f.userFile("attributes"))))
}

// digest is empty if one of the files has changed since the inspection began.
func (f Facts) digest(config Config, files []string) string {
	digest := sha256.New()
	fmt.Fprintln(digest, f.Layout, config, f.variables("GIT_ATTR_"), f.variables("GIT_CONFIG"))
	for _, path := range files {
		stamp := hostfs.StampOfTarget(path)
		if !stamp.Before(f.At) {
			return ""
		}
		fmt.Fprintln(digest, path, stamp)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// recall fills in what `git status` would say from a memo, if there is one that still holds. Otherwise it may fill in the config.
func (f *Facts) recall(ctx context.Context) bool {
	if f.repo.recall == nil || f.Operation != "" {
		return false
	}
	memo := f.repo.recall()
	if memo.ConfigProof != "" && memo.ConfigProof == f.configProof(memo.Config) {
		f.Config = memo.Config
	}
	if memo.Proof == "" {
		return false
	}
	var err error
	if f.Config == nil {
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
