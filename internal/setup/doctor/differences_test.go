package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
)

func oneProgram(command, installed string, host, box reply) sides {
	return sides{
		host:      replies{command: host},
		box:       replies{command: box},
		installed: func(string) string { return installed },
	}
}

func (c comparison) String() string {
	var facts []string
	for _, gap := range c.differences {
		facts = append(facts, gap.Fact)
	}
	return fmt.Sprint(c.alike, c.boxOnly, facts)
}

func TestVersions(t *testing.T) {
	const command, path = "node --version", "/opt/node"
	works := reply{path, true, "v22.1.0"}
	for _, c := range []struct {
		installed string
		host, box reply
		want      string
	}{
		{"", reply{}, reply{}, "[] [] []"},
		{path, works, works, "[node 22.1.0] [] []"},
		{path, works, reply{path, true, "\x1b[2Jv20.3.0"}, "[] [] [node is 22.1.0 on the host, but 20.3.0 in the box]"},
		{path, works, reply{}, "[] [] [node is not in the box; the host has /opt/node]"},
		{path, works, reply{path: path}, "[] [] [node fails in the box]"},
		{
			path, works, reply{"/usr/bin/node", true, "v22.1.0"},
			"[] [] [node is /opt/node on the host, but /usr/bin/node in the box]",
		},
		{path, reply{path: path}, reply{path: path}, "[] [] []"},
		{path, reply{path: path}, works, "[] [node 22.1.0] []"},
		// The node that the shell finds lies where a box could write, so the host has run the next on PATH.
		{path, reply{"/usr/bin/node", true, "v18.0.0"}, works, "[] [node 22.1.0] []"},
		{path, reply{}, reply{path: path}, "[] [] [node fails in the box]"},
	} {
		got := oneProgram(command, c.installed, c.host, c.box).versions([]string{command}).String()
		if got != c.want {
			t.Errorf("%v and %v: got %s, want %s", c.host, c.box, got, c.want)
		}
	}
}

func TestRegistriesDifferWithoutShowingASecret(t *testing.T) {
	const command, path = "go env GOPROXY", "/opt/go"
	for _, c := range []struct{ host, box, want string }{
		{"https://me:s3cret@a.test/x,https://b.test/,direct", "https://a.test/x,https://b.test,direct", ""},
		{"'https://me:s3/c,r@et@a.test/'", "https://me:boxenv_sealed_1@a.test", ""},
		{"https://me:s3cret@a.test/x", "https://b.test", "go uses a.test on the host, but b.test in the box"},
		{
			"https://a.test/s3cret/x", "https://a.test/x",
			"go uses a.test on the host, but another path there in the box",
		},
		{"https://a.test", "", "go uses a.test on the host, but its default in the box"},
		{
			"https://s3cretQx7Zp2Kd9Lm4Vb8.a.test", "",
			"go uses a host whose name could be a secret on the host, but its default in the box",
		},
	} {
		both := oneProgram(command, path, reply{path, true, c.host}, reply{path, true, c.box})
		got := both.registries([]string{command}, nil).String()
		if got != "[] [] ["+c.want+"]" {
			t.Errorf("%s and %s: got %s", c.host, c.box, got)
		}
	}
}

func TestGitSettings(t *testing.T) {
	config := func(text string) (c gitconfig.Config) {
		for pair := range strings.FieldsSeq(text) {
			key, value, _ := strings.Cut(pair, "=")
			c = append(c, gitconfig.Setting{Key: key, Value: value})
		}
		return c
	}
	s := sides{
		box:       replies{"here": {path: "/bin/here"}},
		installed: func(program string) string { return "/bin/" + program },
	}
	for _, c := range []struct{ host, box, want string }{
		{"user.name=Old user.name=Me includeif.x.path=y", "user.name=Me", "[Me] [] []"},
		{"user.name=Me", "user.name=Me user.name=Bot", `[] [] [user.name is "Me" on the host, but "Bot" in the box]`},
		{"filter.a.clean=here filter.a.smudge=here", "filter.a.clean=here filter.a.smudge=here", "[filter.a] [] []"},
		{
			"filter.a.clean=gone filter.a.required=true", "filter.a.clean=gone filter.a.required=true",
			"[] [] [filter.a runs gone, which is not in the box]",
		},
		{"filter.a.clean=here", "filter.a.clean=s3cret", "[] [] [filter.a.clean has another value in the box]"},
		{"filter.said.clean=s3cret", "", "[] [] []"},
		{
			"url.https://s3cret@a.test.insteadof=b alias.x=!y", "",
			"[] [] [a box does not get alias.x, url.insteadof]",
		},
	} {
		if got := s.gitSettings(config(c.host), config(c.box), []string{"filter.said"}).String(); got != c.want {
			t.Errorf("%s and %s: got %s, want %s", c.host, c.box, got, c.want)
		}
	}
}

func TestTheHostsViewLacksWhatABoxCouldWrite(t *testing.T) {
	tree := hostfs.Tree{FS: fstest.MapFS{"app/bin/x": {}, "app-2/x": {}, "notes": {}}}
	var got []string
	for _, mount := range hostView(tree, []string{"/app/bin", "/app-2", "/gone", "/notes", "/app", "/app"}) {
		if mount.Kind == bwrap.EmptyDir || mount.Kind == bwrap.Cover {
			got = append(got, string(mount.Kind)+" "+mount.Path)
		}
	}
	if want := []string{"empty /app", "empty /app-2", "cover /notes"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
