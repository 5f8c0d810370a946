package agent_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// What this package proposes counts only as far as the plan takes it, so the tests check the finished plan.

const (
	home = "/home/user"
	app  = home + "/app"

	// script is the start of a file that can be run.
	script = "#!/bin/sh\n"
	// secret is the value of every credential, which no message may show.
	secret = "made-up"
)

// path spells out the home in a path that may start with ~.
func path(short string) string { return strings.Replace(short, "~", home, 1) }

// rule returns a list of the policy's with one entry.
func rule(value string) []policy.Rule { return []policy.Rule{{Value: value, Origin: "the config"}} }

// hook returns settings with one hook.
func hook(event, command string) string {
	return fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":%q}]}]}}`, event, command)
}

// files has the content of each path, in which @HOME stands for the home. Content that starts with "-> " is a link's
// target, and content that starts with "#!" can be run.
type files map[string]string

// launch is a run of a command on a made-up host, where the agents are installed.
type launch struct {
	command string
	files   files
	// env has NAME=VALUE pairs for the user's shell, and keys has the names of the project's keys, each with spaces.
	env, keys string
	edit      func(*plan.Inputs, *plan.Run)
}

func (l launch) build() (plan.Plan, error) {
	env := map[string]string{"HOME": home, "PATH": "/usr/bin", "TOKEN": secret}
	for pair := range strings.FieldsSeq(l.env) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = path(value)
	}
	dirs := project.Dirs{
		Home:   home,
		Config: home + "/.config/boxenv",
		Data:   home + "/.local/share/boxenv",
		State:  home + "/.local/state/boxenv",
	}

	in := plan.Inputs{
		Host:    boundary.Host{Tree: hostfs.Tree{FS: l.disk()}, Env: env, Self: "/usr/bin/boxenv", Dir: app},
		Project: project.Project{Root: app, Dirs: dirs},
		Policy:  policy.Default(),
	}
	run := plan.Run{Command: strings.Fields(l.command), Keys: strings.Fields(l.keys), Writable: true}
	if l.edit != nil {
		l.edit(&in, &run)
	}
	return plan.Build(in, run)
}

func (l launch) disk() fstest.MapFS {
	disk := fstest.MapFS{app[1:] + "/out": {Mode: fs.ModeSymlink, Data: []byte("../data")}}
	for name := range strings.FieldsSeq("boxenv claude codex gemini copilot opencode node python3 docker") {
		disk["usr/bin/"+name] = &fstest.MapFile{Mode: 0o755}
	}
	for name := range strings.FieldsSeq("~/.ssh/key ~/.claude/local/claude ~/data/file ~/tools/git ~/other/file") {
		disk[path(name)[1:]] = &fstest.MapFile{Mode: 0o755}
	}

	for name, content := range l.files {
		file := &fstest.MapFile{Mode: 0o644, Data: []byte(strings.ReplaceAll(content, "@HOME", home))}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			file = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
		} else if strings.HasPrefix(content, "#!") {
			file.Mode = 0o755
		}
		disk[path(name)[1:]] = file
	}
	return disk
}

func (l launch) mustBuild(t *testing.T) plan.Plan {
	t.Helper()
	p, err := l.build()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// said returns the gaps that name one of a plan's agents, one to a line, with a ! before one that repeats.
func said(p plan.Plan) string {
	var all strings.Builder
	for _, gap := range p.Gaps {
		text := gap.Fact + "; " + gap.Fix
		if !slices.ContainsFunc(p.Agents, func(a plan.Agent) bool { return strings.Contains(text, a.Profile.Name) }) {
			continue
		}
		if gap.Repeat {
			all.WriteString("!")
		}
		all.WriteString(text + "\n")
	}
	return all.String()
}

// wantRefusal checks that a run is refused, that the error or its hint contains part, and that neither has a secret.
func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	hinted, _ := errors.AsType[ui.HintedError](err)
	got := fmt.Sprint(err, hinted.Hint)
	if err == nil || !strings.Contains(got, part) || strings.Contains(got, secret) {
		t.Errorf("the refusal is %q, want %q", got, part)
	}
}

// wantPassed checks that the box has each of the variables in a list with spaces.
func wantPassed(t *testing.T, p plan.Plan, variables string) {
	t.Helper()
	for name := range strings.FieldsSeq(variables) {
		if _, ok := p.Env[name]; !ok {
			t.Errorf("the box has no %s", name)
		}
	}
}

// wantReadable checks that the box can read, and not write, each of the paths in a list with spaces.
func wantReadable(t *testing.T, p plan.Plan, paths string) {
	t.Helper()
	for file := range strings.FieldsSeq(paths) {
		if access, why := p.Access(path(file)); access != plan.Readable {
			t.Errorf("%s is %s (%s)", file, access, why)
		}
	}
}
