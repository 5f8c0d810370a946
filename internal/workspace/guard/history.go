package guard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitversions"
)

const (
	// maxAncestors is how many commits behind the branches are searched for a version. A rebase passes through those.
	maxAncestors = 1000
	// remoteDeadline bounds how long a version stays in the project while a remote is asked about it.
	remoteDeadline = 5 * time.Second
)

// History tells whether a version of a guarded file comes from somebody other than a box. It trusts a version that the
// user has accepted. It also trusts one that a commit from before the run has, or that a remote has, unless the memory
// knows that version as unreviewed. It is safe for concurrent use.
type History struct {
	Repo git.Repo
	// Tips lists the newest commits from before the run.
	Tips   []string
	Memory Memory
	// AskRemotes returns the commits of those tracking refs that their remotes confirm. It may be nil.
	AskRemotes func(ctx context.Context, tracking gitfacts.Refs) []string

	// mu guards the fields below it.
	mu sync.Mutex
	// asked is what AskRemotes was last given.
	asked gitfacts.Refs
	// confirmed is what it returned.
	confirmed []string
}

// inquiry is the question whether to trust one version.
type inquiry struct {
	version

	// trusted is the answer so far.
	trusted bool
	// gitMayTell is set if to find the version in a trusted commit would make it trusted.
	gitMayTell bool
}

func (h *History) hasRepository() bool { return h.Repo.Dir != "" }

// TrustsProgram reports whether a box may put a hook or a script with this content in place. name is its path in the
// work tree.
func (h *History) TrustsProgram(ctx context.Context, name string, content []byte) bool {
	return h.trusts(ctx, version{name: name, content: Copy{Mode: 0o755, Data: content}})
}

func (h *History) trusts(ctx context.Context, v version) bool {
	return h.trustsEach(ctx, []version{v})[0]
}

// trustsAtOnce is like trusts for a caller that must not wait. It searches only the tips, and asks no remote.
func (h *History) trustsAtOnce(ctx context.Context, v version) bool {
	q := h.askMemory(v)
	return q.trusted || len(h.search(ctx, h.Tips, 0, []*inquiry{q})) > 0
}

// trustsEach reports for each of versions whether it is trusted.
func (h *History) trustsEach(ctx context.Context, versions []version) []bool {
	var inquiries []*inquiry
	for _, v := range versions {
		inquiries = append(inquiries, h.askMemory(v))
	}
	h.trustThoseIn(ctx, h.Tips, inquiries)
	h.askRemotes(ctx, inquiries)

	var answers []bool
	for _, q := range inquiries {
		answers = append(answers, q.trusted)
	}
	return answers
}

// askMemory starts an inquiry with what the memory knows.
func (h *History) askMemory(v version) *inquiry {
	r, _ := h.Memory.load(v.name) // A record that cannot be read comes back marked as damaged.
	verdict := r.verdictOn(v)
	isNew := verdict == unheardOf && !r.Damaged
	return &inquiry{
		version:    v,
		trusted:    verdict == accepted,
		gitMayTell: isNew && h.hasRepository() && len(v.keys()) > 0,
	}
}

func (q *inquiry) isOpen() bool { return q.gitMayTell && !q.trusted }

// trustThoseIn trusts the versions that are in tips or in the commits behind them.
func (h *History) trustThoseIn(ctx context.Context, tips []string, inquiries []*inquiry) {
	for _, q := range h.search(ctx, tips, maxAncestors, inquiries) {
		q.trusted = true
	}
}

// askRemotes trusts the versions that a fetch has brought during the run.
func (h *History) askRemotes(ctx context.Context, inquiries []*inquiry) {
	if h.AskRemotes == nil || !slices.ContainsFunc(inquiries, (*inquiry).isOpen) {
		return
	}
	// A box can move a tracking ref as well as a fetch can, so only the remote's word counts. To ask for that is slow,
	// so it is done only if the refs seem to have brought one of the versions.
	moved := h.movedTrackingRefs(ctx)
	if len(h.search(ctx, moved.Hashes(), maxAncestors, inquiries)) == 0 {
		return
	}
	h.trustThoseIn(ctx, h.confirm(ctx, moved), inquiries)
}

// search returns the open inquiries whose version is in tips, or in so many ancestors of those.
func (h *History) search(ctx context.Context, tips []string, ancestors int, inquiries []*inquiry) []*inquiry {
	if len(tips) == 0 {
		return nil
	}
	byName := map[string][]*inquiry{}
	// This has the keys of each version that has not been found yet.
	missing := map[*inquiry][]string{}
	for _, q := range inquiries {
		if q.isOpen() {
			byName[q.name] = append(byName[q.name], q)
			missing[q] = q.keys()
		}
	}
	if len(missing) == 0 {
		return nil
	}

	var found []*inquiry
	names := slices.Collect(maps.Keys(byName))
	past := gitversions.Past{Tips: tips, Ancestors: ancestors, Skipped: h.Memory.unread()}
	for stored := range gitversions.In(ctx, h.Repo, past, names) {
		candidates := byName[stored.Path]
		if len(candidates) == 0 {
			continue
		}
		inGit := versionInGit(stored, candidates[0].reading)
		if h.Memory.verdictOn(inGit) == unreviewed {
			// A box has committed this version in an earlier run.
			continue
		}

		keysInGit := inGit.keys()
		var rest []*inquiry
		for _, q := range candidates {
			if overlap(missing[q], keysInGit) {
				found = append(found, q)
				delete(missing, q)
			} else {
				rest = append(rest, q)
			}
		}
		byName[stored.Path] = rest
		if len(missing) == 0 {
			break
		}
	}
	return found
}

// movedTrackingRefs returns the remote-tracking refs that have moved during the run.
func (h *History) movedTrackingRefs(ctx context.Context) gitfacts.Refs {
	tracking, _ := h.Repo.TrackingRefs(ctx) // A ref that cannot be read makes no version trusted.
	before := setOf(h.Tips)
	maps.DeleteFunc(tracking, func(_, hash string) bool { return before[hash] })
	return tracking
}

// confirm returns the commits of those tracking refs that their remotes confirm. It does not repeat a question that
// has had an answer.
func (h *History) confirm(ctx context.Context, tracking gitfacts.Refs) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.confirmed) > 0 && maps.Equal(tracking, h.asked) {
		return h.confirmed
	}

	ctx, cancel := context.WithTimeout(ctx, remoteDeadline)
	defer cancel()
	h.confirmed = h.AskRemotes(ctx, tracking)
	h.asked = tracking
	return h.confirmed
}
