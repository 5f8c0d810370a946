package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// TestHostLayouts plans a box on each made-up machine in testdata/hosts. debian.txt explains the format.
func TestHostLayouts(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/hosts/*.txt")
	if len(files) == 0 {
		t.Fatal("no layouts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			setting, expected := loadHost(t, file)
			p, err := Build(setting, Run{Command: []string{"true"}})
			if err != nil {
				t.Fatal(err)
			}
			for name, want := range expected {
				_, got := p.Env[name[1:]]
				if name[0] != '$' {
					got = reaches(t, setting.Host.Tree, p, name)
				}
				if got != want {
					t.Errorf("%s: in the box is %v, want %v", name, got, want)
				}
			}
			for _, mount := range p.Mounts {
				if resolved, err := setting.Host.Tree.Resolve(mount.Path); err == nil && mount.showsHost() && len(resolved.Links) > 0 {
					t.Errorf("%s is mounted through a link, which bubblewrap 0.12 refuses", mount.Path)
				}
			}
		})
	}
}

// reaches reports whether a box finds the host's file at path: every link on the way must be there too.
func reaches(t *testing.T, tree hostfs.Tree, p Plan, path string) bool {
	t.Helper()
	target, err := tree.Resolve(path)
	if err != nil {
		t.Fatal(err)
	}
	_, ok := p.Sees(target.Path)
	return ok && !slices.ContainsFunc(target.Links, func(link hostfs.Link) bool {
		mount, inherited := p.Sees(link.Path)
		return !inherited && (mount.Kind != Link || mount.Path != link.Path || mount.Source != link.Target)
	})
}

func loadHost(t *testing.T, file string) (Inputs, map[string]bool) {
	t.Helper()
	data, err := os.ReadFile(file)
	files := fstest.MapFS{}
	tree := hostfs.Tree{FS: files}
	env, expected := map[string]string{"HOME": "/home/user"}, map[string]bool{}
	for line := range strings.Lines(strings.ReplaceAll(string(data), "~", env["HOME"])) {
		switch words := strings.Fields(line); {
		case len(words) == 0, words[0] == "#":
		case words[0] == "+", words[0] == "-":
			for _, name := range words[1:] {
				expected[name] = words[0] == "+"
			}
		case line[0] != '/':
			name, value, _ := strings.Cut(words[0], "=")
			env[name] = value
		case len(words) == 3:
			files[words[0][1:]] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(words[2])}
		default:
			files[words[0][1:]] = &fstest.MapFile{Mode: 0o755}
		}
	}
	home := tree.Canonical(env["HOME"])
	root := home + "/code/app"
	rules := policy.Default()
	if err != nil {
		t.Fatal(err)
	}
	files[root[1:]] = &fstest.MapFile{Mode: fs.ModeDir}
	dirs := project.Dirs{Home: home, Config: home + "/.config/boxenv", Data: home + "/.local/share/boxenv", State: home + "/.local/state/boxenv"}
	return Inputs{boundary.Host{Tree: tree, Env: env, Self: "/usr/bin/boxenv", Dir: root}, project.Project{Root: root, Dirs: dirs}, rules}, expected
}

func TestGPUShare(t *testing.T) {
	setting, _ := loadHost(t, "../../testdata/hosts/debian.txt")
	setting.Policy.Share = []policy.Rule{{Value: "gpu"}}
	if _, err := Build(setting, Run{Command: []string{"true"}}); err == nil || !strings.Contains(err.Error(), "no GPU") {
		t.Errorf("without a device: %v", err)
	}
	files, _ := setting.Host.Tree.FS.(fstest.MapFS)
	files["dev/dri/renderD128"], files["dev/dri/card0"] = &fstest.MapFile{}, &fstest.MapFile{}
	p, err := Build(setting, Run{Command: []string{"true"}})
	render, _ := p.Access("/dev/dri/renderD128")
	if screen, _ := p.Access("/dev/dri/card0"); err != nil || render != Writable || screen != Absent {
		t.Errorf("the render node is %s and the screen's is %s: %v", render, screen, err)
	}
}
