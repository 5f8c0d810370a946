package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitindex"
)

func TestAnIndexIsListedAsGitWouldOrLeftToGit(t *testing.T) {
	const files = `mkdir -p a/b; echo 1 >a/b/one; echo 2 >"a/b/t	w o"; echo 3 >run; chmod +x run; ln -s run link; touch "$(printf 'n\377\nx')"
		git add -A; git commit -qm Files; git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),sub"; `
	for name, c := range map[string]struct {
		hash, script string
		listed       bool
	}{
		"plain":            {"sha1", files, true},
		"empty":            {"sha1", "git read-tree --empty", true},
		"sha256":           {"sha256", files, true},
		"version 4":        {"sha1", files + "git update-index --index-version 4", true},
		"with a cache":     {"sha1", files + "git update-index --untracked-cache; git status", true},
		"a very long name": {"sha1", files + `git update-index --add --cacheinfo "100644,$(git hash-object run),$(seq -s / 2000)"`, true},
		"absent":           {"sha1", "", false},
		"assumed":          {"sha1", files + "git update-index --assume-unchanged run", false},
		"skipped":          {"sha1", files + "git update-index --skip-worktree run", false},
		"intended":         {"sha1", files + "touch new; git add -N new", false},
		"conflicted":       {"sha1", files + `printf '100644 %s 2\tboth\n' "$(git hash-object run)" | git update-index --index-info`, false},
		"split":            {"sha1", files + "git update-index --split-index", false},
		"sparse":           {"sha1", files + "git sparse-checkout set --cone --sparse-index other", false},
		"with offsets":     {"sha1", files + "git -c index.threads=2 update-index --force-write-index", false},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			t.Setenv("HOME", t.TempDir())
			setup := exec.Command("sh", "-ec", "git init --object-format="+c.hash+"; git config user.name T; git config user.email t@example.com\n"+c.script)
			setup.Dir = root
			if out, err := setup.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			dir := filepath.Join(root, ".git")
			want, err := Program{Path: "/usr/bin/git"}.Repo(gitdir.Layout{Root: root, Dir: dir, Common: dir}).ListIndex(t.Context())
			content, _ := os.ReadFile(filepath.Join(dir, "index"))
			if got, listed := gitindex.ListIndex(content, c.hash); err != nil || listed != c.listed || listed && !slices.Equal(got, want) {
				t.Errorf("listed %v: %v\nwant %v (%v)", listed, got, want, err)
			}
		})
	}
}
