package git

import (
	"maps"
	"testing"

	"boxenv/internal/base/testkit"
)

func TestRefFilesAreReadAsGitWouldOrLeftToGit(t *testing.T) {
	const refs = someFiles + `git tag -a v1 -m One; git branch packed; git pack-refs --all; git branch loose
		git symbolic-ref refs/heads/link refs/heads/main; `

	for name, c := range map[string]struct {
		hash, script string
		read         bool
	}{
		"sha1":             {"sha1", refs, true},
		"sha256":           {"sha256", refs, true},
		"a lock":           {"sha1", refs + "git rev-parse HEAD >.git/refs/heads/new.lock", true},
		"half a hash":      {"sha1", refs + "echo abcd >.git/refs/heads/bad", false},
		"a link to a file": {"sha1", refs + "ln -s loose .git/refs/heads/bad", false},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepo(t, c.hash, c.script)
			want, err := repo.refs(t.Context(), false)
			testkit.Must(t, err)

			got, err := readRefFiles(repo.Common)
			if read := err == nil; read != c.read || read && !maps.Equal(got, want) {
				t.Errorf("got %v (%v)\nwant %v", got, err, want)
			}
		})
	}
}

func TestALinkToNoRefIsFound(t *testing.T) {
	repo := newRepo(t, "sha256", someFiles+"git symbolic-ref refs/heads/link refs/heads/none")

	found, err := repo.MisleadingRefs(t.Context(), nil)
	testkit.Must(t, err)
	if len(found) != 1 || found[0].Name != "refs/heads/link" {
		t.Errorf("found %v", found)
	}
}

func TestWhichRefsMislead(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"refs/heads/main", "1", false},
		{"refs/remotes/origin/HEAD", "ref: refs/remotes/origin/main", false},
		{"refs/remotes/origin/HEAD", "ref: refs/heads/wip", true},
		{"refs/remotes/origin/main", "ref: refs/heads/wip", true},
		{"refs/remotes/HEAD", "ref: refs/remotes/origin/main", true},
		{"refs/heads/topic", "ref: refs/heads/main", true},
		{"refs/replace/1", "2", true},
	} {
		if got := whyMisleading(c.name, c.value) != ""; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
