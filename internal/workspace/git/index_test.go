package git

import (
	"path/filepath"
	"slices"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/testkit"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitindex"
)

// someFiles commits a few files with awkward names and modes, and adds a link to another repository.
const someFiles = `mkdir -p a/b; echo 1 >a/b/one; echo 2 >"a/b/t	w o"; echo 3 >run; chmod +x run; ln -s run link
	touch "$(printf 'n\377\nx')"
	git add -A; git commit -qm Files; git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),sub"; `

// newRepo makes a repository with a kind of hash, and runs a script in it.
func newRepo(t *testing.T, hash, script string) Repo {
	t.Helper()
	testkit.UseHome(t, testkit.TempDir(t))
	root := testkit.TempDir(t)
	testkit.Sh(t, root, "git init -b main --object-format="+hash+`
		git config user.name T; git config user.email t@example.com
		`+script)

	layout, err := gitdir.Open(root)
	testkit.Must(t, err)
	return Program{Path: testkit.GitPath(t)}.Repo(layout)
}

func TestAnIndexIsListedAsGitWouldOrLeftToGit(t *testing.T) {
	const (
		longName = `git update-index --add --cacheinfo "100644,$(git hash-object run),$(seq -s / 2000)"`
		conflict = `printf '100644 %s 2\tboth\n' "$(git hash-object run)" | git update-index --index-info`
	)

	for name, c := range map[string]struct {
		hash, script string
		listed       bool
	}{
		"plain":            {"sha1", someFiles, true},
		"empty":            {"sha1", "git read-tree --empty", true},
		"sha256":           {"sha256", someFiles, true},
		"version 4":        {"sha1", someFiles + "git update-index --index-version 4", true},
		"with a cache":     {"sha1", someFiles + "git update-index --untracked-cache; git status", true},
		"a very long name": {"sha1", someFiles + longName, true},
		"long, version 4":  {"sha1", someFiles + longName + "; git update-index --index-version 4", true},
		"absent":           {"sha1", "", false},
		"assumed":          {"sha1", someFiles + "git update-index --assume-unchanged run", false},
		"skipped":          {"sha1", someFiles + "git update-index --skip-worktree run", false},
		"intended":         {"sha1", someFiles + "touch new; git add -N new", false},
		"conflicted":       {"sha1", someFiles + conflict, false},
		"split":            {"sha1", someFiles + "git update-index --split-index", false},
		"sparse":           {"sha1", someFiles + "git sparse-checkout set --cone --sparse-index other", false},
		"with offsets":     {"sha1", someFiles + "git -c index.threads=2 update-index --force-write-index", false},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepo(t, c.hash, c.script)
			want, err := repo.ListIndex(t.Context())
			testkit.Must(t, err)

			// In one case there is no file.
			content, _ := gitindex.Read(repo.Dir)
			got, listed := gitindex.List(content, c.hash)
			if listed != c.listed || listed && !slices.Equal(got, want) {
				t.Errorf("listed %v: %v\nwant %v", listed, got, want)
			}
		})
	}
}

func TestTheIndexHasEachFilesStat(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		repo := newRepo(t, hash, someFiles)
		content, err := gitindex.Read(repo.Dir)
		testkit.Must(t, err)

		stats := map[string]gitindex.Stat{}
		gitindex.EachStat(content, gitindex.IndexFormat{Hash: hash}, func(path []byte, stat gitindex.Stat) {
			stats[string(path)] = stat
		})

		stamp := hostfs.StampOf(filepath.Join(repo.Root, "run"))
		want := gitindex.Stat{Changed: stamp.Changed, Inode: uint32(stamp.Inode.Number), Size: 2}
		if stats["run"] != want {
			t.Errorf("%s: got %+v, want %+v", hash, stats["run"], want)
		}
	}
}
