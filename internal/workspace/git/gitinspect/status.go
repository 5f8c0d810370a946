package gitinspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// IgnoredOnly returns only the layout and the ignored paths. It compares no file, and so runs no filter.
func IgnoredOnly(ctx context.Context, r git.Repo) gitfacts.Facts {
	facts := gitfacts.Facts{Layout: r.Layout, Git: gitfacts.ProgramData(r.Program)}
	out, _ := r.Output(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") // Then nothing is ignored.
	for _, path := range git.Records(out, "\x00") {
		facts.Ignored = append(facts.Ignored, strings.TrimSuffix(path, "/"))
	}
	return facts
}

// status fills in the branch, HEAD and the changes that `git status` reports.
// It does not enter submodules, whose config and ignore settings are not trusted.
func status(ctx context.Context, r git.Repo, facts *gitfacts.Facts) error {
	out, err := r.Output(ctx, "", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=normal", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	facts.Intended = map[string]bool{}
	emptied := map[string]bool{}
	for _, record := range git.Records(out, "\x00") {
		tag, rest, _ := strings.Cut(record, " ")
		switch tag {
		case "#":
			switch name, value, _ := strings.Cut(rest, " "); {
			case name == "branch.oid" && value != "(initial)":
				facts.Head = value
			case name == "branch.head" && value != "(detached)":
				facts.Branch = value
			}
		case "?":
			facts.Changes = append(facts.Changes, gitfacts.Change{rest, gitfacts.Untracked})
		case "!":
			facts.Ignored = append(facts.Ignored, strings.TrimSuffix(rest, "/"))
		case "u":
			facts.Changes = append(facts.Changes, gitfacts.Change{lastField(rest, 10), gitfacts.Conflicted})
		case "1":
			kind := gitfacts.Modified
			if strings.HasPrefix(rest, ".D") {
				kind = gitfacts.Deleted
			} else if !strings.HasPrefix(rest, ".") {
				kind = gitfacts.Staged
			}
			facts.Changes = append(facts.Changes, gitfacts.Change{lastField(rest, 8), kind})
			if rest[1] != '.' {
				facts.Differing = append(facts.Differing, lastField(rest, 8))
			}
			if rest[1] == 'A' {
				facts.Intended[lastField(rest, 8)] = true
			} else if rest[0] == '.' && (strings.Contains(rest, " e69de29bb2d1d643") || strings.Contains(rest, " 473a0f4c3be8a936")) {
				emptied[lastField(rest, 8)] = true
			}
		default:
			return fmt.Errorf("git status printed a record of the unknown kind %q", tag)
		}
	}
	if len(emptied) == 0 {
		return nil
	}
	// An intended file that is gone reads like an empty one that was committed.
	out, err = r.Output(ctx, "", "diff", "--cached", "--ita-visible-in-index", "--name-only", "-z", "--no-renames", "--no-relative", "--diff-filter=A")
	for _, path := range git.Records(out, "\x00") {
		facts.Intended[path] = facts.Intended[path] || emptied[path]
	}
	return err
}

func lastField(record string, count int) string {
	fields := strings.SplitN(record, " ", count)
	return fields[len(fields)-1]
}

// operationInRefs is Operation for the signs that reftable keeps as refs, and not as files.
func operationInRefs(ctx context.Context, r git.Repo) (string, error) {
	found, err := r.LookUp(ctx, []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"})
	if at := slices.IndexFunc(found, gitfacts.IsHash); at >= 0 {
		return []string{"cherry-pick", "revert"}[at], nil
	}
	return "", err
}

// addUnwatched compares the files that `git status` has been told to overlook.
func addUnwatched(ctx context.Context, r git.Repo, facts *gitfacts.Facts) error {
	add := func(e gitindex.Entry, kind gitfacts.ChangeKind) {
		facts.Changes, facts.Differing = append(facts.Changes, gitfacts.Change{e.Path, kind}), append(facts.Differing, e.Path)
	}
	var files gitindex.Index
	for _, e := range facts.Index {
		if !e.Unwatched() || e.Mode == gitindex.ModeSubmodule {
			continue
		}
		info, err := os.Lstat(filepath.Join(r.Root, e.Path))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			if !e.Skipped() { // A sparse checkout leaves skipped files out.
				add(e, gitfacts.Deleted)
			}
		case err != nil:
			return err
		case e.Mode != gitindex.ModeSymlink && info.Mode().IsRegular():
			files = append(files, e)
		case e.Mode != gitindex.ModeSymlink || !sameLink(ctx, r, e):
			add(e, gitfacts.Modified)
		}
	}
	hashes, err := r.HashFiles(ctx, git.Records(files.Paths(gitindex.Entry.Unwatched), "\x00"))
	for i, hash := range hashes {
		if hash != files[i].Hash {
			add(files[i], gitfacts.Modified)
		}
	}
	return err
}

func sameLink(ctx context.Context, r git.Repo, e gitindex.Entry) bool {
	target, err := os.Readlink(filepath.Join(r.Root, e.Path))
	if err != nil {
		return false
	}
	hash, err := r.Output(ctx, target, "hash-object", "--stdin")
	return err == nil && hash == e.Hash+"\n"
}
