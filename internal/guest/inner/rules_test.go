package inner

import (
	"strings"
	"testing"
)

func TestWhichCommandsAreCovered(t *testing.T) {
	for args, want := range map[string]bool{
		"install a": true, "--prefix sub install": true, "-g --force install": true, "+nightly install": true, "--a=b install": true, "": true, "-s": true,
		"run install": false, "--a=b run install": false, "test -- install": false, "installer": false,
	} {
		if got := (Program{Commands: []string{"install", ""}}).Covers(strings.Fields(args)); got != want {
			t.Errorf("%q: got %v", args, got)
		}
		if !(Program{}).Covers(strings.Fields(args)) {
			t.Errorf("%q is not covered by a rule for every command", args)
		}
	}
}

func TestWhichVariablesStay(t *testing.T) {
	p := Program{Keys: []string{"NPM_TOKEN"}, Withheld: []string{"A", "REGION"}}
	got := p.Environment([]string{
		"A=x7Gk2mQ9vB4n", "COPY=-x7Gk2mQ9vB4n-", "REGION=frankfurt", "URL=https://frankfurt.test", "NPM_TOKEN=abc", "GH_TOKEN=abc", "TOKEN_TTL=5", "GIT_AUTHOR_NAME=A B",
	})
	if want := "URL=https://frankfurt.test NPM_TOKEN=abc TOKEN_TTL=5 GIT_AUTHOR_NAME=A B"; strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}
