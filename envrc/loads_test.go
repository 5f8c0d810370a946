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
		"dotenv\r\nuse flake\r\n":          ".env flake.nix flake.lock",
		"dotenv .env.dev # not .env.old":   ".env.dev",
		`[ -f a.sh ] && . "$PWD/a.sh" arg`: "a.sh",
		"if true; then source_env sub; fi": "sub/.envrc sub/inner",
		"source_env sub\nsource after.sh":  "sub/.envrc sub/inner after.sh",
		"source .envrc; source $COMPUTED":  ".envrc",
	} {
		root := t.TempDir()
		for name, content := range map[string]string{FileName: script, "sub/.envrc": "watch_file inner"} {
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
