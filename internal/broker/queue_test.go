package broker

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitmirror"
)

func newQueue() *Queue {
	return &Queue{Redact: func(text string) string { return text }, Asked: func(Question) {},
		Settled: func(Question, error) {}}
}

func TestAnUnansweredRequestIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start, id := newQueue(), time.Now(), ""
		err := d.Ask(t.Context(), Grant{Allow: func() error { t.Error("it was granted"); return nil }},
			func(q Question) { id = q.ID })
		if !errors.Is(err, ErrNoAnswer) || time.Since(start) != Patience ||
			d.Answer(Answer{ID: id, Allow: true}) == nil {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestARequestOutlastsItsAsker(t *testing.T) {
	d, grants := newQueue(), 0
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, g := range []Grant{{Allow: func() error { grants++; return nil }},
		{Allow: func() error { return errors.New("a second") }}, {}} {
		if err := d.Ask(gone, g, nil); err == nil {
			t.Error("it was granted unasked")
		}
	}
	waiting := d.Waiting()
	if len(waiting) != 1 || d.Answer(Answer{ID: waiting[0].ID, Allow: true}) != nil ||
		d.Answer(Answer{ID: waiting[0].ID, Allow: true}) == nil || grants != 1 {
		t.Errorf("%d waited, and %d were granted", len(waiting), grants)
	}
}

func TestRequestsAreLimitedInRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newQueue()
		ask := func(i int) error {
			return d.Ask(t.Context(), Grant{Question: Question{Subject: fmt.Sprint(i)}},
				func(q Question) { _ = d.Answer(Answer{ID: q.ID}) })
		}
		for i := range questionsEachMinute + 1 {
			want := ErrDenied
			if i == questionsEachMinute {
				want = errTooMany
			}
			if err := ask(i); !errors.Is(err, want) {
				t.Fatalf("request %d: %v", i, err)
			}
		}
		time.Sleep(61 * time.Second)
		if !errors.Is(ask(0), ErrDenied) {
			t.Error("it is still refused a minute later")
		}
	})
}

func TestWhichPushesGoUnasked(t *testing.T) {
	const main, topic = "refs/heads/main", "refs/heads/topic"
	for _, c := range []struct {
		rule policy.Push
		main string
		refs []string
		want bool
	}{
		{policy.PushBranches, main, []string{topic}, true},
		{policy.PushAsk, main, []string{topic}, false},
		{policy.PushBranches, main, []string{topic, main}, false},
		{policy.PushBranches, main, []string{"refs/heads/MAIN"}, false},
		{policy.PushBranches, main, []string{"refs/tags/v1"}, false},
		{policy.PushBranches, "", []string{topic}, false},
	} {
		var updates []gitmirror.Update
		for _, ref := range c.refs {
			updates = append(updates, gitmirror.Update{Ref: ref})
		}
		if unasked(c.rule, c.main, updates) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
