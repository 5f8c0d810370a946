package checkpoint

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file decides which of the paths that git ignores a checkpoint covers.

// BudgetBytes and BudgetFiles are the budget for the ignored data that Coverage does not include by name.
const (
	BudgetBytes = 512 << 20
	BudgetFiles = 10_000
)

// Coverage has the user's choices about ignored paths. Those that it says nothing about are covered if they fit the
// budget.
type Coverage struct {
	// Include lists the paths that are covered whatever their size. They are relative to the root.
	Include []string

	// Exclude lists the paths that are left out. They are relative to the root.
	Exclude []string

	// Rebuilt has patterns for the names of what a tool can make again, such as node_modules. Those are left out.
	Rebuilt []string

	// Plain is set for a folder that is no work tree. All of it then counts as ignored.
	Plain bool
}

func (c *Checkpoint) coverage() Coverage {
	return Coverage{Include: c.Include, Exclude: c.Exclude, Rebuilt: c.Rebuilt, Plain: c.Plain}
}

func (c *Checkpoint) setCoverage(coverage Coverage) {
	c.Include = coverage.Include
	c.Exclude = coverage.Exclude
	c.Rebuilt = coverage.Rebuilt
	c.Plain = coverage.Plain
}

// includes reports an ignored path that the user has asked for by name.
func (c Coverage) includes(path string) bool { return hostfs.WithinAny(path, c.Include) }

// excludes reports an ignored path that is left out on purpose. inIgnoredFolder says whether its folder is ignored too.
func (c Coverage) excludes(path string, inIgnoredFolder bool) bool {
	if slices.Contains(c.Exclude, path) {
		return true
	}

	// Among somebody's data, a plain word such as "target" or "build" may mean anything, while "node_modules" does not.
	name := filepath.Base(path)
	if inIgnoredFolder && !strings.ContainsAny(name, "._-") {
		return false
	}
	return text.Matches(c.Rebuilt, name)
}

// Size is how much lies at a path. Counting stops just past the budget's number of files.
type Size struct {
	Bytes int64
	Files int
}

func (s Size) fitsBudget() bool { return s.Bytes <= BudgetBytes && s.Files <= BudgetFiles }

func (s Size) plus(other Size) Size {
	return Size{Bytes: s.Bytes + other.Bytes, Files: s.Files + other.Files}
}

// LeftOut is a folder or a large file that a checkpoint does not cover. Its fields are stored by name.
type LeftOut struct {
	Path  string
	Stamp hostfs.Stamp

	// Size is zero if the path is left out on purpose, and not for its size.
	Size Size
}

// budget tracks what one scan has spent on ignored paths.
type budget struct {
	// sizes has the size of each path that has been measured.
	sizes map[string]Size

	// fitted has the verdict on each path that has been decided.
	fitted pathSet

	spent Size
}

// spendBudget decides on all the ignored paths before the walk, so that the smallest come first.
func (sc *scanner) spendBudget() {
	sizes := sc.budget.sizes
	for path := range sc.ignored {
		if sc.coverage.includes(path) || sc.coverage.excludes(path, false) || sc.isNestedTree(path) {
			continue
		}
		sizes[path] = sc.measure(path)
	}

	smallestFirst := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[a].Bytes, sizes[b].Bytes), cmp.Compare(a, b))
	})
	for _, path := range smallestFirst {
		sc.fitIntoBudget(path)
	}
}

// fitIntoBudget reports whether the budget has room for an ignored path, and if so takes that room. It decides once for
// each path.
func (sc *scanner) fitIntoBudget(path string) bool {
	if fits, decided := sc.budget.fitted[path]; decided {
		return fits
	}

	size, measured := sc.budget.sizes[path]
	if !measured {
		size = sc.measure(path)
		sc.budget.sizes[path] = size
	}

	total := sc.budget.spent.plus(size)
	isEligible := sc.detail.ignoredFolders || size.Files == 1
	fits := isEligible && total.fitsBudget()

	sc.budget.fitted[path] = fits
	if fits {
		sc.budget.spent = total
	}
	return fits
}

// measure counts what a checkpoint would cover of an ignored path. One that cannot be read whole counts as too large.
func (sc *scanner) measure(path string) Size {
	top := filepath.Join(sc.top, path)

	var size Size
	_ = filepath.WalkDir(top, func(at string, entry fs.DirEntry, err error) error { // It returns no error.
		isUnreadable := err != nil && hostfs.Tree{}.Exists(at)
		if isUnreadable || size.Files > BudgetFiles {
			size.Files = BudgetFiles + 1
			return fs.SkipAll
		}
		if err != nil {
			return fs.SkipDir // It has been deleted since its folder was listed.
		}

		if entry.IsDir() && at != top {
			inTree := path + strings.TrimPrefix(at, top)
			if sc.coverage.excludes(inTree, true) || sc.isNestedTree(inTree) {
				return fs.SkipDir
			}
		}

		size.Files++
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			size.Bytes += info.Size()
		}
		return nil
	})
	return size
}

// WouldLeaveOut returns what a checkpoint taken now would not cover: ignored folders, each with a final slash, and the
// ignored files that are too large.
func (s Store) WouldLeaveOut(facts gitfacts.Facts, coverage Coverage) []string {
	sc := s.newScanner(facts, coverage, nil)
	sc.spendBudget()

	var paths []string
	for _, path := range slices.Sorted(maps.Keys(sc.ignored)) {
		if coverage.includes(path) || sc.budget.fitted[path] || sc.isNestedTree(path) {
			continue
		}
		found, err := hostfs.Tree{}.Resolve(s.absolute(path))
		if err != nil {
			continue
		}

		_, wasMeasured := sc.budget.sizes[path]
		if found.Info.IsDir() {
			paths = append(paths, path+"/")
		} else if wasMeasured {
			paths = append(paths, path)
		}
	}
	return paths
}

// TooLarge returns the ignored paths that did not fit the budget.
func (c *Checkpoint) TooLarge() []LeftOut {
	var tooLarge []LeftOut
	for _, left := range c.Left {
		if left.Size != (Size{}) {
			tooLarge = append(tooLarge, left)
		}
	}
	return tooLarge
}

// Lost returns the paths that were too large for c and have since been deleted, in whole or in part. What has only been
// renamed, as moves say, is not lost.
func (s Store) Lost(c *Checkpoint, moves []Move) []string {
	renamed := pathSet{}
	for _, move := range moves {
		renamed[move.Was] = true
	}

	var lost []string
	for _, left := range c.TooLarge() {
		if renamed[left.Path] {
			continue
		}
		now := s.remeasure(c, left)
		if now.Files > BudgetFiles {
			continue // Counting has stopped early, so the two sizes cannot be compared.
		}
		if now.Files < left.Size.Files || now.Bytes < left.Size.Bytes {
			lost = append(lost, left.Path)
		}
	}
	return lost
}

// remeasure returns the present size of something that was too large. To keep the end of a run quick, a folder with
// many files is counted again only if its top has changed.
func (s Store) remeasure(c *Checkpoint, left LeftOut) Size {
	const manyFiles = 200
	if left.Size.Files > manyFiles && hostfs.StampOf(s.absolute(left.Path)) == left.Stamp {
		return left.Size
	}
	return s.newScanner(gitfacts.Facts{}, c.coverage(), nil).measure(left.Path)
}
