package e2e

import "testing"

// copying makes the later drafts whole copies, as they are with a bubblewrap that has no overlays.
const copying = `boxenv run --draft -- true; sed -i s/true/false/g ~/.local/state/boxenv/overlays.json
`

func TestAFolderThatABoxHasSwappedLeadsNowhere(t *testing.T) {
	once(t)
	const shared = sourcing + `dotfiles 'put notes/a old'; config 'files.write = ["~/dotfiles/notes"]'
		swap() { config; in_dotfiles 'mv notes was; ln -s ~/other notes'; }
		intact() { is ~/other/diary made-up-private; not test -e ~/other/a; not grep made-up-private ~/said; }
	`
	each(t, asking, map[string]string{
		"a second folder before an undo": shared + `inside 'echo new >~/dotfiles/notes/a; touch b'; swap
			says 'leads to .*/other' boxenv diff; intact
			says 'leads to .*/other' boxenv undo --yes; intact; not test -e b
			rm ~/dotfiles/notes; mv ~/dotfiles/{was,notes}; boxenv undo --yes --checkpoint $(boxenv undo --list | grep -Eo '[0-9]{8}-[0-9.]{13}' | tail -n 1)
			is ~/dotfiles/notes/a old`,
		"a second folder of a run that was killed": shared + `put ~/other/.mcp.json {}
			box 'echo new >~/dotfiles/notes/a; touch ready; sleep 60'; until [ -e ready ]; do sleep 0.05; done; kill -9 $box; wait $box || true
			swap; says 'leads to .*/other' boxenv status; intact; test -e ~/other/.mcp.json; inside true --on-dirty write`,
	})
}

func TestADraftReachesNothingThatIsWithheld(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"by moving its folder in a copy": `put api/main.go main; put docs/a a; put .gitignore .env; push api; ` +
			copying + `
			put api/.env API_KEY=made-up-private; put data/private/diary made-up-private; config 'files.hide = ["data/private"]'
			draft d 'mv api moved || true; mv data moved-data || true; mv docs manual; touch api/new'
			draft d '! grep -r made-up-private .'; draft d 'test -e manual/a'`,
		"after the user has deleted it": `put api/main.go main; put .gitignore .env; push api; ` + copying + `
			put api/.env API_KEY=made-up-private; put data/diary made-up-private; config 'files.hide = ["data"]'
			draft d 'touch a'; rm -r api/.env data; config
			draft d 'mv api moved || true'; draft d '! grep -r made-up-private .'
			boxenv draft apply d --yes; test -e a; not test -e api/.env`,
		"by an apply to what the host obeys": `mkdir dots; mv ~/.gitconfig dots/git; ln -s ~/app/dots/git ~/.gitconfig; put dots/other a; push dots
			draft d 'printf "[core]\nsshCommand = planted\n" >>dots/git; echo b >dots/other'; boxenv draft apply d --yes
			is dots/other b; not git config core.sshCommand; boxenv review --yes; git config core.sshCommand`,
	})
}

func TestWhatABoxLeavesDoesNotStallTheHost(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"a pipe in its home": withoutAgents +
			`put ~/.gemini/settings.json {}; put ~/.gemini/tmp/app/.project_root ~/app; put ~/.gemini/tmp/app/chats/a.json {}
			mkdir ~/bin; W=true program ~/bin/gemini; PATH=~/bin:$PATH
			inside 'rm -rf ~/.gemini/tmp; mkdir -p ~/.gemini; mkfifo ~/.gemini/tmp'; timeout -s KILL 20 boxenv run -- gemini`,
	})
}

func TestACacheKeepsItsOmissions(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"after a box has made and removed one": `put ~/go/pkg/mod/cache/download/a cached
			inside 'cd ~/go/pkg/mod; if test -e cache/download/a; then mkdir cache/vcs; rmdir cache/vcs; fi'
			put ~/go/pkg/mod/cache/vcs/config made-up-private; inside 'not grep -rs made-up-private ~/go/pkg/mod'`,
		"and no link in a layer is followed": `put ~/go/pkg/mod/cache/download/a cached; put ~/other/vcs/a mine
			inside 'mkdir -p ~/go/pkg/mod; cd ~/go/pkg/mod; rm -rf cache; ln -s ~/other cache'; inside true; is ~/other/vcs/a mine`,
	})
}
