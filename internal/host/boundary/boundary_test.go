package boundary

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
)

// testBoundary is a machine on which boxes have written two projects, and a folder around one of them.
func testBoundary() Boundary {
	files := fstest.MapFS{}
	for _, path := range []string{
		"/home/u/app/lib/a.py", "/home/u/app/tool", "/home/u/code/dots/notes", "/home/u/code/loose", "/home/u/private",
		"/home/u/my app/a.js", "/home/u/my keys/gpg.conf", "/opt/lib/a.py", "/usr/bin/ssh",
	} {
		files[path[1:]] = &fstest.MapFile{Mode: 0o755}
	}
	files["home/u/bin/script"] = &fstest.MapFile{Mode: 0o755, Data: []byte("#! /home/u/app/tool -x\n")}
	for link, target := range map[string]string{
		"/home/u/alias": "app", "/home/u/dangling": "app/absent/deep", "/home/u/bin/linked": "../app/tool",
		"/home/u/notes": "code/dots/notes", "/home/u/app/out": "../private", "/home/u/app/system": "/opt/lib",
		"/home/u/code/dots/same": "notes", "/home/u/code/dots/outer": "../loose", "/home/u/code/inner": "dots/notes",
		"/home/u/indirect": "app/out", "/home/u/climbs": "app/lib/../../private", "/home/u/passes": "app/../private",
	} {
		files[link[1:]] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	return Boundary{
		Tree: hostfs.Tree{FS: files},
		Home: "/home/u",
		Env: map[string]string{
			"HOME":  "/home/u",
			"PATH":  "/home/u/app:/home/u/bin:/usr/bin",
			"TOOLS": "/home/u/app",
		},
		Writable: []string{"/home/u/app", "/home/u/my app", "/home/u/code", "/home/u/code/dots"},
	}
}

func TestWhatLeadsIn(t *testing.T) {
	for path, want := range map[string]bool{
		"app": true, "app/tool": true, "app/absent/deep": true, "alias/absent": true, "dangling": true,
		"app/system": true, "indirect": true, "climbs": true,
		"private": false, "passes": false, "app2": false, "absent/app": false, "": false,
	} {
		if got := testBoundary().LeadsIn("/home/u/" + path); got != want {
			t.Errorf("%q leads in: %v", path, got)
		}
	}
}

func TestFollowingAPath(t *testing.T) {
	for _, test := range []struct {
		path, namedBy string
		sources       string
		escapes       bool
	}{
		{path: "private"},
		{path: "notes"},
		{path: "passes"},
		{path: "code/dots/same", sources: "code code/dots"},
		{path: "code/inner", sources: "code"},
		{path: "code/dots/outer", escapes: true},
		{path: "app/out", escapes: true},
		{path: "app/system/a.py", escapes: true},
		{path: "indirect", escapes: true},
		{path: "climbs", escapes: true},
		{path: "alias/tool", namedBy: "/home/u/app", sources: "app"},
		{path: "private", namedBy: "/home/u/app", escapes: true},
		{path: "notes", namedBy: "/home/u/app", escapes: true},
	} {
		found, err := testBoundary().Follow("/home/u/" + test.path)
		if test.namedBy != "" {
			found, err = testBoundary().FollowFrom(test.namedBy, "/home/u/"+test.path)
		}
		_, escapes := errors.AsType[*EscapeError](err)
		sources := strings.ReplaceAll(strings.Join(found.Sources, " "), "/home/u/", "")
		if escapes != test.escapes || !escapes && (err != nil || sources != test.sources) {
			t.Errorf("%+v: got the sources %q and %v", test, sources, err)
		}
	}
}

func TestWhichVariablesAProgramGets(t *testing.T) {
	const same, dropped = "same", "dropped"
	for _, test := range []struct{ name, value, inProjects, atHome string }{
		{"ANYTHING", "/home/u/app/lib", dropped, dropped},
		{"ANYTHING", "--flag=file:///home/u/alias/x more", dropped, dropped},
		{"ANYTHING", "-I/home/u/dangling", dropped, dropped},
		{"ANYTHING", `--require "/home/u/my app/a.js"`, dropped, dropped},
		{"ANYTHING", "run ~/app/tool", dropped, dropped},
		{"ANYTHING", "${HOME}/app", dropped, dropped},
		{"ANYTHING", "https://example.com/home/u/app", same, same},
		{"AWS_PROFILE", "app", same, same},
		{"AWS_SECRET_ACCESS_KEY", "made/up/secret", same, same},
		{"TZ", "Europe/Berlin", same, same},
		{"PATH", "/home/u/app/bin:/usr/bin:bin", "/usr/bin", "/usr/bin:bin"},
		{"PATH", "/home/u/app/bin", "/usr/bin:/bin", "/usr/bin:/bin"},
		{"PYTHONPATH", "/home/u/app:/opt/lib", "/opt/lib", "/opt/lib"},
		{"PYTHONPATH", "app/lib", dropped, dropped},
		{"LD_LIBRARY_PATH", ":/opt/lib", "/opt/lib", same},
		{"PERL5LIB", ".", dropped, same},
		{"LD_PRELOAD", "/opt/lib/a.py lib/b.so", dropped, same},
		{"NODE_OPTIONS", "--require preload", dropped, same},
		{"NODE_OPTIONS", "--require ./app/x", dropped, dropped},
		{"DOPPLER_CONFIG", "dev", dropped, same},
		{"AWS_SDK_LOAD_CONFIG", "1", same, same},
		{"GNUPGHOME", "/home/u/my keys", same, same},
		{"GIT_SSH_COMMAND", "ssh -i ~/private -o IdentitiesOnly=yes", same, same},
		{"GIT_SSH_COMMAND", "scripts/ssh", dropped, same},
		{"GIT_CONFIG_VALUE_0", "scripts/ssh", dropped, same},
		{"GIT_ASKPASS", "linked", dropped, dropped},
	} {
		for dir, want := range map[string]string{Anywhere: test.inProjects, "/home/u": test.atHome} {
			b := testBoundary()
			b.Env[test.name] = test.value
			got, kept := b.Environment(dir)[test.name]
			if !kept {
				got = dropped
			} else if got == test.value {
				got = same
			}
			if got != want {
				t.Errorf("%s=%s in %q: got %s, want %s", test.name, test.value, dir, got, want)
			}
		}
	}
}

func TestASettingOfGitsIsLeftOutWhole(t *testing.T) {
	const omitted = "boxenv.omitted="
	for _, test := range []struct{ key, value, want string }{
		{"user.name", "A", "user.name=A"},
		{"core.sshCommand", "/home/u/app/tool", omitted},
		{"url.https://example.com/.insteadOf", "short:team/", omitted},
		{"includeIf.gitdir:/home/u/app/.path", "/home/u/private", omitted},
	} {
		b := testBoundary()
		b.Env["GIT_CONFIG_KEY_0"], b.Env["GIT_CONFIG_VALUE_0"] = test.key, test.value
		kept := b.Environment(Anywhere)
		value, hasValue := kept["GIT_CONFIG_VALUE_0"]
		if got := kept["GIT_CONFIG_KEY_0"] + "=" + value; got != test.want || !hasValue {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestWhichProgramsStart(t *testing.T) {
	starts := []string{"ssh", "/usr/bin/ssh"}
	refused := []string{"tool", "linked", "script", "absent", "/home/u/alias/tool", "/home/u/bin/script"}
	for _, name := range slices.Concat(starts, refused) {
		if _, err := testBoundary().Program(name); (err == nil) != slices.Contains(starts, name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCheckingACommand(t *testing.T) {
	for command, passes := range map[string]bool{
		"ssh -i ~/private example.com": true, "pass show app": true, "cat private | tool": true,
		"sh app/tool": false, "cat $TOOLS/absent": false, "$(echo x; ~/alias/tool)": false, "linked": false,
		"script": false, "cat 'my app/a.js'": false, "cat 'unclosed": false,
	} {
		if err := testBoundary().CheckCommand(command, "/home/u"); (err == nil) != passes {
			t.Errorf("%s: %v", command, err)
		}
	}
}
