package e2e

import "testing"

// TestARecalledVerdictIsNeverStale changes one thing after a launch that did without `git status`.
func TestARecalledVerdictIsNeverStale(t *testing.T) {
	once(t)
	for name, change := range map[string]string{
		"an edit of the same size and time": `echo HELLO >~/new; touch -r file.txt ~/new; cat ~/new >file.txt; touch -r ~/new file.txt`,
		"a new file":                        `touch new`,
		"a new file deep down":              `touch deep/er/new`,
		"a file in an empty folder":         `touch empty/new`,
		"a mode":                            `chmod +x file.txt`,
		"a deletion":                        `rm deep/er/file`,
		"the index alone":                   `git rm -q --cached file.txt`,
		"the branch alone":                  `git update-ref refs/heads/main HEAD~`,
		"HEAD alone":                        `git symbolic-ref HEAD refs/heads/old`,
		"the remote's branch":               `git update-ref refs/remotes/origin/main HEAD~`,
		"the repository's ignore rules":     `: >.git/info/exclude`,
		"the user's ignore rules":           `rm ~/.config/git/ignore`,
		"the config":                        `git config --global core.excludesFile /dev/null`,
		"a merge under way":                 `git rev-parse HEAD >.git/MERGE_HEAD`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+`
				git branch old; mkdir -p deep/er empty ~/.config/git; push deep deep/er/file
				echo a.local >>.git/info/exclude; echo b.local >~/.config/git/ignore; touch a.local b.local
				mkdir ~/bin; printf '#!/bin/sh\necho "$*" >>%s\nexec /usr/bin/git "$@"\n' ~/calls >~/bin/git; chmod +x ~/bin/git
				launch() { : >~/calls; PATH=~/bin:$PATH boxenv run --on-dirty refuse -- true; }
				sleep 1.1; git status -s; sleep 0.05
				launch; grep -q ' status ' ~/calls
				launch; not grep -q ' status ' ~/calls
				`+change+`
				not launch`)
		})
	}
}
