package gitconfig

import (
	"testing"

	"boxenv/internal/project/gitdir"
)

func TestServer(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/a/b.git": "example.com", "git@example.com:a/b.git": "example.com", "example.com:/srv/b": "example.com",
		"ssh://git@example.com/~a/b": "example.com", "http://example.com:8080/b": "example.com:8080", "/srv/b": "/", "file:///srv/b": "/",
		"https://example.com@other.test/b": "other.test", "https://example.com:x@other.test/b": "", `https://example.com\@other.test/`: "",
		"ssh://example.com/@[other.test]:/b": "", "example.com:@[other.test]:b": "", "https://example.com%2eother.test/": "",
		"example.com::b": "", "example.com://other.test/b": "", "https://example.com": "",
	} {
		if got := (Route{URL: url, Layout: gitdir.Layout{Root: "/app"}}).Server(); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
