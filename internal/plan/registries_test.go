package plan

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// What content returns where a box has no copy.
const (
	theHosts = "the host's"
	absent   = "absent"
)

// The settings that most of the tests have on the host, with a token and without.
const (
	cleanNpmrc = "registry=https://npm.corp.test/\n"
	npmrc      = cleanNpmrc + "//npm.corp.test/:_authToken=canary-token\n"
	npmKey     = "REGISTRY_NPM_NPM_CORP_TEST"
)

// content returns what a box reads at a path.
func content(p Plan, at string) string {
	mount := enclosing(p.Mounts, at)
	switch {
	case mount.Kind == Link:
		return content(p, mount.Source+strings.TrimPrefix(at, mount.Path))
	case mount.Kind == File, mount.Kind == HiddenFile:
		return string(mount.Data)
	case mount.showsHost():
		return theHosts
	}
	return absent
}

// allow is an edit that gives the box an allowlist.
func allow(hosts ...string) func(*fixture) {
	return func(f *fixture) {
		f.Policy.Net = netrule.Allowlist
		rules, _ := f.Policy.Profiles.Network.Rules("", hosts...)
		f.Policy.NetAllow = nil
		for _, rule := range rules {
			f.Policy.NetAllow = append(f.Policy.NetAllow, policy.HostRule{Rule: rule})
		}
	}
}

// seal is an edit that gives the project a sealed key.
func seal(name, host, value string) func(*fixture) {
	return func(f *fixture) {
		f.run.Keys = []string{name}
		f.run.Sealed = map[string][]string{name: {host}}
		f.run.KeyEquals = func(_, other string) bool { return other == value }
	}
}

// read is an edit that sets files.read.
func read(path string) func(*fixture) {
	return func(f *fixture) { f.Policy.Read = rule(path) }
}

// toolCase is a host with a tool's files, and what a box must then read at one path.
type toolCase struct {
	files    files
	edit     func(*fixture)
	at, want string
	// gap is a part of the one gap that the files cause. It is empty if they cause none.
	gap string
}

func checkToolCases(t *testing.T, cases map[string]toolCase) {
	t.Helper()
	usualGaps := len(newFixture().mustBuild(t).Gaps)
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			f.write(test.files)
			p := f.edited(test.edit).mustBuild(t)

			got := strings.Replace(content(p, path(test.at)), f.Placeholder(npmKey)+"\n", placeholderPrefix, 1)
			if got != test.want {
				t.Errorf("a box reads %q, want %q", got, test.want)
			}

			wantGaps := usualGaps
			if test.gap != "" {
				wantGaps++
			}
			if gaps := fmt.Sprint(p.Gaps); !strings.Contains(gaps, test.gap) || len(p.Gaps) != wantGaps {
				t.Errorf("the gaps are %s", gaps)
			}

			if strings.Contains(fmt.Sprint(p, textsIn(reflect.ValueOf(p))), "canary") {
				t.Error("the plan has a secret")
			}
		})
	}
}

func TestNpmsSettings(t *testing.T) {
	const (
		byVariable = "//npm.corp.test/:_authToken=${NPM_TOKEN}\n"
		local      = "registry=http://localhost:4873\n"
	)
	withToken := files{"~/.npmrc": npmrc}
	userConfig := func(path string) func(*fixture) {
		return func(f *fixture) { f.Host.Env["NPM_CONFIG_USERCONFIG"] = path }
	}
	checkToolCases(t, map[string]toolCase{
		"no token": {files: files{"~/.npmrc": cleanNpmrc}, at: "~/.npmrc", want: cleanNpmrc},
		"as Windows saves it": {
			files: files{"~/.npmrc": "\ufeff " + strings.ReplaceAll(npmrc, "\n", " \r\n")},
			at:    "~/.npmrc", want: cleanNpmrc, gap: "boxenv keys registry npm.corp.test",
		},
		"sealed": {
			files: withToken, edit: seal(npmKey, "npm.corp.test", "canary-token"),
			at: "~/.npmrc", want: cleanNpmrc + "//npm.corp.test/:_authToken=boxenv_sealed_",
		},
		"sealed with an older value": {
			files: withToken, edit: seal(npmKey, "npm.corp.test", "older"),
			at: "~/.npmrc", want: cleanNpmrc + "//npm.corp.test/:_authToken=boxenv_sealed_", gap: "differs from",
		},
		"sealed for another host": {
			files: withToken, edit: seal(npmKey, "else.test", ""),
			at: "~/.npmrc", want: cleanNpmrc, gap: "stays out of the box",
		},
		"a key that the file names": {
			files: files{"~/.npmrc": byVariable}, edit: seal("NPM_TOKEN", "registry.npmjs.org", ""),
			at: "~/.npmrc", want: byVariable, gap: "keys set NPM_TOKEN --host npm.corp.test",
		},
		"no network": {
			files: withToken, edit: func(f *fixture) { f.Policy.Net = netrule.None },
			at: "~/.npmrc", want: cleanNpmrc,
		},
		"not allowed": {
			files: files{"~/.npmrc": cleanNpmrc}, edit: allow("@npm"),
			at: "~/.npmrc", want: cleanNpmrc, gap: "net allow --save npm.corp.test:443",
		},
		"on the host's loopback": {
			files: files{"~/.npmrc": local}, edit: allow(),
			at: "~/.npmrc", want: local, gap: "config add net.host_ports 4873",
		},
		"a proxy of its own": {
			files: files{"~/.npmrc": "https-proxy=http://proxy.test\n"}, edit: allow(),
			at: "~/.npmrc", want: absent, gap: "export HTTPS_PROXY",
		},
		"granted": {files: withToken, edit: read("~/.npmrc"), at: "~/.npmrc", want: theHosts},
		"hidden": {
			files: withToken, edit: func(f *fixture) { f.Policy.Hide = rule("~/.npmrc") },
			at: "~/.npmrc", want: absent,
		},
		"in a granted folder": {
			files: files{"~/.npmrc": "-> ~/data/npmrc", "~/data/npmrc": npmrc}, edit: read("~/data"),
			at: "~/.npmrc", want: cleanNpmrc, gap: "stays out",
		},
		"behind a link that a box can write": {
			files: files{"~/.npmrc": "-> ~/app/npmrc", "~/app/npmrc": "-> ~/other/npmrc", "~/other/npmrc": npmrc},
			at:    "~/.npmrc", want: absent, gap: "a box could write it",
		},
		"in the project": {
			files: files{"~/app/npmrc": "message=${TOKEN}"}, edit: userConfig(app + "/npmrc"),
			at: "~/.npmrc", want: theHosts,
		},
		"where a box could read it": {
			files: files{"/opt/corp/npmrc": npmrc}, edit: userConfig("/opt/corp/npmrc"),
			at: "/opt/corp/npmrc", want: "", gap: "stays out",
		},
		"beside node": {
			files: files{"/usr/bin/node": "", "/usr/etc/npmrc": npmrc},
			at:    "/usr/etc/npmrc", want: cleanNpmrc, gap: "stays out",
		},
		"behind shims": {
			files: files{"~/.asdf/shims/node": "", "~/.asdf/installs/nodejs/22/etc/npmrc": npmrc},
			edit:  func(f *fixture) { f.Host.Env["PATH"] += path(":~/.asdf/shims") },
			at:    "~/.asdf/installs/nodejs/22/etc/npmrc", want: cleanNpmrc, gap: "stays out",
		},
	})
}

func TestOtherToolsSettings(t *testing.T) {
	checkToolCases(t, map[string]toolCase{
		"Gradle, with no cache": {
			files: files{"~/app/build.gradle": "", "~/.gradle/init.gradle": "canary"},
			at:    "~/.gradle/init.gradle", want: absent, gap: "boxes lack ~/.gradle/init.gradle",
		},
		"Poetry": {
			files: files{"~/app/poetry.lock": "", "~/.config/pypoetry/auth.toml": "canary"},
			at:    "~/.config/pypoetry/auth.toml", want: absent, gap: "poetry may use other settings",
		},
		"Bundler": {
			files: files{"~/app/Gemfile": "", "~/.bundle/config": "canary"},
			at:    "~/.bundle/config", want: absent, gap: "bundler may use other settings",
		},
		"conda": {
			files: files{"~/app/environment.yml": "", "~/.condarc": "canary"},
			at:    "~/.condarc", want: absent, gap: "config add files.read ~/.condarc",
		},
		"conda, granted": {
			files: files{"~/app/environment.yml": "", "~/.condarc": ""}, edit: read("~/.condarc"),
			at: "~/.condarc", want: theHosts,
		},
		"conda, in a project without it": {files: files{"~/.condarc": "canary"}, at: "~/.condarc", want: absent},
		"broken": {
			files: files{"~/.config/uv/uv.toml": "index-url = 'canary"},
			at:    "~/.config/uv/uv.toml", want: absent, gap: "uv may use another registry there: it is not valid TOML",
		},
		"the system's": {
			files: files{"/etc/pip.conf": "[global]\nindex-url=https://a.test/"},
			at:    "/etc/pip.conf", want: "[global]\nindex-url = https://a.test/\n",
		},
		"mise's conf.d": {
			files: files{"~/.config/mise/conf.d/node.toml": "tools.node = '22'"},
			at:    "~/.config/mise/conf.d/node.toml", want: "[tools]\nnode = '22'\n",
		},
	})
}

func TestFedorasGoUsesNoRegistry(t *testing.T) {
	const (
		goEnv      = "/usr/lib/golang/go.env"
		usualProxy = "GOPROXY=https://proxy.golang.org,direct"
	)
	fedora := files{
		"/usr/bin/go":            "-> /usr/lib/golang/bin/go",
		"/usr/lib/golang/bin/go": "",
		goEnv:                    "GOPROXY=direct\nGOSUMDB=off\n",
	}
	putRight := func(f *fixture) {
		f.write(files{"~/.config/go/env": usualProxy + "\n"})
		allow("@go")(f)
	}
	checkToolCases(t, map[string]toolCase{
		"on an open network": {files: fedora, at: goEnv, want: theHosts},
		"with @go": {
			files: fedora, edit: allow("@go"),
			at: goEnv, want: theHosts, gap: "go env -w " + usualProxy,
		},
		"put right": {files: fedora, edit: putRight, at: "~/.config/go/env", want: usualProxy + "\n"},
	})
}

func TestAVirtualEnvironmentsInterpreter(t *testing.T) {
	const (
		pyenv = "~/.pyenv/versions/3.9"
		conda = "~/miniforge3/envs/ml"
	)
	checkToolCases(t, map[string]toolCase{
		"on pyenv": {
			files: files{
				"~/app/.venv/bin/python": "-> " + pyenv + "/bin/python",
				pyenv + "/bin/python":    "",
				pyenv + "/lib/os.py":     "",
			},
			at: pyenv + "/lib/os.py", want: theHosts,
		},
		"on conda": {
			files: files{
				"~/app/venv/bin/python":       "-> " + conda + "/bin/python",
				conda + "/bin/python":         "",
				conda + "/conda-meta/history": "",
			},
			at: conda + "/conda-meta/history", want: theHosts,
		},
		"its link cannot bring in just anything": {
			files: files{
				"~/app/.venv/bin/python": "-> ~/other/bin/python",
				"~/other/bin/python":     "",
				"~/other/pyvenv.cfg":     "",
			},
			at: "~/other/bin/python", want: absent, gap: "interpreter that is on your PATH",
		},
	})
}

func TestRegistryVariables(t *testing.T) {
	f := newFixture()
	f.Host.Env["GOPROXY"] = "https://me:canary-word@a.test"
	f.Host.Env["PIP_INDEX_URL"] = "https://me:canary-word@b.test"
	f.Policy.Pass = rule("PIP_*")
	p := f.mustBuild(t)

	if got := p.Env["GOPROXY"]; got.FromHost || got.Value != "https://a.test" {
		t.Errorf("GOPROXY is %+v", got)
	}
	if got := p.Env["PIP_INDEX_URL"]; !got.FromHost {
		t.Errorf("PIP_INDEX_URL is %+v", got)
	}
}

func TestACacheThatRecordsAPasswordStaysOut(t *testing.T) {
	// Without the cache, the path is part of the box's own home, which is writable.
	for settings, want := range map[string]Kind{
		"registry=https://a.test/\n//a.test/:_authToken=made-up-token": HostLayered,
		"registry=https://me:made-up-word@a.test/":                     HostWritable,
	} {
		f := newFixture()
		f.write(files{"~/.npmrc": settings, "~/.npm/_cacache/index": ""})
		p := f.mustBuild(t)
		if got := enclosing(p.Mounts, path("~/.npm/_cacache")); got.Kind != want {
			t.Errorf("%s: got %+v", settings, got)
		}
	}
}
