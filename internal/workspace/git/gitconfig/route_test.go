package gitconfig

import (
	"testing"

	"boxenv/internal/project/gitdir"
)

func TestServer(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/a/b.git":        "example.com",
		"git@example.com:a/b.git":            "example.com",
		"example.com:/srv/b":                 "example.com",
		"ssh://git@example.com/~a/b":         "example.com",
		"http://example.com:8080/b":          "example.com:8080",
		"/srv/b":                             "/",
		"file:///srv/b":                      "/",
		"https://example.com@other.test/b":   "other.test",
		"https://example.com:x@other.test/b": "",
		`https://example.com\@other.test/`:   "",
		"ssh://example.com/@[other.test]:/b": "",
		"example.com:@[other.test]:b":        "",
		"https://example.com%2eother.test/":  "",
		"example.com::b":                     "",
		"example.com://other.test/b":         "",
		"https://example.com":                "",
	} {
		route := Route{URL: url, Layout: gitdir.Layout{Root: "/app"}}
		if got := route.Server(); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestAShownURLHasItsServerAndNoToken(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:token@a/app?token=x": "https://a/app",
		"https://b#@a/app":               "https://b",
		"https://b/@a/app":               "https://b/@a/app",
		"git@a:app":                      "git@a:app",
	} {
		if got := (Route{Name: "x", URL: url}).String(); got != "x ("+want+")" {
			t.Errorf("%s: got %s", url, got)
		}
	}
}
