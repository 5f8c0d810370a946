package gitinspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file asks one remote whether it has content in Git LFS.
//
// Git LFS does the asking, because only it knows each way to reach a server and log in. It runs in an empty repository
// of boxenv's own, where it finds neither the project's .lfsconfig nor any object that it could send or delete.

const (
	// lfsPatience bounds the wait for a first sign of the remote.
	lfsPatience = 5 * time.Second
	// maxLFSConfig is the size of the largest .lfsconfig that is read.
	maxLFSConfig = 1 << 20
)

// lackingLFS returns those of files that a remote does not confirm.
func (in inspection) lackingLFS(
	ctx context.Context, repo git.Repo, facts gitfacts.Facts, remote string, files []lfsFile,
) ([]lfsFile, error) {
	repo, route, err := in.connect(repo, facts, remote)
	if err != nil {
		return nil, err
	}
	settings, err := lfsSettings(facts, route)
	if err != nil {
		return nil, err
	}
	// Git LFS reports a server that it cannot reach as one that lacks everything, so git tries it first.
	if err := checkReachable(ctx, repo, remote); err != nil {
		return nil, err
	}

	if err := os.MkdirAll(in.lfsDir(), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(in.lfsDir(), "asking-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	scratch, err := in.program.Create(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	scratch, err = scratch.WithMissingConfig(ctx, settings)
	if err != nil {
		return nil, err
	}

	folder, err := lfsFolder(ctx, scratch)
	if err != nil {
		return nil, err
	}
	if folder != "" {
		return lackingInFolder(ctx, scratch, folder, files)
	}
	return lackingOnServer(ctx, scratch, files)
}

func checkReachable(ctx context.Context, repo git.Repo, remote string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lfsPatience, git.ErrNoAnswer)
	defer cancel()
	return repo.Run(ctx, "", "ls-remote", "--", remote, "HEAD")
}

// lfsSettings returns the settings with which a new repository reaches a route's Git LFS, as its remote origin.
func lfsSettings(facts gitfacts.Facts, route gitconfig.Route) (gitconfig.Config, error) {
	settings := append(slices.Clone(route.Settings), gitconfig.Setting{Key: "remote.origin.url", Value: route.Target()})
	for _, setting := range facts.Config {
		switch gitconfig.Name(setting.Key) {
		case "lfs.standalonetransferagent":
			return nil, errors.New("a transfer agent keeps the content")
		case "lfs.access", "lfs.sshtransfer", "lfs.gitprotocol":
			settings = append(settings, gitconfig.Setting{Key: setting.Key, Value: setting.Value})
		}
	}

	server := cmp.Or(facts.Config.Get("lfs.url"), facts.Config.Get("remote."+route.Name+".lfsurl"))
	if server != "" {
		return append(settings, gitconfig.Setting{Key: "lfs.url", Value: server}), nil
	}
	if lfsConfigNamesServer(facts.Layout.Root) {
		return nil, errors.New("a box can write .lfsconfig; copy its URL with `git config lfs.url URL`")
	}
	return settings, nil
}

// lfsConfigNamesServer reports that the .lfsconfig of the work tree at root seems to set a URL.
func lfsConfigNamesServer(root string) bool {
	content, err := store.Read(os.OpenFile, filepath.Join(root, ".lfsconfig"), maxLFSConfig)
	return err == nil && regexp.MustCompile(`(?i)url\s*=`).Match(content)
}

// lfsFolder returns the repository on this machine in which origin keeps its content, or "" if origin has a server.
func lfsFolder(ctx context.Context, scratch git.Repo) (string, error) {
	out, err := scratch.Output(ctx, "", "lfs", "env")
	if err != nil {
		return "", err
	}

	match := regexp.MustCompile(`(?m)^Endpoint=file://(.*) \(auth=\w+\)$`).FindStringSubmatch(out)
	if match == nil {
		return "", nil
	}
	return match[1], nil
}

// lackingInFolder returns those of files whose content is not in the repository at folder.
// Git LFS is not asked, because for a folder it confirms everything.
func lackingInFolder(ctx context.Context, scratch git.Repo, folder string, files []lfsFile) ([]lfsFile, error) {
	config, err := scratch.WithEnv("GIT_DIR=" + folder).Config(ctx)
	if err != nil {
		return nil, err
	}
	objects := gitfacts.Facts{Layout: gitdir.Layout{Common: folder}, Config: config}.LFSObjects()

	var lacking []lfsFile
	for _, file := range files {
		if hostfs.StampOfTarget(gitfacts.LFSPath(objects, file.OID)).Size != uint64(file.Size) {
			lacking = append(lacking, file)
		}
	}
	return lacking, nil
}

// lackingOnServer returns those of files that origin's server does not confirm.
//
// Before version 3.7, Git LFS has only one command that asks a server about objects without transferring them, which is
// `git lfs prune --verify-remote`. It asks about the objects that a repository has stored and pushed, so scratch is
// first given a placeholder for each file. The answer is taken from the exit status and from the objects that Git LFS
// lists, and not from its words. Once boxenv can require 3.7, `git lfs fetch --dry-run --json` can do this job.
func lackingOnServer(ctx context.Context, scratch git.Repo, files []lfsFile) ([]lfsFile, error) {
	if err := addPlaceholders(ctx, scratch, files); err != nil {
		return nil, err
	}

	// These settings keep the user's own from changing which objects are asked about, or where. Under `git -c`, such as
	// in an alias, the user's would win through GIT_CONFIG_PARAMETERS.
	scratch = scratch.WithEnv("GIT_CONFIG_PARAMETERS=")
	scratch = scratch.WithConfig(gitconfig.Config{
		{Key: "lfs.storage", Value: "lfs"},
		// Git LFS does not report that the server lacks an excluded file, which would then pass for confirmed.
		{Key: "lfs.fetchexclude", Value: ""},
		{Key: "lfs.pruneremotetocheck", Value: "origin"},
		{Key: "lfs.transfer.maxretries", Value: "1"},
	})
	var stderr strings.Builder
	scratch = scratch.WithStderr(&stderr)
	stdout, err := scratch.Output(ctx, "", "lfs", "prune", "--dry-run", "--force", "--verify-remote", "--verbose")

	// When the server lacks an object, the command fails and lists those that it lacks.
	if err != nil {
		lacking := listedFiles(stderr.String(), files)
		if len(lacking) == 0 {
			return nil, err
		}
		return lacking, nil
	}

	// Otherwise it lists the objects that it would delete, and it has asked about only those. They have to be all.
	if len(listedFiles(stdout, files)) != len(files) {
		return nil, errors.New("git lfs prune gave no answer that boxenv knows")
	}
	return nil, nil
}

// listedFiles returns those of files whose objects are items of a list that Git LFS has printed.
func listedFiles(output string, files []lfsFile) []lfsFile {
	listed := map[string]bool{}
	for _, item := range regexp.MustCompile(` \* ([0-9a-f]{64})`).FindAllStringSubmatch(output, -1) {
		listed[item[1]] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file lfsFile) bool { return !listed[file.OID] })
}

// addPlaceholders makes an empty repository seem to have pushed files. It gets a sparse file of the right size for each
// object, and a commit with their pointers that is both HEAD and the tip of a branch of origin.
func addPlaceholders(ctx context.Context, scratch git.Repo, files []lfsFile) error {
	const branch = "refs/heads/asked"

	// The commit is described in the language of git-fast-import(1).
	var commit strings.Builder
	fmt.Fprintf(&commit, "commit %s\ncommitter boxenv <> 0 +0000\ndata 0\n", branch)
	for _, file := range files {
		object := gitfacts.LFSPath(filepath.Join(scratch.Dir, "lfs/objects"), file.OID)
		if err := createSparse(object, file.Size); err != nil {
			return err
		}
		pointer := file.String()
		fmt.Fprintf(&commit, "M 644 inline %s\ndata %d\n%s", file.OID, len(pointer), pointer)
	}
	fmt.Fprintf(&commit, "reset refs/remotes/origin/asked\nfrom %s\n", branch)

	if err := scratch.Run(ctx, commit.String(), "fast-import", "--quiet"); err != nil {
		return err
	}
	return scratch.Run(ctx, "", "symbolic-ref", "HEAD", branch)
}

// createSparse creates a file that has a size, and takes no room.
func createSparse(path string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return os.Truncate(path, size)
}
