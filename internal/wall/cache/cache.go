// Package cache keeps the layers that take a box's writes to the host's package caches.
package cache

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/project"
)

// In returns the folder of the layers, given a project's state folder.
func In(state string) string { return filepath.Join(state, "caches") }

// Attach gives each cache among mounts its layer. Where no overlay mounts, it
// leaves them out, and the box fills caches of its own. Only one box may have a
// layer at a time, so each takes the first set that is free, until release is called.
func Attach(p project.Project, program string, mounts []plan.Mount) (_ []plan.Mount, release func(), err error) {
	isCache := func(m plan.Mount) bool { return m.Cache != "" }
	if !slices.ContainsFunc(mounts, isCache) {
		return mounts, func() {}, nil
	}
	dir, lock, err := claim(In(p.State()))
	if err != nil {
		return nil, nil, err
	}
	mounts = slices.Clone(mounts)
	var overlays []bwrap.Mount
	for i, m := range mounts {
		if isCache(m) {
			mounts[i].Upper, mounts[i].Work = filepath.Join(dir, m.Cache), filepath.Join(dir, m.Cache+"-work")
			overlays, err = append(overlays, mounts[i].Mount), errors.Join(err, makeLayer(mounts[i]))
		}
	}
	if err != nil || !mountable(p.Dirs, program, overlays) {
		mounts = slices.DeleteFunc(mounts, isCache)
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

// mountable tries the overlays, once for each bubblewrap, kernel and set of caches.
func mountable(dirs project.Dirs, program string, overlays []bwrap.Mount) bool {
	var binary unix.Stat_t
	var system unix.Utsname
	if errors.Join(unix.Stat(program, &binary), unix.Uname(&system)) != nil {
		return false
	}
	key := fmt.Sprint(binary.Ino, binary.Ctim.Nano(), unix.ByteSliceToString(system.Release[:]))
	args := []string{"--unshare-user", "--ro-bind", "/", "/"}
	for _, m := range overlays {
		key, args = key+" "+strconv.QuoteToASCII(m.Source), append(args, "--overlay-src", m.Source, "--overlay", m.Upper, m.Work, m.Source)
	}
	path := filepath.Join(dirs.State, "overlays.json")
	known, _ := store.Load[map[string]bool](path, 1) // It only saves time.
	works, ok := known[key]
	if !ok {
		if known == nil || len(known) > 20 {
			known = map[string]bool{}
		}
		works = exec.Command(program, append(args, "/bin/sh", "-c", "")...).Run() == nil
		known[key] = works
		_ = store.Save(path, 1, known)
	}
	return works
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
