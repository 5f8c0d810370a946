package gitmerge

import (
	"testing"
)

func TestOverlapping(t *testing.T) {
	at := func(was, wasEnd, now, nowEnd int) hunk { return hunk{span{was, wasEnd}, span{now, nowEnd}} }
	ours := []hunk{at(1, 1, 1, 3), at(5, 6, 7, 8), at(9, 12, 11, 14)}
	for want, theirs := range map[string][]hunk{
		"":           {at(3, 4, 0, 0)},
		"7":          {at(5, 6, 0, 0)},
		"7, 11-13":   {at(6, 9, 0, 0)},
		"1-2, 11-13": {at(1, 2, 0, 0), at(10, 10, 0, 0)},
	} {
		if got := overlapping(ours, theirs); got != want {
			t.Errorf("%v: got %q, want %q", theirs, got, want)
		}
	}
}
