package guard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/git/gitversions"
)

// examineDeadline bounds how long git may take to list what is new.
const examineDeadline = 20 * time.Second

// Screen examines the versions of guarded files that come into git during a run.
//
// A box can commit, stash or stage a version that is never in the work tree for long enough to be held, and the next
// run would take that commit for the user's. So a screen notes each such version as unreviewed, unless the guard would
// have let it into the work tree. A screen is a copy of what a guard knew, so it needs no lock.
type Screen struct {
	// Elsewhere lists the project's work trees that no box can write now. Their files are the user's own choice.
	Elsewhere []string

	scope   Scope
	history *History
	finder  *sites.Finder
	// entries lists the paths of the entries that a commit could change. Every byte of those matters.
	entries []string
	// others lists the guarded paths that have no site's name, such as what a hook or a site links to.
	others []string
	// good has the versions that have been allowed in a work tree, by name. The launch's version comes first.
	good map[string][]Copy
}

// Screen returns a screen that goes by this guard's baseline, and by those of the project's other open runs.
func (g *Guard) Screen(others ...*Baseline) *Screen {
	s := &Screen{scope: g.Scope, history: g.History, finder: g.Extra.Finder(), good: map[string][]Copy{}}
	for _, e := range g.Entries {
		// The project's policy needs approval of its very content, wherever that comes from.
		isPolicy := e.Class == approved && filepath.Base(e.Path) != envrcfile.Name
		if e.Class != folder && !isPolicy {
			s.entries = append(s.entries, e.Path)
		}
	}

	s.others = slices.Concat(g.Sites, g.Controls.Hooks, g.Controls.Configs)
	for path := range g.Settings {
		s.others = append(s.others, physicalPath(path))
	}

	s.addGoodVersions(g.Baseline)
	for _, other := range others {
		s.addGoodVersions(other)
	}
	return s
}

func (s *Screen) addGoodVersions(b *Baseline) {
	trees := workTreesIn(b.Root, b.Layout)
	for _, e := range b.Entries {
		name := trees.name(e.Path)
		s.good[name] = append(s.good[name], e.Trusted)
		// The present content of a switched file has not been judged yet.
		if e.Class != switched {
			s.good[name] = append(s.good[name], e.Good)
		}
	}
	for _, files := range []map[string]Copy{b.Settings, b.Latest} {
		for path, content := range files {
			name := trees.name(physicalPath(path))
			s.good[name] = append(s.good[name], content)
		}
	}
}

// readingOf reports whether the file with this path in a work tree is guarded, and returns its reading.
func (s *Screen) readingOf(name string) (reading sites.Reading, guarded bool) {
	path := filepath.Join(s.scope.Root, name)
	if hostfs.WithinAny(path, s.entries) {
		return sites.Reading{}, true
	}
	if reading, atSite := s.finder.ReadingAt(name); atSite {
		return reading, true
	}
	return sites.Reading{}, hostfs.WithinAny(path, s.others)
}

// Guards reports whether the versions of the file with this path in a work tree have to be examined.
func (s *Screen) Guards(name string) bool {
	reading, guarded := s.readingOf(name)
	return guarded && !reading.Never && !s.scope.Allows(filepath.Join(s.scope.Root, name))
}

// Commits examines the commits that have come since the known ones. It returns the new tips if it could examine them.
func (s *Screen) Commits(ctx context.Context, known []string) ([]string, error) {
	// An unread commit has never been examined, so it cannot count as known.
	unread := s.history.Memory.unread()
	known = slices.DeleteFunc(slices.Clone(known), func(tip string) bool { return unread[tip] })

	tips, brought, err := s.listNew(ctx, known)
	if len(tips) == 0 {
		return nil, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		// The run may go on. What these commits contain is unknown, so they must never make a version trusted.
		return nil, s.history.Memory.markUnread(tips)
	}

	if err := s.Note(ctx, brought); err != nil {
		return nil, err
	}
	return tips, nil
}

// listNew returns the tips that are not among known, and the versions of guarded files that they bring. If it fails,
// it still returns the tips that it has found.
func (s *Screen) listNew(ctx context.Context, known []string) ([]string, gitversions.Brought, error) {
	ctx, cancel := context.WithTimeout(ctx, examineDeadline)
	defer cancel()

	tips, err := s.history.Repo.AllTips(ctx)
	isKnown := setOf(known)
	tips = slices.DeleteFunc(tips, func(tip string) bool { return isKnown[tip] })
	if err != nil || len(tips) == 0 {
		return tips, gitversions.Brought{}, err
	}

	brought, err := gitversions.New(ctx, s.history.Repo, tips, known, s.Guards)
	return tips, brought, err
}

// Index examines what is staged, which the user's next commit would include.
func (s *Screen) Index(ctx context.Context) error {
	brought, err := gitversions.Staged(ctx, s.history.Repo, s.Guards)
	if err != nil {
		// Git makes no commit from an index that it cannot read, so only an interruption is an error.
		return ctx.Err()
	}
	return s.Note(ctx, brought)
}

// Note remembers as unreviewed those of the versions that would run something new and that a box may have made.
func (s *Screen) Note(ctx context.Context, brought gitversions.Brought) error {
	var doubtful []version
	for _, stored := range brought.Versions {
		reading, _ := s.readingOf(stored.Path)
		v := versionInGit(stored, reading)
		if !s.isGood(v) {
			doubtful = append(doubtful, v)
		}
	}
	trusted := s.history.trustsEach(ctx, doubtful)
	if err := ctx.Err(); err != nil {
		return err
	}

	errs := []error{s.history.Memory.markUnread(brought.Hidden)}
	for i, v := range doubtful {
		if !trusted[i] {
			errs = append(errs, s.history.Memory.distrust(v, s.fallbackFor(v.name)))
		}
	}
	return errors.Join(errs...)
}

// fallbackFor returns what is to take the place of an unreviewed version of a file: the file as the launch found it.
func (s *Screen) fallbackFor(name string) Copy {
	if len(s.good[name]) == 0 {
		return nothing
	}
	return s.good[name][0]
}

// isGood reports whether a version runs nothing, or only what a work tree has been allowed to contain.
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
	for _, content := range good {
		if overlap(keys, v.withContent(content).keys()) {
			return true
		}
	}
	return false
}
