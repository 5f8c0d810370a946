package watch

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"boxenv/internal/network/proxy"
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
		r.Host, r.Header = c.host, http.Header{"Origin": {c.origin}, "Sec-Fetch-Site": {c.site}}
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
	want := map[string]string{"/h/shop": "shop", "/h/work/app": "h/work/app", "/h/old/work/app": "old/work/app", "/h/play/app": "play/app", "/app": "/app"}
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
	denied := func(rule, by string) runlog.Event {
		return runlog.Event{Kind: runlog.Refused, Host: name, Reason: rule + " is denied by " + by}
	}
	for title, c := range map[string]struct {
		events []runlog.Event
		kind   runlog.Kind
		remedy remedy
	}{
		"while it waits":    {[]runlog.Event{asked}, runlog.Asked, remedy{}},
		"a denied request":  {[]runlog.Event{asked, {Kind: runlog.Denied, Subject: "host " + name}}, runlog.Refused, remedy{"a.test", true}},
		"a granted request": {[]runlog.Event{asked, {Kind: runlog.Granted, Subject: "host " + name}}, runlog.Allowed, remedy{}},
		"another request":   {[]runlog.Event{asked, {Kind: runlog.Denied, Subject: "port 80"}}, runlog.Asked, remedy{}},
		"net deny":          {[]runlog.Event{denied("a.test", proxy.Live)}, runlog.Refused, remedy{"a.test", true}},
		"a saved denial":    {[]runlog.Event{denied(name, "net.deny")}, runlog.Refused, remedy{name, false}},
		"a wider denial":    {[]runlog.Event{denied("*.test", proxy.Live)}, runlog.Refused, remedy{}},
		"allowed since": {
			[]runlog.Event{denied("a.test", proxy.Live), {Kind: runlog.Ruled, Host: "a.test", Reason: "allow"}}, runlog.Allowed, remedy{},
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

func TestAMemoReadsAgainOnlyAfterAChange(t *testing.T) {
	var m memo[int]
	dir, reads := t.TempDir(), 0
	get := func() int { return m.get(func() int { reads++; return reads }, dir) }
	time.Sleep(20 * time.Millisecond)
	if first, second := get(), get(); first != 1 || second != 1 {
		t.Errorf("it read %d times", reads)
	}
	if err := os.Mkdir(filepath.Join(dir, "new"), 0o700); err != nil || get() != 2 {
		t.Errorf("it missed a change: %v", err)
	}
}
