package plan

import (
	"slices"
	"strings"
	"testing"

	"boxenv/internal/policy"
	"boxenv/internal/workspace/gitfs/gitrules"
)

func TestAccess(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*fixture)
		want    map[Access]string
		exposed string
	}{
		"a writable run": {
			want: map[Access]string{
				Writable: "~/app/file ~/app/.git/index ~/app/.env.example ~/app/.env.tracked",
				Readable: "/usr/bin/git ~/app/.envrc ~/app/.git/config ~/app/.git/hooks/x",
				Hidden:   "~/app/.env ~/.ssh/key ~/.local/state/boxenv/x",
				Absent:   "~/other/file ~/data/file",
			},
			exposed: "~/app",
		},
		"a closed gate": {
			edit: func(f *fixture) {
				f.run.Writable = false
				f.Policy.Write = rule("~/data")
			},
			want: map[Access]string{Readable: "~/app/file ~/app/.git/index ~/data/file", Hidden: "~/app/.env"},
		},
		"a draft": {
			edit: func(f *fixture) {
				f.run.Draft = overlay{}
				f.Policy.Write = rule("~/data")
			},
			want: map[Access]string{
				Layered: "~/app/file ~/app/.git/config", Readable: "~/data/file", Hidden: "~/app/.env",
			},
		},
		"grants": {
			edit: func(f *fixture) {
				f.Policy.Write = rule("~/data")
				f.Policy.Read = rule("~/other")
			},
			want:    map[Access]string{Writable: "~/data/file", Readable: "~/other/file"},
			exposed: "~/app ~/data",
		},
		"a hide outranks a grant": {
			edit: func(f *fixture) {
				f.Policy.Read = rule("~/data")
				f.Policy.Hide = rule("~/data/priv*")
			},
			want:    map[Access]string{Readable: "~/data/file", Hidden: "~/data/private"},
			exposed: "~/app",
		},
		"a grant does not open git's controls": {
			edit:    func(f *fixture) { f.Policy.Write = rule(".git/config") },
			want:    map[Access]string{Readable: "~/app/.git/config"},
			exposed: "~/app",
		},
		"a secret that is named": {
			edit: func(f *fixture) {
				f.Policy.Read = rule("~/.ssh/key")
				f.Policy.Show = rule(".env")
			},
			want:    map[Access]string{Readable: "~/.ssh/key", Writable: "~/app/.env"},
			exposed: "~/app",
		},
		"git's filter": {
			edit:    func(f *fixture) { f.run.Filter = &gitrules.Rules{Served: f.run.Controls.Dirs} },
			want:    map[Access]string{Writable: "~/app/.git/config"},
			exposed: "~/app",
		},
		"files.git": {
			edit:    func(f *fixture) { f.Policy.GitReadOnly = true },
			want:    map[Access]string{Writable: "~/app/file", Readable: "~/app/.git/index"},
			exposed: "~/app",
		},
		"a shared home": {
			edit: func(f *fixture) {
				f.Policy.SharedHome = true
				f.run.Writable = false
			},
			want:    map[Access]string{Writable: "~/.cache/bin/git", Readable: "~/.claude/local/claude"},
			exposed: "~/.cache ~/.claude",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFixture().edited(test.edit).mustBuild(t)
			for want, paths := range test.want {
				wantAccess(t, p, want, paths)
			}
			if got := strings.ReplaceAll(strings.Join(p.Exposed(), " "), home, "~"); got != test.exposed {
				t.Errorf("it exposes %q, want %q", got, test.exposed)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]func(*fixture){
		"which does not exist":     func(f *fixture) { f.Policy.Read = rule("~/absent") },
		"the box has its own":      func(f *fixture) { f.Policy.Read = rule("~/") },
		"every project's keys":     func(f *fixture) { f.Policy.Read = rule("~/.local/state/boxenv") },
		"holds boxenv's own files": func(f *fixture) { f.Policy.Write = rule("~/.local") },
		"could have made the link": func(f *fixture) { f.Policy.Write = rule("out") },
		"and the project with it":  func(f *fixture) { f.Policy.Hide = rule("~/app") },
		"no box may get":           func(f *fixture) { f.Policy.Pass = rule("DIRENV_DIFF") },
		"codex is not installed":   func(f *fixture) { f.run.Command = []string{"codex"} },
		"working directory is hidden": func(f *fixture) {
			f.Policy.Hide = rule("bin")
			f.Host.Dir = app + "/bin"
		},
		"which is a key": func(f *fixture) {
			f.Policy.Set["A"] = policy.Rule{}
			f.run.Keys = []string{"A"}
		},
	} {
		_, err := newFixture().edited(edit).build()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestVariablesAreNamedWithoutTheirValues(t *testing.T) {
	f := newFixture()
	f.run.Keys = []string{"KEY"}
	p := f.mustBuild(t)

	for name, want := range map[string]Var{
		"TERM":        {FromHost: true, Rule: BySystem.Rule()},
		"KEY":         {Key: "KEY", Rule: ByKeys.Rule()},
		"TOKEN":       {},
		"DIRENV_DIFF": {},
	} {
		if p.Env[name] != want {
			t.Errorf("%s is %+v", name, p.Env[name])
		}
	}
}

func TestEveryKindOfRuleHasWords(t *testing.T) {
	for kind := NoRule; int(kind) < len(ruleWords); kind++ {
		if kind.For("subject").String() == "" {
			t.Errorf("the kind %d has no words", kind)
		}
	}
	for want, rule := range map[string]Rule{
		"the system":          BySystem.Rule(),
		"the project's keys":  ByKeys.Rule(),
		"the claude profile":  ByAgentProfile.For("claude"),
		`net.mode = "public"`: ByNetMode.For("public"),
		"":                    {},
	} {
		if got := rule.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnInnerBoxLosesWhatCouldBeASecret(t *testing.T) {
	f := newFixture()
	f.Host.UID = 1000
	f.Host.Env["ANTHROPIC_BASE_URL"] = "https://user:made-up@gw.example.com"
	f.Host.Env["APP_ENV"] = "dev"
	f.Policy.Pass = slices.Concat(rule("TOKEN"), rule("APP_ENV"))
	f.Policy.Programs = map[string]policy.Program{"git": {Keys: []string{"KEPT"}}}
	f.run.Keys = []string{"KEPT", "KEY"}
	p := f.mustBuild(t)

	want := []string{"ANTHROPIC_BASE_URL", "KEY", "TOKEN"}
	if len(p.Inners) != 1 || !slices.Equal(p.Inners[0].Withheld, want) {
		t.Errorf("got %+v, want it without %q", p.Inners, want)
	}
}

func TestNoProgramComesFromWhereABoxCouldWrite(t *testing.T) {
	for _, test := range []struct {
		program, path string
		// exposed is a folder that an earlier run could write, and write is one in today's config.
		exposed, write string
		// want is the program, or the start of the error.
		want string
	}{
		{"git", "~/tools:/usr/bin", "", "", "~/tools/git"},
		{"git", "~/app/bin:/usr/bin", "", "", "/usr/bin/git"},
		{"git", "~/tools:/usr/bin", "", "~/tools", "/usr/bin/git"},
		{"git", "~/tools:/usr/bin", "~/tools", "", "/usr/bin/git"},
		{"git", "~/.cache/bin:/usr/bin", "~/.cache", "", "/usr/bin/git"},
		{"git", "~/tools", "~/tools", "", "git is only at ~/tools/git, which a box could write"},
		{"git", "~/app/bin", "~/app", "", "git is not installed"},
		{"claude", "~/tools", "", "", "~/tools/claude"},
		{"claude", "~/tools", "~/tools", "", "claude is only at ~/tools/claude"},
		{"claude", "~/.claude/local", "~/.claude", "", "~/.claude/local/claude"},
		{"claude", "~/.claude/local", "", "~/.claude", "claude is not installed"},
	} {
		f := newFixture()
		f.Host.Env["PATH"] = path(test.path)
		f.Host.Exposed = strings.Fields(path(test.exposed))
		if test.write != "" {
			f.Policy.Write = rule(test.write)
		}

		got, err := f.FindProgram(f.HostSearch(), test.program)
		if slices.Contains(f.Policy.Agents, test.program) {
			got, err = f.FindAgent(test.program)
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, path(test.want)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
