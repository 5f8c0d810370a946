package plan

import (
	"fmt"
	"strings"
	"testing"

	"boxenv/internal/workspace/git/gitconfig"
)

func TestAGitDriverComesOrIsSaid(t *testing.T) {
	const (
		secret = "hunter2"
		venv   = "~/venvs/nb tools"
	)
	// If said is empty, the driver has to come, and the box has to see shown.
	for _, test := range []struct{ key, value, said, shown string }{
		{"filter.x.clean", "nbstripout", "", ""},
		{"filter.x.clean", "nbstripout --drop-empty-cells --keep-output", "", ""},
		{"filter.x.clean", `"/home/user/venvs/nb tools/bin/python" -m nbstripout`, "", venv + "/lib/nbstripout.py"},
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
		t.Run(test.key+" = "+test.value, func(t *testing.T) {
			f := newFixture()
			f.write(files{
				"/usr/bin/python3":          "",
				venv + "/pyvenv.cfg":        "",
				venv + "/lib/nbstripout.py": "",
				venv + "/bin/python":        "-> /usr/bin/python3",
			})
			driver := test.key[:strings.LastIndexByte(test.key, '.')]
			f.run.Git.Config = gitconfig.Config{
				{Key: driver + ".binary", Value: "false"},
				{Key: test.key, Value: test.value},
			}
			p := f.mustBuild(t)

			config := string(enclosing(p.Mounts, p.Env["GIT_CONFIG_SYSTEM"].Value).Data)
			comes := strings.Contains(config, string(f.run.Git.Config.Encode()))
			if comes != (test.said == "") || saysGap(p, driver) == comes {
				t.Errorf("the box has %q, and is told %v", config, p.Gaps)
			}
			if !comes && (!saysGap(p, test.said) || strings.Contains(config, "binary")) {
				t.Errorf("it is left out, but the box has %q, and is told %v", config, p.Gaps)
			}
			if strings.Contains(fmt.Sprint(config, p.Gaps), secret) {
				t.Error("the secret is shown")
			}
			if _, seen := p.sees(path(test.shown)); test.shown != "" && !seen {
				t.Errorf("%s is not in the box", test.shown)
			}
		})
	}
}
