package innerbox

import (
	"strings"
	"testing"
)

func TestWhichCommandsGetAnInnerBox(t *testing.T) {
	installs := Program{Commands: []string{"install", ""}}
	everyCommand := Program{}

	for line, want := range map[string]bool{
		"install a":            true,
		"--prefix sub install": true,
		"-g --force install":   true,
		"+nightly install":     true,
		"--a=b install":        true,
		"":                     true,
		"-s":                   true,
		"run install":          false,
		"--a=b run install":    false,
		"test -- install":      false,
		"installer":            false,
	} {
		args := strings.Fields(line)
		if got := installs.AppliesTo(args); got != want {
			t.Errorf("%q: got %v", line, got)
		}
		if !everyCommand.AppliesTo(args) {
			t.Errorf("a rule for every command does not apply to %q", line)
		}
	}
}
