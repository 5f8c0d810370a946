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

// layouts is the folder of the made-up machines. Its debian.txt explains the format.
const layouts = "../../testdata/hosts/"

// loadLayout returns a made-up machine, and for each path or $VARIABLE that its file lists, whether a box must have it.
func loadLayout(t *testing.T, file string) (*fixture, map[string]bool) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}

	f := &fixture{disk: fstest.MapFS{}, run: Run{Command: []string{"true"}}}
	env := map[string]string{"HOME": home}
	expected := map[string]bool{}
	for line := range strings.Lines(strings.ReplaceAll(string(data), "~", home)) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0, words[0] == "#":
		case words[0] == "+", words[0] == "-":
			for _, name := range words[1:] {
				expected[name] = words[0] == "+"
			}
		case line[0] != '/':
			name, value, _ := strings.Cut(words[0], "=")
			env[name] = value
		case len(words) == 3:
			f.write(files{words[0]: "-> " + words[2]})
		default:
			f.write(files{words[0]: ""})
		}
	}

	tree := hostfs.Tree{FS: f.disk}
	realHome := tree.Canonical(env["HOME"])
	root := realHome + "/code/app"
	f.disk[root[1:]] = &fstest.MapFile{Mode: fs.ModeDir}
	f.Inputs = Inputs{
		Host:    boundary.Host{Tree: tree, Env: env, Self: "/usr/bin/boxenv", Dir: root},
		Project: project.Project{Root: root, Dirs: dirsIn(realHome)},
		Policy:  policy.Default(),
	}
	return f, expected
}

// reaches reports whether a box finds the host's file at path. Every link on the way must be there too.
func reaches(t *testing.T, tree hostfs.Tree, p Plan, path string) bool {
	t.Helper()
	target, err := tree.Resolve(path)
	if err != nil {
		t.Fatal(err)
	}
	lacksLink := slices.ContainsFunc(target.Links, func(link hostfs.Link) bool {
		mount, inherited := p.sees(link.Path)
		isRemade := mount.Kind == Link && mount.Path == link.Path && mount.Source == link.Target
		return !inherited && !isRemade
	})
	_, seesTarget := p.sees(target.Path)
	return seesTarget && !lacksLink
}

func TestHostLayouts(t *testing.T) {
	all, _ := filepath.Glob(layouts + "*.txt")
	if len(all) == 0 {
		t.Fatal("no layouts")
	}
	for _, file := range all {
		t.Run(filepath.Base(file), func(t *testing.T) {
			f, expected := loadLayout(t, file)
			p := f.mustBuild(t)

			for name, want := range expected {
				variable, isVariable := strings.CutPrefix(name, "$")
				_, got := p.Env[variable]
				if !isVariable {
					got = reaches(t, f.Host.Tree, p, name)
				}
				if got != want {
					t.Errorf("%s: in the box is %v, want %v", name, got, want)
				}
			}

			for _, mount := range p.Mounts {
				resolved, err := f.Host.Tree.Resolve(mount.Path)
				if err == nil && mount.showsHost() && len(resolved.Links) > 0 {
					t.Errorf("%s is mounted through a link, which bubblewrap 0.12 refuses", mount.Path)
				}
			}
		})
	}
}

func TestGPUShare(t *testing.T) {
	f, _ := loadLayout(t, layouts+"debian.txt")
	f.Policy.Share = rule("gpu")
	if _, err := f.build(); err == nil || !strings.Contains(err.Error(), "no GPU") {
		t.Errorf("without a device: %v", err)
	}

	// The second one is the screen's.
	f.write(files{"/dev/dri/renderD128": "", "/dev/dri/card0": ""})
	p := f.mustBuild(t)
	wantAccess(t, p, Writable, "/dev/dri/renderD128")
	wantAccess(t, p, Absent, "/dev/dri/card0")
}

func TestSealedKeysFindEachDistributionsBundle(t *testing.T) {
	for host, want := range map[string]string{
		"debian":   "/etc/ssl/certs/ca-certificates.crt",
		"fedora":   "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"fedora44": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	} {
		f, _ := loadLayout(t, layouts+host+".txt")
		f.run.Keys = []string{"KEY"}
		f.run.Sealed = map[string][]string{"KEY": {"api.example.com"}}
		p := f.mustBuild(t)
		if got := enclosing(p.Mounts, p.Env["SSL_CERT_FILE"].Value).Source; got != want {
			t.Errorf("%s: the bundle starts with %q", host, got)
		}
	}
}
