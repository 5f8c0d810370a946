package guard

import (
	"context"
	"errors"

	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/git/gitversions"
)

// A box can commit, stash or stage a version that is never in the work tree for long enough to be held. The next run
// would take that commit for the user's. So each version that comes into git during a run is noted as unreviewed,
// unless the guard would have let it into the work tree.

// examineDeadline bounds how long git may take to list what is new.
const examineDeadline = 20 * time.Second

// Screen sorts the versions that come into git. It is a copy of what a guard knew, so it needs no lock.
type Screen struct {
	// Elsewhere lists the project's work trees that no box can write now. What they hold is the user's choice.
	Elsewhere []string

	scope   Scope
	history *History
	reading func(name string) (sites.Reading, bool)
	good    map[string][]Copy // by name, the versions that have been allowed in a work tree, the launch's first
}

// Screen returns one that also goes by the baselines of the project's other runs.
func (g *Guard) Screen(others ...*Baseline) *Screen {
	s := &Screen{scope: g.Scope, history: g.History, reading: g.readings(), good: map[string][]Copy{}}
	for _, b := range append([]*Baseline{g.Baseline}, others...) {
		trees := workTreesIn(b.Root, b.Layout)
		add := func(path string, content Copy) {
			name := trees.name(path)
			s.good[name] = append(s.good[name], content)
		}
		for _, e := range b.Entries {
			add(e.Path, e.Trusted)
			if e.Class != switched {
				add(e.Path, e.Good)
			}
		}
		for _, files := range []map[string]Copy{b.Settings, b.Latest} {
			for path, content := range files {
				add(physicalPath(path), content)
			}
		}
	}
	return s
}

// Guards reports whether the guard cares about the file with this path in a work tree.
func (s *Screen) Guards(name string) bool {
	reading, guarded := s.reading(name)
	return guarded && !reading.Never && !s.scope.Allows(filepath.Join(s.scope.Root, name))
}

// Commits examines the commits that have come since those that are known. It returns the tips that it has dealt with.
func (s *Screen) Commits(ctx context.Context, known []string) ([]string, error) {
	listing, cancel := context.WithTimeout(ctx, examineDeadline)
	defer cancel()
	tips, failure := s.history.Repo.AllTips(listing)
	unread := s.history.Memory.unread()
	known = slices.DeleteFunc(slices.Clone(known), func(tip string) bool { return unread[tip] })
	old := map[string]bool{}
	for _, tip := range known {
		old[tip] = true
	}
	tips = slices.DeleteFunc(tips, func(tip string) bool { return old[tip] })
	if len(tips) == 0 {
		return nil, nil
	}
	var brought gitversions.Brought
	if failure == nil {
		brought, failure = gitversions.New(listing, s.history.Repo, tips, known, s.Guards)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure != nil { // What they hold is unknown, so they speak for nothing.
		return nil, s.history.Memory.markUnread(tips)
	}
	if err := s.Note(ctx, brought); err != nil {
		return nil, err
	}
	return tips, nil
}

// Index examines what is staged, which the user's next commit would include.
func (s *Screen) Index(ctx context.Context) error {
	brought, err := gitversions.Staged(ctx, s.history.Repo, s.Guards)
	if err != nil { // Git makes no commit of an index that it cannot read.
		return ctx.Err()
	}
	return s.Note(ctx, brought)
}

// Note remembers as unreviewed those of the versions that would run something new.
func (s *Screen) Note(ctx context.Context, brought gitversions.Brought) error {
	var doubtful []version
	for _, stored := range brought.Versions {
		reading, _ := s.reading(stored.Path)
		if v := versionInGit(stored, reading); !s.isGood(v) {
			doubtful = append(doubtful, v)
		}
	}
	trusted := s.history.trusts(ctx, doubtful)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	errs := []error{s.history.Memory.markUnread(brought.Hidden)}
	for at, v := range doubtful {
		if trusted[at] {
			continue
		}
		fallback := Copy{Mode: absent}
		if good := s.good[v.name]; len(good) > 0 {
			fallback = good[0]
		}
		errs = append(errs, s.history.Memory.distrust(v, fallback))
	}
	return errors.Join(errs...)
}

// isGood reports a version that runs nothing, or nothing but what a work tree has been allowed to hold.
func (s *Screen) isGood(v version) bool {
	if v.blob == "" && whatRuns(v.reading, v.content) == "" {
		return true
	}
	good := slices.Clone(s.good[v.name])
	for _, root := range s.Elsewhere {
		good = append(good, readWithoutLinks(root, v.name))
	}
	if s.scope.onlyHostWrites(filepath.Join(s.scope.Root, v.name)) {
		good = append(good, readWithoutLinks(s.scope.Root, v.name))
	}
	keys := v.keys()
	return slices.ContainsFunc(good, func(content Copy) bool {
		return overlap(keys, version{content: content, reading: v.reading}.keys())
	})
}

// readWithoutLinks reads a file of a work tree. It counts as absent if a link or a .. is on the way to it.
func readWithoutLinks(root, name string) Copy {
	path := filepath.Join(root, name)
	if !filepath.IsLocal(name) || (hostfs.Tree{}).Canonical(filepath.Dir(path)) != filepath.Dir(path) {
		return Copy{Mode: absent}
	}
	return read(path)
}
