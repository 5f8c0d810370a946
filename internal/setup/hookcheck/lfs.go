package hookcheck

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/session"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// pushLFS does the work of Git LFS's own pre-push hook, which LFS cannot install while ours is in its place.
// Without it, a push would send the pointers and never the content.
func pushLFS(ctx context.Context, u ui.UI, args []string, updates []byte) error {
	program := findGit(u)
	root, _ := os.Getwd() // Git has just changed to this folder.
	layout, err := gitdir.Open(root)
	if err != nil {
		return nil //nolint:nilerr // A bare repository has no files for LFS.
	}
	config, err := program.Repo(layout).Config(ctx)
	if err != nil {
		return err
	}
	if !standsInForLFS(gitfacts.Facts{Layout: layout, Config: config}) {
		return nil
	}

	cmd := program.InHook(root).Command(ctx, append([]string{"lfs", "pre-push"}, args...)...)
	cmd.Stdin = bytes.NewReader(updates)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("refused the push, because Git LFS could not upload its files: %w", err)
	}
	return nil
}

// findGit returns the host's trusted git or, in a box, the one on PATH.
func findGit(u ui.UI) git.Program {
	s, err := session.New(u, ".")
	if err != nil {
		return gitOnPath
	}
	// The project only adds its folders to those that are distrusted. If no git is found, running it says so.
	_ = s.Locate(project.Find)
	program, _ := s.Git()
	return program
}

// standsInForLFS reports whether the repository uses LFS, and its pre-push hook is one that boxenv has created.
// Any other hook is the user's or LFS's own, and does the upload itself.
func standsInForLFS(facts gitfacts.Facts) bool {
	usesLFS := facts.Config.Get("filter.lfs.clean") != "" && hostfs.Tree{}.Exists(facts.LFSObjects())
	if !usesLFS {
		return false
	}
	return hooks.Created(filepath.Join(facts.HooksDir(os.Getenv("HOME")), hooks.PrePush))
}
