package plan

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/network/netrule"
)

// furnish adds pairs of a path and its content, which is a link's target after "-> ".
func furnish(s Inputs, pairs ...string) {
	files, _ := s.Host.Tree.FS.(fstest.MapFS)
	for i := 0; i < len(pairs); i += 2 {
		file := &fstest.MapFile{Mode: 0o755, Data: []byte(pairs[i+1])}
		if target, ok := strings.CutPrefix(pairs[i+1], "-> "); ok {
			file = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(path(target))}
		}
		files[path(pairs[i])[1:]] = file
	}
}

// content returns what a box reads at a path: a copy, or a word.
func content(p Plan, at string) string {
	switch mount := enclosing(p.Mounts, at); {
	case mount.Kind == Link:
		return content(p, mount.Source+strings.TrimPrefix(at, mount.Path))
	case mount.Kind == File, mount.Kind == HiddenFile:
		return string(mount.Data)
	case mount.showsHost():
		return "the host's"
	}
	return "absent"
}

func TestToolSettings(t *testing.T) {
	const (
		clean = "registry=https://npm.corp.test/\n"
		npmrc = clean + "//npm.corp.test/:_authToken=canary-token\n"
		key   = "REGISTRY_NPM_NPM_CORP_TEST"
	)
	allow := func(s *Inputs, hosts ...string) {
		s.Policy.Net = netrule.Allowlist
		s.Policy.NetAllow, _ = s.Policy.Profiles.Network.Rules("", hosts...)
	}
	seal := func(r *Run, name, host, value string) {
		r.Keys, r.Sealed, r.KeyEquals = []string{name}, map[string][]string{name: {host}}, func(_, v string) bool { return v == value }
	}
	fedora := []string{"/usr/bin/go", "-> /usr/lib/golang/bin/go", "/usr/lib/golang/bin/go", "", "/usr/lib/golang/go.env", "GOPROXY=direct\nGOSUMDB=off\n"}
	for name, test := range map[string]struct {
		files    []string
		edit     func(*Inputs, *Run)
		at, want string
		gap      string // empty for none
	}{
		"no token":                {[]string{"~/.npmrc", clean}, nil, "~/.npmrc", clean, ""},
		"as Windows saves it":     {[]string{"~/.npmrc", "\ufeff " + strings.ReplaceAll(npmrc, "\n", " \r\n")}, nil, "~/.npmrc", clean, "boxenv keys registry npm.corp.test"},
		"sealed":                  {[]string{"~/.npmrc", npmrc}, func(_ *Inputs, r *Run) { seal(r, key, "npm.corp.test", "canary-token") }, "~/.npmrc", clean + "//npm.corp.test/:_authToken=boxenv_sealed_", ""},
		"sealed for another host": {[]string{"~/.npmrc", npmrc}, func(_ *Inputs, r *Run) { seal(r, key, "else.test", "") }, "~/.npmrc", clean, "stays out of the box"},
		"a key that the file names": {
			[]string{"~/.npmrc", "//npm.corp.test/:_authToken=${NPM_TOKEN}\n"}, func(_ *Inputs, r *Run) { seal(r, "NPM_TOKEN", "registry.npmjs.org", "") },
			"~/.npmrc", "//npm.corp.test/:_authToken=${NPM_TOKEN}\n", "keys set NPM_TOKEN --host npm.corp.test",
		},
		"no network":  {[]string{"~/.npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Policy.Net = netrule.None }, "~/.npmrc", clean, ""},
		"not allowed": {[]string{"~/.npmrc", clean}, func(s *Inputs, _ *Run) { allow(s, "@npm") }, "~/.npmrc", clean, "net allow --save npm.corp.test:443"},
		"on the host's loopback": {
			[]string{"~/.npmrc", "registry=http://localhost:4873\n"}, func(s *Inputs, _ *Run) { allow(s) }, "~/.npmrc", "registry=http://localhost:4873\n", "config add net.host_ports 4873",
		},
		"a proxy of its own": {[]string{"~/.npmrc", "https-proxy=http://proxy.test\n"}, func(s *Inputs, _ *Run) { allow(s) }, "~/.npmrc", "absent", "export HTTPS_PROXY"},
		"granted":            {[]string{"~/.npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/.npmrc") }, "~/.npmrc", "the host's", ""},
		"hidden":             {[]string{"~/.npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Policy.Hide = rule("~/.npmrc") }, "~/.npmrc", "absent", ""},
		"in a granted folder": {
			[]string{"~/.npmrc", "-> ~/data/npmrc", "~/data/npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/data") }, "~/.npmrc", clean, "stays out",
		},
		"behind a link that a box can write": {[]string{"~/.npmrc", "-> ~/app/npmrc", "~/app/npmrc", "-> ~/other/npmrc", "~/other/npmrc", npmrc}, nil, "~/.npmrc", "absent", "a box could write it"},
		"in the project": {
			[]string{"~/app/npmrc", "message=${TOKEN}"}, func(s *Inputs, _ *Run) { s.Host.Env["NPM_CONFIG_USERCONFIG"] = app + "/npmrc" }, "~/.npmrc", "the host's", "",
		},
		"where a box could read it": {
			[]string{"/opt/corp/npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Host.Env["NPM_CONFIG_USERCONFIG"] = "/opt/corp/npmrc" }, "/opt/corp/npmrc", "", "stays out",
		},
		"Gradle, with no cache": {[]string{"~/app/build.gradle", "", "~/.gradle/init.gradle", "canary"}, nil, "~/.gradle/init.gradle", "absent", "boxes lack ~/.gradle/init.gradle"},
		"Poetry":                {[]string{"~/app/poetry.lock", "", "~/.config/pypoetry/auth.toml", "canary"}, nil, "~/.config/pypoetry/auth.toml", "absent", "poetry may use other settings"},
		"Bundler":               {[]string{"~/app/Gemfile", "", "~/.bundle/config", "canary"}, nil, "~/.bundle/config", "absent", "bundler may use other settings"},
		"conda":                 {[]string{"~/app/environment.yml", "", "~/.condarc", "canary"}, nil, "~/.condarc", "absent", "config add files.read ~/.condarc"},
		"conda, granted": {
			[]string{"~/app/environment.yml", "", "~/.condarc", ""}, func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/.condarc") }, "~/.condarc", "the host's", "",
		},
		"conda, in a project without it": {[]string{"~/.condarc", "canary"}, nil, "~/.condarc", "absent", ""},
		"broken":                         {[]string{"~/.config/uv/uv.toml", "index-url = 'canary"}, nil, "~/.config/uv/uv.toml", "absent", "uv may use another registry there: it is not valid TOML"},
		"beside node":                    {[]string{"/usr/bin/node", "", "/usr/etc/npmrc", npmrc}, nil, "/usr/etc/npmrc", clean, "stays out"},
		"the system's":                   {[]string{"/etc/pip.conf", "[global]\nindex-url=https://a.test/"}, nil, "/etc/pip.conf", "[global]\nindex-url = https://a.test/\n", ""},
		"mise's conf.d":                  {[]string{"~/.config/mise/conf.d/node.toml", "tools.node = '22'"}, nil, "~/.config/mise/conf.d/node.toml", "[tools]\nnode = '22'\n", ""},
		"Fedora's Go":                    {fedora, nil, "/usr/lib/golang/go.env", "the host's", ""},
		"Fedora and @go":                 {fedora, func(s *Inputs, _ *Run) { allow(s, "@go") }, "/usr/lib/golang/go.env", "the host's", "go env -w GOPROXY=https://proxy.golang.org,direct"},
		"Fedora, put right": {
			append([]string{"~/.config/go/env", "GOPROXY=https://proxy.golang.org,direct\n"}, fedora...), func(s *Inputs, _ *Run) { allow(s, "@go") },
			"~/.config/go/env", "GOPROXY=https://proxy.golang.org,direct\n", "",
		},
		"behind shims": {
			[]string{"~/.asdf/shims/node", "", "~/.asdf/installs/nodejs/22/etc/npmrc", npmrc}, func(s *Inputs, _ *Run) { s.Host.Env["PATH"] += path(":~/.asdf/shims") },
			"~/.asdf/installs/nodejs/22/etc/npmrc", clean, "stays out",
		},
		"a venv on pyenv": {
			[]string{"~/app/.venv/bin/python", "-> ~/.pyenv/versions/3.9/bin/python", "~/.pyenv/versions/3.9/bin/python", "", "~/.pyenv/versions/3.9/lib/os.py", ""},
			nil, "~/.pyenv/versions/3.9/lib/os.py", "the host's", "",
		},
		"a venv on conda": {
			[]string{"~/app/venv/bin/python", "-> ~/miniforge3/envs/ml/bin/python", "~/miniforge3/envs/ml/bin/python", "", "~/miniforge3/envs/ml/conda-meta/history", ""},
			nil, "~/miniforge3/envs/ml/conda-meta/history", "the host's", "",
		},
		"a venv's link cannot bring in just anything": {
			[]string{"~/app/.venv/bin/python", "-> ~/other/bin/python", "~/other/bin/python", "", "~/other/pyvenv.cfg", ""}, nil, "~/other/bin/python", "absent", "interpreter that is on your PATH",
		},
	} {
		setting, run := machine(t)
		if furnish(setting, test.files...); test.edit != nil {
			test.edit(&setting, &run)
		}
		p, err := Build(setting, run)
		if got := strings.Replace(content(p, path(test.at)), setting.Placeholder(key)+"\n", "boxenv_sealed_", 1); err != nil || got != test.want {
			t.Errorf("%s: a box reads %q, want %q (%v)", name, got, test.want, err)
		}
		base, _ := Build(machine(t))
		if gaps := fmt.Sprint(p.Gaps); !strings.Contains(gaps, test.gap) || len(p.Gaps) != len(base.Gaps)+min(len(test.gap), 1) {
			t.Errorf("%s: the gaps are %s", name, gaps)
		}
		said := fmt.Sprint(p)
		for _, mount := range p.Mounts {
			said += string(mount.Data)
		}
		if strings.Contains(said, "canary") {
			t.Errorf("%s: the plan holds a secret", name)
		}
	}
}

func TestRegistryVariables(t *testing.T) {
	setting, run := machine(t)
	setting.Host.Env["GOPROXY"], setting.Host.Env["PIP_INDEX_URL"] = "https://me:canary-word@a.test", "https://me:canary-word@b.test"
	setting.Policy.Pass = rule("PIP_*")
	p, err := Build(setting, run)
	if got := p.Env["GOPROXY"]; err != nil || got.FromHost || got.Value != "https://a.test" || !p.Env["PIP_INDEX_URL"].FromHost {
		t.Errorf("GOPROXY is %+v and PIP_INDEX_URL %+v: %v", got, p.Env["PIP_INDEX_URL"], err)
	}
}

func TestACacheThatRecordsAPasswordStaysOut(t *testing.T) {
	for npmrc, want := range map[string]Kind{
		"registry=https://a.test/\n//a.test/:_authToken=made-up-token": HostLayered, "registry=https://me:made-up-word@a.test/": HostWritable,
	} {
		setting, run := machine(t)
		furnish(setting, "~/.npmrc", npmrc, "~/.npm/_cacache/index", "")
		if p, err := Build(setting, run); err != nil || enclosing(p.Mounts, path("~/.npm/_cacache")).Kind != want {
			t.Errorf("%s: got %+v, %v", npmrc, enclosing(p.Mounts, path("~/.npm/_cacache")), err)
		}
	}
}
