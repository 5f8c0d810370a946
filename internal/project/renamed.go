package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
)

// This file notices that a work tree has been renamed. That only ever leads to a hint: nothing moves by itself.
//
// Each work tree has a place link, whose target is the path under which its state is kept. The link is named for the
// folder's inode, which a rename keeps and which no copy or clone has.

func (d Dirs) places() string { return filepath.Join(d.State, "places") }

// placeLink returns the path of the work tree's place link. It is empty on a file system that does not say when a
// folder was created, because an inode's number alone is soon another folder's.
func (p Project) placeLink() string {
	inode := hostfs.StampOf(p.Root).Inode
	if inode.Born == 0 {
		return ""
	}
	return filepath.Join(p.Dirs.places(), fmt.Sprintf("%x-%x", inode.Number, inode.Born))
}

// notePlace points the place link at root. It drops errors, which cost only the hint.
func (p Project) notePlace(root string) {
	link := p.placeLink()
	if link == "" {
		return
	}
	_ = os.MkdirAll(filepath.Dir(link), 0o700)
	_ = os.Remove(link)
	_ = os.Symlink(root, link)
}

// MovedFrom returns the path that the work tree seems to have had, if something is still kept for that, or else "".
// For a work tree that has stayed, it takes two system calls.
func (p Project) MovedFrom() string {
	was, err := os.Readlink(p.placeLink())
	if err != nil {
		was = p.guessPlace()
		p.notePlace(was)
	}
	if was == p.Root {
		return ""
	}

	m, err := p.PlanMove(was)
	if errors.Is(err, ErrNothingKept) {
		p.notePlace(p.Root)
	}
	if err != nil {
		return ""
	}
	if err := p.CheckGone(m); err != nil {
		return ""
	}
	return was
}

// enrolmentTime is the longest that `init` is taken to need between writing .envrc and writing the record.
const enrolmentTime = 5 * time.Second

// guessPlace stands in for the place link of a folder that has none, as after a move from another disk.
//
// A folder that has boxenv's block but is not enrolled has been enrolled elsewhere. The guess for it is an enrolled
// work tree that is gone, and that had the same name or was enrolled when this .envrc was written.
// Any other folder is taken to have stayed.
func (p Project) guessPlace() string {
	if p.isInRecord() || !envrcfile.HasBlock(p.Root) {
		return p.Root
	}

	envrcWritten := modTime(filepath.Join(p.Root, envrcfile.Name))
	best := p.Root
	bestGap := enrolmentTime
	for _, state := range p.Dirs.States() {
		gap := modTime(filepath.Join(state, recordName)).Sub(envrcWritten).Abs()
		for _, root := range Roots(state) {
			if exists(root) {
				continue
			}
			if filepath.Base(root) == filepath.Base(p.Root) {
				return root
			}
			if gap < bestGap {
				best = root
				bestGap = gap
			}
		}
	}
	return best
}

// modTime returns when a file was last written, or the zero time if it cannot be read.
func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
