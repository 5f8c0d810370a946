package e2e

import (
	"strings"
	"testing"
)

// damages are the stored files. Each is cut to half, cut to nothing, and removed. The script in before runs ahead of
// each damage. After it, another project has to run, and the script in then has to pass and put things right. In these
// scripts, $own is the project's state folder, and $how is the damage.
var damages = []struct{ name, files, before, then string }{
	{name: "the record", files: `$own/project.json`, then: `
		says "$own/project.json" boxenv run -- true; grep -q 'run .boxenv init' ~/said; not boxenv wrap sh -c true
		boxenv init; boxenv status; test "$(boxenv keys get KEY)" = value`},
	{name: "seeds", files: `$own/seeds.json`, before: `
		mkdir -p ~/.claude; echo '{"claudeAiOauth":{"accessToken":"made-up","refreshToken":"made-up"}}' >~/.claude/.credentials.json
		boxenv run -- grep -q made-up ~/.claude/.credentials.json; rm ~/.claude/.credentials.json`,
		then: `boxenv run -- test ! -e ~/.claude/.credentials.json`},
	{name: "an approval", files: `$own/approved-v1/*`,
		before: `push '# rules' .boxenv.toml; rm -rf $own/approved-v1; boxenv allow --yes`,
		then: `if [[ $how = remove ]]; then says 'run .boxenv allow' boxenv run -- true; not boxenv run -- true; boxenv allow --yes; fi
		boxenv run -- true; echo 'net.mode = "open"' >.boxenv.toml; not boxenv run -- true; git checkout -q .`},
	{name: "a held file's record", files: `$own/quarantine/*.item`,
		before: `rm -rf $own/quarantine/*; boxenv run -- sh -c 'echo "{\"x\":1}" >.mcp.json'`, then: `
		for command in status review; do says "$own/quarantine/.*item is damaged or gone" boxenv $command; done
		boxenv review --yes; not test -e .mcp.json; boxenv run -- true
		grep -q '"x":1' $own/quarantine/*.content; rm $own/quarantine/*.content; boxenv status | not grep damaged`},
	{name: "moved refs", files: `$own/moved-refs`, before: `forge`,
		then: `doubted; boxenv run -- git update-ref refs/remotes/origin/b HEAD`},
	{name: "a killed run's entry", files: `$state/runs/*/entry`, before: `
		mkfifo ~/out; boxenv run -- sh -c "$forgery; echo ready; exec sleep 60" >~/out & read -r <~/out; kill -9 $!; wait; rm ~/out`,
		then: `says "$state/runs/.*/entry" boxenv status; doubted`},
	{name: "marked links", files: `$own/marked-links`, before: `
		mkfifo ~/out; boxenv run -- sh -c "git init -q $how; git -C $how commit -qm One --allow-empty; git add $how; echo ready; exec sleep 60" >~/out &
		read -r <~/out; kill -9 $!; wait; rm ~/out`, then: `
		git ls-files -v $how | grep -q ^h
		if [[ $how != remove ]]; then says "$own/marked-links.*delete it" boxenv status; rm $own/marked-links; fi
		git update-index --no-assume-unchanged $how; git rm -qf --cached $how; boxenv status || true; rm -rf $how; boxenv status`},
	{name: "logs", files: `$own/log/*`, before: `boxenv run -- touch made`,
		then: `boxenv log; boxenv clean --yes; boxenv undo --yes; not test -e made; boxenv run -- true; boxenv log | grep -q true`},
	{name: "whether overlays mount", files: `$state/overlays.json`, before: `boxenv run --draft=$how -- touch made`,
		then: `boxenv run --draft=after-$how -- true; boxenv draft diff $how | grep -q made`},
	// What has changed within a second is not copied.
	{name: "the copy of /etc", files: `$state/etc/*/etc/passwd`,
		then:   `boxenv run -- cat /etc/passwd | diff ~/passwd -`,
		before: `sleep 1; boxenv run -- cat /etc/passwd >~/passwd`},
	{name: "the sources of /etc", files: `$state/etc/*/sources`, before: `sleep 1; boxenv run -- true`,
		then: `boxenv run -- test -s /etc/passwd`},
	{name: "an exposed folder", files: `$state/exposed-v1/$(id ~/app)`,
		then: `boxenv run -- true; test -L $state/exposed-v1/$(id ~/app)`},
	{name: "a folder's place", files: `$state/places/*`,
		then: `boxenv status 2>&1 | not grep moved; boxenv run -- true`},
	{name: "the choice of store", files: `$data/keys/$(id ~/app).json`, before: `echo value | boxenv keys set KEY`,
		then: `test "$(boxenv run -- printenv KEY)" = value`},
	{name: "the keys", files: `$data/keys/$(id ~/app).age`, then: `
		says "$data/keys/$(id ~/app).age" boxenv run -- true; grep -q 'set the keys again' ~/said; not boxenv run -- true
		rm -f $data/keys/$(id ~/app).age; echo value | boxenv keys set KEY; test "$(boxenv run -- printenv KEY)" = value`},
	{name: "the keys' identity", files: `$data/keys/identity`, then: `
		says "$data/keys/identity" boxenv run -- true; grep -q 'set the keys again' ~/said; not boxenv run -- true
		rm -f $data/keys/{identity,*.age}; echo value | boxenv keys set KEY; test "$(boxenv run -- printenv KEY)" = value`},
	{name: "a wrapper", files: `$data/wrappers/$(id ~/app)/claude`,
		then: `says '^boxenv: writable' direnv exec . claude --version`},
	{name: "what direnv loads", files: `$data/direnv.sh`, then: `
		says "$data/direnv.sh" boxenv status; grep -q 'run .boxenv init' ~/said
		boxenv init; boxenv status | not grep direnv.sh; direnv exec . sh -c 'command -v claude' | grep -q wrappers`},
}

const damaged = `
own=$state/projects/$(id ~/app) data=~/.local/share/boxenv
forgery='git commit -qm Forged --allow-empty; git update-ref refs/remotes/origin/main HEAD'
forge() { boxenv run -- sh -c "$forgery"; }
doubted() {
	mv ~/remotes ~/away; says 'only the remote can confirm it' boxenv status; mv ~/away ~/remotes
	says Forged boxenv status; not boxenv status
	git push -q; boxenv status; mv ~/remotes ~/away; boxenv status; mv ~/away ~/remotes
}
damage() {
	for file; do
		[[ -e $file || -L $file ]] || fail "there is no $file"
		case $how in half) truncate -s $(($(stat -c %s $file) / 2)) $file ;; zero) truncate -s 0 $file ;; remove) rm $file ;; esac
	done
}
(project other); boxenv init; echo value | boxenv keys set KEY; boxenv run -- true
`

func TestDamageCostsOnlyWhatTheFileHeld(t *testing.T) {
	once(t)
	for _, d := range damages {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			ways := "half zero remove"
			switch {
			case strings.Contains(d.files, "exposed-v1") ||
				strings.Contains(d.files, "places"): // A link cannot be cut short.
				ways = "remove"
			case strings.Contains(d.files, "/runs/"): // One without an entry is taken for a box that never started.
				ways = "half zero"
			}
			shell(t, prelude+kept+damaged+"for how in "+ways+"; do echo $how\n"+d.before+`
				damage `+d.files+`
				(cd ~/other; boxenv run -- touch file.txt)
				`+d.then+"\ndone")
		})
	}
}
