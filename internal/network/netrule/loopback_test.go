package netrule

import (
	"fmt"
	"strings"
	"testing"
)

const hostsFile = `127.0.0.1	localhost MyApp.test api.myapp.test. # not.test
  ::1 localhost myapp.test
127.0.1.1 dev
#127.0.0.1 old.test
127.0.0.1 both.test
10.0.0.7 both.test lan.test
0.0.0.0 ads.test
nonsense bad.test
127.0.0.1
`

func TestParseHosts(t *testing.T) {
	const want = "map[api.myapp.test:[127.0.0.1] dev:[127.0.1.1] myapp.test:[127.0.0.1 ::1]]"
	for _, text := range []string{hostsFile, "\ufeff" + strings.ReplaceAll(hostsFile, "\n", "\r\n")} {
		if got := fmt.Sprint(ParseHosts(text)); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestStaysInBox(t *testing.T) {
	parse := func(list string) (rules []Rule) {
		for text := range strings.FieldsSeq(list) {
			rule, err := Parse(text, "the test")
			if err != nil {
				t.Fatal(err)
			}
			rules = append(rules, rule)
		}
		return rules
	}
	for _, c := range []struct {
		mode              Mode
		allow, deny, name string
		want              bool
	}{
		{Public, "", "", "myapp.test", true},
		{Allowlist, "", "", "myapp.test", true},
		{Allowlist, "myapp.test", "", "myapp.test", true},
		{Allowlist, "127.0.0.1", "", "myapp.test", true},
		{Public, "127.0.0.1:9", "", "myapp.test", true},
		{Public, "127.0.0.1:80", "", "myapp.test", false},
		{Allowlist, "myapp.test 127.0.0.1", "", "myapp.test", false},
		{Public, "", "myapp.test", "myapp.test", false},
		{Public, "", "127.0.0.0/8", "myapp.test", false},
		{Public, "", "", "go.dev", false},
		{Public, "", "", "both.test", false},
		{Public, "", "", "localhost", false},
		{Open, "", "", "myapp.test", false},
	} {
		rules := Rules{c.mode, parse(c.allow), parse(c.deny)}
		if got := rules.StaysInBox(Target{Name: c.name, Port: 80}, ParseHosts(hostsFile)[c.name]); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
