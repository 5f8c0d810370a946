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

	h, err := Open(project.Project{Root: "/work/app", Dirs: project.Dirs{Home: dir, State: dir + "/state"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })

	profile := policy.Default().Profiles.Agents["claude"]
	state := plan.Document{
		Transfer: plan.Transfer{From: dir + "/.claude.json", To: ".claude.json"},
		Document: profile.Documents[1],
	}
	f := fixture{Home: h, t: t, agent: plan.Agent{
		Profile: profile, Dir: ".claude", History: dir + "/.claude", Projects: []string{"/work/app"},
		Login:     plan.Transfer{From: dir + "/.claude/.credentials.json", To: ".claude/.credentials.json"},
		Documents: []plan.Document{state},
	}}
	f.logIn("host", "ann", "ann0", 1)
	return f
}

func (f fixture) path(side, name string) string {
	return filepath.Join(map[string]string{"host": f.project.Dirs.Home, "box": f.project.Home()}[side], name)
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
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

	const form = `{"claudeAiOauth":{"accessToken":%[1]q,"refreshToken":%[1]q,"expiresAt":%d}}`
	f.put(side, f.agent.Login.To, fmt.Sprintf(form, token, expiry))
}

func (f fixture) launch() {
	_, err := f.Prepare(plan.Plan{Agents: []plan.Agent{f.agent}}, nil)
	f.check(err)
}

// sync does what a running box's host does whenever a login changes.
func (f fixture) sync() {
	stop := f.SyncLogins(plan.Plan{Agents: []plan.Agent{f.agent}})
	f.check(stop())
}

// ageRecord leaves the record as the earlier releases wrote it.
func (f fixture) ageRecord() {
	f.check(f.withRecord(func(r *record) error {
		r.LastSyncs = nil
		r.Folders = nil
		return nil
	}))
}

// logsIn returns a step in which one side logs in. Without an account, only its tokens change.
func logsIn(side, account, token string, expiry int) func(fixture) {
	return func(f fixture) { f.logIn(side, account, token, expiry) }
}

func TestALoginGoesBackOnlyToItsAccount(t *testing.T) {
	type steps = []func(fixture)

	var (
		launch      = fixture.launch
		sync        = fixture.sync
		ageRecord   = fixture.ageRecord
		refresh     = logsIn("box", "", "ann1", 5)
		bobOnHost   = logsIn("host", "bob", "bob0", 2)
		bobInTheBox = logsIn("box", "bob", "bob0", 5)
	)

	for _, test := range []struct {
		name      string
		steps     steps
		host, box string
	}{
		{"a refresh", steps{refresh, sync}, "ann1", "ann1"},
		{"a killed run", steps{refresh, launch}, "ann1", "ann1"},
		{"a host that has blanked its spent tokens", steps{refresh, logsIn("host", "", "", 0), sync}, "ann1", "ann1"},
		{"another account on the host", steps{refresh, bobOnHost, launch}, "bob0", "bob0"},
		{"that, before its name is written", steps{refresh, logsIn("host", "", "bob0", 2), sync}, "bob0", "bob0"},
		{
			"that, refreshed by a running box",
			steps{bobOnHost, sync, logsIn("box", "", "bob1", 5), sync}, "bob1", "bob1",
		},
		{"another account in the box", steps{bobInTheBox, sync, sync}, "ann0", "bob0"},
		{"that, and the next launch", steps{bobInTheBox, launch, refresh, sync}, "ann1", "ann1"},
		{
			"the earlier account in the box",
			steps{bobOnHost, sync, launch, logsIn("box", "ann", "ann1", 5), sync}, "bob0", "ann1",
		},
		{"an old record", steps{ageRecord, refresh, launch}, "ann1", "ann1"},
		{
			"an old record, of another account",
			steps{ageRecord, logsIn("box", "bob", "bob1", 5), launch}, "ann0", "ann0",
		},
	} {
		f := newFixture(t)
		f.launch()
		for _, step := range test.steps {
			step(f)
		}

		host := f.get("host", f.agent.Login.To)
		box := f.get("box", f.agent.Login.To)
		if !strings.Contains(host, test.host) || !strings.Contains(box, test.box) {
			t.Errorf("%s: the host has %s, and the box %s", test.name, host, box)
		}
	}
}

func TestOnlyThisProjectsSessionsCome(t *testing.T) {
	const own = ".claude/projects/-work-app/"
	const beside = ".claude/projects/-work-app-two/"

	f := newFixture(t)
	session := func(dir string) string { return fmt.Sprintf("{}\n{\"cwd\":%q}\n", dir) }
	want := map[string]bool{}
	for name, file := range map[string]struct {
		content string
		comes   bool
	}{
		own + "a.jsonl":                        {session("/work/app"), true},
		own + "b.jsonl":                        {session("/work/app"), true},
		own + "memory/notes.md":                {"x", true},
		beside + "c.jsonl":                     {session("/work/app/two"), true},
		beside + "c/result.txt":                {"x", true},
		beside + "d.jsonl":                     {session("/work/app-two"), false},
		beside + "memory/notes.md":             {"x", false},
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

	if got := f.get("box", own+"a.jsonl"); !strings.HasSuffix(got, "host\n") {
		t.Errorf("one that went on on the host is %q", got)
	}
	if got := f.get("box", own+"b.jsonl"); !strings.HasSuffix(got, "box\n") {
		t.Errorf("one that went on in both is %q", got)
	}
	if got := f.get("box", own+"memory/notes.md"); got != "" {
		t.Errorf("what the box deleted is %q", got)
	}
}

func TestAnOldHomesFolderGoesToTheAccountInUse(t *testing.T) {
	for _, old := range []bool{true, false} {
		f := newFixture(t)
		f.launch()
		f.put("box", ".claude/projects/x/a.jsonl", "mine")
		if old {
			f.ageRecord()
		}

		f.agent.Dir = ".claude-work"
		f.agent.Login.To = ".claude-work/.credentials.json"
		f.launch()
		if moved := f.get("box", ".claude-work/projects/x/a.jsonl") == "mine"; moved != old {
			t.Errorf("with an old record %v, moved is %v", old, moved)
		}
	}
}
