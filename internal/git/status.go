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

// status fills in the branch, HEAD and the changes that `git status` reports.
// It does not enter submodules, whose config and ignore settings are not trusted.
func (r Repo) status(ctx context.Context, facts *Facts) error {
	out, err := r.output(ctx, "", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=normal", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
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
		default:
			return fmt.Errorf("git status printed a record of the unknown kind %q", tag)
		}
	}
	return nil
}

func lastField(record string, count int) string {
	fields := strings.SplitN(record, " ", count)
	return fields[len(fields)-1]
}

// operation names the merge, rebase or the like that is under way.
func (l Layout) operation() string {
	for _, sign := range []struct{ file, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "git am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"},
		{"BISECT_LOG", "bisect"},
	} {
		if _, err := os.Lstat(filepath.Join(l.Dir, sign.file)); err == nil {
			return sign.name
		}
	}
	return ""
}

// entry is a file in the index.
type entry struct {
	tag        byte // as `git ls-files -v` prints it
	mode, hash string
	path       string
}

const (
	modeSymlink   = "120000"
	modeSubmodule = "160000"
)

func (e entry) skipped() bool { return e.tag == 'S' || e.tag == 's' }

// unwatched reports a file that is marked assume-unchanged or skip-worktree.
func (e entry) unwatched() bool { return e.skipped() || e.tag == 'h' }

func (r Repo) index(ctx context.Context) ([]entry, error) {
	out, err := r.output(ctx, "", "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	all := make([]entry, 0, strings.Count(out, "\x00"))
	for _, record := range records(out, "\x00") {
		head, path, ok := strings.Cut(record, "\t")
		if !ok || len(head) < len("H 100644 x 0") {
			return nil, errors.New("git ls-files printed a record of an unknown shape")
		}
		all = append(all, entry{tag: head[0], mode: head[2:8], hash: head[9 : len(head)-2], path: path})
	}
	return all, nil
}

// unwatchedChanges compares the files that `git status` has been told to overlook.
func (r Repo) unwatchedChanges(ctx context.Context, index []entry) ([]Change, error) {
	var changes []Change
	var files []entry
	for _, e := range index {
		if !e.unwatched() || e.mode == modeSubmodule {
			continue
		}
		info, err := os.Lstat(filepath.Join(r.Root, e.path))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			if !e.skipped() { // A sparse checkout leaves skipped files out.
				changes = append(changes, Change{e.path, Deleted})
			}
		case err != nil:
			return nil, err
		case e.mode != modeSymlink && info.Mode().IsRegular():
			files = append(files, e)
		case e.mode != modeSymlink || !r.sameLink(ctx, e):
			changes = append(changes, Change{e.path, Modified})
		}
	}
	for batch := range slices.Chunk(files, 200) {
		args := []string{"hash-object", "--"}
		for _, e := range batch {
			args = append(args, e.path)
		}
		out, err := r.output(ctx, "", args...)
		if err != nil {
			return nil, err
		}
		hashes := records(out, "\n")
		for i, e := range batch {
			if i >= len(hashes) || hashes[i] != e.hash {
				changes = append(changes, Change{e.path, Modified})
			}
		}
	}
	return changes, nil
}

func (r Repo) sameLink(ctx context.Context, e entry) bool {
	target, err := os.Readlink(filepath.Join(r.Root, e.path))
	if err != nil {
		return false
	}
	hash, err := r.output(ctx, target, "hash-object", "--stdin")
	return err == nil && hash == e.hash+"\n"
}
