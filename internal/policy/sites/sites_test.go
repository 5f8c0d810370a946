package sites

import "testing"

func TestSitesAreChecked(t *testing.T) {
	if err := builtIn().Check(); err != nil {
		t.Error(err)
	}
	for _, sites := range []Sites{
		{Names: []string{""}},
		{Names: []string{"/etc"}},
		{Names: []string{"../x"}},
		{Names: []string{"a["}},
		{Names: []string{".tool/"}},
		{Names: []string{" .tool"}},
		{Readings: []Reading{{When: "("}}},
		{Readings: []Reading{{Files: []string{"["}}}},
	} {
		if sites.Check() == nil {
			t.Errorf("%+v is accepted", sites)
		}
	}
}

func TestWhichFilesAreAtSites(t *testing.T) {
	finder := Sites{Names: []string{"*.conf"}}.Finder()
	for file, want := range map[string]bool{
		".vscode/tasks.json":       true,
		"deep/down/.envrc":         true,
		".github/hooks/start.json": true,
		".github/workflows/ci.yml": false,
		".github":                  false,
		"tool.conf":                true,
		"src/main.go":              false,
	} {
		if _, got := finder.ReadingAt(file); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}
