package plan

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestOnlyPublicFilesOfPackagesCome(t *testing.T) {
	want := map[string]bool{
		"etc/matplotlibrc":                true,
		"etc/ImageMagick-6/policy.xml":    true,
		"etc/python3.11/sitecustomize.py": true,
		"etc/vimrc":                       false,
		"etc/odbc.ini":                    false,
		"etc/python3.11/other":            false,
	}
	f := newFixture()
	for name := range want {
		f.disk[name] = &fstest.MapFile{Mode: 0o644}
	}
	f.disk["etc/vimrc"].Mode = 0o640

	p := f.mustBuild(t)
	for name, want := range want {
		if _, got := p.sees("/" + name); got != want {
			t.Errorf("/%s is in the box: %v", name, got)
		}
	}
}

func TestAProjectOfASecondGroupIsSaid(t *testing.T) {
	for group, want := range map[uint32]bool{1000: false, 50: true} {
		f := newFixture()
		f.Host.GID = 1000
		f.disk[app[1:]] = &fstest.MapFile{Mode: fs.ModeDir | 0o775, Sys: &syscall.Stat_t{Gid: group}}
		if p := f.mustBuild(t); saysGap(p, "`cp -p`") != want {
			t.Errorf("group %d: %v", group, p.Gaps)
		}
	}
}

func TestAServersDataIsReadOnlyWhereItWouldBeWritable(t *testing.T) {
	for _, test := range []struct {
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
		f := newFixture()
		f.Policy.Write = rule("~/data")
		f.run.Writable = test.writable
		f.run.Servers = []Server{{Dir: path(test.dir), PidFile: "postmaster.pid"}}
		p := f.mustBuild(t)

		wantAccess(t, p, test.access, test.dir)
		wantsGap := test.said != ""
		if saysGap(p, "postmaster.pid") != wantsGap || wantsGap && !saysGap(p, test.said) {
			t.Errorf("%+v: the gaps are %v", test, p.Gaps)
		}
	}
}
