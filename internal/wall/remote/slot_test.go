package remote

import (
	"testing"
	"time"
)

func TestWhichSlotIsFree(t *testing.T) {
	for _, c := range []struct {
		token string
		age   time.Duration
		want  bool
	}{{"", 0, true}, {"listed", 1000 * time.Hour, false}, {"unlisted", time.Minute, false}, {"unlisted", 2 * time.Hour, true}} {
		if isFree(c.token, c.age, []string{"listed"}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
