package home

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// fixture is a user's home, and that of the project /work/app.
type fixture struct {
	*Home

	t     *testing.T
	agent plan.Agent
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	dir := t.TempDir()
	rules := policy.Default()
	h, err := Open(project.Project{Root: "/work/app", Dirs: project.Dirs{Home: dir, State: dir + "/state"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	profile := rules.Profiles.Agents["claude"]
	f := fixture{h, t, plan.Agent{
		Profile: profile, Dir: ".claude", History: dir + "/.claude", Projects: []string{"/work/app"},
		Login:     plan.Transfer{From: dir + "/.claude/.credentials.json", To: ".claude/.credentials.json"},
		Documents: []plan.Document{{Transfer: plan.Transfer{From: dir + "/.claude.json", To: ".claude.json"}, Document: profile.Documents[1]}},
	}}
	f.logIn("host", "ann", "ann0", 1)
	return f
}

func (f fixture) path(side, name string) string {
	return filepath.Join(map[string]string{"host": f.project.Dirs.Home, "box": f.project.Home()}[side], name)
}

func (f fixture) check(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) put(side, name, content string) {
	f.check(store.Write(f.path(side, name), []byte(content), 0o600))
}

func (f fixture) get(side, name string) string {
	data, _ := os.ReadFile(f.path(side, name))
	return string(data)
}

func (f fixture) logIn(side, account, token string, expiry int) {
	if account != "" {
		f.put(side, ".claude.json", fmt.Sprintf(`{"oauthAccount":{"accountUuid":%q}}`, account))
	}
	f.put(side, f.agent.Login.To, fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%[1]q,"refreshToken":%[1]q,"expiresAt":%d}}`, token, expiry))
}

func (f fixture) launch() { f.check(f.Furnish(plan.Plan{Agents: []plan.Agent{f.agent}}, nil)) }
func (f fixture) mirror() { f.check(f.passOn(f.agent, map[string]string{})) }

// forget leaves the record as it was before logins were tied.
func (f fixture) forget() {
	f.check(f.withSeeds(func(s *seeds) error {
		s.Ties, s.Folders = nil, nil
		return nil
	}))
}

func TestALoginGoesBackOnlyToItsAccount(t *testing.T) {
	refresh := func(f fixture) { f.logIn("box", "", "ann1", 5) }
	for name, test := range map[string]struct {
		do        func(fixture)
		host, box string
	}{
		"a refresh":    {func(f fixture) { refresh(f); f.mirror() }, "ann1", "ann1"},
		"a killed run": {func(f fixture) { refresh(f); f.launch() }, "ann1", "ann1"},
		"a host that has blanked its spent tokens": {func(f fixture) { refresh(f); f.logIn("host", "", "", 0); f.mirror() }, "ann1", "ann1"},
		"another account on the host":              {func(f fixture) { refresh(f); f.logIn("host", "bob", "bob0", 2); f.launch() }, "bob0", "bob0"},
		"that, before its name is written":         {func(f fixture) { refresh(f); f.logIn("host", "", "bob0", 2); f.mirror() }, "bob0", "bob0"},
		"that, refreshed by a running box": {
			func(f fixture) {
				f.logIn("host", "bob", "bob0", 2)
				f.mirror()
				f.logIn("box", "", "bob1", 5)
				f.mirror()
			}, "bob1", "bob1",
		},
		"another account in the box": {func(f fixture) { f.logIn("box", "bob", "bob0", 5); f.mirror(); f.mirror() }, "ann0", "bob0"},
		"that, and the next launch": {
			func(f fixture) { f.logIn("box", "bob", "bob0", 5); f.launch(); refresh(f); f.mirror() }, "ann1", "ann1",
		},
		"the earlier account in the box": {func(f fixture) {
			f.logIn("host", "bob", "bob0", 2)
			f.mirror()
			f.launch()
			f.logIn("box", "ann", "ann1", 5)
			f.mirror()
		}, "bob0", "ann1"},
		"an old record":                     {func(f fixture) { f.forget(); refresh(f); f.launch() }, "ann1", "ann1"},
		"an old record, of another account": {func(f fixture) { f.forget(); f.logIn("box", "bob", "bob1", 5); f.launch() }, "ann0", "ann0"},
	} {
		f := newFixture(t)
		f.launch()
		test.do(f)
		if host, box := f.get("host", f.agent.Login.To), f.get("box", f.agent.Login.To); !strings.Contains(host, test.host) || !strings.Contains(box, test.box) {
			t.Errorf("%s: the host has %s, and the box %s", name, host, box)
		}
	}
}

func TestOnlyThisProjectsSessionsCome(t *testing.T) {
	const own, beside = ".claude/projects/-work-app/", ".claude/projects/-work-app-two/"
	f := newFixture(t)
	session := func(dir string) string { return fmt.Sprintf("{}\n{\"cwd\":%q}\n", dir) }
	want := map[string]bool{}
	for name, file := range map[string]struct {
		content string
		comes   bool
	}{
		own + "a.jsonl": {session("/work/app"), true}, own + "b.jsonl": {session("/work/app"), true}, own + "memory/notes.md": {"x", true},
		beside + "c.jsonl": {session("/work/app/two"), true}, beside + "c/result.txt": {"x", true},
		beside + "d.jsonl": {session("/work/app-two"), false}, beside + "memory/notes.md": {"x", false},
		".claude/projects/-work-other/e.jsonl": {session("/work/other"), false},
	} {
		f.put("host", name, file.content)
		want[name] = file.comes
	}
	f.check(os.Symlink("../-work-other/e.jsonl", f.path("host", own+"link.txt")))
	want[own+"link.txt"] = false
	time.Sleep(30 * time.Millisecond) // Files are stamped by a coarse clock.
	f.launch()
	for name, comes := range want {
		if got := f.get("box", name); (got != "") != comes {
			t.Errorf("%s is %q in the box", name, got)
		}
	}

	f.put("box", own+"b.jsonl", session("/work/app")+"box\n")
	f.put("host", own+"b.jsonl", session("/work/app")+"on the host\n")
	f.put("host", own+"a.jsonl", session("/work/app")+"on the host\n")
	f.check(os.Remove(f.path("box", own+"memory/notes.md")))
	f.launch()
	if a, b, notes := f.get("box", own+"a.jsonl"), f.get("box", own+"b.jsonl"), f.get("box", own+"memory/notes.md"); !strings.HasSuffix(a, "host\n") ||
		!strings.HasSuffix(b, "box\n") || notes != "" {
		t.Errorf("one that went on on the host is %q, one that went on in both is %q, and what the box deleted is %q", a, b, notes)
	}
}

func TestAnOldHomesFolderGoesToTheAccountInUse(t *testing.T) {
	for _, old := range []bool{true, false} {
		f := newFixture(t)
		f.launch()
		if f.put("box", ".claude/projects/x/a.jsonl", "mine"); old {
			f.forget()
		}
		f.agent.Dir, f.agent.Login.To = ".claude-work", ".claude-work/.credentials.json"
		f.launch()
		if moved := f.get("box", ".claude-work/projects/x/a.jsonl") == "mine"; moved != old {
			t.Errorf("with an old record %v, moved is %v", old, moved)
		}
	}
}
