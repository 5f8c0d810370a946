package e2e

import "testing"

func TestConfig(t *testing.T) {
	once(t)
	each(t, manyRunsWords+`mine=~/.config/boxenv/config.toml; mkdir -p ~/data ~/.ssh; echo rows >~/data/a; `,
		map[string]string{
			"keeps a file as it was saved": `config; printf '\xef\xbb\xbf# Mine\r\n[net] # why\r\nmode = "open"  # for now\r\nallow = [\r\n  "a.test", # a\r\n]\r\n' | tee ~/was >$mine
			boxenv config set net.mode public --global; sed s/open/public/ ~/was | cmp - $mine; boxenv config set Net.Mode OPEN --global
			boxenv config add net.allow b.test --global; boxenv config add files.read ~/data --global; inside 'cat ~/data/a'
			boxenv config rm net.allow b.test --global; boxenv config rm files.read ~/data --global; cmp ~/was $mine`,
			"refuses what would block runs": `config '# Mine'; cp $mine ~/was
			for change in 'set net.mode opne' 'set gate.on_dirty 1' 'set limits.memory lots' 'add net.host_ports 0' 'add net.deny a.test' 'add files.write /' \
				'add net.allow http://a/b' 'add share nothing' 'set nett.mode none' 'add agents a/b' 'set net.ask maybe'; do
				not boxenv config $change; not boxenv config $change --global; not boxenv config $change --file
			done; cmp ~/was $mine; clean; boxenv run -- true
			boxenv config set net.mode public; boxenv config add net.deny a.test; says 'would be refused' boxenv config set net.mode open`,
			"mends what blocks them": `config 'net.mode = "opne"' 'nett = 1'; not boxenv run -- true; says 'still refused' boxenv config rm nett --global
			boxenv config set net.mode public --global; boxenv run -- true`,
			"says where each value comes from": `boxenv config set net.mode none --global; boxenv config add files.read ~/data --file; boxenv config set net.mode public
			boxenv config set env.set.TOKEN made-up-secret; BOXENV_ON_DIRTY=draft boxenv config list >~/said; not grep made-up ~/said
			said '^net.mode = "public" +# your settings for this project'; said '^files.read = ..~/data.. +# .boxenv.toml'; said '"draft" +# BOXENV_ON_DIRTY'
			said '^home = "project" +# default'; is <(boxenv config get net.mode --global) none; inside 'cat ~/data/a'
			says 'config rm files.read ~/data --file' boxenv config rm files.read ~/data`,
			"approves nothing that the user has not seen": `echo 'files.read = ["~/data"]' >.boxenv.toml; push theirs
			boxenv config set gate.on_dirty write --file; not boxenv run -- true`,
			"removes what others have saved": `boxenv config set net.mode allowlist; boxenv config list >~/was; boxenv net allow --save a.test; boxenv net deny --save b.test
			box 'boxenv request read ~/data'; allow read --save; ends
			boxenv config rm net.allow a.test; boxenv config rm net.deny b.test; boxenv config rm files.read ~/data; boxenv config list | diff ~/was -`,
			"in parallel": `boxenv config set net.mode public; for i in {1..12}; do boxenv config add net.allow $i.test & done; wait; is <(boxenv config get net.allow | wc -l) 12`,
			"a hint can be run as it is": `not boxenv explain ~/data/a &>~/said; eval "$(grep -o 'boxenv config add[^` +
				"`" + `]*' ~/said)"; inside 'cat ~/data/a'`,
		})
}

func TestGrantsForOneRun(t *testing.T) {
	once(t)
	const serve = `python3 -m http.server $port -b 127.0.0.1 &>/dev/null & trap "kill $!" EXIT; until curl -sf 127.0.0.1:$port; do sleep 0.05; done; `
	each(t, manyRunsWords, map[string]string{
		"paths": `mkdir ~/'da*ta' ~/data ~/made; inside 'test -d ~/"da*ta"; not test -e ~/data; not touch ~/"da*ta"/a; touch ~/made/a' --read '../da*ta' --write ~/made
			told 'reads ../da.ta'; test -e ~/made/a; inside 'not test -e ~/made/a'; BOXENV_READ=~/made:~/data inside 'ls ~/made/a ~/data'; not boxenv run --write / -- true`,
		"a port": `port=7311; ` + serve +
			`inside 'not curl -sf localhost:7311' --net public; inside 'curl -sf localhost:7311' --net public --port 7311
			says 'from 1 to 65535' boxenv run --port 70000 -- true`,
		"a saved address of the loopback is a port": `port=7312; ` + serve +
			`boxenv config set net.mode allowlist; not boxenv explain 127.0.0.1:7312
			boxenv net allow --save 127.0.0.1:7312; boxenv explain 127.0.0.1:7312; inside 'curl -sf localhost:7312'
			boxenv config rm net.host_ports 7312; inside 'not curl -sf localhost:7312'
			boxenv net allow --save localhost:7312; boxenv init --net open; boxenv run -- true`,
		"learn names a port that was refused": `port=7313; ` + serve + `boxenv config set net.mode allowlist
			says 'net.host_ports 7313' boxenv learn -- bash -c ': </dev/tcp/127.0.0.1/7313' </dev/null`,
	})
}
