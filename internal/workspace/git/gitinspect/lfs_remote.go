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
	"boxenv/internal/workspace/git/gitindex"
)

const (
	maxLFSAsked = 1000            // files, the newest first
	lfsPatience = 5 * time.Second // for a first sign of the remote
)

type lfsFile struct {
	path, oid, pointer string
	size, stored       int64
}

// unsentLFS asks only about what is new since the last commit whose content was all there.
func (in inspection) unsentLFS(ctx context.Context, r git.Repo, facts *gitfacts.Facts) (paths []string, _ error) {
	if len(hostfs.Tree{}.List(facts.LFSObjects())) == 0 {
		return nil, nil
	}
	dir, since := filepath.Join(in.doubts.Notes, "uploaded-v1"), ""
	mark := filepath.Join(dir, git.Digest(r.Root))
	if data, _ := store.Read(os.OpenFile, mark, 64); in.verify == ByTracking && gitfacts.IsHash(string(data)) {
		since = string(data)
	}
	if since == facts.Head {
		return nil, nil
	}
	files, err := storedLFS(ctx, r, facts, since)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDeadline, git.ErrNoAnswer)
	defer cancel()
	for _, remote := range r.BackupRemotes(facts.Config, facts.Branch, []string{in.top.Root, in.top.Common}) {
		if len(files) == 0 {
			break
		}
		if lacking, err := in.lackingLFS(ctx, r, facts, remote, dir, slices.Clone(files)); err == nil {
			files = lacking
		} else if remote == facts.Remote {
			return nil, fmt.Errorf("cannot ask the remote %s: %w", remote, err)
		}
	}
	for _, file := range files {
		paths = append(paths, file.path)
	}
	if slices.Sort(paths); len(paths) == 0 {
		_ = store.Write(mark, []byte(facts.Head), 0o600) // If this fails, the remote is only asked again.
	}
	return paths, nil
}

// storedLFS returns the index's files whose content is in the repository, less those that the commit since has.
func storedLFS(ctx context.Context, r git.Repo, facts *gitfacts.Facts, since string) (files []lfsFile, _ error) {
	known, _ := r.BlobsOf(ctx, since) // If it is gone, all is new.
	inLFS, err := r.InLFS(ctx)
	if err != nil {
		return nil, err
	}
	var hashes, paths []string
	for _, e := range facts.Index {
		if !known[e.Hash] && !e.Skipped() && e.FileMode().IsRegular() && e.Mode != gitindex.ModeSubmodule && inLFS[filepath.Join(r.Root, e.Path)] {
			hashes, paths = append(hashes, e.Hash), append(paths, e.Path)
		}
	}
	objects := facts.LFSObjects()
	err = r.EachPointer(ctx, hashes, func(i int, pointer, oid string, size int64) {
		if stamp := hostfs.StampOf(gitfacts.LFSPath(objects, oid)); stamp.Size > 0 && size > 0 {
			files = append(files, lfsFile{paths[i], oid, pointer, size, stamp.Changed})
		}
	})
	slices.SortFunc(files, func(a, b lfsFile) int { return cmp.Compare(b.stored, a.stored) })
	return files[:min(len(files), maxLFSAsked)], err
}

// lackingLFS keeps the files that a remote does not confirm. It works in a new repository under dir.
func (in inspection) lackingLFS(ctx context.Context, r git.Repo, facts *gitfacts.Facts, remote, dir string, files []lfsFile) ([]lfsFile, error) {
	r, route, err := in.toReach(r, facts, remote)
	if err != nil {
		return nil, err
	}
	settings, err := lfsSettings(facts, route)
	if err != nil {
		return nil, err
	}
	// Git LFS reports a server that it cannot reach as one that lacks everything.
	soon, cancel := context.WithTimeoutCause(ctx, lfsPatience, git.ErrNoAnswer)
	defer cancel()
	if err := r.Run(soon, "", "ls-remote", "--", remote, "HEAD"); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if dir, err = os.MkdirTemp(dir, "asking-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	own, err := r.Program.Create(ctx, dir, "")
	if err == nil {
		own, err = own.Adding(ctx, settings)
	}
	if err != nil {
		return nil, err
	}
	out, err := own.Output(ctx, "", "lfs", "env")
	if err != nil {
		return nil, err
	}
	// For a folder, Git LFS confirms whatever it is asked.
	if match := regexp.MustCompile(`(?m)^Endpoint=file://(.*) \(auth=\w+\)$`).FindStringSubmatch(out); match != nil {
		there := gitfacts.Facts{Layout: gitdir.Layout{Common: match[1]}}
		if there.Config, err = own.WithEnv("GIT_DIR=" + match[1]).Config(ctx); err != nil {
			return nil, err
		}
		objects := there.LFSObjects()
		return slices.DeleteFunc(files, func(f lfsFile) bool {
			return hostfs.StampOfTarget(gitfacts.LFSPath(objects, f.oid)).Size == uint64(f.size)
		}), nil
	}
	return unverified(ctx, own, files)
}

// lfsSettings returns the config with which a new repository reaches route's Git LFS, as origin.
func lfsSettings(facts *gitfacts.Facts, route gitconfig.Route) (gitconfig.Config, error) {
	own := cmp.Or(facts.Config.Get("lfs.url"), facts.Config.Get("remote."+route.Name+".lfsurl"))
	settings := append(slices.Clone(route.Settings), gitconfig.Setting{Key: "remote.origin.url", Value: route.Target()})
	for _, setting := range facts.Config {
		switch section, _, name := gitconfig.SplitKey(setting.Key); {
		case section == "lfs" && name == "standalonetransferagent":
			return nil, errors.New("a transfer agent keeps the content")
		case section == "lfs" && slices.Contains([]string{"access", "sshtransfer", "gitprotocol"}, name):
			settings = append(settings, gitconfig.Setting{Key: setting.Key, Value: setting.Value})
		}
	}
	if own != "" {
		settings = append(settings, gitconfig.Setting{Key: "lfs.url", Value: own})
	} else if data, _ := store.Read(os.OpenFile, filepath.Join(facts.Layout.Root, ".lfsconfig"), 1<<20); regexp.MustCompile(`(?i)url\s*=`).Match(data) {
		return nil, errors.New("a box can write .lfsconfig; copy its URL with `git config lfs.url URL`")
	}
	return settings, nil
}

// unverified keeps the files that origin does not confirm. Git LFS asks without a transfer only before it prunes,
// so r, which is empty, gets a hollow object for each, and a commit that seems pushed long ago.
func unverified(ctx context.Context, r git.Repo, files []lfsFile) ([]lfsFile, error) {
	const commit = "commit %s\ncommitter boxenv <> 0 +0000\ndata 0\n"
	var history, said strings.Builder
	fmt.Fprintf(&history, commit+commit, "refs/heads/empty", "refs/remotes/origin/asked")
	oids := map[string]bool{}
	for _, file := range files {
		fmt.Fprintf(&history, "M 644 inline %s\ndata %d\n%s", file.oid, len(file.pointer), file.pointer)
		path := gitfacts.LFSPath(filepath.Join(r.Dir, "lfs/objects"), file.oid)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
		if err := os.Truncate(path, file.size); err != nil {
			return nil, err
		}
		oids[file.oid] = true
	}
	if err := r.Run(ctx, history.String(), "fast-import", "--quiet"); err != nil {
		return nil, err
	}
	if err := r.Run(ctx, "", "symbolic-ref", "HEAD", "refs/heads/empty"); err != nil {
		return nil, err
	}
	r = r.WithConfig(gitconfig.Config{
		{Key: "lfs.storage", Value: "lfs"}, {Key: "lfs.pruneremotetocheck", Value: "origin"},
		{Key: "lfs.fetchrecentrefsdays", Value: "0"}, {Key: "lfs.transfer.maxretries", Value: "1"},
	})
	r.Stderr = &said
	out, err := r.Output(ctx, "", "lfs", "prune", "--dry-run", "--verify-remote")
	if err == nil && strings.Contains(out, fmt.Sprintf(" %d verified with remote", len(oids))) {
		return nil, nil
	}
	// The command fails when the remote lacks a file, so its error counts only if it names none.
	files = slices.DeleteFunc(files, func(f lfsFile) bool { return !strings.Contains(said.String(), " * "+f.oid) })
	if len(files) > 0 {
		return files, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, errors.New("git lfs prune gave no answer that boxenv knows")
}
