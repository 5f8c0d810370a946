package remote

import (
	"testing"
	"time"
)

func TestWhichSlotIsFree(t *testing.T) {
	pending := []string{"listed"}

	for _, c := range []struct {
		token string
		age   time.Duration
		want  bool
	}{
		{"", 0, true},
		{"listed", 1000 * time.Hour, false},
		{"unlisted", time.Minute, false},
		{"unlisted", 2 * time.Hour, true},
	} {
		if got := isFree(c.token, c.age, pending); got != c.want {
			t.Errorf("work %q that is %v old: got %v", c.token, c.age, got)
		}
	}
}
