package runlog

import (
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
)

func TestCommandKeepsOnlyPlainWords(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/npm run dev": "npm run dev", "claude -p hello": "claude -p …", "curl https://a.test/?key=1": "curl …",
		"tool --password hunter": "tool --password …", "tool -pHunter2": "tool …",
	} {
		if got := Command(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestTheLogIsBounded(t *testing.T) {
	dir := t.TempDir()
	log := Create(dir)
	log.Add(Event{Kind: Started})
	for range 60_000 {
		log.Add(Event{Kind: Allowed, Host: "a.test:443"})
	}
	log.Add(Event{Kind: Refused, Host: "new.test:443"})
	log.Add(Event{Kind: Exited})
	var last [2]Event
	size, err := Read(dir, log.ID, 0, func(e Event) { last = [2]Event{last[1], e} })
	testkit.Must(t, err)
	testkit.Must(t, log.Close())
	if size > maxRunSize+1000 || last[0].Host != "new.test:443" || last[1].Dropped == 0 {
		t.Errorf("%d bytes, ending with %+v", size, last)
	}

	for range maxRuns + 20 {
		later := Create(dir)
		later.Add(Event{Kind: Started})
		later.Close()
	}
	log.Prune(func() []string { return nil })
	if len(Runs(dir)) != maxRuns+1 || Runs(dir)[0] != log.ID {
		t.Errorf("%d runs are kept", len(Runs(dir)))
	}
}

func TestASecretIsRedactedInAnyCase(t *testing.T) {
	log := Create(t.TempDir())
	log.Conceal("Made-Up-Key")
	written, _ := log.Add(Event{Kind: Refused, Host: "made-up-key.MADE-UP-KEY.test:443"})
	if written.Host != "….….test:443" {
		t.Errorf("the host is logged as %q", written.Host)
	}
}

func TestMoveRewritesOnlyThePathOfARun(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	log := Create(from)
	log.Add(Event{Kind: Started, Project: "/old\xff", Command: "true"})
	log.Add(Event{Kind: Exited, Changed: "1 file"})
	testkit.Must(t, log.Close())

	for _, root := range []string{"/new", "/newer\xfe"} {
		testkit.Must(t, Move(from, to, func(string) string { return root }))
		start, changed := Outline(to, log.ID)
		if start.Root() != root || start.Command != "true" || !changed {
			t.Errorf("after a move to %q, the run starts with %+v", root, start)
		}
		if from != to && len(Runs(from)) > 0 {
			t.Error("the run is still in the old log")
		}
		from = to
	}
}
