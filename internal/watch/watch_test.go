package watch

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
)

func TestFromItself(t *testing.T) {
	for _, c := range []struct {
		method, host, origin, site string
		want                       bool
	}{
		{http.MethodGet, "127.0.0.1:7400", "", "none", true},
		{http.MethodPost, "127.0.0.1:7400", "http://127.0.0.1:7400", "same-origin", true},
		{http.MethodPost, "localhost:9000", "http://localhost:9000", "same-origin", true},
		{http.MethodGet, "[::1]:9000", "", "", true},
		{http.MethodPost, "127.0.0.1:7400", "", "", false},
		{http.MethodPost, "127.0.0.1:7400", "http://127.0.0.1:7401", "", false},
		{http.MethodPost, "127.0.0.1:7400", "http://localhost:7400", "", false},
		{http.MethodGet, "localhost:7400", "", "same-site", false},
		{http.MethodPost, "rebound.test:7400", "http://rebound.test:7400", "same-origin", false},
		{http.MethodGet, "localhost.rebound.test", "", "", false},
	} {
		r := httptest.NewRequest(c.method, "/", nil)
		r.Host = c.host
		r.Header = http.Header{"Origin": {c.origin}, "Sec-Fetch-Site": {c.site}}
		if fromItself(r) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestPhase(t *testing.T) {
	for s, want := range map[signs]phase{
		{exited: true, owner: stopped}:       ended,
		{listening: true, owner: stopped}:    suspended,
		{listening: true, owner: alive}:      running,
		{listening: true, age: time.Hour}:    running,
		{age: time.Millisecond}:              running,
		{owner: alive, age: time.Hour}:       finishing,
		{owner: dead, age: time.Millisecond}: killed,
		{age: time.Hour}:                     killed,
	} {
		if got := s.phase(); got != want {
			t.Errorf("%+v is %s, want %s", s, got, want)
		}
	}
}

func TestDistinctNames(t *testing.T) {
	want := map[string]string{
		"/h/shop":         "shop",
		"/h/work/app":     "h/work/app",
		"/h/old/work/app": "old/work/app",
		"/h/play/app":     "play/app",
		"/app":            "/app",
	}
	paths := []string{"/h/shop"}
	for path := range want {
		paths = append(paths, path)
	}
	if got := distinctNames(paths); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNewest(t *testing.T) {
	lists := [][]string{{"a", "d", "e"}, nil, {"b", "c", "f"}}
	if got := newest(lists, 3); !maps.Equal(got, map[string]int{"d": 0, "e": 0, "f": 2}) {
		t.Errorf("got %v", got)
	}
	if got := newest(lists, 50); len(got) != 6 {
		t.Errorf("got %v", got)
	}
}

func TestWhatARefusedHostOffers(t *testing.T) {
	const name = "a.test:443"
	asked := runlog.Event{Kind: runlog.Asked, Host: name, Fix: "a.test"}
	answered := func(kind runlog.Kind, askedHost string) []runlog.Event {
		return []runlog.Event{asked, {Kind: kind, AskedHost: askedHost}}
	}
	denied := func(rule string, isLive bool) runlog.Event {
		return runlog.Event{Kind: runlog.Refused, Host: name, DenyRule: rule, DenyIsLive: isLive}
	}
	for title, c := range map[string]struct {
		events []runlog.Event
		kind   runlog.Kind
		remedy remedy
	}{
		"while it waits":    {[]runlog.Event{asked}, runlog.Asked, remedy{}},
		"a denied request":  {answered(runlog.Denied, name), runlog.Refused, remedy{"a.test", true}},
		"a granted request": {answered(runlog.Granted, name), runlog.Allowed, remedy{}},
		"another request":   {answered(runlog.Denied, ""), runlog.Asked, remedy{}},
		"net deny":          {[]runlog.Event{denied("a.test", true)}, runlog.Refused, remedy{"a.test", true}},
		"a saved denial":    {[]runlog.Event{denied(name, false)}, runlog.Refused, remedy{name, false}},
		"a wider denial":    {[]runlog.Event{denied("*.test", true)}, runlog.Refused, remedy{}},
		"allowed since": {
			[]runlog.Event{denied("a.test", true), {Kind: runlog.Ruled, Host: "a.test", Allows: true}},
			runlog.Allowed, remedy{},
		},
	} {
		var hosts timeline
		for _, e := range c.events {
			hosts.add(e)
		}
		if len(hosts) != 1 || hosts[0].Last.Kind != c.kind || hosts[0].Remedy != c.remedy {
			t.Errorf("%s: %+v", title, hosts)
		}
	}
}

func TestACachedValueIsReadAgainOnlyAfterAChange(t *testing.T) {
	dir := t.TempDir()
	reads := 0
	read := func() int {
		reads++
		return reads
	}
	var value cached[int]

	// The stamp of a folder that has only just been made is not relied on.
	time.Sleep(20 * time.Millisecond)
	for range 2 {
		if value.get(read, dir) != 1 {
			t.Errorf("it read %d times", reads)
		}
	}

	testkit.Must(t, os.Mkdir(filepath.Join(dir, "new"), 0o700))
	if value.get(read, dir) != 2 {
		t.Error("it missed a change")
	}
}

func TestOnlyTheSecretOrAFreshTicketOpensThePage(t *testing.T) {
	s := New(project.Dirs{State: t.TempDir()}, "127.0.0.1:7400")
	for _, step := range []struct {
		url  string
		want int
	}{
		{"http://127.0.0.1:7400/runs", http.StatusForbidden},
		{s.URL() + "runs", http.StatusOK},
		{strings.TrimSuffix(s.URL(), "/"), http.StatusSeeOther},
		{s.Ticket(), http.StatusSeeOther},
		{s.Ticket(), http.StatusForbidden},
	} {
		response := httptest.NewRecorder()
		s.ServeHTTP(response, httptest.NewRequest(http.MethodGet, step.url, nil))
		if response.Code != step.want {
			t.Errorf("%s gives %d, want %d", step.url, response.Code, step.want)
		}
	}
}
