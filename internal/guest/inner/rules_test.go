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
