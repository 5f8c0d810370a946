package gitconfig

import (
	"testing"
)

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
