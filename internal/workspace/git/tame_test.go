package git

import (
	"slices"
	"testing"

	"boxenv/internal/workspace/git/gitconfig"
)

func TestWhichFiltersOurGitRuns(t *testing.T) {
	for _, test := range []struct{ key, value, runs string }{
		{"filter.lfs.process", "git-lfs filter-process", "git-lfs filter-process"},
		{"filter.lfs.smudge", "git-lfs smudge --skip -- %f", "git-lfs smudge --skip -- %f"},
		{"filter.lfs.clean", "tools/git-lfs clean -- %f", "git-lfs clean -- %f"},
		{"lfs.extension.x.clean", "tools/x %f", "cat"},
		{"filter.x.clean", "tr a-z A-Z", isolation + "tr a-z A-Z"},
		{"filter.x.clean", `"/usr/bin/python3" -m nbstripout`, isolation + `"/usr/bin/python3" -m nbstripout`},
		{"filter.x.clean", "tools/strip", ""},
		{"filter.x.clean", "sh /home/user/app/strip", ""},
		{"filter.x.clean", "/usr/bin/../../home/user/app/strip", ""},
		{"filter.x.clean", "sh ~user", ""},
		{"filter.x.clean", "sh $STRIP", ""},
		{"filter.x.clean", "cat | strip", ""},
		{"filter.x.clean", "cat\nstrip", ""},
		{"filter.x.smudge", "cat", ""},
		{"filter.x.process", "strip", ""},
	} {
		config := gitconfig.Config{{Key: test.key, Value: "an earlier value"}, {Key: test.key, Value: test.value}}
		if runs := slices.Concat(config, taming(config)).Get(test.key); runs != test.runs {
			t.Errorf("%s = %q: runs %q, want %q", test.key, test.value, runs, test.runs)
		}
	}
}
