package git

import (
	"context"
	"os"

	"boxenv/internal/workspace/git/gitfacts"
)

// PushAsUser pushes the current branch as the user would, with their terminal and hooks. It takes no refspec from a config.
func PushAsUser(ctx context.Context, f gitfacts.Facts) error {
	ref, args := "refs/heads/"+f.Branch, []string{"push"}
	if !f.Upstream {
		args = append(args, "--set-upstream")
	}
	cmd := RepoOf(f).Command(ctx, append(args, "--", f.Remote, ref+":"+ref)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	return cmd.Run()
}
