package plan

import (
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestSealedKeysFindEachDistributionsBundle(t *testing.T) {
	for host, want := range map[string]string{
		"debian": "/etc/ssl/certs/ca-certificates.crt", "fedora": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"fedora44": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	} {
		setting, _ := loadHost(t, "../../testdata/hosts/"+host+".txt")
		p, err := Build(setting, Run{Command: []string{"true"}, Keys: []string{"KEY"}, Sealed: map[string][]string{"KEY": {"api.example.com"}}})
		if got := enclosing(p.Mounts, p.Env["SSL_CERT_FILE"].Value).Source; err != nil || got != want {
			t.Errorf("%s: the bundle starts with %q: %v", host, got, err)
		}
	}
}

func TestOnlyPublicFilesOfPackagesCome(t *testing.T) {
	setting, run := machine(t)
	files, _ := setting.Host.Tree.FS.(fstest.MapFS)
	want := map[string]bool{
		"etc/matplotlibrc": true, "etc/ImageMagick-6/policy.xml": true, "etc/python3.11/sitecustomize.py": true,
		"etc/vimrc": false, "etc/odbc.ini": false, "etc/python3.11/other": false,
	}
	for name := range want {
		files[name] = &fstest.MapFile{Mode: 0o644}
	}
	files["etc/vimrc"].Mode = 0o640
	p, err := Build(setting, run)
	for name, want := range want {
		if _, got := p.Sees("/" + name); got != want || err != nil {
			t.Errorf("/%s is in the box: %v, %v", name, got, err)
		}
	}
}

func saysGap(p Plan, part string) bool {
	return slices.ContainsFunc(p.Gaps, func(g Gap) bool { return strings.Contains(g.Fact, part) })
}

func TestAProjectOfASecondGroupIsSaid(t *testing.T) {
	for group, want := range map[uint32]bool{1000: false, 50: true} {
		setting, run := machine(t)
		files, _ := setting.Host.Tree.FS.(fstest.MapFS)
		setting.Host.GID, files[app[1:]] = 1000, &fstest.MapFile{Mode: fs.ModeDir | 0o775, Sys: &syscall.Stat_t{Gid: group}}
		if p, err := Build(setting, run); err != nil || saysGap(p, "`cp -p`") != want {
			t.Errorf("group %d: %v, %v", group, p.Gaps, err)
		}
	}
}

func TestAServersDataIsReadOnlyWhereItWouldBeWritable(t *testing.T) {
	for _, c := range []struct {
		dir      string
		writable bool
		access   Access
		said     string
	}{
		{"~/app/bin", true, Readable, "bin is read-only"},
		{"~/data", true, Readable, "data is read-only"},
		{"~/app", true, Writable, "not safe from a second server"},
		{"~/app/bin", false, Readable, ""},
	} {
		setting, run := machine(t)
		setting.Policy.Write, run.Writable, run.Servers = rule("~/data"), c.writable, []Server{{path(c.dir), "postmaster.pid"}}
		p, err := Build(setting, run)
		if access, _ := p.Access(path(c.dir)); err != nil || access != c.access || saysGap(p, "postmaster.pid") != (c.said != "") ||
			c.said != "" && !saysGap(p, c.said) {
			t.Errorf("%+v: %s, %v, %v", c, access, p.Gaps, err)
		}
	}
}
