package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// Untouched reports that nothing has changed since c. It goes by stamps and runs no git, so that a run which wrote
// nothing ends quickly. Where it is in doubt it returns false, and the caller has to scan.
func (s Store) Untouched(c *Checkpoint) bool {
	for _, repo := range c.Repos {
		if s.repoTouched(repo, c.Time) {
			return false
		}
	}

	if !c.StampsSure || hostfs.StampOf(s.Root).Sum() != c.RootStamp {
		return false
	}

	// A new file has no node, but shows in the stamp of its folder.
	return visitStamps(s.Root, c.nodes, func(place int, now hostfs.Stamp) bool {
		return now.Sum() == c.nodes[place].Stamp
	})
}

func (s Store) repoTouched(repo Repo, since time.Time) bool {
	if len(s.damagedLFS(repo, since)) > 0 {
		return true
	}
	if gitDirTouched(repo.Layout.Dir, since, mainFolders) {
		return true
	}
	if gitDirTouched(filepath.Join(repo.Layout.Common, "refs"), since, allFolders) {
		return true
	}
	return repo.Layout.Linked() && gitDirTouched(repo.Layout.Common, since, mainFolders)
}

// depth says which folders gitDirTouched enters. Of any other it checks only the folder's own stamp.
type depth int

const (
	// mainFolders are those named in mainGitFolders. The many folders of loose objects are not among them.
	mainFolders depth = iota
	allFolders
)

var mainGitFolders = []string{"info", "logs", "objects", "refs", "reftable"}

func (d depth) enters(name string) bool {
	return d == allFolders || slices.Contains(mainGitFolders, name)
}

// gitDirTouched reports whether one of git's folders, or anything in it, has changed since a time or cannot be read.
func gitDirTouched(dir string, since time.Time, reach depth) bool {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return true
	}
	defer folder.Close()

	entries, err := folder.ReadDir(-1)
	if err != nil || !hostfs.StampOf(dir).Before(since) {
		return true
	}

	var notEntered []Node
	for _, entry := range entries {
		if !entry.IsDir() || !reach.enters(entry.Name()) {
			notEntered = append(notEntered, Node{Path: entry.Name()})
			continue
		}
		if gitDirTouched(filepath.Join(dir, entry.Name()), since, reach) {
			return true
		}
	}

	allAreOlder := visitStamps(dir, notEntered, func(_ int, now hostfs.Stamp) bool { return now.Before(since) })
	return !allAreOlder
}
