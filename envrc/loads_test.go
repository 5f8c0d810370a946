package envrc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReads(t *testing.T) {
	for script, want := range map[string]string{
		"dotenv\r\nuse flake\r\n":                          ".env flake.nix flake.lock",
		"dotenv .env.dev # not .env.old":                   ".env.dev",
		`[ -f a.sh ] && . "$PWD/a.sh" arg`:                 "a.sh",
		"if true; then source_env sub; fi":                 "sub/.envrc sub/inner",
		"source_env sub\nsource after.sh":                  "sub/.envrc sub/inner after.sh",
		"case $x in a) source a.sh;; esac":                 "a.sh",
		"if false; then :; elif . ./b.sh; then :; fi":      "b.sh",
		"source_env_if_exists \\\n  c.sh":                  "c.sh",
		"f() { builtin source 'd;#.sh'; }":                 "d;#.sh",
		`name=e; . "${PWD}/$name".sh`:                      "e.sh",
		"\uFEFFuse_flake\nwhile :; do x=$(. f\\.sh); done": "flake.nix flake.lock f.sh",
		"echo 'source g.sh' # . h.sh\ncat <<E\n. i.sh\nE":  "",
		"a ) b\nsource j.sh":                               "j.sh",
		"source .envrc; source $COMPUTED":                  ".envrc",

		// Names that start with a folder which the script works out, in branches that may never have run.
		`top=$(git rev-parse --show-toplevel); [ -f "$top/a.sh" ] && . "$top/a.sh"`: "a.sh",
		`. "$(dirname "$0")/b/c.sh"; . "$HOME/d.sh"; . "$x/$y.sh"; . ~/e.sh`:        "b/c.sh",
		`for f in a.sh sub/.env*; do . "$f"; done`:                                  "a.sh sub/.envrc inner",
		`cd sub; for f in *; do . "$f"; done; watch_file "$PWD"/*`:                  "",
		`watch_file sub/.envrc; source sub/.envrc`:                                  "sub/.envrc inner",

		// What it runs, and what it makes code or variables of.
		`./a; V=$("$top/b" c); env X=1 exec d/e; bash -e tool; python3 -m venv`: "a b d/e tool inner",
		`never() { ./a; }; once() { ./b; once; }; once`:                         "b",
		`eval "$(cat data absent)"`:                                             "data",
		`export $(xargs <data)`:                                                 "data",
		`. <(grep -v '^#' data)`:                                                "data",
		`export VERSION=$(cat data)`:                                            "",
	} {
		root := t.TempDir()
		for name, content := range map[string]string{FileName: script, "sub/.envrc": "watch_file inner",
			"tool": ". inner", "data": ""} {
			_ = os.Mkdir(filepath.Join(root, "sub"), 0o755)
			if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got := strings.Fields(strings.ReplaceAll(strings.Join(Reads(root, "").Files, " "), root+"/", ""))
		if !slices.Equal(got, strings.Fields(".direnv "+want)) {
			t.Errorf("%q: got %v, want %s", script, got, want)
		}
	}
}

// FuzzScript exercises what reads a .envrc, or a shell's definitions.
func FuzzScript(f *testing.F) {
	f.Add("if true; then . \"$PWD/a\"; use flake; fi # b\nalias c='X=1 ~/bin/claude'\n" + block)
	f.Fuzz(func(t *testing.T, script string) {
		in := newScanner("/nowhere")
		in.read("/nowhere", "/nowhere/.envrc", script)
		for _, file := range in.Files {
			if !filepath.IsAbs(file) {
				t.Errorf("%q is not absolute", file)
			}
		}
		if found := Bypasses(
			script,
			[]string{"claude"},
			"\x00",
		); len(found) > 0 &&
			!strings.Contains(script, "/claude") {
			t.Errorf("found %v", found)
		}
		if added, err := Add(script); err == nil && !strings.HasSuffix(added, block) {
			t.Errorf("the block is not last in %q", added)
		}
	})
}
