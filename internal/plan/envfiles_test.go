package plan

import (
	"maps"
	"strings"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

// withEnvFiles is an edit that puts env files with a secret into every kind of folder that git knows.
func withEnvFiles(f *fixture) {
	for file := range strings.FieldsSeq(`.env web/.env.local new/deep/.env lib/.env .envrc.local real .env.tracked
		.env.example ignored/.env new/node_modules/.env private.sh`) {
		f.write(files{"~/app/" + file: "A=1\nTOKEN=made-up\n"})
	}
	f.write(files{"~/app/.env.link": "-> real", "~/app/.env.alias": "-> .env"})

	f.run.EnvSources.Wanted = true
	f.run.Git.Complete = true
	f.run.Git.Ignored = []string{"web/.env.local", "ignored", "private.sh"}
	f.run.Git.Changes = []gitfacts.Change{{Path: "new/", Kind: gitfacts.Untracked}}
	f.run.Git.Nested = []gitfacts.Facts{{
		Layout:   gitdir.Layout{Root: app + "/lib", Dir: app + "/.git/modules/lib"},
		Complete: true,
		Ignored:  []string{".env"},
	}}
}

func TestWhichEnvFilesAreFiltered(t *testing.T) {
	const (
		filtered = "A=1\n"
		whole    = "all"
	)
	for name, test := range map[string]struct {
		edit func(*fixture)
		want map[string]string
	}{
		"at any depth": {
			want: map[string]string{
				".env": filtered, "web/.env.local": filtered, "new/deep/.env": filtered, "lib/.env": filtered,
				".envrc.local": filtered, "real": filtered,
				".env.tracked": whole, ".env.example": whole, "ignored/.env": whole, "new/node_modules/.env": whole,
				"private.sh": whole,
			},
		},
		"git cannot tell": {
			edit: func(f *fixture) { f.run.Git = gitfacts.Facts{} },
			want: map[string]string{"web/.env.local": filtered, "ignored/.env": filtered},
		},
		"loaded by .envrc": {
			edit: func(f *fixture) { f.run.EnvSources.Loaded = map[string]bool{app + "/private.sh": true} },
			want: map[string]string{"private.sh": filtered},
		},
		"filtered before": {
			edit: func(f *fixture) {
				f.run.EnvSources.Earlier = []string{app + "/ignored/.env", app + "/.env.tracked"}
			},
			want: map[string]string{"ignored/.env": filtered, ".env.tracked": whole},
		},
		"hidden": {
			edit: func(f *fixture) { f.Policy.Hide = rule(".env") },
			want: map[string]string{".env": ""},
		},
		"shown": {
			edit: func(f *fixture) { f.Policy.Show = rule("*/.env.local") },
			want: map[string]string{"web/.env.local": whole, ".env": filtered},
		},
		"shown by a link that a box could make": {
			edit: func(f *fixture) { f.Policy.Show = rule(".env.alias") },
			want: map[string]string{".env": filtered},
		},
		"none": {
			edit: func(f *fixture) { f.Policy.NoEnvFiles = true },
			want: map[string]string{".env": "", "web/.env.local": ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFixture().edited(withEnvFiles).edited(test.edit).mustBuild(t)
			for file, want := range test.want {
				got := whole
				if mount := enclosing(p.Mounts, app+"/"+file); mount.Kind == HiddenFile {
					got = string(mount.Data)
				}
				if got != want {
					t.Errorf("%s shows %q, want %q", file, got, want)
				}
			}
		})
	}
}

func TestALinkOutOfTheBoxShowsNothingAndIsSaid(t *testing.T) {
	f := newFixture()
	f.write(files{"~/other/file": "A=1\n", "~/app/.env": "-> ../other/file"})
	f.run.EnvSources.Wanted = true
	p := f.mustBuild(t)

	if _, isFiltered := p.NewEnvFile(app + "/.env"); isFiltered || len(p.EnvFiles) > 0 {
		t.Errorf("it is filtered later: %v; the env files are %+v", isFiltered, p.EnvFiles)
	}
	if len(p.Gaps) != 1 || !saysGap(p, ".env is a link") {
		t.Errorf("the gaps are %+v", p.Gaps)
	}
}

func TestWhichExportsPass(t *testing.T) {
	passes := map[string]string{"APP_ENV": "dev", "NODE_OPTIONS": "--no-warnings", "XDG_CACHE_HOME": app + "/.cache"}
	exports := map[string]string{
		"API_TOKEN": "abc", "BOXENV_NET": "open", "BOXENV": "0", "STORED": "1", "TMPDIR": home + "/data",
		"GIT_CONFIG_COUNT": "1", "CLAUDE_CONFIG_DIR": app + "/.claude", "BASH_FUNC_f%%": "x",
	}
	maps.Copy(exports, passes)

	f := newFixture()
	f.run.Keys = []string{"STORED"}
	for name, value := range exports {
		f.Host.Env[name] = value
		f.run.EnvSources.Exports = append(f.run.EnvSources.Exports, name)
	}
	f.Host.Env["USERS_OWN"] = "1"
	p := f.mustBuild(t)

	for _, name := range append(f.run.EnvSources.Exports, "USERS_OWN") {
		if _, want := passes[name]; p.Env[name].FromHost != want {
			t.Errorf("%s is %+v", name, p.Env[name])
		}
	}
}
