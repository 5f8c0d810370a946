package broker

import (
	"strings"
	"testing"
)

// FuzzPage checks that the host that is judged is the one that a browser would read.
func FuzzPage(f *testing.F) {
	for _, seed := range []string{"https://Example.com./a?b#c", `http://a.test\@b.test`, "http://a.test#@b.test",
		"http://[::1]:80", "http:///a.test", "http://%61.test"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		target, err := pageTarget(address)
		if err != nil {
			return
		}
		_, rest, _ := strings.Cut(address, "://")
		authority := strings.ToLower(rest[:strings.IndexAny(rest+"/", `/?#\`)])
		if strings.Contains(authority, "@") || target.Name != "" && !strings.HasPrefix(authority, target.Name) {
			t.Errorf("%q was judged as %v", address, target)
		}
	})
}
