package git

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/hostfs"
)

// ClockTick is how far a file's time of change may lag behind the clock.
const ClockTick = 10 * time.Millisecond

// Memo is what `git status` said of a clean work tree. It holds for as long as
// no file or folder of that tree has changed, and Proof is the same.
type Memo struct {
	Proof        string
	Branch, Head string
	Ignored      []string
	Index        Index
}

// Remembering returns r with a memo to use in place of `git status`. recall returns nil unless the tree is unchanged.
func (r Repo) Remembering(recall func() *Memo) Repo {
	r.recall = recall
	return r
}

// Memo returns what to remember. Its Proof is empty if a later inspection could not rely on it.
func (f Facts) Memo() Memo {
	if !f.Complete || len(f.Changes)+len(f.Nested) > 0 || f.Operation != "" || f.Head == "" || len(hostfs.Tree{}.Glob(f.Layout.Dir, "sharedindex.*")) > 0 {
		return Memo{}
	}
	return Memo{f.proof(), f.Branch, f.Head, f.Ignored, f.Index}
}

// proof digests all that `git status` depends on outside the work tree, apart from HEAD's commit.
func (f Facts) proof() string {
	if f.Config.Get("extensions.refstorage") != "" {
		return ""
	}
	variable := func(name string) (value string) {
		for _, entry := range f.repo.program.Env {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				value = rest
			}
		}
		return value
	}
	home := variable("HOME")
	own := cmp.Or(variable("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	digest := sha256.New()
	fmt.Fprintln(digest, f.Layout, f.Config, variable("GIT_ATTR_NOSYSTEM"), variable("GIT_ATTR_SOURCE"))
	for _, path := range []string{
		f.repo.program.Path, f.Layout.Dir + "/index", f.Layout.Dir + "/HEAD", f.Layout.Dir + "/info/sparse-checkout",
		f.Layout.Common + "/info/exclude", f.Layout.Common + "/info/attributes", "/etc/gitattributes",
		cmp.Or(f.Path("core.excludesfile", home), own+"/git/ignore"), cmp.Or(f.Path("core.attributesfile", home), own+"/git/attributes"),
	} {
		var stat unix.Stat_t
		// A file that changed about when git read it could change again unseen.
		if err := unix.Stat(path, &stat); err == nil && stat.Ctim.Nano() >= f.At.Add(-ClockTick).UnixNano() {
			return ""
		}
		fmt.Fprintln(digest, path, stat.Ino, stat.Size, stat.Ctim)
	}
	// Only git can resolve ~user/ and %(prefix)/.
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		if value := f.Config.Get(key); strings.HasPrefix(value, "%") || strings.HasPrefix(value, "~") && !strings.HasPrefix(value, "~/") {
			return ""
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// recalled fills in facts from a memo, if that still holds. The config and the refs must be known.
func (f *Facts) recalled(memo *Memo) bool {
	if memo == nil || memo.Proof == "" || f.Operation != "" || memo.Branch != "" && f.Refs["refs/heads/"+memo.Branch] != memo.Head || memo.Proof != f.proof() {
		return false
	}
	f.Branch, f.Head, f.Ignored, f.Index, f.Recalled = memo.Branch, memo.Head, memo.Ignored, memo.Index, true
	return true
}
