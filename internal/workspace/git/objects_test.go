package git

import "testing"

func TestHasContent(t *testing.T) {
	for _, hash := range []string{"sha1", "sha256"} {
		repo := newRepo(t, hash, someFiles)
		for content, want := range map[string]bool{"1\n": true, "": true, "1": false} {
			if got := repo.HasContent(t.Context(), []byte(content)); got != want {
				t.Errorf("%s, %q: got %t", hash, content, got)
			}
		}
	}
}
