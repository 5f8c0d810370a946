package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
)

// This file tells that a work tree has been renamed. That is only ever a hint: nothing moves by itself.

// place is a link to the path under which a folder's state is kept. It is named for the inode, which no copy or clone has.
func (p Project) place() string {
	inode := hostfs.StampOf(p.Root).Inode
	if inode.Born == 0 { // Its number alone is soon another's.
		return ""
	}
	return filepath.Join(p.Dirs.State, "places", fmt.Sprintf("%x-%x", inode.Number, inode.Born))
}

func (p Project) notePlace(root string) {
	if link := p.place(); link != "" {
		_, _, _ = os.MkdirAll(filepath.Dir(link), 0o700), os.Remove(link), os.Symlink(root, link) // Then there is no hint.
	}
}

// MovedFrom returns the path that the work tree seems to have had, if something is still kept for that.
// It takes two system calls for one that has stayed.
func (p Project) MovedFrom() string {
	was, err := os.Readlink(p.place())
	if err != nil {
		was = cmp.Or(p.guessPlace(), p.Root)
		p.notePlace(was)
	}
	if was == p.Root {
		return ""
	}
	m, err := p.PlanMove(was)
	if errors.Is(err, ErrNothingKept) {
		p.notePlace(p.Root)
	}
	if err != nil || p.CheckGone(m) != nil {
		return ""
	}
	return was
}

// guessPlace is for a folder that has come from another disk, or from before there were places. It has been enrolled, but not
// here, so this looks for one that is gone and had its name, or was enrolled when its .envrc was written.
func (p Project) guessPlace() (root string) {
	if p.enrolledHere() || !envrcfile.HasBlock(p.Root) {
		return ""
	}
	written := func(path string) (at time.Time) {
		if info, err := os.Stat(path); err == nil {
			at = info.ModTime()
		}
		return at
	}
	nearest := 5 * time.Second
	for _, state := range p.Dirs.States() {
		for _, other := range Roots(state) {
			apart := written(filepath.Join(state, "project.json")).Sub(written(filepath.Join(p.Root, envrcfile.Name))).Abs()
			switch {
			case hostfs.Tree{}.Exists(other):
			case filepath.Base(other) == filepath.Base(p.Root):
				return other
			case apart < nearest:
				root, nearest = other, apart
			}
		}
	}
	return root
}
