package guard

import (
	"context"
	"path/filepath"
)

// Trace asks git about the edits that are due, and completes their rulings. It needs no lock. If ctx ends meanwhile,
// the answers are incomplete, and the edits must not be settled.
func (h *History) Trace(ctx context.Context, found *Edits) {
	h.traceIgnored(ctx, found)
	h.traceOrigins(ctx, found.due)

	if !found.patient || !h.hasRepository() {
		return
	}
	for _, e := range found.due {
		if e.ruling == holdIt {
			e.inConflict = h.Repo.InConflict(ctx, e.physical)
		}
	}
}

// traceIgnored finds the edits that lie in ignored folders.
func (h *History) traceIgnored(ctx context.Context, found *Edits) {
	answers := map[string]bool{}
	for _, e := range found.due {
		if e.ruling != passIt && e.newSiteIn != "" {
			// With the slash, the root of a work tree gets the empty name.
			dir := found.trees.name(e.newSiteIn + "/")
			if h.ignores(ctx, dir, answers) {
				e.ruling = ignoreIt
			}
		}
		if e.isProgram {
			e.isInstalled = h.ignores(ctx, filepath.Dir(e.now.name), answers)
		}
	}
}

// ignores reports whether git ignores a folder of the work tree. It asks from the top down and keeps the answers, so
// that one question settles everything in node_modules.
func (h *History) ignores(ctx context.Context, dir string, answers map[string]bool) bool {
	dir = filepath.Clean(dir)
	if dir == "." || !filepath.IsLocal(dir) || !h.hasRepository() {
		return false
	}
	if ignored, asked := answers[dir]; asked {
		return ignored
	}
	ignored := h.ignores(ctx, filepath.Dir(dir), answers) || h.Repo.Ignores(ctx, "./"+dir)
	answers[dir] = ignored
	return ignored
}

// traceOrigins rules on the edits that were left to git. It passes those whose version no box has made.
func (h *History) traceOrigins(ctx context.Context, edits []*edit) {
	var open []*edit
	var versions []version
	for _, e := range edits {
		if e.ruling == askGit {
			open = append(open, e)
			versions = append(versions, e.now)
		}
	}

	for i, trusted := range h.trustsEach(ctx, versions) {
		if trusted {
			open[i].ruling = passIt
		} else {
			open[i].ruling = holdIt
		}
	}
}
