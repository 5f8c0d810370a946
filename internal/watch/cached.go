package watch

import (
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
)

// cached keeps a value that was read from some folders, until one of them changes. The page asks several times a
// second, and this makes a folder that has not changed cost it one system call.
type cached[T any] struct {
	value  T
	stamps []hostfs.Stamp
	// isValid is false if there is no value yet, or if a folder had changed so lately that its stamp could miss
	// another change.
	isValid bool
}

// get returns the value, and calls read for a new one if any of dirs has changed.
func (c *cached[T]) get(read func() T, dirs ...string) T {
	now := time.Now()
	stamps := make([]hostfs.Stamp, len(dirs))
	for i, dir := range dirs {
		stamps[i] = hostfs.StampOf(dir)
	}
	if c.isValid && slices.Equal(stamps, c.stamps) {
		return c.value
	}

	c.value = read()
	c.stamps = stamps
	c.isValid = !slices.ContainsFunc(stamps, func(s hostfs.Stamp) bool { return !s.Before(now) })
	return c.value
}
