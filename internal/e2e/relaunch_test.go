package e2e

import (
	"strings"
	"testing"
)

// TestTheGateSeesEachChangeSinceTheLastLaunch changes one thing after launches that found all saved.
func TestTheGateSeesEachChangeSinceTheLastLaunch(t *testing.T) {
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
		"a new config of the user's":        `printf '[core]\nexcludesFile = /dev/null\n' >~/.config/git/config`,
		"the repository's config":           `git config core.excludesFile /dev/null`,
		"an included config":                `git config -f ~/included core.excludesFile /dev/null`,
		"a config that a variable names":    `git config -f ~/other core.excludesFile /dev/null; export GIT_CONFIG_SYSTEM=~/other`,
		"a config in a variable":            `export GIT_CONFIG_PARAMETERS="'core.excludesfile=/dev/null'"`,
		"a merge under way":                 `git rev-parse HEAD >.git/MERGE_HEAD`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setup := ``
			if strings.Contains(change, "included") {
				setup = `git config --global include.path included`
			}
			shell(t, prelude+`
				git branch old; mkdir -p deep/er empty ~/.config/git; push deep deep/er/file
				echo a.local >>.git/info/exclude; echo b.local >~/.config/git/ignore; touch a.local b.local
				`+setup+`
				launch() { boxenv run --on-dirty refuse -- true; }
				sleep 1.1; git status -s; sleep 0.05
				launch; launch
				`+change+`
				not launch`)
		})
	}
}

// TestABoxGetsEachSettingChangedSinceTheLastLaunch changes one of the user's git settings between launches.
func TestABoxGetsEachSettingChangedSinceTheLastLaunch(t *testing.T) {
	once(t)
	for name, change := range map[string]string{
		"the user's":                 `git config --global user.name Other`,
		"a new one of the user's":    `git config --global --unset user.name; printf '[user]\nname = Other\n' >~/.config/git/config`,
		"of the same size and time":  `cp -p ~/.gitconfig ~/was; sed s/First/Other/ ~/was >~/.gitconfig; touch -r ~/was ~/.gitconfig`,
		"a link that leads to other": `sed s/First/Other/ ~/.gitconfig >~/other; ln -sf other ~/.gitconfig`,
		"one that a variable names":  `git config -f ~/other user.name Other; export GIT_CONFIG_GLOBAL=~/other`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+`
				mkdir -p ~/.config/git; git config --global user.name First; sleep 0.05
				launch() { echo more >>file.txt; boxenv run --on-dirty write -- git config user.name; }
				launch
				[[ $(launch) == First ]]
				`+change+`
				[[ $(launch) == Other ]]`)
		})
	}
}
