package plan

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

func TestWhichSettingsFilesAreCovered(t *testing.T) {
	const content, shown, whole = "A=1\nTOKEN=made-up\n", "A=1\n", "all"
	for name, test := range map[string]struct {
		edit func(*Inputs, *Run)
		want map[string]string
	}{
		"at any depth": {func(*Inputs, *Run) {}, map[string]string{
			".env": shown, "web/.env.local": shown, "new/deep/.env": shown, "lib/.env": shown, ".envrc.local": shown, "real": shown,
			".env.tracked": whole, ".env.example": whole, "ignored/.env": whole, "new/node_modules/.env": whole, "private.sh": whole,
		}},
		"git cannot tell": {
			func(_ *Inputs, r *Run) { r.Git = gitfacts.Facts{} }, map[string]string{"web/.env.local": shown, "ignored/.env": shown},
		},
		"loaded by .envrc": {
			func(_ *Inputs, r *Run) { r.EnvSources.Loaded = map[string]bool{app + "/private.sh": true} }, map[string]string{"private.sh": shown},
		},
		"covered before": {
			func(_ *Inputs, r *Run) { r.EnvSources.Earlier = []string{app + "/ignored/.env", app + "/.env.tracked"} },
			map[string]string{"ignored/.env": shown, ".env.tracked": whole},
		},
		"hidden": {func(s *Inputs, _ *Run) { s.Policy.Hide = rule(".env") }, map[string]string{".env": ""}},
		"shown":  {func(s *Inputs, _ *Run) { s.Policy.Show = rule("*/.env.local") }, map[string]string{"web/.env.local": whole, ".env": shown}},
		"shown by a link that a box could make": {
			func(s *Inputs, _ *Run) { s.Policy.Show = rule(".env.alias") }, map[string]string{".env": shown},
		},
		"none": {func(s *Inputs, _ *Run) { s.Policy.NoSettings = true }, map[string]string{".env": "", "web/.env.local": ""}},
	} {
		setting, run := machine(t)
		files, _ := setting.Host.Tree.FS.(fstest.MapFS)
		for file := range strings.FieldsSeq(`.env web/.env.local new/deep/.env lib/.env .envrc.local real .env.tracked .env.example
			ignored/.env new/node_modules/.env private.sh`) {
			files[app[1:]+"/"+file] = &fstest.MapFile{Data: []byte(content)}
		}
		files[app[1:]+"/.env.link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("real")}
		files[app[1:]+"/.env.alias"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(".env")}
		run.EnvSources.Wanted, run.Git.Complete, run.Git.Ignored = true, true, []string{"web/.env.local", "ignored", "private.sh"}
		run.Git.Changes = []gitfacts.Change{{Path: "new/", Kind: gitfacts.Untracked}}
		run.Git.Nested = []gitfacts.Facts{{Layout: gitdir.Layout{Root: app + "/lib", Dir: app + "/.git/modules/lib"}, Complete: true, Ignored: []string{".env"}}}
		test.edit(&setting, &run)
		p, err := Build(setting, run)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for file, want := range test.want {
			mount := enclosing(p.Mounts, app+"/"+file)
			got := string(mount.Data)
			if mount.Kind != HiddenFile {
				got = whole
			}
			if got != want {
				t.Errorf("%s: %s shows %q, want %q", name, file, got, want)
			}
		}
	}
}

func TestALinkOutOfTheBoxShowsNothingAndIsSaid(t *testing.T) {
	setting, run := machine(t)
	files, _ := setting.Host.Tree.FS.(fstest.MapFS)
	files[home[1:]+"/other/file"] = &fstest.MapFile{Data: []byte("A=1\n")}
	files[app[1:]+"/.env"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../other/file")}
	setting.Host.Tree, run.EnvSources.Wanted = hostfs.Tree{FS: files}, true
	p, err := Build(setting, run)
	if _, later := p.NewEnvFile(app + "/.env"); err != nil || later || len(p.EnvFiles) > 0 || len(p.Gaps) != 1 || !strings.Contains(p.Gaps[0].Fact, ".env is a link") {
		t.Errorf("covers %+v, gaps %+v, %v", p.EnvFiles, p.Gaps, err)
	}
}

func TestWhichExportsPass(t *testing.T) {
	setting, run := machine(t)
	run.Keys = []string{"STORED"}
	passes := map[string]string{"APP_ENV": "dev", "NODE_OPTIONS": "--no-warnings", "XDG_CACHE_HOME": app + "/.cache"}
	stays := map[string]string{
		"API_TOKEN": "abc", "BOXENV_NET": "open", "BOXENV": "0", "STORED": "1", "TMPDIR": home + "/data", "GIT_CONFIG_COUNT": "1",
		"CLAUDE_CONFIG_DIR": app + "/.claude", "BASH_FUNC_f%%": "x",
	}
	for _, all := range []map[string]string{passes, stays} {
		for name, value := range all {
			setting.Host.Env[name], run.EnvSources.Exports = value, append(run.EnvSources.Exports, name)
		}
	}
	setting.Host.Env["USERS_OWN"] = "1"
	p, err := Build(setting, run)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(run.EnvSources.Exports, "USERS_OWN") {
		if _, want := passes[name]; p.Env[name].FromHost != want {
			t.Errorf("%s is %+v", name, p.Env[name])
		}
	}
}
