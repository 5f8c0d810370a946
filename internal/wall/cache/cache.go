// Package cache keeps the layers that take a box's writes to the host's package caches.
package cache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

// In returns the folder of the layers, given a project's state folder.
func In(state string) string { return filepath.Join(state, "caches") }

// Attach gives each cache among mounts its layer. Only one box may have a
// layer at a time, so each takes the first set that is free, until release is called.
// If they are not mountable, it leaves them out, and the box fills caches of its own; a vital one is read-only.
func Attach(state string, mounts []plan.Mount, mountable func([]plan.Mount) bool) (_ []plan.Mount, release func(), err error) {
	isCache := func(m plan.Mount) bool { return m.Cache != "" }
	if !slices.ContainsFunc(mounts, isCache) {
		return mounts, func() {}, nil
	}
	dir, lock, err := claim(In(state))
	if err != nil {
		return nil, nil, err
	}
	mounts = slices.Clone(mounts)
	var overlays []plan.Mount
	for i, m := range mounts {
		if isCache(m) {
			mounts[i].Upper, mounts[i].Work = filepath.Join(dir, m.Cache), filepath.Join(dir, m.Cache+"-work")
			overlays, err = append(overlays, mounts[i]), errors.Join(err, makeLayer(mounts[i]))
		}
	}
	if err != nil || !mountable(overlays) {
		mounts = slices.DeleteFunc(mounts, func(m plan.Mount) bool { return isCache(m) && !m.Vital })
		for i, m := range mounts {
			if isCache(m) {
				mounts[i] = plan.Mount{Kind: plan.HostReadOnly, Path: m.Path, Source: m.Source, Rule: m.Rule}
			}
		}
	}
	return mounts, func() { lock.Close() }, nil
}

func claim(dir string) (string, *flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	for number := 0; ; number++ {
		set := filepath.Join(dir, strconv.Itoa(number))
		lock := flock.New(set + ".lock")
		if ok, err := lock.TryLock(); ok || err != nil {
			return set, lock, err
		}
	}
}

// makeLayer marks what is omitted as deleted. The work folder comes last, and so shows that the layer is whole.
func makeLayer(m plan.Mount) error {
	if _, err := os.Stat(m.Work); err == nil {
		return nil
	}
	err := errors.Join(store.RemoveAll(m.Upper), os.MkdirAll(m.Upper, 0o700))
	for _, name := range m.Omit {
		path := filepath.Join(m.Upper, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), unix.Mknod(path, unix.S_IFCHR, 0))
	}
	if err != nil {
		return err
	}
	return os.Mkdir(m.Work, 0o700)
}

// Clear removes the layers in dir that no box has.
func Clear(dir string) error {
	entries, _ := os.ReadDir(dir)
	var err error
	for _, entry := range entries {
		set := filepath.Join(dir, entry.Name())
		if lock := flock.New(set + ".lock"); entry.IsDir() {
			if free, _ := lock.TryLock(); free {
				// Renamed first, so that half a layer is never used.
				trash := filepath.Join(dir, "trash")
				if set != trash {
					err = errors.Join(err, store.RemoveAll(trash), os.Rename(set, trash))
				}
				err = errors.Join(err, store.RemoveAll(trash), lock.Close())
			}
		}
	}
	return err
}
