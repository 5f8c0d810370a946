package plan

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/workspace/git/gitconfig"
)

func TestAGitDriverHoldsOrIsSaid(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct{ key, value, said, shown string }{
		{"filter.x.clean", "nbstripout", "", ""},
		{"filter.x.clean", "nbstripout --drop-empty-cells --keep-output", "", ""},
		{"filter.x.clean", `"/home/user/venvs/nb tools/bin/python" -m nbstripout`, "", "~/venvs/nb tools/lib/nbstripout.py"},
		{"filter.x.clean", "~/tools/git %f", "", "~/tools/git"},
		{"filter.x.process", `"$HOME/tools/git" filter`, "", "~/tools/git"},
		{"filter.x.clean", "python3 /home/user/app/file", "", ""},
		{"filter.x.required", "true", "", ""},
		{"diff.x.textconv", "nbstripout -t", "", ""},
		{"diff.x.xfuncname", `^\s*(def|class) .*$`, "", ""},
		{"merge.x.driver", "mergiraf merge --git %O %A %B -s %S -p %P", "", ""},
		{"filter.x.clean", "python3 /home/user/other/file", "/home/user/other/file, which is not in the box", ""},
		{"filter.x.clean", "~/.ssh/key", "which is not in the box", ""},
		{"filter.x.clean", "openssl enc -aes-256-cbc -k " + secret, "may hold a secret", ""},
		{"filter.x.clean", "openssl enc -pass pass:" + secret, "may hold a secret", ""},
		{"filter.x.smudge", "gpg --passphrase " + secret, "may hold a secret", ""},
		{"filter.x.clean", "crypt --password=" + secret, "may hold a secret", ""},
		{"filter.x.clean", "PASSWORD=" + secret + " crypt", "may hold a secret", ""},
		{"filter.x.clean", "sed s/" + secret + "/x/ | cat", "may hold a secret", ""},
		{"filter.x.clean", "crypt # " + secret, "may hold a secret", ""},
		{"filter.x.clean", "crypt ${HOME:-" + secret + "}", "may hold a secret", ""},
		{"filter.x.clean", "crypt $TOKEN", "more than plain words", ""},
		{"filter.x.password", secret, "filter.x.password may hold a secret", ""},
	} {
		setting, run := machine(t)
		files, _ := setting.Host.Tree.FS.(fstest.MapFS)
		for _, name := range []string{"/usr/bin/python3", "~/venvs/nb tools/pyvenv.cfg", "~/venvs/nb tools/lib/nbstripout.py"} {
			files[path(name)[1:]] = &fstest.MapFile{Mode: 0o755}
		}
		files[path("~/venvs/nb tools/bin/python")[1:]] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("/usr/bin/python3")}
		section := c.key[:strings.LastIndexByte(c.key, '.')]
		run.Git.Config = gitconfig.Config{{Key: section + ".binary", Value: "false"}, {Key: c.key, Value: c.value}}
		p, err := Build(setting, run)
		if err != nil {
			t.Fatal(err)
		}
		config := string(enclosing(p.Mounts, p.Env["GIT_CONFIG_SYSTEM"].Value).Data)
		holds := strings.Contains(config, string(run.Git.Config.Encode()))
		if holds != (c.said == "") || saysGap(p, section) == holds || !holds && (!saysGap(p, c.said) || strings.Contains(config, "binary")) {
			t.Errorf("%s = %s: the box has %q, and is told %v", c.key, c.value, config, p.Gaps)
		}
		if strings.Contains(fmt.Sprint(config, p.Gaps), secret) {
			t.Errorf("%s = %s: the secret is shown", c.key, c.value)
		}
		if _, seen := p.Sees(path(c.shown)); c.shown != "" && !seen {
			t.Errorf("%s = %s: %s is not in the box", c.key, c.value, c.shown)
		}
	}
}
