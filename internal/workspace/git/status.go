package git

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

	"boxenv/internal/base/hostfs"
)

// ChangeKind says how a file differs from HEAD.
type ChangeKind string

// The kinds of change.
const (
	Modified   ChangeKind = "modified"
	Deleted    ChangeKind = "deleted"
	Staged     ChangeKind = "staged"
	Untracked  ChangeKind = "untracked"
	Conflicted ChangeKind = "conflicted"
)

// Change is a file that is not committed. Its path is relative to the work tree.
type Change struct {
	Path string
	Kind ChangeKind
}

// Glance returns only the layout and the ignored paths. It compares no file, and so runs no filter.
func (r Repo) Glance(ctx context.Context) Facts {
	facts := Facts{Layout: r.Layout, repo: r}
	out, _ := r.output(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") // Then nothing is ignored.
	for _, path := range records(out, "\x00") {
		facts.Ignored = append(facts.Ignored, strings.TrimSuffix(path, "/"))
	}
	return facts
}

// status fills in the branch, HEAD and the changes that `git status` reports.
// It does not enter submodules, whose config and ignore settings are not trusted.
func (r Repo) status(ctx context.Context, facts *Facts) error {
	out, err := r.output(ctx, "", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=normal", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	facts.intended = map[string]bool{}
	emptied := map[string]bool{}
	for _, record := range records(out, "\x00") {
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
			facts.Changes = append(facts.Changes, Change{rest, Untracked})
		case "!":
			facts.Ignored = append(facts.Ignored, strings.TrimSuffix(rest, "/"))
		case "u":
			facts.Changes = append(facts.Changes, Change{lastField(rest, 10), Conflicted})
		case "1":
			kind := Modified
			if strings.HasPrefix(rest, ".D") {
				kind = Deleted
			} else if !strings.HasPrefix(rest, ".") {
				kind = Staged
			}
			facts.Changes = append(facts.Changes, Change{lastField(rest, 8), kind})
			if rest[1] != '.' {
				facts.differing = append(facts.differing, lastField(rest, 8))
			}
			if rest[1] == 'A' {
				facts.intended[lastField(rest, 8)] = true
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
	out, err = r.output(ctx, "", "diff", "--cached", "--ita-visible-in-index", "--name-only", "-z", "--no-renames", "--no-relative", "--diff-filter=A")
	for _, path := range records(out, "\x00") {
		facts.intended[path] = facts.intended[path] || emptied[path]
	}
	return err
}

func lastField(record string, count int) string {
	fields := strings.SplitN(record, " ", count)
	return fields[len(fields)-1]
}

// Operation names the merge, rebase or the like that is under way.
func (l Layout) Operation() string { return l.OperationIf(hostfs.Tree{}.Exists) }

// OperationIf is Operation for a repository whose files are elsewhere.
func (l Layout) OperationIf(exists func(path string) bool) string {
	for _, sign := range []struct{ file, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "git am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"},
		{"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(l.Dir, sign.file)) {
			return sign.name
		}
	}
	return ""
}

// operationInRefs is Operation for the signs that reftable keeps as refs, and not as files.
func (r Repo) operationInRefs(ctx context.Context) (string, error) {
	found, err := r.lookUp(ctx, []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"})
	if at := slices.IndexFunc(found, isHash); at >= 0 {
		return []string{"cherry-pick", "revert"}[at], nil
	}
	return "", err
}

// addUnwatched compares the files that `git status` has been told to overlook.
func (r Repo) addUnwatched(ctx context.Context, facts *Facts) error {
	add := func(e Entry, kind ChangeKind) {
		facts.Changes, facts.differing = append(facts.Changes, Change{e.Path, kind}), append(facts.differing, e.Path)
	}
	var files Index
	for _, e := range facts.Index {
		if !e.unwatched() || e.Mode == modeSubmodule {
			continue
		}
		info, err := os.Lstat(filepath.Join(r.Root, e.Path))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			if !e.skipped() { // A sparse checkout leaves skipped files out.
				add(e, Deleted)
			}
		case err != nil:
			return err
		case e.Mode != modeSymlink && info.Mode().IsRegular():
			files = append(files, e)
		case e.Mode != modeSymlink || !r.sameLink(ctx, e):
			add(e, Modified)
		}
	}
	hashes, err := r.HashFiles(ctx, records(files.paths(Entry.unwatched), "\x00"))
	for i, hash := range hashes {
		if hash != files[i].Hash {
			add(files[i], Modified)
		}
	}
	return err
}

func (r Repo) sameLink(ctx context.Context, e Entry) bool {
	target, err := os.Readlink(filepath.Join(r.Root, e.Path))
	if err != nil {
		return false
	}
	hash, err := r.output(ctx, target, "hash-object", "--stdin")
	return err == nil && hash == e.Hash+"\n"
}
