package git

import (
	"context"
	"fmt"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
)

func TestAGitThatWaitsOnAPipeIsStopped(t *testing.T) {
	for want, script := range map[string]string{
		".gitignore, which is a named pipe":     "mkfifo .gitignore queue",
		"a/b/.gitignore, which is a named pipe": "mkfifo a/b/.gitignore",
		".git/info/exclude, which is a named pipe": "mkdir data; mkfifo data/exclude; rm -rf .git/info; " +
			"ln -s ../data .git/info",
		"a named pipe": "mkfifo ~/ignore; git config core.excludesFile ~/ignore",
	} {
		t.Run(want, func(t *testing.T) {
			repo := newRepo(t, "sha1", someFiles+script)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()

			got := fmt.Sprint(repo.Run(ctx, "", "status"))
			if got != "git status would wait for good on "+want+"; remove it" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestAGitThatIsOnlySlowGoesOn(t *testing.T) {
	repo := newRepo(t, "sha1", "mkfifo .git/mine; git config alias.slow '!sleep 1.2'")
	testkit.Must(t, repo.Run(t.Context(), "", "slow"))
}
