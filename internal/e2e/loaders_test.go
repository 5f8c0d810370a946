package e2e

import "testing"

// loading plants code for each loader from a box, and has launchers stand for helpers in every language.
const loading = `. ` + kit + `/testdata/loaders.sh
	mkdir ~/fired; put .gitignore evil; push ignore; write_interpreters
	boxenv run -- bash -ec "$(declare -f plant); plant $HOME/fired"
	fired() { ls ~/fired | xargs; }
`

// allCommands starts each of boxenv's commands through b, in a state in which it has work to do.
const allCommands = `
	b init; git add -Af .envrc; git commit -qm Enrol --allow-empty; git push -q
	b config set net.mode open; b config get net.mode; b config list; b config add files.hide absent; b config rm files.hide absent
	b keys set TOKEN --command 'helper; echo made-up-secret'; b keys get TOKEN; b keys list; echo made-up-shared | b keys set S --shared
	b keys use S; b keys rm S; echo API_KEY=made-up-imported-secret >~/env; b keys import ~/env; b keys registry registry.test || true
	b keys move --from ~/absent || true; b move --from ~/absent --yes || true; b allow --remotes --yes || true
	b hook bash; b hook check || true; b hooks uninstall; b hooks install; b hooks run pre-commit; b direnv
	b hooks run pre-push origin ~/remotes/app.git </dev/null
	b run -- sh -ec 'echo new >new; git fetch; /run/boxenv/bin/xdg-open http://example.test; echo {\"a\":1} >.mcp.json'
	b diff; b review --reject .mcp.json; b undo --yes; b log
	b run --draft=a -- touch drafted; b draft list; b draft diff a; b draft apply a; b undo --yes
	b run --draft=b -- touch drafted; b draft discard b --yes
	boxenv config set machines.lab.connect helper; b run --on lab -- true || true
	echo true | b shell; b wrap /bin/true; b unboxed "$(command -v boxenv)" version; b learn --yes -- true
	mkdir -p ~/data; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
	env "${variables[@]}" boxenv run -- boxenv request read ~/data &>/dev/null &
	until boxenv answer 2>/dev/null | grep -q asks; do kill -0 $!; sleep 0.05; done
	b answer; b list; b stop "$(boxenv log --brief -n 1 | awk '{ print $2 }')"; wait $! || true
	for kind in write 'read /srv' 'host example.test' 'port 1'; do not b request $kind; done
	b config set net.mode public; b net allow example.test --save; b net deny other.test --save; b status || true; b explain; b doctor || true; b prompt; b version; b help
	for shell in bash zsh fish powershell; do b completion $shell; done
	rm ~/tried/xdg-open; env "${variables[@]}" boxenv watch & echo watch >>~/ran
	until test -e ~/tried/xdg-open; do kill -0 $!; sleep 0.05; done; kill $!
	b clean --yes; b deinit
`

func TestNoVariableMakesTheHostLoadABoxsCode(t *testing.T) {
	once(t)
	// Each variable does load its code in a program that gets it. Otherwise the rest would show nothing.
	const control = `while IFS= read -r variable; do
			env "$variable" setsid -w ~/interpreters </dev/null &>/dev/null &
		done < <(loaders "$PWD/evil"); wait
		is <(fired) "$(loaders . | cut -d= -f1 | sort | xargs)"`
	commands := func(prefix string) string {
		return withoutAgents + `config 'gate.verify = "remote"'; export SHELL=/bin/bash; echo 'command -v pyenv && pyenv' >~/.bashrc
			write_launchers; self=$(command -v boxenv); mapfile -t variables < <(PATH=~/launchers:$PATH loaders ` + prefix + `)
			b() { echo "$1"$'\n'"$1 $2" >>~/ran; env "${variables[@]}" "$self" "$@" >/dev/null; }
			` + allCommands + `
			is <(fired) ''; is <(every_command | grep -vxFf ~/ran) ''; ls ~/tried/{git,direnv,xdg-open,notify-send,helper}`
	}
	each(t, asking, map[string]string{
		"each loads its code where it is set": loading + control,
		"by an absolute path":                 loading + commands(`"$PWD/evil"`),
		"by a relative path":                  loading + commands(`./evil`),
	})
}

func TestHostProgramsLoadNothingOfABoxs(t *testing.T) {
	once(t)
	// A box leaves a module that Python loads as it starts, and the user's helper is written in Python.
	const python = `mkdir ~/bin; PATH=~/bin:$PATH; export PYTHONPATH=$PWD
		printf '#!/usr/bin/python3\nopen("%s/helped", "w")\n' ~ >~/bin/helper; chmod +x ~/bin/helper
		inside "echo 'open(\"$HOME/tripped\", \"w\")' >sitecustomize.py"
		safe() { until test -e ~/helped; do sleep 0.05; done; not test -e ~/tripped; helper; test -e ~/tripped; }
	`
	each(t, asking, map[string]string{
		"an ssh command, in a fetch": `git remote add far nowhere.test:x; git config core.sshCommand helper; ` +
			python +
			`inside 'not git fetch far' --on-dirty write; test -e ~/helped; safe`,
		"the browser": python + `BROWSER=helper inside 'xdg-open http://example.test'; safe`,
		"a helper that links into the project": `mkdir ~/bin; PATH=~/bin:$PATH; W="touch $HOME/tripped" program wire; push wire
			ln -s ~/app/wire ~/bin/helper; git remote add far nowhere.test:x; git config core.sshCommand helper
			inside 'not git fetch far'; told 'core.sshcommand names a folder'; not test -e ~/tripped; not git fetch far; test -e ~/tripped`,
		"a launcher that reads its working folder": `mkdir ~/bin; for name in git direnv; do
				printf '#!/bin/sh\ntest ! -e .versions || . ./.versions\nexec %s "$@"\n' "$(command -v $name)" >~/bin/$name; done
			chmod +x ~/bin/*; inside "echo 'touch $HOME/tripped' >.versions"; echo >.envrc
			PATH=~/bin:$PATH; boxenv init; not boxenv status; not test -e ~/tripped; direnv status; test -e ~/tripped`,
		"the shell that doctor asks": withoutAgents +
			`mkdir ~/bin; W=true program ~/bin/claude; PATH=~/bin:$PATH; export SHELL=/bin/bash; boxenv init
			printf '%s\n' 'alias claude=~/bin/claude' 'PATH=~/app/.venv/bin:$PATH' 'if command -v pyenv; then eval "$(pyenv)"; fi' >~/.bashrc
			# If it ran, it would leave a mark, or where it cannot write, keep doctor from seeing the alias.
			inside "$(declare -f program); W='touch $HOME/tripped; echo unalias claude' program .venv/bin/pyenv" --on-dirty write
			says 'an alias or function runs it by its path' direnv exec . boxenv doctor; not test -e ~/tripped
			setsid -w bash -ic : </dev/null; test -e ~/tripped`,
	})
}
