package guard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitversions"
)

const (
	// maxAncestors is how far behind the branches a version is looked for. A rebase passes through such commits.
	maxAncestors = 1000
	// remoteDeadline bounds how long a version stays in the project while a remote is asked about it.
	remoteDeadline = 5 * time.Second
)

// History tells whether a version of a guarded file comes from somebody other than a box. That is so if the user has
// accepted it, or if it is not an unreviewed one and either a commit from before the run has it or a remote does.
// It is safe for concurrent use.
type History struct {
	Repo   git.Repo
	Tips   []string // the commits that there were before the run
	Memory Memory
	// AskRemotes returns the commits of those tracking refs that their remotes confirm. It may be nil.
	AskRemotes func(ctx context.Context, tracking gitfacts.Refs) []string

	mu        sync.Mutex
	asked     gitfacts.Refs // the last question, and its answer
	published []string
}

// TrustsProgram reports whether a box may put a hook or a script with this content in place.
func (h *History) TrustsProgram(ctx context.Context, name string, content []byte) bool {
	return h.trusts(ctx, []version{{name: name, content: Copy{Mode: 0o755, Data: content}}})[0]
}

// trusts answers for each of versions.
func (h *History) trusts(ctx context.Context, versions []version) []bool {
	trusted, open := h.recall(versions)
	mark := func(found []int) {
		for _, at := range found {
			trusted[at] = true
		}
		open = slices.DeleteFunc(open, func(at int) bool { return trusted[at] })
	}
	mark(h.search(ctx, h.Tips, maxAncestors, versions, open))
	if len(open) == 0 || h.AskRemotes == nil {
		return trusted
	}
	// A remote is asked only if a fetch seems to have brought one of the versions.
	fetched := h.fetched(ctx)
	if len(h.search(ctx, fetched.Hashes(), maxAncestors, versions, open)) > 0 {
		mark(h.search(ctx, h.confirm(ctx, fetched), maxAncestors, versions, open))
	}
	return trusted
}

// trustsAtOnce is trusts for a file that must not wait. It looks neither behind the branches nor to a remote.
func (h *History) trustsAtOnce(ctx context.Context, v version) bool {
	trusted, open := h.recall([]version{v})
	return trusted[0] || len(h.search(ctx, h.Tips, 0, []version{v}, open)) > 0
}

// recall answers from memory. It also returns the places of the versions that git may still speak for.
func (h *History) recall(versions []version) (trusted []bool, open []int) {
	trusted = make([]bool, len(versions))
	for at, v := range versions {
		r, _ := h.Memory.load(v.name) // It is marked as damaged then.
		verdict := r.verdictOn(v)
		trusted[at] = verdict == accepted
		if verdict == unheardOf && !r.Damaged && len(v.keys()) > 0 && h.Repo.Dir != "" {
			open = append(open, at)
		}
	}
	return trusted, open
}

// search returns those of the places in open whose version is in tips, or in a commit behind them.
func (h *History) search(ctx context.Context, tips []string, ancestors int, versions []version, open []int) []int {
	if len(tips) == 0 || len(open) == 0 {
		return nil
	}
	wanted, keys := map[string][]int{}, map[int][]string{}
	for _, at := range open {
		wanted[versions[at].name] = append(wanted[versions[at].name], at)
		keys[at] = versions[at].keys()
	}
	var found []int
	past := gitversions.Past{Tips: tips, Ancestors: ancestors, Skipped: h.Memory.unread()}
	for stored := range gitversions.In(ctx, h.Repo, past, slices.Collect(maps.Keys(wanted))) {
		places := wanted[stored.Path]
		if len(places) == 0 {
			continue
		}
		had := versionInGit(stored, versions[places[0]].reading)
		if h.Memory.verdictOn(had) == unreviewed {
			continue
		}
		hadKeys := had.keys()
		wanted[stored.Path] = slices.DeleteFunc(places, func(at int) bool {
			isSame := overlap(keys[at], hadKeys)
			if isSame {
				found = append(found, at)
			}
			return isSame
		})
		if len(found) == len(open) {
			break
		}
	}
	return found
}

func versionInGit(stored gitversions.Version, reading sites.Reading) version {
	v := version{name: stored.Path, content: Copy{Mode: stored.Mode, Data: stored.Data}, reading: reading}
	switch {
	case stored.Known:
	case v.content.isLink():
		v.blob = linkPrefix + stored.Hash
	default:
		v.blob = stored.Hash
	}
	return v
}

// fetched returns the tracking refs that have moved during the run. A box can move one as well as a fetch can.
func (h *History) fetched(ctx context.Context) gitfacts.Refs {
	tracking, _ := h.Repo.TrackingRefs(ctx) // What cannot be read speaks for nothing.
	old := map[string]bool{}
	for _, tip := range h.Tips {
		old[tip] = true
	}
	maps.DeleteFunc(tracking, func(_, hash string) bool { return old[hash] })
	return tracking
}

func (h *History) confirm(ctx context.Context, tracking gitfacts.Refs) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.published) > 0 && maps.Equal(tracking, h.asked) {
		return h.published
	}
	ctx, cancel := context.WithTimeout(ctx, remoteDeadline)
	defer cancel()
	h.asked, h.published = tracking, h.AskRemotes(ctx, tracking)
	return h.published
}
