package gitfacts

import (
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

func TestWhichFiltersLoadFromTheProject(t *testing.T) {
	for command, want := range map[string]bool{
		`"/usr/bin/python3" -m nbstripout`:          true,
		"python3.12 -c 'import x'":                  true,
		"/my app/.venv/bin/nbstripout":              true,
		`"/my app/env/bin/python" -I -m nbstripout`: true,
		"node_modules/.bin/x":                       true,
		"npx x":                                     true,
		"uv run x":                                  true,
		"python3 -I -m nbstripout":                  false,
		"/home/user/.venv/bin/nbstripout":           false,
		"nbstripout":                                false,
		"tools/strip":                               false,
		"git-lfs clean -- %f":                       false,
		`"git-crypt" clean`:                         false,
		"cmake-format -":                            false,
	} {
		facts := Facts{
			Layout: gitdir.Layout{Root: "/my app"},
			Config: gitconfig.Config{{Key: "filter.x.clean", Value: command}},
		}
		if got := len(facts.ExposedStatusCommands("/home/user")) > 0; got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}
