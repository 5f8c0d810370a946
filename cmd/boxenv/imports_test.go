package main

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers follow a launch. A package may import only those on earlier lines.
var layers = []string{
	"child hello hostfs",
	"store text plain seccomp notify netrule relay redirect runlog mockapi",
	"boundary envrcfile",
	"host dotenv dns ports mirror",
	"ui bwrap envrc hooks keys git guest proxy",
	"project guard gitfs registry envfile inner link",
	"policy checkpoint standin",
	"gate journal draft limit patch",
	"plan",
	"home cache wall tools githooks",
	"bubblewrap gvisor network",
	"broker remote",
	"session",
	"setup report learn watch",
	"boxenv e2e released",
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "boxenv/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layer := func(name string) int {
		return slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), path.Base(name)) })
	}
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		if layer(names[0]) < 0 {
			t.Errorf("%s is in no layer", names[0])
		}
		for _, imported := range names[1:] {
			if strings.HasPrefix(imported, "boxenv/") && layer(imported) >= layer(names[0]) {
				t.Errorf("%s imports %s", names[0], imported)
			}
			if imported == "boxenv/bwrap" && !slices.Contains([]string{"bubblewrap", "setup"}, path.Base(names[0])) {
				t.Errorf("%s knows of bubblewrap, which only its wall and doctor may", names[0])
			}
			if strings.Contains(imported, "go-git") && names[0] != "boxenv/internal/workspace/git" {
				t.Errorf("%s touches git", names[0])
			}
		}
	}
}
