package watch

import (
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
)

// memo keeps what was read from some folders until one of them changes.
type memo[T any] struct {
	value  T
	stamps []hostfs.Stamp
	sure   bool // no folder had changed so lately that its stamp could miss another change
}

func (m *memo[T]) get(read func() T, dirs ...string) T {
	now, stamps := time.Now(), make([]hostfs.Stamp, len(dirs))
	for i, dir := range dirs {
		stamps[i] = hostfs.StampOf(dir)
	}
	if !m.sure || !slices.Equal(stamps, m.stamps) {
		m.value, m.stamps = read(), stamps
		m.sure = !slices.ContainsFunc(stamps, func(s hostfs.Stamp) bool { return !s.Before(now) })
	}
	return m.value
}
