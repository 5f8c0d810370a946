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
)

const (
	home = "/home/user"
	app  = home + "/app"
)

// path spells out the home in a path that may start with ~.
func path(short string) string { return strings.Replace(short, "~", home, 1) }

// rule returns a list of the policy's with one entry.
func rule(value string) []policy.Rule { return []policy.Rule{{Value: value, Origin: "the config"}} }

// files has the content of each path. Content that starts with "-> " is a link's target.
type files map[string]string

// fixture is a made-up host with one project, and a run there.
type fixture struct {
	Inputs
	run  Run
	disk fstest.MapFS
}

// newFixture returns a fixture whose run is writable.
func newFixture() *fixture {
	f := &fixture{disk: fstest.MapFS{}}
	for name := range strings.FieldsSeq(`/usr/bin/git /usr/bin/boxenv ~/.ssh/key ~/.local/state/boxenv/x
		~/.cache/bin/git ~/.claude/local/claude ~/data/file ~/data/private ~/tools/git ~/tools/claude ~/other/file
		~/app/file ~/app/.envrc ~/app/.env ~/app/.env.example ~/app/.env.tracked ~/app/bin/git
		~/app/.git/config ~/app/.git/hooks/x ~/app/.git/index`) {
		f.write(files{name: ""})
	}
	f.write(files{"~/app/out": "-> ../data"})

	layout := gitdir.Layout{Root: app, Dir: app + "/.git", Common: app + "/.git"}
	env := map[string]string{"HOME": home, "PATH": "/usr/bin", "TERM": "xterm", "TOKEN": "made-up", "DIRENV_DIFF": "x"}
	f.Inputs = Inputs{
		Host:    boundary.Host{Tree: hostfs.Tree{FS: f.disk}, Env: env, Self: "/usr/bin/boxenv", Dir: app},
		Project: project.Project{Root: app, Git: layout, Dirs: dirsIn(home)},
		Policy:  policy.Default(),
	}
	f.run = Run{
		Command:     []string{"true"},
		Writable:    true,
		DirenvFiles: []string{app + "/.envrc"},
		Git:         gitfacts.Facts{Layout: layout, Index: gitindex.Index{{Path: ".env.tracked"}}},
		Controls: gitfacts.Controls{
			Dirs:    []string{layout.Dir},
			Configs: []string{layout.Dir + "/config"},
			Hooks:   []string{layout.Dir + "/hooks"},
		},
	}
	return f
}

func dirsIn(home string) project.Dirs {
	return project.Dirs{
		Home:   home,
		Config: home + "/.config/boxenv",
		Data:   home + "/.local/share/boxenv",
		State:  home + "/.local/state/boxenv",
	}
}

// write adds files to the host. Anybody may read and run them.
func (f *fixture) write(all files) {
	for name, content := range all {
		file := &fstest.MapFile{Mode: 0o755, Data: []byte(content)}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			file = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(path(target))}
		}
		f.disk[path(name)[1:]] = file
	}
}

// edited returns the fixture after an edit, which may be nil.
func (f *fixture) edited(edit func(*fixture)) *fixture {
	if edit != nil {
		edit(f)
	}
	return f
}

func (f *fixture) build() (Plan, error) { return Build(f.Inputs, f.run) }

func (f *fixture) mustBuild(t *testing.T) Plan {
	t.Helper()
	p, err := f.build()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// wantAccess checks each of the paths in a list with spaces.
func wantAccess(t *testing.T, p Plan, want Access, paths string) {
	t.Helper()
	for file := range strings.FieldsSeq(paths) {
		if got, why := p.Access(path(file)); got != want {
			t.Errorf("%s is %s (%s), want %s", file, got, why, want)
		}
	}
}

// saysGap reports whether the fact of one of the plan's gaps contains part.
func saysGap(p Plan, part string) bool {
	return slices.ContainsFunc(p.Gaps, func(g Gap) bool { return strings.Contains(g.Fact, part) })
}

// overlay is a draft that is a layer, and has no changes yet.
type overlay struct{}

func (overlay) Layer(string) (dir, work string)    { return "/layer", "/work" }
func (overlay) Shadows(string) bool                { return false }
func (overlay) Stranded() (map[string]bool, error) { return nil, nil }
