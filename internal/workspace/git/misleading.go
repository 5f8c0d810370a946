package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
)

// MisleadingRef is one of those.
type MisleadingRef struct {
	Name, Value string
	Path        string // of the file that it has, or would have as a loose ref
	Why         string
}

// scratchRefs are those beside HEAD that git overwrites without being told to.
var scratchRefs = []string{
	"ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_HEAD", "BISECT_EXPECTED_REV",
	"AUTO_MERGE", "MERGE_AUTOSTASH", "NOTES_MERGE_PARTIAL",
}

// whyMisleading is empty for an ordinary ref.
func whyMisleading(name, value string) string {
	if strings.HasPrefix(name, "refs/replace/") {
		return "git would show another object in this one's place, and push the real one"
	}
	target, isSymbolic := strings.CutPrefix(value, gitfacts.Symbolic)
	isRemoteHead := strings.HasPrefix(name, "refs/remotes/") && strings.Count(name, "/") > 2 && path.Base(name) == "HEAD"
	if !isSymbolic || isRemoteHead && strings.HasPrefix(target, path.Dir(name)+"/") {
		return ""
	}
	return "it is a link to another ref, which git would overwrite in its place"
}

// MisleadingRefs returns those that the repository has gained since it had the refs was.
func (r Repo) MisleadingRefs(ctx context.Context, was gitfacts.Refs) ([]MisleadingRef, error) {
	now, err := r.refsAlone(ctx)
	if err != nil {
		return nil, err
	}
	var found []MisleadingRef
	for name, value := range now {
		if why := whyMisleading(name, value); why != "" && value != was[name] {
			found = append(found, MisleadingRef{name, value, filepath.Join(r.Common, name), why})
		}
	}
	for _, name := range scratchRefs {
		file := filepath.Join(r.Dir, name)
		data, _ := store.ReadHead(os.OpenFile, file, 4096) // Mostly there is none.
		if target, isSymbolic := strings.CutPrefix(string(data), "ref:"); isSymbolic {
			value := gitfacts.Symbolic + strings.TrimSpace(target)
			found = append(found, MisleadingRef{name, value, file, whyMisleading(name, value)})
		}
	}
	slices.SortFunc(found, func(a, b MisleadingRef) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

// TakeBackRefs gives each ref the value that it has in was, or deletes it. It leaves alone what a ref links to.
func (r Repo) TakeBackRefs(ctx context.Context, refs []MisleadingRef, was gitfacts.Refs) error {
	// Git refuses to change a ref that is locked or oddly named, so the loose ones are removed without it.
	for _, ref := range refs {
		err := store.Under(r.Common, ref.Path, (*os.Root).Remove)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	now, err := r.refsAlone(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, ref := range refs {
		if now[ref.Name] != was[ref.Name] {
			names = append(names, ref.Name)
		}
	}
	_, err = r.SetRefs(ctx, names, was)
	return err
}
