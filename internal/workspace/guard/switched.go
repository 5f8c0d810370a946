package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/store"
)

// This file sees to the entries of the class switched. A file that direnv loads has to be writable if git is to switch
// between branches that differ in it. As soon as such a file changes, the guard withdraws direnv's approval of the
// project, so that nothing loads the file unasked. The file is judged when the run is over.

// maxApproval bounds the size of one of direnv's approvals, which contains only a path.
const maxApproval = 8 << 10

// isBeingCheckedOut reports whether an absent file that direnv would load has appeared with content that a branch had,
// or with none yet because git is still writing it.
func (g *Guard) isBeingCheckedOut(ctx context.Context, e *Entry) bool {
	if e.Class.isGit() || !e.Good.isAbsent() {
		return false
	}
	if g.Allowed == "" {
		// There is no approval to withdraw, so direnv would load the file at once.
		return false
	}
	content := read(e.Path)
	if !content.isText() || !isRealFolder(filepath.Dir(e.Path)) {
		return false
	}
	return len(content.Data) == 0 || g.History.trustsAtOnce(ctx, g.wholeVersion(e.Path, content))
}

// checkSwitched withdraws direnv's approval if an entry has changed.
func (g *Guard) checkSwitched(e *Entry) error {
	g.restoreAccess(e.Path)
	content := read(e.Path)
	isBehindLink := !content.isAbsent() && !isRealFolder(filepath.Dir(e.Path))
	if content.equal(e.Good) && !isBehindLink {
		return nil
	}

	e.Good = content
	e.Changed = true
	return moveApprovals(g.Root, g.Allowed, g.Withdrawn)
}

// finishSwitched holds the versions that no branch had. If all is as at the launch then, direnv gets its approval back.
func (g *Guard) finishSwitched(ctx context.Context) error {
	var errs []error
	anyChanged := false
	for _, e := range g.Entries {
		if e.Class != switched {
			continue
		}
		errs = append(errs, g.judgeSwitched(ctx, e))
		e.Changed = !read(e.Path).equal(e.Trusted)
		if e.Changed {
			anyChanged = true
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if anyChanged {
		return nil
	}
	return moveApprovals(g.Root, g.Withdrawn, g.Allowed)
}

// judgeSwitched holds an entry's content if it is not trusted, or else a link that has taken the place of its folder.
func (g *Guard) judgeSwitched(ctx context.Context, e *Entry) error {
	parent, _ := disk.Resolve(filepath.Dir(e.Path)) // The links on the way are listed even if one leads nowhere.
	content := read(e.Path)
	toHold := e.Path
	if len(parent.Links) > 0 {
		toHold = parent.Links[0].Path
	} else if g.trustsSwitched(ctx, e, content) {
		return nil
	}

	// The trusted version comes back even if the other could not be held, because the other must not stay.
	e.Good = e.Trusted
	rememberErr := g.History.Memory.distrust(g.wholeVersion(e.Path, content), e.Trusted)
	holdErr := g.hold(toHold, switched, "no branch had this version, and your shell loads it")
	putBackErr := g.putBack(e)
	return errors.Join(rememberErr, holdErr, putBackErr)
}

// trustsSwitched reports whether an entry is gone, is as at the launch, or has content that no box has made.
func (g *Guard) trustsSwitched(ctx context.Context, e *Entry, content Copy) bool {
	if content.isAbsent() || content.equal(e.Trusted) || g.wasReleased(e.Path, content) {
		return true
	}
	return content.isText() && g.History.trusts(ctx, g.wholeVersion(e.Path, content))
}

// moveApprovals moves direnv's approvals of the .envrc in root from one folder to another. direnv keeps a file for each
// content that the user has approved, and that file contains the path of the .envrc.
func moveApprovals(root, from, to string) error {
	var errs []error
	for _, entry := range disk.List(from) {
		path := filepath.Join(from, entry.Name())
		approval, _ := store.Read(os.OpenFile, path, maxApproval) // One that cannot be read names no .envrc.
		envrc := strings.TrimSuffix(string(approval), "\n")
		if filepath.Base(envrc) != envrcfile.Name || disk.Canonical(filepath.Dir(envrc)) != root {
			continue
		}

		// The approval goes even if its copy cannot be written. Then direnv asks again, which is the safe side.
		errs = append(errs, os.Remove(path))
		errs = append(errs, store.Write(filepath.Join(to, entry.Name()), approval, 0o644))
	}
	return errors.Join(errs...)
}
