package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
)

// MisleadingRef is a ref that does what a setting does: it changes what the user's later commands overwrite or show.
// The filter on a box's writes cannot keep them all out, since refs also arrive in packed-refs and in a reftable.
type MisleadingRef struct {
	Name, Value string
	// Path is that of the ref's file, or of the file that it would have as a loose ref.
	Path string
	// Why tells the user what the ref would do.
	Why string
}

// scratchRefs are the refs beside HEAD that git overwrites without being told to.
var scratchRefs = []string{
	"ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_HEAD", "BISECT_EXPECTED_REV",
	"AUTO_MERGE", "MERGE_AUTOSTASH", "NOTES_MERGE_PARTIAL",
}

// whyMisleading returns "" for an ordinary ref.
func whyMisleading(name, value string) string {
	if strings.HasPrefix(name, "refs/replace/") {
		return "git would show another object in this one's place, and push the real one"
	}

	target, isSymbolic := strings.CutPrefix(value, gitfacts.Symbolic)
	if !isSymbolic || isRemotesHead(name, target) {
		return ""
	}
	return "it is a link to another ref, which git would overwrite in its place"
}

// isRemotesHead reports the one symbolic ref that git makes by itself. It is refs/remotes/REMOTE/HEAD, and points to a
// branch of the same remote.
func isRemotesHead(name, target string) bool {
	remote, isHead := strings.CutSuffix(name, "/HEAD")
	return isHead && strings.HasPrefix(remote, "refs/remotes/") && strings.HasPrefix(target, remote+"/")
}

// MisleadingRefs returns the misleading refs that the repository has gained since it had the refs was.
func (r Repo) MisleadingRefs(ctx context.Context, was gitfacts.Refs) ([]MisleadingRef, error) {
	now, err := r.refsWithoutConfig(ctx)
	if err != nil {
		return nil, err
	}

	found := r.symbolicScratchRefs()
	for name, value := range now {
		why := whyMisleading(name, value)
		if why != "" && value != was[name] {
			path := filepath.Join(r.Common, name)
			found = append(found, MisleadingRef{Name: name, Value: value, Path: path, Why: why})
		}
	}
	slices.SortFunc(found, func(a, b MisleadingRef) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

// symbolicScratchRefs returns those of scratchRefs that point to another ref.
func (r Repo) symbolicScratchRefs() []MisleadingRef {
	const maxRead = 4096

	var found []MisleadingRef
	for _, name := range scratchRefs {
		path := filepath.Join(r.Dir, name)
		data, err := store.ReadHead(os.OpenFile, path, maxRead)
		if err != nil {
			// Most of these refs do not exist.
			continue
		}

		// Git does not need the space that it writes after the colon.
		if target, isSymbolic := strings.CutPrefix(string(data), "ref:"); isSymbolic {
			value := gitfacts.Symbolic + strings.TrimSpace(target)
			found = append(found, MisleadingRef{Name: name, Value: value, Path: path, Why: whyMisleading(name, value)})
		}
	}
	return found
}

// TakeBackRefs gives each of refs the value that it has in was, or deletes it. It leaves alone what a ref points to.
func (r Repo) TakeBackRefs(ctx context.Context, refs []MisleadingRef, was gitfacts.Refs) error {
	// Git refuses to change a ref that is locked or oddly named, so the loose ones are removed without it.
	for _, ref := range refs {
		err := store.Under(r.Common, ref.Path, (*os.Root).Remove)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}

	now, err := r.refsWithoutConfig(ctx)
	if err != nil {
		return err
	}
	var stillWrong []string
	for _, ref := range refs {
		if now[ref.Name] != was[ref.Name] {
			stillWrong = append(stillWrong, ref.Name)
		}
	}
	_, err = r.SetRefs(ctx, stillWrong, was)
	return err
}
