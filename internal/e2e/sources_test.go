package e2e

import "testing"

// sourcing has a private file in another project, and a dotfiles project that boxes write.
const sourcing = `mkdir ~/other; echo API_KEY=made-up-private >~/other/.env; echo made-up-private >~/other/diary
	dotfiles() { (project dotfiles; eval "$1"; push dotfiles); }
	in_dotfiles() { (cd ~/dotfiles; inside "$1" --on-dirty write); }
	unseen() { inside "not grep -rs made-up-private $1" --on-dirty write; not grep -E 'files\.(read|show) .*other' ~/err; }
`

func TestAPathThatABoxChoseGrantsNothing(t *testing.T) {
	once(t)
	const instructions = sourcing + `dotfiles 'put CLAUDE.md mine; put AGENTS.md shared; put skills/s/SKILL.md skill; put .gitignore .env'
		mkdir ~/.claude; ln -s ~/dotfiles/{CLAUDE.md,skills} ~/.claude; in_dotfiles true
		inside 'grep mine ~/.claude/CLAUDE.md; grep skill ~/.claude/skills/s/SKILL.md'; not grep followed ~/err
	`
	each(t, asking, map[string]string{
		"a setting of git's": sourcing + `inside 'git config core.excludesfile ~/other/diary'; told held; unseen ~/other
			# An earlier boxenv let such a setting pass, and an archive may hold one.
			for key in core.excludesfile core.attributesfile commit.template core.hookspath; do
				git config $key ~/other/diary; unseen ~/other; told "lacks what $key names"; git config --unset $key
			done
			git config core.hookspath ~/other; unseen ~/other; git config --unset core.hookspath
			git config --global core.excludesfile ~/other/diary; inside 'grep made-up-private ~/other/diary'`,
		"the main work tree's hooks reach a linked one": `put hooks/pre-commit $'#!/bin/sh\necho hooked'; chmod +x hooks/*; push hooks
			git config core.hookspath ~/app/hooks; git worktree add -q ~/linked; cd ~/linked
			inside 'git commit --allow-empty -m A' --on-dirty write; told hooked`,
		"a link in a dotfiles project": instructions +
			`in_dotfiles 'ln -sf ~/other/diary CLAUDE.md; rm -r skills; ln -s ~/other skills'
			unseen '~/.claude/CLAUDE.md ~/.claude/skills/ ~/other'; told '~/.claude/CLAUDE.md is not followed'; told '~/.claude/skills is not followed'
			in_dotfiles 'ln -sf AGENTS.md CLAUDE.md'; inside 'grep shared ~/.claude/CLAUDE.md'
			ln -sf ~/other/diary ~/.claude/CLAUDE.md; inside 'grep made-up-private ~/.claude/CLAUDE.md'`,
		"a link to that project's own secrets": instructions + `cp ~/other/.env ~/dotfiles
			in_dotfiles 'ln -sf .env CLAUDE.md; rm -r skills; ln -s . skills'
			unseen '~/.claude/CLAUDE.md ~/.claude/skills/'; cd ~/dotfiles; unseen '~/.claude/CLAUDE.md .env'`,
		"a link on PATH, or in a grant": sourcing + `dotfiles 'put bin/tool true; put lib/a a'; chmod +x ~/other/diary
			in_dotfiles 'ln -s ~/other/diary bin/diary; rm -r lib; ln -s ~/other lib'; PATH=~/dotfiles/bin:$PATH unseen ~/other
			says 'a box could have made the link' boxenv run --read ~/dotfiles/lib -- true; inside 'cat ~/other/diary' --read ~/other`,
		"a link in the place of a shown file": `put ~/.cargo/credentials.toml made-up-private; put .gitignore .env; push ignore; put .env A=1
			config 'files.show = [".env"]' 'files.read = ["~/.cargo"]'; inside 'ln -sf ~/.cargo/credentials.toml .env'
			inside 'not grep made-up-private .env ~/.cargo/credentials.toml'
			config 'files.show = ["~/.cargo/credentials.toml"]' 'files.read = ["~/.cargo"]'; inside 'grep made-up-private ~/.cargo/credentials.toml'`,
		"a package manager's settings": `(project dotfiles; put npmrc fund=false; push npmrc); export NICKNAME=rose
			ln -s ~/dotfiles/npmrc ~/.npmrc; inside 'grep fund ~/.npmrc'; rm ~/.npmrc
			(cd ~/dotfiles; inside 'echo "init-author-name=\${NICKNAME}" >npmrc'); ln -s ~/dotfiles/npmrc ~/.npmrc
			inside 'not grep -s -e rose -e author ~/.npmrc'; told 'boxes lack ~/.npmrc.*a box could write it'`,
	})
}

func TestAPathThatABoxChoseIsNotAdvised(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"a .env that is a link": sourcing +
			`inside 'ln -s ~/other/.env .env'; unseen .env; told 'is a link to ~/other/.env'; not grep 'keys import' ~/err
			not boxenv keys import .env 2>~/said; grep -F "leads to $HOME/other/.env" ~/said; not boxenv keys get API_KEY
			boxenv keys import ~/other/.env; is <(boxenv keys get API_KEY) made-up-private`,
		"explain": sourcing + `inside 'ln -s ~/other/diary notes'; says 'a box could have made the link' boxenv explain ./notes
			not grep files.read ~/said; says 'files.read' boxenv explain ~/other/diary`,
		"a project's settings for an agent": sourcing + withoutAgents +
			`mkdir ~/bin; W=true program ~/bin/claude; PATH=~/bin:$PATH; export PRIVATE=made-up
			put CLAUDE.md '@~/other/diary'; put .mcp.json '{"mcpServers":{"s":{"command":"true","args":["$PRIVATE"]}}}'; push settings
			says 'needs ~/other/diary' boxenv run -- claude; grep PRIVATE ~/said; not grep 'config add' ~/said`,
	})
}

func TestABoxCannotRewriteWhatTheHostObeys(t *testing.T) {
	once(t)
	each(t, asking, map[string]string{
		"settings that link into the project": `mkdir -p dots ~/.ssh ~/.config/boxenv; mv ~/.gitconfig dots/git; ln -s ~/app/dots/git ~/.gitconfig
			touch dots/{boxenv,ssh,other}; ln -s ~/app/dots/boxenv ~/.config/boxenv/config.toml; ln -s ~/app/dots/ssh ~/.ssh/config; push dots
			inside 'for name in git boxenv ssh; do not tee -a dots/$name <<<"#"; not rm dots/$name; done; not mv dots moved; echo "#" >>dots/other'
			is <(git diff --name-only) dots/other
			ln -s ssh dots/link; ln -sf ~/app/dots/link ~/.ssh/config; says 'link it straight to' boxenv run --on-dirty write -- true`,
		"settings that a linked folder lacks": `put dots/git/ignore '*.o'; put dots/direnv/direnv.toml ''; push dots
			mkdir -p ~/.config; ln -s ~/app/dots/{git,direnv} ~/.config
			inside 'not touch dots/git/config; not touch dots/direnv/direnvrc; not mkdir dots/direnv/lib; touch dots/other'
			rm dots/other; boxenv run --draft=d -- bash -c 'echo "[alias] x = y" >dots/git/config' || true
			boxenv draft apply d --yes || true; not git config alias.x
			touch dots/git/config; inside 'echo more >>dots/git/ignore' --on-dirty write
			ln -s ~/app/absent ~/.direnvrc; says 'make it yourself' boxenv run --on-dirty write -- true`,
		"a relative include of the user's": `put dots/local '#'; push dots; git config --global include.path app/dots/local
			box 'printf "[core]\nsshCommand = evil\n" >>dots/local'; wait $box || true; not git config core.sshCommand; told held`,
		"a link in the place of a file that boxenv edits": `inside true; put ~/private '# mine'; ln -s ~/private .envrc; ln -s ~/private .boxenv.toml
			says 'a box could have made the link' boxenv config set --file net.mode none; rm .boxenv.toml
			says 'a box could have made the link' boxenv init; is ~/private '# mine'`,
	})
}

func TestAnotherMachineWithAHookInTheUsersConfig(t *testing.T) {
	once(t)
	each(t, nearby, map[string]string{
		"runs": `W=true program ~/hooks/check; git config --global hook.check.command ~/hooks/check
			git config --global hook.check.event pre-commit; away; inside 'test -x ~/hooks/check; touch a'; home; test -e a`,
	})
}
