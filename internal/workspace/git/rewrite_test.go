package git

import (
	"testing"
)

func TestWhichRefsMislead(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"refs/heads/main", "1", false},
		{"refs/remotes/origin/HEAD", "ref: refs/remotes/origin/main", false},
		{"refs/remotes/origin/HEAD", "ref: refs/heads/wip", true},
		{"refs/remotes/origin/main", "ref: refs/heads/wip", true},
		{"refs/heads/topic", "ref: refs/heads/main", true},
		{"refs/replace/1", "2", true},
	} {
		if got := whyMisleading(c.name, c.value) != ""; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
