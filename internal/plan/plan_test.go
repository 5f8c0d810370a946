package plan

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/gitfs/gitrules"
)

const (
	home = "/home/user"
	app  = home + "/app"
)

func path(short string) string { return strings.Replace(short, "~", home, 1) }

// machine is a made-up host with one project, and a writable run there.
func machine(t *testing.T) (Inputs, Run) {
	t.Helper()
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(`/usr/bin/git /usr/bin/boxenv ~/.ssh/key ~/.local/state/boxenv/x ~/.cache/bin/git
		~/.claude/local/claude ~/data/file ~/data/private ~/tools/git ~/tools/claude ~/other/file ~/app/file ~/app/.envrc
		~/app/.env ~/app/.env.example ~/app/.env.tracked ~/app/bin/git ~/app/.git/config ~/app/.git/hooks/x ~/app/.git/index`) {
		files[path(name)[1:]] = &fstest.MapFile{Mode: 0o755}
	}
	files[app[1:]+"/out"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../data")}
	rules := policy.Default()
	layout := gitdir.Layout{Root: app, Dir: app + "/.git", Common: app + "/.git"}
	dirs := project.Dirs{
		Home: home, Config: home + "/.config/boxenv", Data: home + "/.local/share/boxenv", State: home + "/.local/state/boxenv",
	}
	env := map[string]string{"HOME": home, "PATH": "/usr/bin", "TERM": "xterm", "TOKEN": "made-up", "DIRENV_DIFF": "x"}
	setting := Inputs{
		Host:    boundary.Host{Tree: hostfs.Tree{FS: files}, Env: env, Self: "/usr/bin/boxenv", Dir: app},
		Project: project.Project{Root: app, Git: layout, Dirs: dirs}, Policy: rules,
	}
	return setting, Run{
		Command: []string{"true"}, Writable: true, DirenvFiles: []string{app + "/.envrc"},
		Git:      gitfacts.Facts{Layout: layout, Index: gitindex.Index{{Path: ".env.tracked"}}},
		Controls: gitfacts.Controls{Dirs: []string{layout.Dir}, Configs: []string{layout.Dir + "/config"}, Hooks: []string{layout.Dir + "/hooks"}},
	}
}

func rule(value string) []policy.Rule { return []policy.Rule{{Value: value, Origin: "the config"}} }

type overlay struct{}

func (overlay) Layer(string) (dir, work string)    { return "/layer", "/work" }
func (overlay) Shadows(string) bool                { return false }
func (overlay) Stranded() (map[string]bool, error) { return nil, nil }

func TestAccess(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*Inputs, *Run)
		want    map[Access]string
		exposed string
	}{
		"a writable run": {func(*Inputs, *Run) {}, map[Access]string{
			Writable: "~/app/file ~/app/.git/index ~/app/.env.example ~/app/.env.tracked",
			Readable: "/usr/bin/git ~/app/.envrc ~/app/.git/config ~/app/.git/hooks/x",
			Hidden:   "~/app/.env ~/.ssh/key ~/.local/state/boxenv/x",
			Absent:   "~/other/file ~/data/file",
		}, "~/app"},
		"a closed gate": {func(s *Inputs, r *Run) { r.Writable, s.Policy.Write = false, rule("~/data") }, map[Access]string{
			Readable: "~/app/file ~/app/.git/index ~/data/file", Hidden: "~/app/.env",
		}, ""},
		"a draft": {func(s *Inputs, r *Run) { r.Draft, s.Policy.Write = overlay{}, rule("~/data") }, map[Access]string{
			Layered: "~/app/file ~/app/.git/config", Readable: "~/data/file", Hidden: "~/app/.env",
		}, ""},
		"grants": {func(s *Inputs, _ *Run) { s.Policy.Write, s.Policy.Read = rule("~/data"), rule("~/other") }, map[Access]string{
			Writable: "~/data/file", Readable: "~/other/file",
		}, "~/app ~/data"},
		"a hide outranks a grant": {
			func(s *Inputs, _ *Run) { s.Policy.Read, s.Policy.Hide = rule("~/data"), rule("~/data/priv*") },
			map[Access]string{Readable: "~/data/file", Hidden: "~/data/private"}, "~/app",
		},
		"a grant does not open git's controls": {
			func(s *Inputs, _ *Run) { s.Policy.Write = rule(".git/config") }, map[Access]string{Readable: "~/app/.git/config"}, "~/app",
		},
		"a secret that is named": {
			func(s *Inputs, _ *Run) { s.Policy.Read, s.Policy.Show = rule("~/.ssh/key"), rule(".env") },
			map[Access]string{Readable: "~/.ssh/key", Writable: "~/app/.env"}, "~/app",
		},
		"git's filter": {func(_ *Inputs, r *Run) { r.Filter = &gitrules.Rules{Served: r.Controls.Dirs} }, map[Access]string{
			Writable: "~/app/.git/config",
		}, "~/app"},
		"files.git": {func(s *Inputs, _ *Run) { s.Policy.GitReadOnly = true }, map[Access]string{
			Writable: "~/app/file", Readable: "~/app/.git/index",
		}, "~/app"},
		"a shared home": {func(s *Inputs, r *Run) { s.Policy.SharedHome, r.Writable = true, false }, map[Access]string{
			Writable: "~/.cache/bin/git", Readable: "~/.claude/local/claude",
		}, "~/.cache ~/.claude"},
	} {
		setting, run := machine(t)
		test.edit(&setting, &run)
		p, err := Build(setting, run)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for want, paths := range test.want {
			for file := range strings.FieldsSeq(paths) {
				if got, why := p.Access(path(file)); got != want {
					t.Errorf("%s: %s is %s (%s), want %s", name, file, got, why, want)
				}
			}
		}
		if got := strings.ReplaceAll(strings.Join(p.Exposed(), " "), home, "~"); got != test.exposed {
			t.Errorf("%s: it exposes %q, want %q", name, got, test.exposed)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]func(*Inputs, *Run){
		"which does not exist":        func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/absent") },
		"the box has its own":         func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/") },
		"every project's keys":        func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/.local/state/boxenv") },
		"holds boxenv's own files":    func(s *Inputs, _ *Run) { s.Policy.Write = rule("~/.local") },
		"could have made the link":    func(s *Inputs, _ *Run) { s.Policy.Write = rule("out") },
		"and the project with it":     func(s *Inputs, _ *Run) { s.Policy.Hide = rule("~/app") },
		"working directory is hidden": func(s *Inputs, _ *Run) { s.Policy.Hide, s.Host.Dir = rule("bin"), app+"/bin" },
		"no box may get":              func(s *Inputs, _ *Run) { s.Policy.Pass = rule("DIRENV_DIFF") },
		"which is a key":              func(s *Inputs, r *Run) { s.Policy.Set["A"], r.Keys = policy.Rule{}, []string{"A"} },
		"codex is not installed":      func(_ *Inputs, r *Run) { r.Command = []string{"codex"} },
	} {
		setting, run := machine(t)
		edit(&setting, &run)
		if _, err := Build(setting, run); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestVariablesAreNamedAndNotHeld(t *testing.T) {
	setting, run := machine(t)
	run.Keys = []string{"KEY"}
	p, err := Build(setting, run)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]Var{
		"TERM": {FromHost: true, Rule: BySystem.Rule()}, "KEY": {Key: "KEY", Rule: ByKeys.Rule()}, "TOKEN": {}, "DIRENV_DIFF": {},
	} {
		if p.Env[name] != want {
			t.Errorf("%s is %+v", name, p.Env[name])
		}
	}
}

func TestNoProgramComesFromWhereABoxCouldWrite(t *testing.T) {
	for _, test := range []struct {
		program, path string
		exposed       string // by an earlier run
		write         string // in today's config
		want          string // the program, or part of the error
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
		setting, _ := machine(t)
		setting.Host.Env["PATH"], setting.Host.Exposed = path(test.path), strings.Fields(path(test.exposed))
		if test.write != "" {
			setting.Policy.Write = rule(test.write)
		}
		got, err := setting.FindProgram(setting.HostSearch(), test.program)
		if slices.Contains(setting.Policy.Agents, test.program) {
			got, err = setting.FindAgent(test.program)
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, path(test.want)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
