package runlog

import (
	"strings"
	"testing"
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
	if err != nil || log.Close() != nil || size > maxRunSize+1000 || last[0].Host != "new.test:443" || last[1].Dropped == 0 {
		t.Errorf("%d bytes, ending with %+v: %v", size, last, err)
	}
	for range maxRuns + 20 {
		later := Create(dir)
		later.Add(Event{Kind: Started})
		later.Close()
	}
	if log.Prune(func() []string { return nil }); len(Runs(dir)) != maxRuns+1 || Runs(dir)[0] != log.ID {
		t.Errorf("%d runs are kept", len(Runs(dir)))
	}
}
