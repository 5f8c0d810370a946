package e2e

import "testing"

func TestSharedKeys(t *testing.T) {
	once(t)
	each(t, manyRunsWords+`(cd; echo made-up-secret | boxenv keys set TOKEN --shared); has() { boxenv run -- printenv TOKEN; }; `, map[string]string{
		"reach only the projects that use them": `not has; boxenv init; boxenv keys use TOKEN; git add -Af; git commit -qm Enrol --allow-empty; git push -q; is <(has) made-up-secret
			clone; boxenv init; not has; inside 'not boxenv keys use TOKEN'; not has
			for line in 'keys.use = ["TOKEN"]' 'keys.shared = ["TOKEN"]'; do echo "$line" >.boxenv.toml; not boxenv allow --yes; not has; done
			project other; not has; echo other-value | boxenv keys set OWN; cd; boxenv keys list --all >~/said
			said '^TOKEN +shared +~/app$'; said '^OWN +own +~/other$'; not grep -e made-up -e other-value ~/said`,
		"change in one place": `boxenv keys use TOKEN; echo second-secret | boxenv keys set TOKEN --shared; is <(has) second-secret
			says '~/app' boxenv keys rm TOKEN --shared; says 'shared key called TOKEN' has; not has; boxenv keys rm TOKEN; boxenv run -- true`,
		"stay out of commits":      `boxenv init; boxenv keys use TOKEN; echo made-up-secret >a; git add a; says TOKEN git commit -m A; is <(git rev-list --count HEAD) 1`,
		"an unknown flag is named": `says 'unknown flag: --sharde' boxenv keys set A --sharde; says dash boxenv keys set A -made-up-secret; not grep made-up ~/said`,
	})
}

func TestKeysFromACommand(t *testing.T) {
	once(t)
	const start = manyRunsWords + `echo made-up-secret >~/value; has() { boxenv run -- printenv TOKEN; }; from() { boxenv keys set TOKEN --command "$@"; }
		stops() { not boxenv run -- touch ran 2>~/said; said "TOKEN.*$1"; not grep made-up ~/said; not test -e ran; }; `
	each(t, start, map[string]string{
		"are fetched at each launch, and not stored": `boxenv init; from 'cat value'; is <(has) made-up-secret; echo second-secret >~/value; is <(has) second-secret
			rm ~/value; not boxenv keys get TOKEN; not grep -r -e made-up-secret -e second-secret ~/.local ~/.config
			echo made-up-secret >a; git add a; says TOKEN git commit -m A; is <(git rev-list --count HEAD) 1`,
		"sealed and shared": `from 'cat ~/value' --shared --host api.sealed.test; boxenv keys use TOKEN; says '^boxenv_sealed_' has; is <(boxenv keys get TOKEN) made-up-secret`,
		"one that fails": `from 'cat value value >&2; cat value; exit 3'; stops 'exit status 3'; from true; stops empty; from absent-tool; stops 'not on PATH'
			from yes; stops ''; from 'cat value'; has`,
		"one that hangs": `from 'sleep 600 & echo $! >sleeper; wait'; stops 'has not ended'; not grep -s '^State:.S' /proc/$(<~/sleeper)/status`,
		"never from where a box can write": `mkdir bin ~/bin ~/made; printf '#!/bin/sh\ntouch ~/tripped; echo planted\n' >bin/tool; chmod +x bin/tool; cp bin/tool ~/made; push tool
			for command in ~/app/bin/tool 'sh app/bin/tool' 'cat $HOME/app/absent' '$(echo x; ~/app/bin/tool)'; do says 'a box could write' from "$command"; done
			from tool; PATH=$PWD/bin:$PATH stops 'not on PATH'; ln -s ~/app/bin/tool ~/bin; PATH=~/bin:$PATH stops 'a box could write'
			from 'bash -c "cat value"'; BASH_ENV=$PWD/bin/tool has; from ~/made/tool; says 'a box could write' boxenv run --write ~/made -- true
			not test -e ~/tripped; is <(has) planted; test -e ~/tripped`,
	})
}
